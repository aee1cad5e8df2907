// What the programs of this folder share. Each runs the function that its argument names.
#pragma once
#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

struct way {
    const char *name;
    void (*run)(void);
};

static inline int run_way(int argc, char **argv, const struct way *ways)
{
    while (argc > 1 && ways->name && strcmp(argv[1], ways->name) != 0)
        ways++;
    CHECK(ways->name);
    ways->run();
    KEEP(ways);
    return 0;
}
