// key_match.h: compares a span's key in one step, up to the byte where it ends.
//
// A probe copies 16 bytes for a shorter name, whatever follows it. Clearing the rest would cost
// the program more than ignoring it costs here.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

struct hd_span_key {
    uint64_t low, high;
};

static inline bool hd_span_key_equal(struct hd_span_key a, struct hd_span_key b)
{
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

/** A key with a last byte of zero is a text. Any other is matched only by hd_span_key_equal(). */
static inline bool hd_key_is_text(const struct hd_span_key *key) { return key->high >> 56 == 0; }

/** The other half of a key that is a location: of heddle's own making, or a function that is
 * called. */
#define HD_SYNTHETIC_KEY (UINT64_C(1) << 56)
#define HD_CALL_KEY (UINT64_C(2) << 56)
/** Of a task, or of its wait. Towards calls these act as regions do. */
#define HD_TASK_KEY (UINT64_C(3) << 56)
#define HD_MPI_KEY (UINT64_C(4) << 56) // So does this.

static inline bool hd_key_is_region(const struct hd_span_key *key)
{
    return key->high != HD_SYNTHETIC_KEY && key->high != HD_CALL_KEY;
}

/** The extent of a key that no bytes match. */
enum { HD_NO_EXTENT = 1 << 16 };

/** A bit for each byte of a text, and for its end. */
static inline uint32_t hd_key_extent(const struct hd_span_key *key)
{
    return hd_key_is_text(key) ? (2u << strlen((const char *)key)) - 1 : HD_NO_EXTENT;
}

static inline bool hd_key_matches(const struct hd_span_key *key, uint32_t extent, const void *bytes)
{
#ifdef __SSE2__
    const unsigned equal = _mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)key), _mm_loadu_si128(bytes)));
    return (~equal & extent) == 0;
#else
    return extent != HD_NO_EXTENT &&
           memcmp(key, bytes, sizeof *key) == 0; // There, probes pad with zeros.
#endif
}
