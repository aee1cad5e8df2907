// --mute-hot: stops tracing patched functions that have proved both tiny and very hot.
//
// A flag that the hooks read does that everywhere. Their stubs then skip them too, which is
// cheaper.
#include "base/clock.h"
#include "base/file.h"
#include "collect/patching/patching.h"

/** A function is hot if it has so many calls within an epoch. */
enum { HOT_CALLS = 10000 };

#define BETWEEN_LOOKS (20 * HD_MILLISECOND)

void hd_note_patched_call(struct hd_collector *collector, struct hd_lane *lane,
                          const struct hd_patched_function *function)
{
    struct hd_muting *muting = &collector->calls->muting;
    struct hd_span_node *node = lane->pen.current;
    if (function->has_unseen_exit)
        hd_lane_bound(lane);
    if (!collector->options->muted_below || !function->number)
        return;
    while (muting->by_location.count <= node->location)
        if (!HD_PUSH(muting->by_location, (struct hd_mutable){0}))
            return;
    // A trigger must go on being seen.
    muting->by_location.at[node->location].number = node->watched ? 0 : function->number;
    if (HD_LOAD(collector->rings.control->muted[function->number]))
        hd_builder_flag_path(lane->builder, node->path, HD_PATH_MUTED);
}

static struct hd_mutable *function_of(const struct hd_muting *muting,
                                      const struct hd_span_node *node)
{
    return node->key.high == HD_CALL_KEY && node->location < muting->by_location.count &&
                   muting->by_location.at[node->location].number
               ? &muting->by_location.at[node->location]
               : NULL;
}

static void add_up(struct hd_muting *muting, const struct hd_lane *lane)
{
    HD_AUTO_FREE int64_t *within = hd_allocate(lane->nodes.count, sizeof *within);
    for (size_t id = lane->nodes.count; within && --id > 0;) { // Parents have lower ids.
        const struct hd_span_node *node = &lane->nodes.at[id];
        struct hd_mutable *function = function_of(muting, node);
        within[node->parent] += within[id] += node->time;
        if (function) {
            function->count += node->count;
            function->time += within[id];
        }
    }
}

static void flag_paths(const struct hd_muting *muting, struct hd_lane *lane)
{
    for (size_t id = 1; id < lane->nodes.count; id++) {
        const struct hd_mutable *function = function_of(muting, &lane->nodes.at[id]);
        if (function && function->is_newly_muted)
            hd_builder_flag_path(lane->builder, lane->nodes.at[id].path, HD_PATH_MUTED);
    }
}

/** What is there is checked first, since the pid may be another process's by now. */
static void set_switch(int memory, const struct hd_stub_area *area, uint32_t offset, bool skips)
{
    uint8_t found[1 + HD_HOOK_CALL_SIZE], wanted = skips ? HD_HOOK_CALL_SIZE : 0;
    if (hd_read_at(memory, found, sizeof found, area->start + offset) == sizeof found &&
        *found != wanted &&
        memcmp(found + 1, hd_order_stubs(area->binary->stubs->order) + offset + 1,
               HD_HOOK_CALL_SIZE) == 0)
        hd_write_at(memory, &wanted, 1, area->start + offset);
}

void hd_set_switches(const struct hd_collector *collector, const struct hd_process *process,
                     bool skips)
{
    if (!process->space.stub_areas.count || !collector->calls->muting.has_muted)
        return;
    HD_AUTO_CLOSE int memory = hd_open_memory(process->pid);
    HD_EACH(area, process->space.stub_areas)
        HD_EACH(each, area->binary->stubs->switches)
            if (memory >= 0 && HD_LOAD(collector->rings.control->muted[each->number]))
                set_switch(memory, area, each->offset, skips);
}

static void mute_hot_functions(struct hd_collector *collector, int64_t time)
{
    struct hd_muting *muting = &collector->calls->muting;
    struct hd_control *control = collector->rings.control;
    int64_t muted = 0;
    for (struct hd_lane *lane = hd_first_lane(collector->builder); lane; lane = lane->next)
        add_up(muting, lane);
    HD_EACH(function, muting->by_location) {
        function->is_newly_muted =
            function->count >= HOT_CALLS && !control->muted[function->number] &&
            function->time / function->count < collector->options->muted_below;
        function->count = function->time = 0;
        muted += function->is_newly_muted;
    }
    if (!muted)
        return;
    // What they call will have an untraced caller, and must send its stack from the first time on.
    for (size_t place = 0; place < HD_KNOWN_CALLERS; place++)
        HD_STORE(control->known_callers[place], 0);
    HD_EACH(function, muting->by_location)
        if (function->is_newly_muted)
            HD_STORE(control->muted[function->number], 1);
    for (struct hd_lane *lane = hd_first_lane(collector->builder); lane; lane = lane->next)
        flag_paths(muting, lane);
    muting->has_muted = true;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        hd_set_switches(collector, process, true);
    hd_builder_problem(collector->builder, "muted", HD_NOTE, time, muted,
                       "a tiny, hot function was muted as the program ran: its count and time are "
                       "those until then; --view patches lists each");
}

/** The exit of a call that was open when its function was muted never comes. */
static void end_muted_calls(const struct hd_collector *collector, struct hd_spans *spans)
{
    while (spans->calls.count) {
        const struct hd_mutable *function =
            function_of(&collector->calls->muting, spans->lane->pen.current);
        if (!function || !HD_LOAD(collector->rings.control->muted[function->number]))
            return;
        hd_call_end(spans, spans->lane->pen.time);
    }
}

void hd_tend_muting(struct hd_collector *collector, int64_t time)
{
    struct hd_muting *muting = &collector->calls->muting;
    for (struct hd_process *process = collector->followed.processes; process && muting->has_muted;
         process = process->next)
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
            end_muted_calls(collector, hd_spans_of(thread, thread->fiber));
    if (collector->options->muted_below && time >= muting->next_look) {
        const int64_t began = hd_now();
        mute_hot_functions(collector, time);
        muting->next_look = time + HD_MAX(BETWEEN_LOOKS, 20 * (hd_now() - began));
    }
}
