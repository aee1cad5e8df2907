// ompt.h: the part of OpenMP's tool interface that we use, with the numbers that the standard
// (5.2, chapter 19) fixes. So heddle builds without an OpenMP runtime.
#pragma once
#include <stdint.h>

/** The tool's own word in a task or a team. */
struct ompt_data {
    uint64_t value;
};

struct ompt_frame {
    const void *exit_frame, *enter_frame;
};

struct ompt_dependence {
    uint64_t address;
    int type;
};

enum { OMPT_BEGIN = 1, OMPT_END = 2 };

enum ompt_callback {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_DEPENDENCES = 18,
    OMPT_WORK = 20,
    OMPT_SYNC_REGION = 23,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
};

enum { OMPT_SET_ALWAYS = 5 };

enum ompt_task_flag {
    OMPT_TASK_INITIAL = 1,
    OMPT_TASK_TASKWAIT = 0x10,
    OMPT_TASK_UNDEFERRED = 0x08000000,
    OMPT_TASK_UNTIED = 0x10000000,
    OMPT_TASK_FINAL = 0x20000000,
    OMPT_TASK_MERGED = INT32_MIN,
};

enum ompt_task_status {
    OMPT_COMPLETE = 1,
    OMPT_YIELD,
    OMPT_CANCEL,
    OMPT_DETACH,
    OMPT_EARLY_FULFILL,
    OMPT_LATE_FULFILL,
    OMPT_SWITCH,
    OMPT_TASKWAIT_COMPLETE,
};

/** All other kinds are barriers; their numbers differ between versions. */
enum { OMPT_SYNC_TASKWAIT = 5, OMPT_SYNC_TASKGROUP, OMPT_SYNC_REDUCTION };

enum ompt_work {
    OMPT_WORK_LOOP = 1,
    OMPT_WORK_SECTIONS,
    OMPT_WORK_SINGLE_EXECUTOR,
    OMPT_WORK_SINGLE_OTHER,
    OMPT_WORK_WORKSHARE,
    OMPT_WORK_DISTRIBUTE,
    OMPT_WORK_TASKLOOP,
    OMPT_WORK_SCOPE,
    OMPT_WORK_LOOP_STATIC = 10, // And on, for the other schedules.
};

enum { OMPT_MUTEX_CRITICAL = 5, OMPT_MUTEX_ATOMIC, OMPT_MUTEX_ORDERED };

enum ompt_dependence_type {
    OMPT_IN = 1,
    OMPT_OUT,
    OMPT_INOUT,
    OMPT_MUTEXINOUTSET,
    OMPT_SOURCE,
    OMPT_SINK,
    OMPT_INOUTSET,
    OMPT_OUT_ALL_MEMORY = 34,
    OMPT_INOUT_ALL_MEMORY,
};

typedef void *ompt_lookup_fn(const char *name);
typedef int ompt_set_callback_fn(enum ompt_callback event, const void *callback);
typedef int ompt_get_task_info_fn(int ancestor, int *flags, struct ompt_data **task,
                                  struct ompt_frame **frame, struct ompt_data **team,
                                  int *thread_number);
typedef int ompt_get_parallel_info_fn(int ancestor, struct ompt_data **team, int *size);

struct ompt_tool {
    int (*initialize)(ompt_lookup_fn *lookup, int device, struct ompt_data *data);
    void (*finalize)(struct ompt_data *data);
    struct ompt_data data;
};
