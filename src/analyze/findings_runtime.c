// Findings about a task runtime's own log: its critical path, its processors, messages and
// memories.
#include "analyze/activity_list.h"
#include "analyze/busy_time.h"
#include "analyze/findings.h"
#include "analyze/path_parts.h"
#include "base/clock.h"
#include "base/units.h"

enum { NOTABLE_SLOW_PERCENT = 5, NOTABLE_FULL_PERCENT = 80 };

void hd_find_path_parts(struct hd_findings *findings, const struct hd_chains *chains,
                        const char *caveat)
{
    HD_AUTO_VECTOR hd_site_shares shares = hd_share_out_path(chains);
    HD_AUTO_FREE char *parts = hd_path_parts_text(hd_divide_path(chains), chains->span);
    if (!parts || !shares.count || !chains->span)
        return;
    const struct hd_site_share *top = shares.at;
    int64_t most = 0;
    HD_AUTO_FREE int64_t *by_site = hd_allocate(chains->graph->sites.count, sizeof *by_site);
    HD_EACH(share, shares) {
        if (by_site &&
            (by_site[share->site] = hd_add(by_site[share->site], share->on_path)) > most) {
            most = by_site[share->site];
            top = share;
        }
    }
    hd_add_finding(findings, "span", hd_add(chains->graph->run->duration, 1),
                   "The critical path takes %s: %s. Its largest part is %s, with %s.%s",
                   hd_time_text(chains->span).text, parts, hd_site_name(chains->graph, top->site),
                   hd_time_text(most).text, caveat);
}

static void find_utilisation(struct hd_findings *findings, const struct hd_busy_time *busy)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (const struct hd_busy_class *class = busy->classes.at + 1;
         class < busy->classes.at + busy->classes.count; class ++)
        if (class->name && strcmp(hd_run_text(busy->run, class->name), "External") !=
                               0) // Its waits are not logged.
            hd_buffer_print(&text, "%s%s %s: %.0f%%", text.count ? "; " : "",
                            hd_count_text(class->workers).text, hd_run_text(busy->run, class->name),
                            100 * hd_busy_part(busy, class));
    if (text.count)
        hd_add_finding(findings, "utilisation", busy->range.end - busy->range.start,
                       "Processors were busy for this part of %s. %s.",
                       hd_time_text(busy->range.end - busy->range.start).text,
                       hd_buffer_text(&text));
    hd_add_busy_section(busy, findings->table, "Processors, by how busy they were");
}

struct tally {
    int64_t messages, slow, longest;
    uint32_t name; // Of the longest.
};

static void count_message(void *state, uint32_t group, const struct hd_activity *handler)
{
    (void)group;
    struct tally *tally = state;
    if (handler->sent < 0 || handler->created < 0)
        return;
    const int64_t latency = handler->created - handler->sent;
    tally->messages++;
    tally->slow += latency >= HD_SLOW_LATENCY;
    tally->name = latency > tally->longest ? handler->name : tally->name;
    tally->longest = HD_MAX(tally->longest, latency);
}

static bool find_slow_messages(struct hd_findings *findings, struct hd_run *run,
                               const struct hd_query *query, struct hd_error *error)
{
    struct tally tally = {0};
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {run, .kinds = HD_KIND(HANDLER),
                                                          .take = count_message, .state = &tally};
    if (!hd_list_activities(&list, query, &(struct hd_table){0}, error))
        return false;
    if (hd_percent(tally.slow, tally.messages) >= NOTABLE_SLOW_PERCENT)
        hd_add_finding(findings, "slow_messages", tally.longest,
                       "%s of %s took 1 ms or more to arrive, and the slowest %s (%s). The "
                       "network, or the threads that serve it, cannot keep up.",
                       hd_count_text(tally.slow).text,
                       hd_plural(tally.messages, "message", "messages").text,
                       hd_time_text(tally.longest).text, hd_run_text(run, tally.name));
    return true;
}

static bool find_full_memory(struct hd_findings *findings, struct hd_run *run,
                             const struct hd_query *query, struct hd_error *error)
{
    HD_AUTO_TABLE struct hd_table memories = {0};
    if (!hd_view_memory(run, query, &memories, error))
        return false;
    size_t fullest = SIZE_MAX;
    double most = NOTABLE_FULL_PERCENT;
    for (size_t row = 0; row < hd_table_rows(&memories); row++) {
        const double percent = hd_percent(hd_table_cell(&memories, row, "peak").number,
                                          hd_table_cell(&memories, row, "capacity").number);
        fullest = percent >= most ? row : fullest;
        most = HD_MAX(most, percent);
    }
    if (fullest == SIZE_MAX)
        return true;
    const int64_t rank = hd_table_cell(&memories, fullest, "rank").number;
    hd_add_finding(findings, "full_memory", 0,
                   "The memory %s of rank %lld was %.0f%% full at %s, with %s.",
                   hd_table_cell(&memories, fullest, "name").text, (long long)rank, most,
                   hd_time_text(hd_table_cell(&memories, fullest, "peak_time").number).text,
                   hd_size_text(hd_table_cell(&memories, fullest, "peak").number).text)
        ->rank = rank;
    return true;
}

bool hd_find_runtime_limits(struct hd_findings *findings, struct hd_run *run,
                            const struct hd_query *asked, struct hd_error *error)
{
    struct hd_query query = *asked;
    query.metric = NULL;
    HD_AUTO_BUSY_TIME struct hd_busy_time busy = {0};
    if (!hd_has_activities(run) || hd_query_has_context_filters(&query))
        return true;
    if (!hd_busy_time_init(&busy, run, &query, error))
        return false;
    find_utilisation(findings, &busy);
    return find_slow_messages(findings, run, &query, error) &&
           find_full_memory(findings, run, &query, error);
}
