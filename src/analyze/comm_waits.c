#include "analyze/comm_waits.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/units.h"

const char *hd_wait_state_name(enum hd_wait_state state)
{
    static const char *const names[] = {[HD_LATE_SENDER] = "late_sender",
                                        [HD_LATE_RECEIVER] = "late_receiver",
                                        [HD_AT_COLLECTIVE] = "collective",
                                        [HD_AT_BARRIER] = "barrier"};
    return names[state];
}

uint32_t hd_call_path_text(struct hd_run *run, uint32_t site)
{
    const struct hd_call_site found = hd_call_site_of(run, site);
    HD_AUTO_VECTOR hd_id_vector names = {0};
    bool is_at_main = false; // What lies above it says nothing.
    for (uint32_t path = found.stack; path && !is_at_main; path = run->paths.at[path].parent) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
        for (size_t i = frames.count; i-- > 0;) {
            HD_PUSH(names, run->functions.at[frames.at[i].function].name);
            is_at_main |= strcmp(hd_run_text(run, run->functions.at[frames.at[i].function].name),
                                 "main") == 0;
        }
    }
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (size_t i = names.count; i-- > 0;)
        hd_buffer_print(&text, "%s > ", hd_run_text(run, names.at[i]));
    hd_buffer_print(&text, "%s", hd_run_text(run, found.name));
    return hd_intern(&run->strings, hd_buffer_bytes(&text));
}

/** Finer than a row, and quick to look up. */
struct pairing {
    uint32_t track, site, cause_track, cause_site, state, end_of_key;
    int64_t total, count;
};

struct known_path {
    uint32_t site, text;
};

static void add_to_row(struct hd_dict *rows, struct hd_dict *paths, struct hd_run *run,
                       const struct pairing *pairing, uint32_t group)
{
    struct known_path *path = hd_dict_entry(paths, &pairing->site);
    path->text = path->text ? path->text : hd_call_path_text(run, pairing->site);
    struct hd_comm_wait *row = hd_dict_entry(
        rows, &(struct hd_comm_wait){group, pairing->state, path->text,
                                     hd_call_site_of(run, pairing->site).line,
                                     hd_rank_of(run, pairing->track),
                                     .cause_rank = hd_rank_of(run, pairing->cause_track)});
    row->total = hd_add(row->total, pairing->total);
    row->count += pairing->count;
    if (pairing->total > row->most_caused) {
        row->most_caused = pairing->total;
        row->site = pairing->site;
        row->cause_site = pairing->cause_site;
    }
}

hd_comm_waits hd_sum_comm_waits(const struct hd_comm_graph *graph, struct hd_range range,
                                struct hd_filter *filter, struct hd_groups *groups,
                                int64_t *unfiltered)
{
    hd_comm_waits found = {0};
    HD_AUTO_DICT HD_DICT(struct pairing) pairings = {0};
    HD_AUTO_DICT HD_DICT(struct known_path) paths = {0};
    HD_AUTO_DICT HD_DICT(struct hd_comm_wait) rows = {0};
    if (!HD_DICT_INIT(pairings, end_of_key) || !HD_DICT_INIT(paths, text) ||
        !HD_DICT_INIT(rows, total))
        return found;
    HD_EACH(call, graph->calls) {
        const int64_t length =
            call->cause ? hd_overlap(range, call->begin, hd_end_of_wait(graph, call)) : 0;
        *unfiltered = hd_add(*unfiltered, length);
        if (!length || !hd_filter_keeps_track(filter, call->track))
            continue;
        const struct hd_comm_call *cause = &graph->calls.at[call->cause],
                                  *previous = &graph->calls.at[call->previous];
        struct pairing *pairing =
            hd_dict_entry(&pairings.dict, (uint32_t[]){call->track, call->site, cause->track,
                                                       cause->site, call->wait_state});
        pairing->total = hd_add(pairing->total, length);
        pairing->count += !previous->is_polls;
    }
    for (const struct pairing *pairing = pairings.at + 1; pairing < pairings.at + pairings.count;
         pairing++) {
        const uint32_t group = hd_group_of(groups, &(struct hd_context){.track = pairing->track});
        groups->all.at[group].total = hd_add(groups->all.at[group].total, pairing->total);
        add_to_row(&rows.dict, &paths.dict, graph->run, pairing, group);
    }
    for (size_t id = 1; id < rows.count; id++)
        HD_PUSH(found, rows.at[id]);
    return found;
}

/** By call: whether it has a part in a message or a collective. */
static bool *find_followed_calls(const struct hd_comm_graph *graph)
{
    bool *is_followed = hd_allocate(graph->calls.count, sizeof *is_followed);
    if (!is_followed)
        return NULL;
    HD_EACH(message, graph->messages)
        is_followed[message->send.posted] = is_followed[message->send.done] =
            is_followed[message->receive.posted] = is_followed[message->receive.done] =
                is_followed[message->peek] = true;
    HD_EACH(visit, graph->visits)
        if (visit->pattern != HD_NEEDS_NOBODY)
            is_followed[visit->side.posted] = is_followed[visit->side.done] = true;
    return is_followed;
}

const char *hd_doubt_about_waits(const struct hd_comm_graph *graph, struct hd_range range,
                                 struct hd_table *table)
{
    enum { NOTABLE_PERCENT = 5 };
    const struct hd_run *run = graph->run;
    if (!graph->calls.count)
        return NULL;
    HD_AUTO_FREE bool *is_followed = find_followed_calls(graph);
    HD_AUTO_FREE int64_t *by_name =
        is_followed ? hd_allocate(run->strings.items.count + 1, sizeof *by_name) : NULL;
    int64_t total = 0;
    uint32_t longest = 0;
    for (uint32_t id = 1; by_name && id < graph->calls.count; id++) {
        const struct hd_comm_call *call = &graph->calls.at[id];
        const int64_t length = hd_overlap(range, call->begin, call->end);
        if (is_followed[id] || !call->site || call->is_polls || length < 10 * HD_MICROSECOND)
            continue;
        const uint32_t name = hd_leaf_function(run, call->site)->name;
        if (hd_starts_or_ends_mpi(run, name))
            continue;
        total = hd_add(total, length);
        by_name[name] = hd_add(by_name[name], length);
        longest = by_name[name] > by_name[longest] ? name : longest;
    }
    const struct hd_range parallel = hd_parallel_part(run);
    if (!total || hd_percent(total, hd_overlap(range, parallel.start, parallel.end)) <
                      NOTABLE_PERCENT * (double)run->members.count)
        return NULL;
    return hd_table_format(table,
                           "Calls whose partners are not known took %s, most of all %s. If they "
                           "waited, that counts as transfer.",
                           hd_time_text(total).text, hd_run_text(run, longest));
}
