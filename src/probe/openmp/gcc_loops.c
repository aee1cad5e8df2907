// libomp runs no iteration of gcc's loops that count down over a size_t or a pointer. So it is
// given their mirror image, which counts up over the complement of the index.
#include "probe/openmp/gcc.h"

/** A bit for each level of parallel regions. A thread is in one shared loop of each at most. */
static HD_THREAD_LOCAL uint64_t mirrored_levels;

static uint64_t own_level(void) { return UINT64_C(1) << omp_get_level() % 64; }

static void note_direction(bool counts_up)
{
    if (!counts_up)
        mirrored_levels |= own_level();
    else if (mirrored_levels)
        mirrored_levels &= ~own_level();
}

static bool mirror_chunk(bool has_chunk, uint64_t *first, uint64_t *end)
{
    if (has_chunk) {
        *first = ~*first;
        *end = ~*end;
    }
    return has_chunk;
}

#define NEXT_CHUNK(name)                                                   \
    HD_EXPORT bool name(uint64_t *, uint64_t *);                           \
    bool name(uint64_t *first, uint64_t *end)                              \
    {                                                                      \
        return mirrored_levels && mirrored_levels & own_level()            \
                   ? mirror_chunk(HD_LIBOMP(name)(first, end), first, end) \
                   : HD_LIBOMP(name)(first, end);                          \
    }

#define FIRST_CHUNK(name, parameters, ...)                                                      \
    HD_EXPORT bool name parameters;                                                             \
    bool name parameters                                                                        \
    {                                                                                           \
        note_direction(counts_up);                                                              \
        if (counts_up)                                                                          \
            return HD_LIBOMP(name)(true, from, to, step, __VA_ARGS__);                          \
        return mirror_chunk(HD_LIBOMP(name)(true, ~from, ~to, -step, __VA_ARGS__), first, end); \
    }

#define WRAP_LOOP(schedule)                                                                 \
    FIRST_CHUNK(GOMP_loop_ull_##schedule##_start,                                           \
                (bool counts_up, uint64_t from, uint64_t to, uint64_t step, uint64_t chunk, \
                 uint64_t *first, uint64_t *end),                                           \
                chunk, first, end)                                                          \
    NEXT_CHUNK(GOMP_loop_ull_##schedule##_next)
#define WRAP_RUNTIME_LOOP(schedule)                                                          \
    FIRST_CHUNK(GOMP_loop_ull_##schedule##_start,                                            \
                (bool counts_up, uint64_t from, uint64_t to, uint64_t step, uint64_t *first, \
                 uint64_t *end),                                                             \
                first, end)                                                                  \
    NEXT_CHUNK(GOMP_loop_ull_##schedule##_next)

WRAP_LOOP(static)
WRAP_LOOP(dynamic)
WRAP_LOOP(guided)
WRAP_LOOP(nonmonotonic_dynamic)
WRAP_LOOP(nonmonotonic_guided)
WRAP_LOOP(ordered_static)
WRAP_LOOP(ordered_dynamic)
WRAP_LOOP(ordered_guided)
WRAP_RUNTIME_LOOP(runtime)
WRAP_RUNTIME_LOOP(nonmonotonic_runtime)
WRAP_RUNTIME_LOOP(maybe_nonmonotonic_runtime)
WRAP_RUNTIME_LOOP(ordered_runtime)
