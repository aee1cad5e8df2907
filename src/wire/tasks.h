// tasks.h: the data of the events that tell of tasks, from OpenMP and from heddle.h alike.
//
// A task's id is unique in the run, and 0 stands for the serial code of the event's thread. Most
// events are two words. The first holds an id, and above it a detail that the kind gives meaning.
#pragma once
#include <stdint.h>

enum { HD_TASK_ID_BITS = 48, HD_TASK_ID_BLOCK = 1024, HD_MOST_CLAUSES = 256 };

static inline uint64_t hd_task_word(uint64_t id, unsigned detail)
{
    return id | (uint64_t)detail << HD_TASK_ID_BITS;
}
static inline uint64_t hd_word_id(uint64_t word)
{
    return word & ((UINT64_C(1) << HD_TASK_ID_BITS) - 1);
}
static inline unsigned hd_word_detail(uint64_t word) { return word >> HD_TASK_ID_BITS; }

/**
 * A directive is known by a return address, or with this bit by the start of the function that
 * the compiler made of its body. 0 if only the runtime's own code is known.
 */
#define HD_AT_FUNCTION (UINT64_C(1) << 63)

enum hd_creation_flag {
    HD_CREATED_UNDEFERRED = 1, // Its creator waits for it, on any number of threads.
    HD_CREATED_FINAL = 2,
    HD_CREATED_UNTIED = 4,
    HD_CREATED_HELPER = 8,   // The runtime's own, to split a taskloop.
    HD_CREATED_RUNNING = 16, // It starts at once, and no switch will say so.
};

enum hd_switch_cause {
    HD_SWITCH_SUSPENDS,
    HD_SWITCH_ENDS,
    HD_SWITCH_DETACHES, // Its code has ended, and it awaits its event.
};

/** In the place of a switch's next task: the thread is left with what it had before the prior one.
 */
#define HD_NO_NEXT_TASK (UINT64_C(1) << 63)

enum hd_construct {
    HD_NO_CONSTRUCT,
    HD_CONSTRUCT_TASK,
    HD_CONSTRUCT_PARALLEL,
    HD_CONSTRUCT_SPLITTER,
    HD_CONSTRUCT_LOOP,
    HD_CONSTRUCT_SECTIONS,
    HD_CONSTRUCT_SINGLE,
    HD_CONSTRUCT_WORKSHARE,
    HD_FIRST_WAIT,
    HD_CONSTRUCT_BARRIER = HD_FIRST_WAIT,
    HD_CONSTRUCT_TASKWAIT,
    HD_CONSTRUCT_TASKGROUP,
    HD_CONSTRUCT_DEPEND, // A wait for what its clauses name.
    HD_CONSTRUCT_DESCENDANTS,
    HD_CONSTRUCT_LOCK,
    HD_CONSTRUCT_CRITICAL,
    HD_CONSTRUCT_ORDERED,
    HD_CONSTRUCT_ATOMIC,
    HD_CONSTRUCT_COUNT
};

enum hd_task_source { HD_TASKS_OF_API, HD_TASKS_OF_OPENMP, HD_TASKS_OF_SWAPPED_OPENMP };

struct hd_tasks_begin {
    uint64_t source;
    uint64_t program_began; // Ticks.
};

/** The registers of a function that has called the runtime, to name its variables. May be zero. */
struct hd_caller {
    uint64_t return_address, stack_pointer, frame_pointer;
};

struct hd_team_begin {
    uint64_t id, address;
    uint64_t return_address; // The thread that begins it names this for the closing barrier.
    struct hd_caller caller;
};

enum hd_access {
    HD_ACCESS_READ,
    HD_ACCESS_WRITE,
    HD_ACCESS_MUTEX, // mutexinoutset
    HD_ACCESS_SET,   // inoutset
    HD_ACCESS_ALL,   // omp_all_memory
};

struct hd_clause {
    uint64_t address, access;
};

/** A long list of clauses takes several events. */
struct hd_clauses {
    uint64_t task; // 0: they are what the running task waits for.
    uint64_t is_last;
    struct hd_caller caller;
};

/** The label and the file follow, and the event's `split` lies between them. */
struct hd_task_made {
    uint64_t id, parent, line;
};
