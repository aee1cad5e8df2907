// Chooses blocks so that each byte has the same chance, and remembers which were chosen.
#include "probe/resources/resources.h"
#include "wire/ticks.h"

enum { BUCKET_BITS = 14, PLACES = 7 };

static struct bucket {
    _Alignas(64) const void *blocks[PLACES];
    uint64_t has_overflowed; // Then the collector hears of all its releases, and sorts them out.
} buckets[1 << BUCKET_BITS];

static HD_THREAD_LOCAL uint64_t random_state, bytes_left;

static struct bucket *bucket_of(const void *block)
{
    return &buckets[(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

/** Exponential, with a mean of 1. There is no libm here. */
static double random_distance(void)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    const uint64_t bits = random_state | 1;
    const int halvings = __builtin_clzll(bits);
    const double fraction = (double)(bits << halvings) / 0x1p64,
                 t = (1 - fraction) / (1 + fraction), square = t * t;
    return halvings * 0.6931471805599453 +
           2 * t * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square / 7)));
}

void hd_remember_block(const void *block)
{
    struct bucket *bucket = bucket_of(block);
    for (int i = 0; i < PLACES; i++)
        if (!HD_LOAD(bucket->blocks[i]) &&
            __sync_bool_compare_and_swap(&bucket->blocks[i], NULL, block))
            return;
    HD_STORE(bucket->has_overflowed, true);
}

bool hd_choose_block(const void *block, uint64_t size, uint64_t period)
{
    if (!random_state) {
        random_state =
            (hd_ticks(false) ^ (uintptr_t)&random_state) * UINT64_C(0x9e3779b97f4a7c15) | 1;
        bytes_left = (uint64_t)(random_distance() * (double)period);
    }
    if (size <= bytes_left) {
        bytes_left -= size;
        return false;
    }
    bytes_left = (uint64_t)(random_distance() * (double)period);
    hd_remember_block(block);
    return true;
}

bool hd_forget_block(const void *block)
{
    struct bucket *bucket = bucket_of(block);
    for (int i = 0; i < PLACES; i++) {
        if (HD_LOAD(bucket->blocks[i]) == block) {
            HD_STORE(bucket->blocks[i], NULL);
            return true;
        }
    }
    return HD_LOAD(bucket->has_overflowed);
}
