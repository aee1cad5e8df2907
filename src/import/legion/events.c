// When each event fired, and why: by the rules of Legion Prof, but on the corrected clocks.
//
// An event takes the time and the cause of its last input, unless it was made later than that. Then
// it is its own cause. One that nothing defines is unknown, and so is all that follows it.
#include "base/units.h"
#include "import/legion/job.h"

const char *hd_legion_cause_name(enum hd_legion_cause cause)
{
    static const char *const names[HD_CAUSE_COUNT] = {"unknown",
                                                      "task",
                                                      "copy",
                                                      "fill",
                                                      "partition",
                                                      "instance deletion",
                                                      "external",
                                                      "make valid",
                                                      "fetch metadata",
                                                      "merge",
                                                      "trigger",
                                                      "poison",
                                                      "barrier arrival",
                                                      "reservation",
                                                      "instance ready",
                                                      "redistrict",
                                                      "completion queue"};
    return names[cause];
}

struct hd_legion_item *hd_firer_of(const struct hd_legion_job *job, uint64_t event)
{
    struct hd_legion_item *item = hd_legion_find(&job->items, event);
    if (!item || item->kind != HD_ACTIVITY_TASK)
        return item;
    const struct hd_legion_log *log = hd_log_of(job, item);
    const bool has_kernel = item + 1 < log->items.at + log->items.count &&
                            item[1].kind == HD_ACTIVITY_KERNEL && item[1].creator == event;
    return has_kernel && item[1].stop > item->stop ? item + 1 : item;
}

struct hd_legion_resolution *hd_resolution_of(const struct hd_legion_job *job, uint64_t event)
{
    const struct hd_legion_event *first = hd_legion_find(&job->events, event);
    return first && first->resolution ? &job->resolutions.at[first->resolution] : NULL;
}

struct hd_legion_outcome hd_outcome_of(const struct hd_legion_job *job, uint64_t event)
{
    const struct hd_legion_resolution *resolution = hd_resolution_of(job, event);
    if (resolution)
        return resolution->outcome;
    const struct hd_legion_item *item = hd_firer_of(job, event);
    if (!item)
        return (struct hd_legion_outcome){HD_NO_TIME, HD_CAUSE_UNKNOWN};
    return (struct hd_legion_outcome){hd_job_time(hd_log_of(job, item), item->stop),
                                      item->kind == HD_ACTIVITY_INSTANCE ? HD_CAUSE_DELETION
                                      : hd_runs_on_processor(item)
                                          ? HD_CAUSE_TASK
                                          : HD_CAUSE_COPY + item->kind - HD_ACTIVITY_COPY};
}

static void index_events(struct hd_legion_job *job)
{
    size_t count = 0;
    HD_EACH(log, job->logs)
        count += (*log)->events.count;
    if (!hd_legion_index_init(&job->events, count))
        return;
    HD_EACH(log, job->logs) {
        HD_EACH(event, (*log)->events) {
            event->log = (*log)->number;
            struct hd_legion_event *first = hd_legion_find(&job->items, event->id)
                                                ? NULL
                                                : hd_legion_add(&job->events, event->id, event);
            if (first) {
                event->next = first->next;
                first->next = event;
            }
        }
    }
}

struct visit {
    uint32_t resolution, input;
    const struct hd_legion_event *record;
};

struct resolver {
    struct hd_legion_job *job;
    HD_VECTOR(struct visit) stack;
    int64_t cycles, unknown;
    int64_t absent, absent_node; // Unknown ones whose nodes have no logs here; the first of those.
};

static void ask(struct resolver *resolver, uint64_t id)
{
    struct hd_legion_job *job = resolver->job;
    struct hd_legion_event *event = hd_legion_find(&job->events, id);
    if (!event && id && !hd_legion_find(&job->items, id)) {
        const int64_t node = hd_node_of_event(id);
        resolver->unknown++;
        if (node >= 0 && node < job->nodes && !hd_log_of_node(job, node) && !resolver->absent++)
            resolver->absent_node = node;
    }
    if (!event)
        return;
    if (event->resolution) {
        resolver->cycles += !job->resolutions.at[event->resolution].is_done;
        return;
    }
    if (!HD_PUSH(job->resolutions, (struct hd_legion_resolution){{HD_NO_TIME, HD_CAUSE_UNKNOWN},
                                                                 .event = event,
                                                                 .seen = INT64_MAX}))
        return;
    event->resolution = job->resolutions.count - 1;
    HD_PUSH(resolver->stack, (struct visit){event->resolution, 0, event});
}

