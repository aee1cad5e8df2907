#include "import/perf/events.h"

/** The name without its options. */
static struct hd_bytes name_without_options(struct hd_bytes event)
{
    struct hd_bytes tail, terms = event;
    const struct hd_bytes unit = hd_take_until(&terms, '/');
    if (unit.size < event.size) {
        const struct hd_bytes all = hd_take_until(&terms, '/'),
                              first = hd_take_until(&(struct hd_bytes){all.data, all.size}, ',');
        if (hd_begins(first, "event=")) // A raw one has no other name.
            return (struct hd_bytes){event.data, unit.size + 1 + all.size};
        event = first.size && !hd_holds(first, "=") ? first : unit;
    }
    struct hd_bytes bare = event;
    if (!hd_cut_last(&bare, ':', &tail))
        return event;
    for (size_t i = 0; i < tail.size; i++) // A tracepoint's name has a colon too.
        if (!strchr("ukhIGHpPSDWeb", tail.data[i]))
            return event;
    return bare;
}

uint32_t hd_perf_metric(struct hd_intake *intake, struct hd_bytes event, char *clock)
{
    const struct hd_bytes name = name_without_options(event);
    const bool is_clock = hd_is(name, "cpu-clock") || hd_is(name, "task-clock");
    if (is_clock && !*clock)
        *clock = *name.data;
    return hd_builder_metric(intake->builder,
                             is_clock && *clock == *name.data ? hd_bytes_of(HD_CPU_METRIC) : name,
                             is_clock ? "ns" : "count", HD_METRIC_SAMPLED);
}

uint32_t hd_perf_labels(struct hd_intake *intake, struct hd_bytes event)
{
    struct hd_label label =
        hd_builder_label(intake->builder, hd_bytes_of("event"), name_without_options(event));
    return event.size ? hd_builder_labels(intake->builder, &label, 1) : 0;
}
