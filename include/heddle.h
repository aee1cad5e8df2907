/* heddle.h: regions, marks, counters, labels and tasks for the heddle profiler. Link with -lheddle.
 *
 * Unless the program runs under `heddle record`, each call costs one predictable branch. Define
 * HEDDLE_DISABLE to compile them all away; their arguments are then not evaluated.
 *
 * All calls may be made from any thread, and in signal handlers, constructors, exit handlers and
 * forked children. They keep errno. Texts are copied and compared by content, so they may live in
 * any buffer; they are cut at 4,096 bytes. A null name is taken as "(null)".
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_H
#define HEDDLE_H

#include <stdint.h>

/** Names a task in its process. It is 0 when nobody records, and needs no release. */
typedef uint64_t heddle_task;
/** As a parent, or as the task that waits: whatever this thread is running. */
#define HEDDLE_CURRENT_TASK ((heddle_task)0)

enum heddle_awaited { HEDDLE_CHILDREN, HEDDLE_DESCENDANTS };

/** Creates a task, and notes the line that does so. Tasks of one label and line are added up. */
#define heddle_task_create(parent, label) heddle_task_create_at(parent, label, __FILE__, __LINE__)

#ifdef HEDDLE_DISABLE

/* Never defined: sizeof checks the arguments, and evaluates nothing. */
char heddle_nothing_(void);
char heddle_text_(const char *text);
char heddle_texts_(const char *key, const char *value);
char heddle_number_(const char *name, double value);
char heddle_one_task_(heddle_task task);
char heddle_two_tasks_(heddle_task task, heddle_task before);
char heddle_awaiting_(heddle_task task, enum heddle_awaited awaited);
char heddle_creation_(heddle_task parent, const char *label, const char *file, int line);
/* A call, so that a result which is ignored draws no warning. */
#ifdef __GNUC__
__attribute__((always_inline, no_instrument_function))
#endif
static __inline heddle_task
heddle_no_task_(uint64_t one)
{
    return one - 1;
}

#define heddle_begin (void)sizeof heddle_text_
#define heddle_end (void)sizeof heddle_text_
#define heddle_mark (void)sizeof heddle_text_
#define heddle_counter (void)sizeof heddle_number_
#define heddle_metadata (void)sizeof heddle_texts_
#define heddle_label (void)sizeof heddle_texts_
#define heddle_pause (void)sizeof heddle_nothing_
#define heddle_resume (void)sizeof heddle_nothing_
#define heddle_snapshot (void)sizeof heddle_text_
#define heddle_task_create_at(parent, label, file, line) \
    heddle_no_task_(sizeof heddle_creation_(parent, label, file, line))
#define heddle_task_start (void)sizeof heddle_one_task_
#define heddle_task_suspend (void)sizeof heddle_one_task_
#define heddle_task_end (void)sizeof heddle_one_task_
#define heddle_task_depend (void)sizeof heddle_two_tasks_
#define heddle_task_wait (void)sizeof heddle_awaiting_
#define heddle_task_wait_begin (void)sizeof heddle_awaiting_
#define heddle_task_wait_end (void)sizeof heddle_one_task_
#define heddle_phase (void)sizeof heddle_text_
#define HEDDLE_SCOPE (void)sizeof heddle_text_

#else

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__) && !defined(__NVCOMPILER) && \
    !defined(__INTEL_COMPILER)
#define HEDDLE_API_ __attribute__((visibility("default"), nothrow, noplt))
#elif defined(__GNUC__)
#define HEDDLE_API_ __attribute__((visibility("default"), nothrow))
#else
#define HEDDLE_API_
#endif

/** Begins a region within the ones that this thread has open. */
HEDDLE_API_ void heddle_begin(const char *name);
/** Ends the innermost open region of that name. */
HEDDLE_API_ void heddle_end(const char *name);
/** Notes that something happened at this moment. */
HEDDLE_API_ void heddle_mark(const char *name);
/** Notes the present value of a quantity. */
HEDDLE_API_ void heddle_counter(const char *name, double value);
/** Describes the whole run. The last value of a key is kept. */
HEDDLE_API_ void heddle_metadata(const char *key, const char *value);
/** Labels what this thread does next. A null value clears the label. */
HEDDLE_API_ void heddle_label(const char *key, const char *value);
/** Stops recording in all threads of this process. Pauses do not nest. */
HEDDLE_API_ void heddle_pause(void);
HEDDLE_API_ void heddle_resume(void);
/** Under `heddle record --keep-last`, saves the latest events of all threads. It does not wait. */
HEDDLE_API_ void heddle_snapshot(const char *reason);

/** heddle_task_create, for a wrapper that knows its caller's line. The file may be null. */
HEDDLE_API_ heddle_task heddle_task_create_at(heddle_task parent, const char *label,
                                              const char *file, int line);
/** Starts or resumes a task on this thread. What ran here before stands still meanwhile. */
HEDDLE_API_ void heddle_task_start(heddle_task task);
/** Stops a task until it is started again, on any thread. */
HEDDLE_API_ void heddle_task_suspend(heddle_task task);
/** Ends a task, from any thread. */
HEDDLE_API_ void heddle_task_end(heddle_task task);
/** Says that `task` cannot start until `before` has ended. */
HEDDLE_API_ void heddle_task_depend(heddle_task task, heddle_task before);
/** Says that `task` cannot go on until its children so far, or all their descendants, have ended.
 */
HEDDLE_API_ void heddle_task_wait(heddle_task task, enum heddle_awaited awaited);
/** The same for a wait that takes time. That time is not counted as work. */
HEDDLE_API_ void heddle_task_wait_begin(heddle_task task, enum heddle_awaited awaited);
HEDDLE_API_ void heddle_task_wait_end(heddle_task task);
/**
 * Ends this thread's phase, and begins the next unless the name is null. A phase is a region
 * that comes after all tasks that the thread created before it, and their descendants.
 */
