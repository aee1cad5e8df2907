#include "analyze/serial_code.h"

#include "analyze/thread_use.h"
#include "base/units.h"
#include "store/walk.h"

enum { LEAST_SAMPLES = 10 };

struct stretch {
    uint32_t track;
    struct hd_range range;
};

struct tally {
    const struct hd_run *run;
    HD_VECTOR(struct stretch) stretches; // By track and time.
    int64_t *by_name, samples;
    size_t names;
};

static int compare_stretches(const void *a, const void *b)
{
    const struct stretch *one = a, *other = b;
    return one->track != other->track ? HD_COMPARE(one->track, other->track)
                                      : HD_COMPARE(one->range.start, other->range.start);
}

/** For bsearch: the key starts at the moment that is looked for. */
static int compare_with_stretch(const void *key, const void *item)
{
    const struct stretch *moment = key, *stretch = item;
    return moment->track == stretch->track && hd_range_holds(stretch->range, moment->range.start)
               ? 0
               : compare_stretches(key, item);
}

static void on_point(void *state, int64_t time, const struct hd_context *context,
                     struct hd_amount amount)
{
    struct tally *tally = state;
    if (!context->stack || !amount.count ||
        !bsearch(&(struct stretch){context->track, {time, time}}, tally->stretches.at,
                 tally->stretches.count, sizeof(struct stretch), compare_with_stretch))
        return;
    const uint32_t name = hd_leaf_function(tally->run, context->stack)->name;
    tally->samples++;
    if (name < tally->names)
        tally->by_name[name]++;
}

struct hd_serial_code hd_examine_serial_code(const struct hd_task_graph *graph)
{
    struct hd_run *run = graph->run;
    struct hd_serial_code serial = {0};
    struct tally tally = {.run = run, .names = run->strings.items.count + 1};
    HD_EACH(piece, graph->pieces) {
        if (!piece->length || !hd_piece_is_serial(graph, piece))
            continue;
        const struct stretch stretch = {piece->track, {piece->start, hd_piece_end(piece)}};
        HD_PUSH(tally.stretches, stretch);
        if (piece->length > serial.longest.end - serial.longest.start)
            serial.longest = stretch.range;
    }
    HD_SORT(tally.stretches, compare_stretches);
    tally.by_name = hd_allocate(tally.names, sizeof *tally.by_name);
    if (tally.by_name && tally.stretches.count)
        hd_run_walk(run,
                    &(struct hd_walk){.range = graph->active, .state = &tally, .point = on_point});
    uint32_t hottest = 0;
    for (uint32_t name = 1; tally.by_name && name < tally.names; name++)
        hottest = tally.by_name[name] > tally.by_name[hottest] ? name : hottest;
    if (hottest && tally.by_name[hottest] >= LEAST_SAMPLES) {
        serial.hottest = hd_run_text(run, hottest);
        serial.hottest_percent = hd_percent(tally.by_name[hottest], tally.samples);
    }
    free(tally.by_name);
    free(tally.stretches.at);
    return serial;
}
