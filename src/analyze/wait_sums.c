#include "analyze/wait_sums.h"

#include "base/clock.h"
#include "base/file.h"

struct blame {
    uint32_t sum, track;
    int64_t total;
};

struct signal_cause {
    uint32_t signal, track;
};

const char *hd_wait_kind(const struct hd_task_graph *graph, uint32_t site)
{
    const char *construct = hd_run_text(graph->run, graph->sites.at[site].construct);
    static const char *const kinds[][2] = {{"barrier", "barrier"},     {"taskwait", "taskwait"},
                                           {"taskgroup", "taskgroup"}, {"depend", "depend"},
                                           {"lock", "lock"},           {"critical", "lock"},
                                           {"ordered", "lock"},        {"atomic", "lock"}};
    for (size_t i = 0; i < HD_COUNT(kinds); i++)
        if (hd_starts_with(construct, kinds[i][0]))
            return kinds[i][1];
    return construct;
}

static uint32_t cause_of(const struct hd_task_graph *graph, struct hd_dict *causes, uint32_t signal)
{
    if (!signal)
        return 0;
    const size_t known = causes->count;
    struct signal_cause *cause = hd_dict_entry(causes, &signal);
    if (causes->count > known)
        cause->track = graph->pieces.at[hd_last_to_arrive(graph, signal)].track;
    return cause->track;
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_wait_sum *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->total != other->total ? HD_COMPARE(other->total, one->total)
                                        : HD_COMPARE(one->site, other->site);
}

hd_wait_sums hd_sum_waits(const struct hd_task_graph *graph, struct hd_filter *filter,
                          struct hd_groups *groups)
{
    const struct hd_run *run = graph->run;
    hd_wait_sums sorted = {0};
    HD_AUTO_DICT HD_DICT(struct hd_wait_sum) sums = {0};
    HD_AUTO_DICT HD_DICT(struct blame) blames = {0};
    HD_AUTO_DICT HD_DICT(struct signal_cause) causes = {0};
    if (!HD_DICT_INIT(sums, total) || !HD_DICT_INIT(blames, total) || !HD_DICT_INIT(causes, track))
        return sorted;
    HD_EACH(wait, graph->waits) {
        if (!hd_filter_keeps_track(filter, wait->track))
            continue;
        const uint32_t cause = cause_of(graph, &causes.dict, wait->signal);
        const uint32_t group = hd_group_of(groups, &(struct hd_context){.track = wait->track});
        const uint32_t id = hd_dict_put(
            &sums.dict,
            (uint32_t[]){group, wait->site, hd_run_track_of_kind(run, wait->track, HD_TRACK_RANK),
                         hd_run_track_of_kind(run, cause ? cause : wait->track, HD_TRACK_RANK)});
        sums.at[id].total = hd_add(sums.at[id].total, wait->length);
        sums.at[id].count += wait->is_first;
        groups->all.at[group].total = hd_add(groups->all.at[group].total, wait->length);
        if (cause && cause != wait->track) {
            struct blame *blame = hd_dict_entry(&blames.dict, (uint32_t[]){id, cause});
            blame->total = hd_add(blame->total, wait->length);
        }
    }
    for (size_t id = 1; id < blames.count; id++)
        if (blames.at[id].total > sums.at[blames.at[id].sum].total / 3 * 2)
            sums.at[blames.at[id].sum].culprit = blames.at[id].track;
    for (size_t id = 1; id < sums.count; id++)
        HD_PUSH(sorted, sums.at[id]);
    hd_groups_rank(groups);
    if (sorted.count)
        qsort_r(sorted.at, sorted.count, sizeof *sorted.at, compare_largest_first, groups->all.at);
    return sorted;
}