static void settle(struct hd_legion_job *job, struct hd_legion_resolution *resolution)
{
    const struct hd_legion_event *first = resolution->event;
    const bool takes_first = first->kind == HD_CAUSE_COMPLETION_QUEUE;
    struct hd_legion_outcome own = {hd_job_time(job->logs.at[first->log], first->time),
                                    first->kind},
                             pick = {HD_NO_TIME, HD_CAUSE_UNKNOWN};
    bool is_unknown = false;
    for (const struct hd_legion_event *record = first; record; record = record->next) {
        const struct hd_legion_log *log = job->logs.at[record->log];
        const int64_t time = hd_job_time(log, record->time);
        if (record->kind == HD_CAUSE_ARRIVAL && time > own.fired)
            own = (struct hd_legion_outcome){time, record->kind};
        for (size_t i = record->first_input; i < record->first_input + record->inputs; i++) {
            const struct hd_legion_outcome input = hd_outcome_of(job, log->inputs.at[i]);
            is_unknown |= input.fired < 0;
            if (input.fired >= 0 && (pick.fired < 0 || (takes_first ? input.fired < pick.fired
                                                                    : input.fired > pick.fired))) {
                pick = input;
                resolution->chosen = takes_first ? log->inputs.at[i] : 0;
            }
        }
    }
    if (!is_unknown)
        resolution->outcome = pick.fired > own.fired ? pick : own;
    resolution->is_done = true;
    HD_PUSH(job->resolved, resolution - job->resolutions.at);
}

static void resolve(struct resolver *resolver, uint64_t event)
{
    struct hd_legion_job *job = resolver->job;
    for (ask(resolver, event); resolver->stack.count;) {
        struct visit *top = &resolver->stack.at[resolver->stack.count - 1];
        if (!top->record) {
            settle(job, &job->resolutions.at[top->resolution]);
            resolver->stack.count--;
        } else if (top->input == top->record->inputs) {
            *top = (struct visit){top->resolution, 0, top->record->next};
        } else {
            ask(resolver,
                job->logs.at[top->record->log]->inputs.at[top->record->first_input + top->input++]);
        }
    }
}

static void see(struct hd_legion_job *job, uint64_t event, int64_t time)
{
    struct hd_legion_resolution *resolution = hd_resolution_of(job, event);
    if (resolution)
        resolution->seen = HD_MIN(resolution->seen, time);
}

static void pass_sightings_to_inputs(struct hd_legion_job *job)
{
    for (size_t place = job->resolved.count; place-- > 0;) {
        const struct hd_legion_resolution *resolution =
            &job->resolutions.at[job->resolved.at[place]];
        for (const struct hd_legion_event *record = resolution->event; record;
             record = record->next) {
            const uint64_t *inputs = job->logs.at[record->log]->inputs.at;
            for (size_t i = record->first_input; i < record->first_input + record->inputs; i++)
                if (!resolution->chosen || resolution->chosen == inputs[i])
                    see(job, inputs[i], resolution->seen);
        }
    }
}

static void report(const struct resolver *resolver)
{
    struct hd_run *notes = &resolver->job->import->notes;
    if (resolver->cycles)
        hd_run_problem(notes, "cycle", HD_NOTE, NULL, HD_NO_OFFSET,
                       "events wait for each other in a cycle; %s left out, and what follows has "
                       "no known cause",
                       hd_plural(resolver->cycles, "edge was", "edges were").text);
    if (resolver->absent)
        hd_run_problem(notes, "dangling", HD_NOTE, NULL, HD_NO_OFFSET,
                       "%s on nodes whose logs are not read, such as node %lld",
                       hd_plural(resolver->absent, "cause lies", "causes lie").text,
                       (long long)resolver->absent_node);
    if (resolver->unknown > resolver->absent)
        hd_run_problem(
            notes, "dangling", HD_NOTE, NULL, HD_NO_OFFSET,
            "%s an event that no record defines, so what follows has no known cause",
            hd_plural(resolver->unknown - resolver->absent, "reference names", "references name")
                .text);
}

void hd_resolve_legion_events(struct hd_legion_job *job)
{
    struct resolver resolver = {.job = job};
    index_events(job);
    HD_PUSH(job->resolutions, (struct hd_legion_resolution){0});
    HD_EACH(log, job->logs) {
        if (hd_memory_failed())
            break;
        HD_EACH(item, (*log)->items) {
            resolve(&resolver, item->critical);
            see(job, item->critical,
                hd_job_time(*log, item->ready < 0 ? item->start : item->ready));
        }
        HD_EACH(wait, (*log)->waits) {
            resolve(&resolver, wait->event);
            see(job, wait->event, hd_job_time(*log, wait->ready));
        }
    }
    pass_sightings_to_inputs(job);
    free(resolver.stack.at);
    report(&resolver);
    job->is_whole &= !resolver.cycles && !resolver.unknown;
}
