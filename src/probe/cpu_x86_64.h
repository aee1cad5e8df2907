// The two steps of the fast path that depend on the CPU.
#pragma once
#include "wire/event.h"

#include <emmintrin.h>
#include <stdbool.h>

/** One instruction, so a signal handler cannot split it. Only this thread adds: no lock prefix. */
static inline uint64_t hd_advance_head(uint64_t *head, uint64_t slots)
{
    __asm__ volatile("xaddq %0, %1" : "+r"(slots), "+m"(*head) : : "memory");
    return slots;
}

typedef __m128i hd_short_name;

/** False if the name may be longer than 15 bytes. Reads past its end, but within its page. */
static inline bool hd_load_short_name(const char *name, hd_short_name *padded)
{
    static const int8_t keep[2 * HD_SHORT_NAME] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                   -1, -1, -1, -1, -1, -1, -1, -1};
    if (__builtin_expect(((uintptr_t)name & 4095) > 4096 - HD_SHORT_NAME, 0))
        return false;
    const __m128i bytes = _mm_loadu_si128((const __m128i *)name);
    const unsigned zeros = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
    if (__builtin_expect(!zeros, 0))
        return false;
    const size_t length = (unsigned)__builtin_ctz(zeros);
    *padded =
        _mm_and_si128(bytes, _mm_loadu_si128((const __m128i *)(keep + HD_SHORT_NAME - length)));
    return true;
}
