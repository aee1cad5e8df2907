// probe.h: what libheddle.so.1 offers to heddle's other probes.
//
// Everything in this folder runs in the user's process: no malloc, no lock that the program could
// hold, no stdio, little stack, and errno as found. Calls that a program might hook, such as mmap,
// go straight to the kernel. A sixth argument of syscall() must be a long: it lies on the stack,
// where an int leaves half of its word as it was.
#pragma once
#include "wire/control.h"
#include "wire/tasks.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef HD_EXPORT // The static library exports only what heddle.h declares.
#define HD_EXPORT __attribute__((visibility("default")))
#endif
#define HD_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

static inline void hd_restore_errno(const int *saved) { errno = *saved; }
/** Leaves errno, at the end of the block, as it is now. */
#define HD_KEEP_ERRNO \
    __attribute__((cleanup(hd_restore_errno), unused)) const int saved_errno = errno

/** Reserved slots with their time and size filled in. `slot` is NULL if the event is dropped. */
struct hd_reservation {
    struct hd_slot *slot;
    uint64_t header;
};

/** The control segment, or NULL if nobody records. */
HD_EXPORT struct hd_control *heddle_probe_control(void);
/** Waits for room if the collector is alive, but never for a sample. */
HD_EXPORT struct hd_reservation heddle_probe_reserve(enum hd_event_kind kind, uint32_t size);
/** Returns once the collector has read all events so far, or seems dead. */
HD_EXPORT void heddle_probe_drain(void);

/** Runs a command of wire/hosting.h. `reply` has room for HD_LONGEST_REPLY. Says so if it fails. */
HD_EXPORT bool heddle_probe_run_heddle(const char *const *arguments, char *reply);
/** Has such a command start a recording, unless there is one. True if this call has started it. */
HD_EXPORT bool heddle_probe_start(const char *const *arguments);
/** Ends the epoch, and returns its time once the run holds it; or -1. */
HD_EXPORT int64_t heddle_probe_cut(void);
/** What the program has printed comes before any report. This waits for no lock. */
HD_EXPORT void heddle_probe_flush_stdout(void);

/** While it is set, what the thread calls in patched code is heddle's own work, and not recorded.
 */
HD_EXPORT void heddle_probe_hide_calls(bool hides);

/** Comes before a process's first event of tasks. */
HD_EXPORT void heddle_probe_begin_tasks(enum hd_task_source source);
/** An id for a task or a team; 0 if nobody records. */
HD_EXPORT uint64_t heddle_probe_task_id(void);
/** Writes an event of two words. */
HD_EXPORT void heddle_probe_post(enum hd_event_kind kind, uint64_t first, uint64_t second);
/** Another probe may define it. It is called before any library's constructors. */
HD_EXPORT void heddle_probe_library_loaded(void);
/** The same for a second probe. This one is also called after dlclose. */
HD_EXPORT void heddle_probe_code_changed(void);

static inline void hd_commit(struct hd_reservation reservation, const void *stack_pointer)
{
    HD_STORE(reservation.slot->header,
             reservation.header | (uint64_t)(uintptr_t)stack_pointer << 16);
}

/** Writes an event whose data is at hand. Returns its time in ticks, or 0 if it is dropped. */
static inline uint64_t hd_post(enum hd_event_kind kind, const void *data, uint32_t size)
{
    const struct hd_reservation reservation = heddle_probe_reserve(kind, size);
    if (!reservation.slot)
        return 0;
    const uint64_t ticks = reservation.slot->ticks;
    if (size)
        memcpy(hd_slot_data(reservation.slot), data, size);
    hd_commit(reservation, __builtin_frame_address(0));
    return ticks;
}

/** Zeroed private memory, or NULL. */
static inline void *hd_map_memory(size_t size)
{
    const long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0L);
    return address == -1 ? NULL : (void *)address;
}

/** The kernel's signal mask, which no wrapper of ours or of a sanitizer gets to see. */
static inline uint64_t hd_change_signal_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}
