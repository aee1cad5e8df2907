// gcc.h: the calls that gcc's code makes to its runtime, as far as our wrappers use them.
#pragma once
#include "probe/next.h"
#include "probe/openmp/openmp.h"

/** libomp's. It is there whenever a wrapper is called. */
#define HD_OF_RUNTIME extern __attribute__((weak, visibility("default")))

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
