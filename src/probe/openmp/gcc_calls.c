// Stands in front of the calls that gcc makes for tasks and parallel regions. Their own source
// lines are poor, but the function that each one is given starts at its directive.
#include "probe/openmp/gcc.h"

#include <alloca.h>

HD_EXPORT void GOMP_taskwait_depend(void **clauses);

static void do_nothing(void *data) { (void)data; }

/** gcc's longer form of clauses has these counts, then addresses by kind, then depend objects. */
enum { IS_SHORT_FORM, ALL, TO_WRITE, TO_EXCLUDE, TO_READ, FIRST_ADDRESS };

struct depend_object {
    void *address;
    uintptr_t kind;
};
enum { INOUT = 3, MUTEXINOUTSET };

/** As from an iterator over nothing. libomp would read on, and abort. */
static bool are_none(void *const *clauses) { return !clauses[IS_SHORT_FORM] && !clauses[ALL]; }

/** What follows a wait holds no lock, so it must come after all that it would exclude. */
static void strengthen(uintptr_t *clauses, struct depend_object *objects)
{
    clauses[TO_WRITE] += clauses[TO_EXCLUDE];
    clauses[TO_EXCLUDE] = 0;
    for (size_t i = clauses[TO_WRITE] + clauses[TO_READ]; i < clauses[ALL]; i++, objects++) {
        *objects = *(struct depend_object *)clauses[FIRST_ADDRESS + i];
        objects->kind = objects->kind == MUTEXINOUTSET ? INOUT : objects->kind;
        clauses[FIRST_ADDRESS + i] = (uintptr_t)objects;
    }
}

/**
 * libomp's own wait keeps a record on the stack, to which another thread may still write once the
 * wait is over. So this waits as the standard defines it: for an empty task with those clauses.
 */
static void await_clauses(void **clauses, uint64_t directive)
{
    if (are_none(clauses))
        return;
    if (!clauses[IS_SHORT_FORM]) {
        const size_t count = (uintptr_t)clauses[ALL],
                     size = (FIRST_ADDRESS + count) * sizeof *clauses;
        clauses = memcpy(alloca(size), clauses, size);
        strengthen((uintptr_t *)clauses, alloca(count * sizeof(struct depend_object)));
    }
    struct hd_made_wait wait = {directive, NULL};
    hd_next_wait = &wait;
    GOMP_taskgroup_start();
    HD_LIBOMP(GOMP_task)(do_nothing, NULL, NULL, 0, 1, true, HD_GCC_HAS_CLAUSES, clauses);
    hd_next_wait = NULL;
    GOMP_taskgroup_end();
    hd_end_made_wait(&wait);
}

void GOMP_taskwait_depend(void **clauses)
{
    await_clauses(clauses, hd_directive_at(__builtin_return_address(0)));
}

/** For a task with if(0), or with clauses that come to nothing. */
static __attribute__((noinline)) void prepare_task(hd_body_fn *body, void *data, hd_copy_fn *copy,
                                                   long size, long alignment, bool may_defer,
                                                   unsigned flags, void **clauses)
{
    if (flags & HD_GCC_HAS_CLAUSES) {
        await_clauses(clauses, (uintptr_t)body | HD_AT_FUNCTION);
        flags &= ~HD_GCC_HAS_CLAUSES;
    }
    if (!may_defer && copy) { // libomp would give the body the data that `copy` takes.
        const uintptr_t room = (uintptr_t)alloca(size + alignment);
        void *copied = (void *)((room + alignment - 1) & -(uintptr_t)alignment);
        copy(copied, data);
        data = copied;
        copy = NULL;
    }
    hd_next_body = (uintptr_t)body;
    HD_LIBOMP(GOMP_task)(body, data, copy, size, alignment, may_defer, flags, clauses);
}

static __typeof__(GOMP_task) find_runtime_task, *runtime_task = find_runtime_task;

/** Looking it up in the wrapper would make that save all its arguments, for every task. */
static void find_runtime_task(hd_body_fn *body, void *data, hd_copy_fn *copy, long size,
                              long alignment, bool may_defer, unsigned flags, void **clauses)
{
    HD_STORE(runtime_task, HD_LIBOMP(GOMP_task));
    HD_LOAD(runtime_task)(body, data, copy, size, alignment, may_defer, flags, clauses);
}

void GOMP_task(hd_body_fn *body, void *data, hd_copy_fn *copy, long size, long alignment,
               bool may_defer, unsigned flags, void **clauses)
{
    const bool is_plain = may_defer && !(flags & HD_GCC_HAS_CLAUSES && are_none(clauses));
    if (is_plain)
        hd_next_body = (uintptr_t)body;
    // With the same arguments it is a tail call, and libomp sees the frame that has the variables.
    (is_plain ? HD_LOAD(runtime_task) : prepare_task)(body, data, copy, size, alignment, may_defer,
                                                      flags, clauses);
}

#define WRAP(result, name, parameters, arguments) \
    HD_EXPORT result name parameters;             \
    result name parameters                        \
    {                                             \
        hd_next_body = (uintptr_t)body;           \
        return HD_LIBOMP(name) arguments;         \
    }

WRAP(void, GOMP_parallel, (hd_body_fn * body, void *data, unsigned threads, unsigned flags),
     (body, data, threads, flags))
WRAP(unsigned, GOMP_parallel_reductions,
     (hd_body_fn * body, void *data, unsigned threads, unsigned flags),
     (body, data, threads, flags))
WRAP(void, GOMP_parallel_sections,
     (hd_body_fn * body, void *data, unsigned threads, unsigned count, unsigned flags),
     (body, data, threads, count, flags))

#define WRAP_LOOP(schedule)                                                                 \
    WRAP(void, GOMP_parallel_loop_##schedule,                                               \
         (hd_body_fn * body, void *data, unsigned threads, long start, long end, long step, \
          long chunk, unsigned flags),                                                      \
         (body, data, threads, start, end, step, chunk, flags))
#define WRAP_RUNTIME_LOOP(schedule)                                                         \
    WRAP(void, GOMP_parallel_loop_##schedule,                                               \
         (hd_body_fn * body, void *data, unsigned threads, long start, long end, long step, \
          unsigned flags),                                                                  \
         (body, data, threads, start, end, step, flags))

WRAP_LOOP(static)
WRAP_LOOP(dynamic)
WRAP_LOOP(guided)
WRAP_LOOP(nonmonotonic_dynamic)
WRAP_LOOP(nonmonotonic_guided)
WRAP_RUNTIME_LOOP(runtime)
WRAP_RUNTIME_LOOP(nonmonotonic_runtime)
WRAP_RUNTIME_LOOP(maybe_nonmonotonic_runtime)
