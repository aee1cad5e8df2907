// What all resources share: sums on their way into the run, and when things are due.
#include "base/clock.h"
#include "collect/calls.h"
#include "collect/resources/resources.h"

uint32_t hd_sampled_metric(struct hd_collector *collector, const char *name, const char *unit)
{
    return hd_builder_metric(collector->builder, hd_bytes_of(name), unit, HD_METRIC_SAMPLED);
}

struct hd_context hd_latest_context(const struct hd_thread *thread)
{
    const struct hd_lane *lane = thread->fiber ? thread->fiber->spans.lane : thread->spans.lane;
    return (struct hd_context){.track = thread->track,
                               .span = lane ? lane->pen.current->path : 0,
                               .labels = thread->labels};
}

void hd_tally(struct hd_collector *collector, int64_t time, struct hd_context context,
              int64_t value)
{
    struct hd_tally *tally = hd_dict_entry(&collector->resources.tallies.dict, &context);
    tally->time = time;
    tally->value = hd_add(tally->value, value);
}

bool hd_is_due(size_t sums, int64_t written_at, int64_t now)
{
    enum { TIME_FOR_A_SUM = 40 * HD_MICROSECOND };
    return sums && now - written_at >= HD_MAX(10 * HD_MILLISECOND, (int64_t)sums * TIME_FOR_A_SUM);
}

static void write_tallies(struct hd_collector *collector, int64_t time)
{
    struct hd_resources *resources = &collector->resources;
    HD_EACH(tally, resources->tallies)
        if (tally->context.metric && tally->value)
            hd_builder_point(collector->builder, tally->time, tally->context,
                             (struct hd_amount){tally->value, 0});
    if (resources->tallies.count > 1)
        hd_dict_clear(&resources->tallies.dict);
    resources->tallied_at = time;
}

void hd_tend_resources(struct hd_collector *collector, int64_t time)
{
    struct hd_resources *resources = &collector->resources;
    hd_measure_usage(collector, time);
    if (resources->follows_switches)
        hd_look_at_threads(collector);
    for (struct hd_process *process = collector->followed.processes;
         process && collector->options->watches_heap; process = process->next)
        hd_write_heap(collector, process, time, false);
    if (hd_is_due(resources->tallies.count - 1, resources->tallied_at, time))
        write_tallies(collector, time);
}

void hd_flush_resources(struct hd_collector *collector, int64_t time)
{
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
            hd_write_off_cpu(collector, thread, time);
            hd_write_faults(collector, thread);
            if (!thread->has_ended)
                hd_mark_high_water(collector, thread, time, hd_latest_context(thread));
        }
        hd_write_heap(collector, process, time, true);
    }
    write_tallies(collector, time);
}

void hd_end_thread_resources(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    hd_write_faults(collector, thread);
    free(thread->faults.at);
    memset(&thread->faults, 0, sizeof thread->faults);
    hd_forget_off_cpu(collector, thread, time);
}