HEDDLE_API_ void heddle_phase(const char *name);

/* The rest serves the macros. Names that end in an underscore are not for direct use. */

#ifdef __GNUC__
/* Zero once the library knows that nobody records. */
extern __attribute__((visibility("default"))) int heddle_recording_;
/* "Likely" keeps the call in line: one short jump over it costs less than two to it and back. */
#define HEDDLE_RECORDING_ __builtin_expect(__atomic_load_n(&heddle_recording_, __ATOMIC_RELAXED), 1)
#define HEDDLE_UNTRACED_ __attribute__((always_inline, no_instrument_function))
#define HEDDLE_INLINE_ static __inline__ __attribute__((unused)) HEDDLE_UNTRACED_

/* Functions, so that arguments are evaluated whether or not anybody records. */
#define HEDDLE_GUARD_(function, parameters, arguments)      \
    HEDDLE_INLINE_ void function##_if_recording_ parameters \
    {                                                       \
        if (HEDDLE_RECORDING_)                              \
            function arguments;                             \
    }
HEDDLE_GUARD_(heddle_begin, (const char *name), (name))
HEDDLE_GUARD_(heddle_end, (const char *name), (name))
HEDDLE_GUARD_(heddle_mark, (const char *name), (name))
HEDDLE_GUARD_(heddle_counter, (const char *name, double value), (name, value))
HEDDLE_GUARD_(heddle_metadata, (const char *key, const char *value), (key, value))
HEDDLE_GUARD_(heddle_label, (const char *key, const char *value), (key, value))
HEDDLE_GUARD_(heddle_pause, (void), ())
HEDDLE_GUARD_(heddle_resume, (void), ())
HEDDLE_GUARD_(heddle_snapshot, (const char *reason), (reason))
HEDDLE_GUARD_(heddle_task_start, (heddle_task task), (task))
HEDDLE_GUARD_(heddle_task_suspend, (heddle_task task), (task))
HEDDLE_GUARD_(heddle_task_end, (heddle_task task), (task))
HEDDLE_GUARD_(heddle_task_depend, (heddle_task task, heddle_task before), (task, before))
HEDDLE_GUARD_(heddle_task_wait, (heddle_task task, enum heddle_awaited awaited), (task, awaited))
HEDDLE_GUARD_(heddle_task_wait_begin, (heddle_task task, enum heddle_awaited awaited),
              (task, awaited))
HEDDLE_GUARD_(heddle_task_wait_end, (heddle_task task), (task))
HEDDLE_GUARD_(heddle_phase, (const char *name), (name))

HEDDLE_INLINE_ heddle_task heddle_task_create_at_if_recording_(heddle_task parent,
                                                               const char *label, const char *file,
                                                               int line)
{
    return HEDDLE_RECORDING_ ? heddle_task_create_at(parent, label, file, line) : 0;
}

/* Without parameters, so that a comma in a template or a compound literal does no harm. */
#ifndef HEDDLE_LIBRARY_
#define heddle_begin heddle_begin_if_recording_
#define heddle_end heddle_end_if_recording_
#define heddle_mark heddle_mark_if_recording_
#define heddle_counter heddle_counter_if_recording_
#define heddle_metadata heddle_metadata_if_recording_
#define heddle_label heddle_label_if_recording_
#define heddle_pause heddle_pause_if_recording_
#define heddle_resume heddle_resume_if_recording_
#define heddle_snapshot heddle_snapshot_if_recording_
#define heddle_task_create_at heddle_task_create_at_if_recording_
#define heddle_task_start heddle_task_start_if_recording_
#define heddle_task_suspend heddle_task_suspend_if_recording_
#define heddle_task_end heddle_task_end_if_recording_
#define heddle_task_depend heddle_task_depend_if_recording_
#define heddle_task_wait heddle_task_wait_if_recording_
#define heddle_task_wait_begin heddle_task_wait_begin_if_recording_
#define heddle_task_wait_end heddle_task_wait_end_if_recording_
#define heddle_phase heddle_phase_if_recording_
#endif
#else
#define HEDDLE_UNTRACED_
#define HEDDLE_INLINE_ static inline
#endif

#define HEDDLE_JOIN_(a, b) a##b
#define HEDDLE_SCOPE_VARIABLE_(number) HEDDLE_JOIN_(heddle_scope_, number)

#ifdef __cplusplus
}

class heddle_scope_
{
  public:
    HEDDLE_UNTRACED_ explicit heddle_scope_(const char *name) : name_(name) { heddle_begin(name); }
    HEDDLE_UNTRACED_ ~heddle_scope_() { heddle_end(name_); }

  private:
    heddle_scope_(const heddle_scope_ &);
    heddle_scope_ &operator=(const heddle_scope_ &);
    const char *name_;
};

/** A region that ends with the block. Its name must stay as it is until then. */
#define HEDDLE_SCOPE(name) const heddle_scope_ HEDDLE_SCOPE_VARIABLE_(__COUNTER__)((name))

#else

HEDDLE_INLINE_ const char *heddle_scope_begin_(const char *name)
{
    heddle_begin(name);
    return name;
}

HEDDLE_INLINE_ void heddle_scope_end_(const char *const *name) { heddle_end(*name); }

#define HEDDLE_SCOPE(name)                                                                        \
    __attribute__((cleanup(heddle_scope_end_), unused)) const char *const HEDDLE_SCOPE_VARIABLE_( \
        __COUNTER__) = heddle_scope_begin_(name)

#endif /* __cplusplus */
#endif /* HEDDLE_DISABLE */
#endif /* HEDDLE_H */
