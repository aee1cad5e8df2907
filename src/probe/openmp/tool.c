// Answers the runtime's search for a tool.
#include "probe/openmp/openmp.h"

#include <stdlib.h>

HD_EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime);

extern void __tsan_init(void) __attribute__((weak));

static void decline(const char *reason) { hd_post(HD_EVENT_NO_TASKS, reason, strlen(reason)); }

void hd_tell_of_gap(const char *reason) { hd_post(HD_EVENT_TASK_GAP, reason, strlen(reason)); }

bool hd_subscribe(ompt_lookup_fn *lookup, enum ompt_callback event, const void *callback)
{
    ompt_set_callback_fn *set_callback = (ompt_set_callback_fn *)lookup("ompt_set_callback");
    return set_callback && set_callback(event, callback) == OMPT_SET_ALWAYS;
}

static bool is_exiting;

static void note_exit(void) { is_exiting = true; }

static int initialize(ompt_lookup_fn *lookup, int device, struct ompt_data *data)
{
    (void)device;
    (void)data;
    HD_KEEP_ERRNO;
    hd_locate_runtime((const void *)lookup);
    if (hd_follow_teams(lookup) && hd_follow_tasks(lookup) && hd_follow_constructs(lookup)) {
        is_exiting = atexit(note_exit) != 0;
        return true;
    }
    is_exiting = true;
    heddle_probe_post(HD_EVENT_MEMBER_END, 0, 0);
    decline("its OpenMP runtime does not tell tools of every task");
    return false;
}

/** Nothing may depend on it: it does not run after abort, or exit in a parallel region. */
static void finalize(struct ompt_data *data)
{
    (void)data;
    if (!is_exiting)
        hd_tell_of_gap("the OpenMP runtime was shut down, as by omp_pause_resource, and tells of "
                       "no tasks after that");
}

struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version;
    (void)runtime;
    static struct ompt_tool tool = {initialize, finalize, {0}};
    HD_KEEP_ERRNO;
    const bool stands_in = hd_prepare_stand_in();
    const struct hd_control *control = heddle_probe_control();
    if (!control)
        return NULL;
    // A runtime takes one tool, and without Archer ThreadSanitizer reports races that are none.
    if (__tsan_init) {
        decline("it uses ThreadSanitizer, which needs the runtime's one place for a tool");
        return NULL;
    }
    heddle_probe_begin_tasks(stands_in ? HD_TASKS_OF_SWAPPED_OPENMP : HD_TASKS_OF_OPENMP);
    const uint64_t own_code = (uintptr_t)initialize;
    if (control->needs_maps && hd_post(HD_EVENT_MAPS, &own_code, sizeof own_code))
        heddle_probe_drain();
    return &tool;
}
