// The cost of a region (a begin and an end), beside that of two reads of the clock.
//
//     regions PAIRS NAMES [NAME_LENGTH]
//
// Each round opens four nested regions and closes them. The innermost name rotates through NAMES.
// Stretches of regions and of clock reads alternate, so both see the same machine. Each stretch of
// regions fills the ring many times over, and so includes any wait for the collector.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_CALIPER
void cali_begin_region(const char *name);
void cali_end_region(const char *name);
#define heddle_begin cali_begin_region
#define heddle_end cali_end_region
#else
#include <heddle.h>
#endif

enum { DEPTH = 4, STRETCHES = 10, CLOCK_PAIRS = 1000000 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void read_clock(void)
{
#ifdef __x86_64__
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
    __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#endif
}

static double time_clock_reads(void)
{
    const double start = now_ns();
    for (int i = 0; i < CLOCK_PAIRS; i++) {
        read_clock();
        read_clock();
    }
    return now_ns() - start;
}

struct names {
    char *text;
    long count, stride, next;
};

static const char *name_at(const struct names *names, long index)
{
    return names->text + index * names->stride;
}

static double time_regions(struct names *names, long rounds)
{
    const char *outer = name_at(names, names->count), *middle = name_at(names, names->count + 1),
               *inner = name_at(names, names->count + 2);
    const char *leaf = name_at(names, names->next), *end = name_at(names, names->count);
    const long stride = names->stride;
    const double start = now_ns();
    for (long round = 0; round < rounds; round++) {
        heddle_begin(outer);
        heddle_begin(middle);
        heddle_begin(inner);
        heddle_begin(leaf);
        heddle_end(leaf);
        heddle_end(inner);
        heddle_end(middle);
        heddle_end(outer);
        leaf = leaf + stride == end ? names->text : leaf + stride;
    }
    names->next = (leaf - names->text) / stride;
    return now_ns() - start;
}

int main(int argc, char **argv)
{
    const long pairs = argc > 2 ? strtol(argv[1], NULL, 10) : 0,
               length = argc > 3 ? strtol(argv[3], NULL, 10) : 12;
    struct names names = {.count = argc > 2 ? strtol(argv[2], NULL, 10) : 0, .stride = length + 1};
    if (pairs < DEPTH * STRETCHES || names.count < 1 || length < 10) {
        fprintf(stderr, "usage: regions PAIRS NAMES [NAME_LENGTH]\n");
        return 2;
    }
    names.text = calloc(names.count + DEPTH, names.stride);
    if (!names.text)
        return 1;
    for (long i = 0; i < names.count + DEPTH; i++)
        snprintf(names.text + i * names.stride, names.stride, "k%0*ld", (int)length - 1, i);

    const long rounds = pairs / DEPTH / STRETCHES;
    double in_regions = 0, in_clock = 0;
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        in_clock += time_clock_reads();
        in_regions += time_regions(&names, rounds);
    }
    printf("{\"pairs\": %ld, \"region_ns\": %.3f, \"clock_ns\": %.3f}\n",
           rounds * DEPTH * STRETCHES, in_regions / (double)(rounds * DEPTH * STRETCHES),
           in_clock / STRETCHES / CLOCK_PAIRS);
    free(names.text);
    return 0;
}
