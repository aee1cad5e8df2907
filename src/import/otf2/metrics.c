// Metrics become readings. One that adds up between entries and exits is also charged to regions.
#include "import/otf2/converter.h"

#include <math.h>
#include <stdio.h>

/** Instances of one metric measure different things, such as a node's devices. From 1. */
static size_t ordinal_of(const struct hd_otf2_converter *converter,
                         const struct hd_otf2_counter *counter)
{
    size_t ordinal = 1;
    for (const struct hd_otf2_counter *other = converter->counters.at + 1;
         counter->instance && other < counter; other++)
        ordinal += other->member == counter->member && other->instance != counter->instance;
    return ordinal;
}

static void add_metrics(struct hd_otf2_converter *converter, struct hd_otf2_counter *counter,
                        const struct hd_otf2_member *member, bool is_strict)
{
    const char *name = member->is_defined ? hd_otf2_text(converter->archive, member->name) : NULL,
               *unit = member->is_defined ? hd_otf2_text(converter->archive, member->unit) : NULL;
    char number[32];
    snprintf(number, sizeof number, "[metric %u]", counter->member);
    name = name && *name ? name : number;
    const size_t ordinal = ordinal_of(converter, counter);
    HD_AUTO_FREE char *numbered = ordinal > 1 ? hd_format("%s[%zu]", name, ordinal) : NULL;
    name = numbered ?: name;
    unit = unit && strcmp(unit, "#") != 0 ? unit : "";
    counter->readings =
        hd_builder_metric(converter->builder, hd_bytes_of(name), unit, HD_METRIC_COUNTER);
    // Amounts are whole numbers, and ours keep their names.
    if (is_strict && member->accumulates && member->scale >= 1 &&
        strcmp(name, HD_TIME_METRIC) != 0 && strcmp(name, HD_CPU_METRIC) != 0)
        counter->amounts = hd_builder_metric(converter->builder, hd_bytes_of(name),
                                             *unit ? unit : "count", HD_METRIC_SAMPLED);
}

void hd_take_otf2_metric(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    const struct hd_otf2_member *member = HD_OTF2_FIND(converter->archive->members, event->subject);
    struct hd_otf2_counter *counter = hd_dict_entry(
        &converter->counters.dict, (uint32_t[]){runner->track, event->subject, event->peer});
    const double value = event->value * (member->is_defined ? member->scale : 1);
    runner->location->flaws[HD_OTF2_UNDEFINED] += !member->is_defined;
    if (!isfinite(value))
        return;
    if (!counter->readings)
        add_metrics(converter, counter, member, event->is_strict);
    const uint32_t path = runner->lane ? runner->lane->pen.current->path : 0;
    const double gain = counter->fraction + (member->restarts ? value : value - counter->last);
    if (path && gain > 0 && gain < 0x1p62)
        counter->fraction = gain - floor(gain);
    counter->last = value;
    hd_builder_reading(converter->builder, runner->time,
                       (struct hd_context){counter->readings, runner->track, .span = path}, value);
    if (counter->amounts && path && gain >= 1 && gain < 0x1p62)
        hd_builder_point(converter->builder, runner->time,
                         (struct hd_context){counter->amounts, runner->track, .span = path},
                         (struct hd_amount){(int64_t)gain, 0});
}
