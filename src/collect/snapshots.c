// Saves the flight recorder's snapshots, and watches traced calls and regions for their triggers.
#include "base/clock.h"
#include "base/units.h"
#include "collect/calls.h"

#include <stdio.h>

/** A snapshot is to open at once, with its names; but the rings fill meanwhile. */
#define PATIENCE_FOR_NAMES (50 * HD_MILLISECOND)

enum { MOST_TIMED_SPANS = 1024, LONGEST_REASON = 300 };

void hd_save_snapshot(struct hd_collector *collector, uint32_t track, int64_t time,
                      struct hd_bytes reason)
{
    hd_namer_collect(collector->namer, PATIENCE_FOR_NAMES);
    hd_builder_snapshot(collector->builder, time, track, reason);
}

static bool is_spent(const struct hd_collector *collector)
{
    return collector->triggers.snapshots >= collector->options->most_snapshots;
}

void hd_fire(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
             struct hd_bytes reason)
{
    if (!collector->options->keep_last || is_spent(collector) ||
        !hd_is_recorded(collector, thread->process))
        return;
    collector->triggers.snapshots++;
    if (is_spent(collector)) {
        hd_clear_breakpoints(collector);
        hd_builder_problem(
            collector->builder, "snapshots_spent", HD_NOTE, time, 1,
            "triggers were switched off at %s, after %s (--snapshots raises the limit)",
            hd_time_text(time).text,
            hd_plural(collector->triggers.snapshots, "snapshot", "snapshots").text);
    }
    hd_save_snapshot(collector, thread->track, time, reason);
}

void hd_fire_at_entry(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                      const struct hd_trigger *trigger)
{
    char reason[LONGEST_REASON];
    snprintf(reason, sizeof reason, "%.200s was entered", trigger->name);
    hd_fire(collector, thread, time, hd_bytes_of(reason));
}

void hd_note_trigger_found(struct hd_collector *collector, const struct hd_trigger *trigger)
{
    collector->triggers.found |= UINT64_C(1) << (trigger - collector->options->triggers.at);
}

void hd_prepare_triggers(struct hd_collector *collector)
{
    HD_EACH(trigger, collector->options->triggers)
        if (trigger->longest)
            HD_PUSH(collector->triggers.slow_spans,
                    (struct hd_slow_span){
                        hd_region_key(collector->builder, hd_bytes_of(trigger->name)), trigger});
}

static const struct hd_trigger *slow_trigger_for(const struct hd_collector *collector,
                                                 struct hd_span_key key)
{
    HD_EACH(slow, collector->triggers.slow_spans)
        if (hd_span_key_equal(slow->key, key))
            return slow->trigger;
    return NULL;
}

bool hd_watch_begin(struct hd_collector *collector, struct hd_spans *spans, int64_t time)
{
    struct hd_span_node *node = spans->lane->pen.current;
    const struct hd_trigger *trigger = slow_trigger_for(collector, node->key);
    if (!trigger)
        return false;
    hd_note_trigger_found(collector, trigger);
    node->watched = true;
    node->key_extent = HD_NO_EXTENT;
    if (spans->timed.count == MOST_TIMED_SPANS) // Spans that are jumped out of are left behind.
        memmove(spans->timed.at, spans->timed.at + 1,
                --spans->timed.count * sizeof *spans->timed.at);
    HD_PUSH(spans->timed, (struct hd_timed_span){node->key, time});
    return true;
}

void hd_watch_end(struct hd_collector *collector, struct hd_thread *thread, struct hd_spans *spans,
                  int64_t time, struct hd_span_key key)
{
    size_t place = spans->timed.count;
    while (place && !hd_span_key_equal(spans->timed.at[place - 1].key, key))
        place--;
    if (!place)
        return;
    struct hd_timed_span *timed = &spans->timed.at[place - 1];
    const int64_t length = time - timed->began;
    memmove(timed, timed + 1, (spans->timed.count-- - place) * sizeof *timed);
    const struct hd_trigger *trigger = slow_trigger_for(collector, key);
    if (length <= trigger->longest)
        return;
    char reason[LONGEST_REASON];
    snprintf(reason, sizeof reason, "%.200s took %s", trigger->name, hd_time_text(length).text);
    hd_fire(collector, thread, time, hd_bytes_of(reason));
}

/**
 * Finds out, once, which triggers name a function. Returns the one for its entry, counted from 1.
 */
static unsigned judge_function(struct hd_collector *collector, const struct hd_code *function,
                               struct hd_span_key key)
{
    struct hd_site *site = hd_site_at(function->binary, function->site.address);
    const char *symbol =
        site->knows_triggers ? NULL : hd_symbol_in(function->binary, site->address);
    site->knows_triggers = true;
    HD_EACH(trigger, collector->options->triggers) {
        if (!symbol || !hd_symbol_is_named(symbol, trigger->name))
            continue;
        hd_note_trigger_found(collector, trigger);
        if (trigger->longest)
            HD_PUSH(collector->triggers.slow_spans, (struct hd_slow_span){key, trigger});
        else
            site->entry_trigger = trigger - collector->options->triggers.at + 1;
    }
    return site->entry_trigger;
}

bool hd_watch_call(struct hd_collector *collector, struct hd_thread *thread, struct hd_spans *spans,
                   int64_t time, const struct hd_code *function)
{
    if (!collector->options->triggers.count || !function->binary || is_spent(collector))
        return false;
    const unsigned at_entry = judge_function(collector, function, spans->lane->pen.current->key);
    const bool is_timed = hd_watch_begin(collector, spans, time);
    if (at_entry)
        hd_fire_at_entry(collector, thread, time, &collector->options->triggers.at[at_entry - 1]);
    return at_entry || is_timed;
}

void hd_report_unused_triggers(struct hd_collector *collector, int64_t time)
{
    const struct hd_record_options *options = collector->options;
    for (size_t i = 0; i < options->triggers.count && !is_spent(collector); i++) {
        const struct hd_trigger *trigger = &options->triggers.at[i];
        if (collector->triggers.found >> i & 1)
            continue;
        const char *why =
            trigger->longest
                ? "no region or traced function of that name began; functions need --calls"
            : hd_uses_perf(collector) ? "no program or library had a function of that name"
                                      : "no traced function of that name was entered, and others "
                                        "need perf_event (see `heddle doctor`)";
        hd_builder_problem(collector->builder, "no_trigger", HD_NOTE, time, 1,
                           "the trigger '%.200s' never fired: %s", trigger->name, why);
    }
}

void hd_triggers_deinit(struct hd_collector *collector)
{
    hd_clear_breakpoints(collector);
    free(collector->triggers.breakpoints.at);

    free(collector->triggers.slow_spans.at);
}
