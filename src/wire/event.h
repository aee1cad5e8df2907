// event.h: the raw events that probes write into rings.
//
// An event takes one or more slots. Its header is stored last, and carries the ring's lap, so a
// header from the lap before is never taken for a new one.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Programs hold static copies of the probe, so a kind keeps its number: new ones go last.
enum hd_event_kind {
    // One slot, with a name of up to 15 bytes and its NUL. Anything may follow that.
    HD_EVENT_BEGIN = 1,
    HD_EVENT_END,
    // The same in two slots, for a name of up to 47 bytes.
    HD_EVENT_WIDE_BEGIN,
    HD_EVENT_WIDE_END,
    // These two, and all after the next three, have `size` bytes of data.
    HD_EVENT_LONG_BEGIN, // The name.
    HD_EVENT_LONG_END,   // The name.
    // One slot, with two words in place of the name.
    HD_EVENT_ENTER,  // From __fentry__: the first two words of an hd_call.
    HD_EVENT_EXIT,   // From __return__: nothing.
    HD_EVENT_RETURN, // hd_return.

    HD_EVENT_CALL, // hd_call. From an unknown caller: then hd_evidence, and `split` bytes of stack.
    HD_EVENT_SWITCH,   // The stack pointer that the thread is about to take.
    HD_EVENT_MARK,     // The name.
    HD_EVENT_COUNTER,  // A double, then the name.
    HD_EVENT_METADATA, // A key of `split` bytes, then the value.
    HD_EVENT_LABEL,    // The same.
    HD_EVENT_UNLABEL,  // The key.
    HD_EVENT_STALL,    // When the wait for room began, in ticks. It ended at the event's time.
    HD_EVENT_GAP,      // Nothing. Events were dropped before this one.
    HD_EVENT_THREAD,   // hd_thread_state.
    HD_EVENT_SAMPLE,   // hd_timer_sample, then the stack.
    HD_EVENT_MAPS,     // An address in a probe. The thread waits while its maps are read.
    // Barriers bear on other threads, so the collector merges all rings by time around them.
    HD_EVENT_FIRST_BARRIER,
    HD_EVENT_PAUSE = HD_EVENT_FIRST_BARRIER,
    HD_EVENT_RESUME,
    HD_EVENT_FORK,        // Nothing. The child's ring names this event by its time.
    HD_EVENT_STACK,       // The lowest address and the size of a fiber's stack.
    HD_EVENT_SNAPSHOT,    // The reason.
    HD_EVENT_TASKS_BEGIN, // hd_tasks_begin. It precedes all that follow here; see wire/tasks.h.
    HD_EVENT_LAST_BARRIER = HD_EVENT_TASKS_BEGIN,

    // One slot, with two words in place of the name.
    HD_EVENT_FIRST_TASK_WORDS,
    HD_EVENT_TASK_CREATE = HD_EVENT_FIRST_TASK_WORDS, // The task and its flags; the directive.
    HD_EVENT_TASK_SWITCH,  // The task that stops, and the cause; the one that runs.
    HD_EVENT_WAIT,         // The task and the construct; the directive.
    HD_EVENT_WAKE,         // The task and the construct.
    HD_EVENT_WORK,         // The task and the construct, or none at its end; the directive.
    HD_EVENT_GROUP,        // The task that begins a taskgroup, or with a detail leaves it.
    HD_EVENT_LOCKED,       // The directive and the construct; when the wait began, in ticks.
    HD_EVENT_FULFIL,       // A detached task.
    HD_EVENT_MEMBER_BEGIN, // An implicit task; its team. Zeros for the serial code.
    HD_EVENT_MEMBER_END,   // The same task.
    HD_EVENT_TEAM_END,     // The team.
    HD_EVENT_API_START,    // The task.
    HD_EVENT_API_STOP,     // The task and the cause.
    HD_EVENT_API_DEPEND,   // The task; the one that it follows.
    HD_EVENT_API_WAIT,     // The task, or 0 for the running one, and the construct.
    HD_EVENT_API_WAKE,     // The same task.
    HD_EVENT_LAST_TASK_WORDS = HD_EVENT_API_WAKE,

