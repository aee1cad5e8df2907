// Makes the tasks of gcc's taskloops, cut as libgomp cuts them. libomp's own entry points run past
// the bounds of loops that count down or are empty.
#include "probe/openmp/gcc.h"

/** How the data of each task starts. */
struct task_start {
    uint64_t first, end;
    uintptr_t *reductions;
};

struct loop {
    hd_body_fn *body;
    void *data;
    hd_copy_fn *copy;
    long size, alignment;
    unsigned flags;
    uint64_t asked;           // Tasks, or iterations for each.
    uint64_t bounds[2], step; // The bounds are those of the next task.
};

static void copy_with_bounds(void *to, void *from)
{
    const struct loop *loop = from;
    if (loop->copy)
        loop->copy(to, loop->data);
    else
        memcpy(to, loop->data, loop->size);
    memcpy(to, loop->bounds, sizeof loop->bounds);
}

static void make_task(struct loop *loop, uint64_t iterations)
{
    loop->bounds[0] = loop->bounds[1];
    loop->bounds[1] += iterations * loop->step;
    GOMP_task(loop->body, loop, copy_with_bounds, loop->size, loop->alignment,
              loop->flags & HD_GCC_MAY_DEFER, loop->flags & (HD_GCC_UNTIED | HD_GCC_FINAL), NULL);
}

static void make_tasks(struct loop *loop, uint64_t iterations)
{
    const uint64_t asked = loop->asked;
    if (loop->flags & HD_GCC_BY_GRAIN && loop->flags & HD_GCC_STRICT && asked) {
        for (; iterations > asked; iterations -= asked)
            make_task(loop, asked);
        make_task(loop, iterations);
        return;
    }
    uint64_t tasks = !asked                          ? (uint64_t)omp_get_num_threads()
                     : loop->flags & HD_GCC_BY_GRAIN ? iterations / asked
                                                     : asked;
    tasks = !tasks ? 1 : tasks < iterations ? tasks : iterations;
    for (uint64_t i = 0; i < tasks; i++)
        make_task(loop, iterations / tasks + (i < iterations % tasks));
}

/** `distance` is from the first index to the end, in the loop's direction; 0 if it is empty. */
static void run_loop(struct loop *loop, bool counts_up, uint64_t distance)
{
    enum { REDUCTION_MEMORY = 2 };
    const bool has_group = !(loop->flags & HD_GCC_NO_GROUP);
    uintptr_t *reductions = has_group && loop->flags & HD_GCC_REDUCES
                                ? ((struct task_start *)loop->data)->reductions
                                : NULL;
    if (!distance) {
        if (reductions)
            reductions[REDUCTION_MEMORY] = 0; // gcc's code then has nothing to add up.
        return;
    }
    if (has_group)
        GOMP_taskgroup_start();
    if (reductions)
        GOMP_taskgroup_reduction_register(reductions);
    make_tasks(loop, (distance - 1) / (counts_up ? loop->step : -loop->step) + 1);
    if (has_group) {
        hd_next_body = (uintptr_t)loop->body;
        GOMP_taskgroup_end();
        hd_next_body = 0;
    }
}

#define TASKLOOP(name, type, counts_up)                                                            \
    HD_EXPORT void name(hd_body_fn *, void *, hd_copy_fn *, long, long, unsigned, unsigned long,   \
                        int, type, type, type);                                                    \
    void name(hd_body_fn *body, void *data, hd_copy_fn *copy, long size, long alignment,           \
              unsigned flags, unsigned long asked, int priority, type first, type end, type step)  \
    {                                                                                              \
        (void)priority;                                                                            \
        const type low = (counts_up) ? first : end, high = (counts_up) ? end : first;              \
        run_loop(                                                                                  \
            &(struct loop){body, data, copy, size, alignment, flags, asked, {first, first}, step}, \
            counts_up, low < high ? (uint64_t)high - (uint64_t)low : 0);                           \
    }

TASKLOOP(GOMP_taskloop, int64_t, step > 0)
TASKLOOP(GOMP_taskloop_ull, uint64_t, flags &HD_GCC_COUNTS_UP)
