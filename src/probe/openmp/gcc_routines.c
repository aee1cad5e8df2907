// Routines of OpenMP in which programs would feel that libomp is not libgomp. A name that ends in
// an underscore is Fortran's.
#include "probe/openmp/gcc.h"

/** These know nothing of teams, so libgomp, which is still loaded, can go on answering them. */
#define LEFT_TO_LIBGOMP(result, name, parameters, arguments) \
    HD_EXPORT result name parameters;                        \
    result name parameters { return HD_WRAPPED(name, true) arguments; }

LEFT_TO_LIBGOMP(double, omp_get_wtime, (void), ())
LEFT_TO_LIBGOMP(double, omp_get_wtime_, (void), ())
LEFT_TO_LIBGOMP(double, omp_get_wtick, (void), ())
LEFT_TO_LIBGOMP(double, omp_get_wtick_, (void), ())
LEFT_TO_LIBGOMP(int, omp_get_num_places, (void), ())
LEFT_TO_LIBGOMP(int, omp_get_num_places_, (void), ())
LEFT_TO_LIBGOMP(int, omp_get_place_num_procs, (int place), (place))
LEFT_TO_LIBGOMP(int, omp_get_place_num_procs_, (const int *place), (place))
LEFT_TO_LIBGOMP(void, omp_get_place_proc_ids, (int place, int *ids), (place, ids))
LEFT_TO_LIBGOMP(void, omp_get_place_proc_ids_, (const int *place, int *ids), (place, ids))

typedef void lock_fn(void *lock);
HD_OF_RUNTIME lock_fn omp_init_lock, omp_init_nest_lock;

void hd_reserve_zero_lock(void)
{
    static uint64_t first[2];
    if (omp_init_lock)
        omp_init_lock(first);
}

/** To libgomp a zeroed lock is a free one, and programs rely on it. libomp keeps a number there. */
static void *made_ready(uint32_t *lock, lock_fn *initialise)
{
    uint32_t fresh[4] = {0};
    if (!__atomic_load_n(lock, __ATOMIC_ACQUIRE)) {
        initialise(fresh);
        __sync_bool_compare_and_swap(lock, 0, fresh[0]);
    }
    return lock;
}

#define WRAP_LOCK(result, name, initialise) \
    HD_EXPORT result name(void *lock);      \
    result name(void *lock) { return HD_LIBOMP(name)(made_ready(lock, initialise)); }

WRAP_LOCK(void, omp_set_lock, omp_init_lock)
WRAP_LOCK(void, omp_set_lock_, omp_init_lock)
WRAP_LOCK(int, omp_test_lock, omp_init_lock)
WRAP_LOCK(int, omp_test_lock_, omp_init_lock)
WRAP_LOCK(void, omp_destroy_lock, omp_init_lock)
WRAP_LOCK(void, omp_destroy_lock_, omp_init_lock)
WRAP_LOCK(void, omp_set_nest_lock, omp_init_nest_lock)
WRAP_LOCK(int, omp_test_nest_lock, omp_init_nest_lock)
WRAP_LOCK(void, omp_destroy_nest_lock, omp_init_nest_lock)
