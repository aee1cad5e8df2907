// Stands in front of the calls that gcc makes for tasks and parallel regions. Their own source
// lines are poor, but the function that each one is given starts at its directive.
#include "probe/next.h"
#include "probe/openmp/openmp.h"

#include <alloca.h>

typedef void body_fn(void *data);
typedef void copy_fn(void *to, void *from);

HD_EXPORT void GOMP_task(body_fn *body, void *data, copy_fn *copy, long size, long alignment,
                         bool may_defer, unsigned flags, void **clauses);

/** libomp would give the body the data that `copy` takes, and not the data that it makes. */
static __attribute__((noinline)) void run_on_copy(body_fn *body, void *data, copy_fn *copy,
                                                  long size, long alignment, unsigned flags,
                                                  void **clauses)
{
    const uintptr_t room = (uintptr_t)alloca(size + alignment);
    void *copied = (void *)((room + alignment - 1) & -(uintptr_t)alignment);
    copy(copied, data);
    GOMP_task(body, copied, NULL, size, alignment, false, flags, clauses);
}

void GOMP_task(body_fn *body, void *data, copy_fn *copy, long size, long alignment, bool may_defer,
               unsigned flags, void **clauses)
{
    if (copy && !may_defer) {
        run_on_copy(body, data, copy, size, alignment, flags, clauses);
        return;
    }
    hd_next_body = (uintptr_t)body;
    HD_NEXT(GOMP_task)(body, data, copy, size, alignment, may_defer, flags, clauses);
}

#define WRAP(result, name, parameters, arguments) \
    HD_EXPORT result name parameters;             \
    result name parameters                        \
    {                                             \
        hd_next_body = (uintptr_t)body;           \
        return HD_NEXT(name) arguments;           \
    }

WRAP(void, GOMP_parallel, (body_fn * body, void *data, unsigned threads, unsigned flags),
     (body, data, threads, flags))
WRAP(unsigned, GOMP_parallel_reductions,
     (body_fn * body, void *data, unsigned threads, unsigned flags), (body, data, threads, flags))
WRAP(void, GOMP_parallel_sections,
     (body_fn * body, void *data, unsigned threads, unsigned count, unsigned flags),
     (body, data, threads, count, flags))

#define WRAP_LOOP(schedule)                                                              \
    WRAP(void, GOMP_parallel_loop_##schedule,                                            \
         (body_fn * body, void *data, unsigned threads, long start, long end, long step, \
          long chunk, unsigned flags),                                                   \
         (body, data, threads, start, end, step, chunk, flags))
#define WRAP_RUNTIME_LOOP(schedule)                                                      \
    WRAP(void, GOMP_parallel_loop_##schedule,                                            \
         (body_fn * body, void *data, unsigned threads, long start, long end, long step, \
          unsigned flags),                                                               \
         (body, data, threads, start, end, step, flags))

WRAP_LOOP(static)
WRAP_LOOP(dynamic)
WRAP_LOOP(guided)
WRAP_LOOP(nonmonotonic_dynamic)
WRAP_LOOP(nonmonotonic_guided)
WRAP_RUNTIME_LOOP(runtime)
WRAP_RUNTIME_LOOP(nonmonotonic_runtime)
WRAP_RUNTIME_LOOP(maybe_nonmonotonic_runtime)
