// The steps that write an event. Next to reading the clock, every instruction here shows in the
// cost of a region.
#pragma once
#include "wire/ring.h"

#include <emmintrin.h>
#include <stdbool.h>

/** One instruction, so a signal handler cannot split it. Only this thread adds: no lock prefix. */
static inline uint64_t hd_advance_head(uint64_t *head, uint64_t slots)
{
    __asm__ volatile("xaddq %0, %1" : "+r"(slots), "+m"(*head) : : "memory");
    return slots;
}

typedef __m128i hd_short_name;

static inline hd_short_name hd_two_words(uint64_t first, uint64_t second)
{
    return _mm_set_epi64x((int64_t)second, (int64_t)first);
}

/** False if the name is NULL, or may be longer than 15 bytes. Reads on, but within its page. */
static inline bool hd_load_short_name(const char *name, hd_short_name *bytes)
{
    if (__builtin_expect(!(((uintptr_t)name + HD_SHORT_NAME - 1) & (4096 - HD_SHORT_NAME)), 0))
        return false;
    *bytes = _mm_loadu_si128((const __m128i *)name);
    return __builtin_expect(_mm_movemask_epi8(_mm_cmpeq_epi8(*bytes, _mm_setzero_si128())) != 0, 1);
}

/** The same for 47 bytes. */
static inline bool hd_load_wide_name(const char *name, hd_short_name parts[3])
{
    if (!name || ((uintptr_t)name & 4095) > 4096 - HD_WIDE_NAME)
        return false;
    for (size_t i = 0; i < 3; i++)
        parts[i] = _mm_loadu_si128((const __m128i *)name + i);
    const __m128i least = _mm_min_epu8(parts[0], _mm_min_epu8(parts[1], parts[2]));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(least, _mm_setzero_si128())) != 0;
}

/** Stops soon after the longest name. An aligned load never reaches into the next page. */
static inline size_t hd_text_size(const char *text)
{
    const size_t before = (uintptr_t)text % sizeof(__m128i);
    const __m128i *at = (const __m128i *)(text - before);
    unsigned ends = _mm_movemask_epi8(_mm_cmpeq_epi8(*at, _mm_setzero_si128())) >> before << before;
    while (!ends) {
        if ((const char *)++at - text > HD_LONGEST_NAME)
            return HD_LONGEST_NAME + 1;
        ends = _mm_movemask_epi8(_mm_cmpeq_epi8(*at, _mm_setzero_si128()));
    }
    return (const char *)at + __builtin_ctz(ends) - text;
}

/**
 * The counter's halves, as the CPU gives them. Joining them would cost more than a second store.
 */
typedef struct {
    uint32_t low, high;
} hd_raw_ticks;

static inline hd_raw_ticks hd_read_raw_ticks(void)
{
    hd_raw_ticks ticks;
    __asm__ volatile("rdtsc" : "=a"(ticks.low), "=d"(ticks.high));
    return ticks;
}

/** Stores the header's parts one by one, the tag last, which is cheaper than joining them. */
static inline __attribute__((always_inline)) void
hd_write_short_event(struct hd_ring *ring, uint64_t position, enum hd_event_kind kind,
                     hd_raw_ticks ticks, hd_short_name name, const void *stack_pointer)
{
    const char *base =
        (const char *)ring + (uint32_t)position % HD_RING_SLOTS * sizeof(struct hd_slot);
    uint32_t start = (uint8_t)((uint32_t)position >> HD_RING_ORDER);
    __asm__ volatile("orl %[fixed_bits], %[start]\n\t"
                     "movq %[stack], %c[slot]+2(%[base])\n\t" // Runs on into the ticks.
                     "movl %[low], %c[slot]+8(%[base])\n\t"
                     "movl %[high], %c[slot]+12(%[base])\n\t"
                     "movdqa %[name], %c[slot]+16(%[base])\n\t"
                     "movw %w[start], %c[slot](%[base])\n\t"
                     "prefetchw %c[slot]+1024(%[base])" // The collector had that line last.
                     : [start] "+&r"(start)
                     : [base] "r"(base), [slot] "i"(offsetof(struct hd_ring, slots)),
                       [stack] "r"(stack_pointer), [name] "x"(name), [low] "r"(ticks.low),
                       [high] "r"(ticks.high), [fixed_bits] "ri"((uint32_t)kind << 8 | HD_TAG_BIT)
                     : "memory");
}
