// The callbacks of parallel regions, and of the threads' shares in them.
#include "probe/openmp/callbacks.h"

HD_THREAD_LOCAL uint64_t hd_next_body, hd_worker_task;

static void on_parallel_begin(struct ompt_data *task, const struct ompt_frame *frame,
                              struct ompt_data *team, unsigned size, int flags, const void *address)
{
    (void)task;
    (void)size;
    (void)flags;
    hd_offer_float_modes();
    const uint64_t body = hd_take_body();
    team->value = heddle_probe_task_id();
    const struct hd_team_begin begin = {team->value, body ? body : hd_directive_at(address),
                                        hd_directive_at(address), hd_caller_of(frame)};
    hd_post(HD_EVENT_TEAM_BEGIN, &begin, sizeof begin);
}

static void on_parallel_end(struct ompt_data *team)
{
    heddle_probe_post(HD_EVENT_TEAM_END, hd_word_of(team), 0);
}

static void on_implicit_task(int endpoint, struct ompt_data *team, struct ompt_data *task,
                             unsigned size, unsigned index, int flags)
{
    (void)size;
    // The initial tasks of `teams` have a team, like any implicit one. But libomp gives none to a
    // lone one, which only its index tells from serial code. It is left to be part of that.
    if (flags & OMPT_TASK_INITIAL && !index && !hd_word_of(endpoint == OMPT_BEGIN ? team : task))
        return;
    const bool is_serial = flags & OMPT_TASK_INITIAL && !hd_word_of(team);
    if (endpoint == OMPT_BEGIN) {
        const uint64_t id = is_serial ? 0 : heddle_probe_task_id();
        if (index && !is_serial && !hd_worker_task)
            hd_adopt_float_modes();
        task->value = index ? 0 : id;
        hd_worker_task = index || is_serial ? id : hd_worker_task;
        heddle_probe_post(HD_EVENT_MEMBER_BEGIN, id, hd_word_of(team));
    } else if (hd_id_of(task) || flags & OMPT_TASK_INITIAL) {
        heddle_probe_post(HD_EVENT_MEMBER_END, hd_id_of(task), 0);
    }
}

bool hd_follow_teams(ompt_lookup_fn *lookup)
{
    return hd_subscribe(lookup, OMPT_PARALLEL_BEGIN, on_parallel_begin) &&
           hd_subscribe(lookup, OMPT_PARALLEL_END, on_parallel_end) &&
           hd_subscribe(lookup, OMPT_IMPLICIT_TASK, on_implicit_task);
}
