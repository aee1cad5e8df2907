// Built twice, with different names and frames.
#include <stdlib.h>

#ifndef NAME
#define NAME one
#define PAD 1
#endif

void *NAME(size_t size)
{
    char pad[PAD];
    void *block = malloc(size);
    __asm__ volatile("" : : "r"(pad), "r"(block) : "memory");
    return block;
}
