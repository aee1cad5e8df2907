// scripted_runtime CASE: plays an OpenMP runtime that uses freedoms of the standard which libomp
// does not. It calls its tool through the standard's own header.
#include "../openmp/spin.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static ompt_callback_t callbacks[64];
#define TELL(event, type, ...) \
    ((ompt_callback_##type##_t)callbacks[ompt_callback_##event])(__VA_ARGS__)

static ompt_data_t initial, team, members[2], tasks[3];
static _Thread_local ompt_data_t *current;
static int token;

static int set_callback(ompt_callbacks_t event, ompt_callback_t callback)
{
    callbacks[event] = callback;
    return ompt_set_always;
}

static int get_task_info(int ancestor, int *flags, ompt_data_t **task)
{
    *task = current;
    return 2;
}

static int get_parallel_info(int ancestor, ompt_data_t **data, int *size)
{
    *data = &team;
    *size = 2;
    return 2;
}

static ompt_interface_fn_t lookup(const char *name)
{
    return strcmp(name, "ompt_set_callback") == 0        ? (ompt_interface_fn_t)set_callback
           : strcmp(name, "ompt_get_task_info") == 0     ? (ompt_interface_fn_t)get_task_info
           : strcmp(name, "ompt_get_parallel_info") == 0 ? (ompt_interface_fn_t)get_parallel_info
                                                         : NULL;
}

/** `access` is of the token, or 0. */
static __attribute__((noinline)) void create(ompt_data_t *task, int flags, int access)
{
    TELL(task_create, task_create, current, NULL, task, flags, access != 0,
         __builtin_return_address(0));
    if (access)
        TELL(dependences, dependences, task, &(ompt_dependence_t){{.ptr = &token}, access}, 1);
}

static void run(ompt_data_t *task, int milliseconds, ompt_task_status_t status)
{
    TELL(task_schedule, task_schedule, current, ompt_task_switch, task);
    spin_ms(milliseconds);
    TELL(task_schedule, task_schedule, task, status, current);
}

static void sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint)
{
    TELL(sync_region, sync_region, kind, endpoint, &team, current, NULL);
}

static void wait_for(ompt_sync_region_t kind, int intervals)
{
    while (intervals--) {
        TELL(sync_region_wait, sync_region, kind, ompt_scope_begin, &team, current, NULL);
        TELL(sync_region_wait, sync_region, kind, ompt_scope_end, &team, current, NULL);
    }
}

static void synchronise(ompt_sync_region_t kind, int intervals)
{
    sync_region(kind, ompt_scope_begin);
    wait_for(kind, intervals);
    sync_region(kind, ompt_scope_end);
}

static void on_other_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

static void *complete_taskwait(void *unused)
{
    TELL(task_schedule, task_schedule, &tasks[1], ompt_taskwait_complete, NULL);
    return NULL;
}

/** A writer, a taskwait with nowait that writes too, and a reader. Their creator waits for none. */
static void nowait(void)
{
    create(&tasks[0], ompt_task_explicit, ompt_dependence_type_out);
    create(&tasks[1], ompt_task_taskwait, ompt_dependence_type_inout);
    create(&tasks[2], ompt_task_explicit, ompt_dependence_type_in);
    run(&tasks[0], 20, ompt_task_complete);
    on_other_thread(complete_taskwait);
    run(&tasks[2], 20, ompt_task_complete);
}

static void *act_as_free_agent(void *unused)
{
    TELL(task_schedule, task_schedule, NULL, ompt_task_switch, &tasks[0]);
    spin_ms(10);
    TELL(task_schedule, task_schedule, &tasks[0], ompt_task_complete, &tasks[1]);
    spin_ms(10);
    TELL(task_schedule, task_schedule, &tasks[1], ompt_task_cancel, NULL);
    run(&tasks[2], 10, ompt_task_yield);
    spin_ms(300);
    return NULL;
}

/** A thread with no implicit task runs three, and idles. */
static void free_agent(void)
{
    create(&tasks[0], ompt_task_explicit, 0);
    create(&tasks[1], ompt_task_explicit, 0);
    create(&tasks[2], ompt_task_explicit | ompt_task_untied, 0);
    on_other_thread(act_as_free_agent);
    run(&tasks[2], 10, ompt_task_complete);
}

/** Three tasks in a chain, by waits that never had to wait. */
static void no_intervals(void)
{
    create(&tasks[0], ompt_task_explicit, 0);
    run(&tasks[0], 20, ompt_task_complete);
    synchronise(ompt_sync_region_taskwait, 0);
    sync_region(ompt_sync_region_taskgroup, ompt_scope_begin);
    create(&tasks[1], ompt_task_explicit, 0);
    run(&tasks[1], 20, ompt_task_complete);
    sync_region(ompt_sync_region_taskgroup, ompt_scope_end);
    create(&tasks[2], ompt_task_explicit, 0);
    run(&tasks[2], 20, ompt_task_complete);
}

/** The long task is in the outer group alone, so nothing follows it. */
static void many_intervals(void)
{
    sync_region(ompt_sync_region_taskgroup, ompt_scope_begin);
    create(&tasks[0], ompt_task_explicit, 0);
    sync_region(ompt_sync_region_taskgroup, ompt_scope_begin);
    wait_for(ompt_sync_region_taskgroup, 3);
    sync_region(ompt_sync_region_taskgroup, ompt_scope_end);
    create(&tasks[1], ompt_task_explicit, 0);
    run(&tasks[0], 300, ompt_task_complete);
    run(&tasks[1], 1, ompt_task_complete);
    sync_region(ompt_sync_region_taskgroup, ompt_scope_end);
}

static void *come_last(void *unused)
{
    current = &members[1];
    TELL(implicit_task, implicit_task, ompt_scope_begin, &team, current, 2, 1, ompt_task_implicit);
    create(&tasks[0], ompt_task_explicit, 0);
    run(&tasks[0], 20, ompt_task_complete);
    synchronise(ompt_sync_region_barrier_explicit, 0);
    TELL(implicit_task, implicit_task, ompt_scope_end, NULL, current, 0, 1, ompt_task_implicit);
    return NULL;
}

/** A task before a barrier and one after it, on two threads of which only one waits. */
static void uneven_barrier(void)
{
    sync_region(ompt_sync_region_barrier_explicit, ompt_scope_begin);
    wait_for(ompt_sync_region_barrier_explicit, 2);
    on_other_thread(come_last);
    sync_region(ompt_sync_region_barrier_explicit, ompt_scope_end);
    create(&tasks[1], ompt_task_explicit, 0);
    run(&tasks[1], 20, ompt_task_complete);
}

static void undeferred(void)
{
    for (int i = 0; i < 3; i++) {
        create(&tasks[i], ompt_task_explicit | ompt_task_undeferred, 0);
        run(&tasks[i], 20, ompt_task_complete);
    }
}

static void merged(void)
{
    create(&tasks[0], ompt_task_explicit | ompt_task_undeferred | ompt_task_merged,
           ompt_dependence_type_out);
    create(&tasks[1], ompt_task_explicit, ompt_dependence_type_in);
    run(&tasks[1], 1, ompt_task_complete);
}

static void in_team(void (*body)(void))
{
    const int flags = ompt_parallel_team | ompt_parallel_invoker_runtime;
    TELL(implicit_task, implicit_task, ompt_scope_begin, &team, &initial, 1, 1, ompt_task_initial);
    TELL(parallel_begin, parallel_begin, &initial, NULL, &team, 2, flags, NULL);
    current = &members[0];
    TELL(implicit_task, implicit_task, ompt_scope_begin, &team, current, 2, 0, ompt_task_implicit);
    body();
    synchronise(ompt_sync_region_barrier_implicit_parallel, 1);
    TELL(implicit_task, implicit_task, ompt_scope_end, NULL, current, 0, 0, ompt_task_implicit);
    TELL(parallel_end, parallel_end, &team, &initial, flags, NULL);
    TELL(implicit_task, implicit_task, ompt_scope_end, NULL, &initial, 0, 1, ompt_task_initial);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"nowait", nowait},
        {"free_agent", free_agent},
        {"no_intervals", no_intervals},
        {"many_intervals", many_intervals},
        {"uneven_barrier", uneven_barrier},
        {"undeferred", undeferred},
        {"merged", merged},
    };
    void *library = dlopen(getenv("OMP_TOOL_LIBRARIES"), RTLD_NOW);
    ompt_start_tool_result_t *(*start)(unsigned, const char *) = dlsym(library, "ompt_start_tool");
    ompt_start_tool_result_t *tool = start(202411, "scripted");
    if (!tool->initialize(lookup, 0, &tool->tool_data))
        return 1;
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            in_team(cases[i].run);
            return 0;
        }
    }
    return 2;
}
