// parallel.h: pieces of work on several threads.
#pragma once
#include <stddef.h>

/** As many as there are cores and room for. */
size_t hd_affordable_threads(void);

/** `worker` counts the threads from 0, which is the caller's. */
typedef void hd_work_fn(void *state, size_t item, size_t worker);
/** Does each item once. If threads cannot be had, the caller's does more. */
void hd_in_parallel(size_t items, size_t threads, hd_work_fn *work, void *state);