    HD_EVENT_TEAM_BEGIN, // hd_team_begin.
    HD_EVENT_CLAUSES,    // hd_clauses, then each hd_clause.
    HD_EVENT_API_CREATE, // hd_task_made, and its texts.
    HD_EVENT_PHASE,      // The name.
    HD_EVENT_PHASE_END,  // Nothing.
    HD_EVENT_NO_TASKS,   // Why this process's OpenMP runtime cannot tell of them.
    HD_EVENT_TASK_GAP,   // What its graph lacks from here on.

    // These start with an hd_mpi_head; see wire/mpi.h.
    HD_EVENT_FIRST_MPI,
    HD_EVENT_MPI_BEGIN = HD_EVENT_FIRST_MPI, // The library's version or name. It is a barrier.
    HD_EVENT_MPI_SITE,                       // Return addresses, innermost first.
    HD_EVENT_MPI_ENTER,                      // Operations, as have the next two.
    HD_EVENT_MPI_LEAVE,
    HD_EVENT_MPI_MORE,
    // One slot: the head, and when the call began. If it found something, its exit follows.
    HD_EVENT_MPI_POLL,

    // See wire/resources.h. The first two have one slot, with two words in place of the name.
    HD_EVENT_ALLOCATE,
    HD_EVENT_RELEASE,
    HD_EVENT_CHAIN,
    HD_EVENT_IO,
    HD_EVENT_UNWATCHED, // What is not recorded, and why.

    HD_EVENT_END_INNERMOST, // One slot, with nothing in it. It ends a region without naming it.
    HD_EVENT_KIND_LIMIT
};

static inline bool hd_is_barrier(enum hd_event_kind kind)
{
    return (kind >= HD_EVENT_FIRST_BARRIER && kind <= HD_EVENT_LAST_BARRIER) ||
           kind == HD_EVENT_MPI_BEGIN;
}
static inline bool hd_is_task_words(enum hd_event_kind kind)
{
    return kind >= HD_EVENT_FIRST_TASK_WORDS && kind <= HD_EVENT_LAST_TASK_WORDS;
}

enum {
    HD_SHORT_NAME = 16,
    HD_WIDE_NAME = 48,
    HD_LONGEST_NAME = 4096,
    HD_THREAD_NAME = 16,
    HD_WIRE_REGISTERS = 33,
    HD_LARGEST_STACK_COPY = 64 << 10,
};

struct hd_slot {
    uint64_t header; // From the lowest bits: lap tag (8), kind (8), stack pointer (48).
    uint64_t ticks;
    union {
        uint64_t name[2];
        struct {
            uint32_t size, split;
            uint64_t data; // And on into the following slots.
        };
    };
};

struct hd_thread_state {
    int64_t cpu_time; // All that the thread has used.
    char name[HD_THREAD_NAME];
};

struct hd_timer_sample {
    struct hd_thread_state thread;
    int64_t weight;                        // CPU time since the sample before.
    uint32_t unloads, stack_size;          // Libraries unloaded so far; bytes of stack that follow.
    uint64_t registers[HD_WIRE_REGISTERS]; // In DWARF's numbering.
};

enum { HD_LARGEST_EVENT_DATA = sizeof(struct hd_timer_sample) + HD_LARGEST_STACK_COPY };

static inline uint32_t hd_slots_for(uint32_t data_size)
{
    return (offsetof(struct hd_slot, data) + data_size + sizeof(struct hd_slot) - 1) /
           sizeof(struct hd_slot);
}

static inline char *hd_slot_data(struct hd_slot *slot)
{
    return (char *)slot + offsetof(struct hd_slot, data);
}

static inline char *hd_slot_name(struct hd_slot *slot)
{
    return (char *)slot + offsetof(struct hd_slot, name);
}

static inline uint64_t hd_event_header(uint8_t tag, enum hd_event_kind kind,
                                       uintptr_t stack_pointer)
{
    return tag | (uint64_t)kind << 8 | (uint64_t)stack_pointer << 16;
}

static inline uint8_t hd_header_tag(uint64_t header) { return header; }
static inline uint8_t hd_header_kind(uint64_t header) { return header >> 8; }
static inline uint64_t hd_header_stack_pointer(uint64_t header) { return header >> 16; }
