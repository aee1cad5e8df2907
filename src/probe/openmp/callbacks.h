// callbacks.h: turns the runtime's callbacks into events. A task's word holds its id; the collector
// does the rest, since state kept here would be lost with the program.
#pragma once
#include "probe/openmp/openmp.h"

// Marks above the id in a task's word. The first two hide the parts of a made wait.
#define HD_EMPTY_TASK (UINT64_C(1) << HD_TASK_ID_BITS)
#define HD_IN_MADE_WAIT (HD_EMPTY_TASK << 1)
#define HD_MERGED_TASK (HD_EMPTY_TASK << 2) // It has the id of its creator.

extern HD_THREAD_LOCAL uint64_t hd_worker_task;
/** A taskloop's tasks may have no other address than that of its taskgroup. */
extern HD_THREAD_LOCAL uint64_t hd_last_group;

static inline uint64_t hd_word_of(const struct ompt_data *data)
{
    return data ? hd_word_id(data->value) : 0;
}

static inline bool hd_has_mark(const struct ompt_data *task, uint64_t mark)
{
    return task && task->value & mark;
}

/**
 * A worker's implicit task keeps its word zero: at the closing barrier libomp copies it to where a
 * wait for dependences asserts that there is nothing.
 */
static inline uint64_t hd_id_of(const struct ompt_data *task)
{
    return hd_word_of(task) ? hd_word_of(task) : hd_worker_task;
}

static inline uint64_t hd_take_body(void)
{
    const uint64_t body = hd_next_body;
    hd_next_body = 0;
    return body ? body | HD_AT_FUNCTION : 0;
}
