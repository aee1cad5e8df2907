// gcc.h: the calls that gcc's code makes to its runtime, as far as our wrappers use them.
#pragma once
#include "probe/next.h"
#include "probe/openmp/openmp.h"

/** libomp's. It is there whenever a wrapper is called. */
#define HD_OF_RUNTIME extern __attribute__((weak, visibility("default")))

struct hd_wrapped {
    void *function;
    const char *name;
    bool is_libgomps;
} __attribute__((aligned(32)));

void *hd_find_wrapped(struct hd_wrapped *wrapped);

/**
 * All are looked up at the start. A worker that called dlsym would hang if its parallel region ran
 * in the constructor of a library that is being opened.
 */
#define HD_WRAPPED(name, is_libgomps)                                                    \
    ({                                                                                   \
        static struct hd_wrapped wrapped_                                                \
            __attribute__((section("heddle_wrapped"))) = {NULL, #name, is_libgomps};     \
        (__typeof__(&(name)))(HD_LOAD(wrapped_.function) ?: hd_find_wrapped(&wrapped_)); \
    })
#define HD_LIBOMP(name) HD_WRAPPED(name, false)

enum hd_gcc_task_flag {
    HD_GCC_UNTIED = 1 << 0,
    HD_GCC_FINAL = 1 << 1,
    HD_GCC_HAS_CLAUSES = 1 << 3,
    // Of a taskloop.
    HD_GCC_COUNTS_UP = 1 << 8,
    HD_GCC_BY_GRAIN = 1 << 9,
    HD_GCC_MAY_DEFER = 1 << 10,
    HD_GCC_NO_GROUP = 1 << 11,
    HD_GCC_REDUCES = 1 << 12,
    HD_GCC_STRICT = 1 << 14,
};

typedef void hd_body_fn(void *data);
typedef void hd_copy_fn(void *to, void *from);

HD_EXPORT void GOMP_task(hd_body_fn *body, void *data, hd_copy_fn *copy, long size, long alignment,
                         bool may_defer, unsigned flags, void **clauses);
HD_OF_RUNTIME void GOMP_taskgroup_start(void);
HD_OF_RUNTIME void GOMP_taskgroup_end(void);
HD_OF_RUNTIME void GOMP_taskgroup_reduction_register(uintptr_t *reductions);
HD_OF_RUNTIME int omp_get_level(void);
HD_OF_RUNTIME int omp_get_num_threads(void);
