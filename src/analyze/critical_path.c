#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "analyze/path_parts.h"
#include "analyze/views.h"
#include "base/clock.h"
#include "base/units.h"

/** Each what-if is a pass over the graph, so a large one gets few. */
enum { LEAST_WHAT_IFS = 16, MOST_PIECES_PASSED = 100000000 };
enum { MOST_STEPS = 12, MOST_RANKS = 5 };

static void add_sites(struct hd_chains *chains, struct hd_table *table)
{
    const struct hd_task_graph *graph = chains->graph;
    const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"rank", HD_COLUMN_ID, hd_rank_role(graph->run)},
        {"total", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
        {"span_if_halved", HD_COLUMN_TIME, 0},
        {"tasks", HD_COLUMN_COUNT, 0},
        {"work", HD_COLUMN_TIME, 0},
        {"file", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"line", HD_COLUMN_ID, HD_DATA_ONLY},
    };
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, chains->span);
    HD_AUTO_VECTOR hd_site_shares shares = hd_share_out_path(chains);
    HD_AUTO_FREE struct hd_cell *what_ifs = hd_allocate(graph->sites.count, sizeof *what_ifs);
    size_t passes = HD_MAX(MOST_PIECES_PASSED / graph->pieces.count, LEAST_WHAT_IFS);
    HD_EACH(share, shares) {
        if (!what_ifs)
            break;
        struct hd_cell *what_if = &what_ifs[share->site];
        if (!what_if->number && !what_if->is_null) // A site's first row has the most of the path.
            *what_if = !share->on_path      ? hd_number_cell(chains->span)
                       : passes && passes-- ? hd_number_cell(hd_span_if_halved(chains, share->site))
                                            : HD_NULL_CELL;
        const struct hd_task_site *site = &graph->sites.at[share->site];
        HD_ADD_CELLS(table, hd_text_cell(hd_site_name(graph, share->site)),
                     hd_track_number_cell(graph->run, share->rank, HD_TRACK_RANK),
                     hd_number_cell(share->on_path), *what_if,
                     site->kind == HD_FUNCTION_TASK ? hd_number_cell(share->tasks_on_path)
                                                    : HD_NULL_CELL,
                     site->kind == HD_FUNCTION_WAIT ? HD_NULL_CELL : hd_number_cell(share->work),
                     hd_string_cell(graph->run, site->file), hd_id_cell(site->line));
    }
}

/** For people: the path in order, without what is too short to matter. */
static void add_steps(const struct hd_chains *chains, struct hd_table *table)
{
    const struct hd_task_graph *graph = chains->graph;
    const struct hd_column columns[] = {{"length", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
                                        {"start", HD_COLUMN_TIME, 0},
                                        {"rank", HD_COLUMN_ID, hd_rank_role(graph->run)},
                                        {"task", HD_COLUMN_ID, 0},
                                        {"name", HD_COLUMN_TEXT, 0}};
    HD_AUTO_TABLE struct hd_table steps = {
        .title = "The path in order, without steps under 1% (--view critical-steps has all)",
        .total = chains->span};
    hd_table_add_columns(&steps, columns, HD_COUNT(columns));
    hd_table_begin_group(&steps, chains->span);
    for (size_t i = 0; i < chains->path.count;) {
        const struct hd_piece step = hd_next_step(chains, &i);
        const uint32_t number = graph->tasks.at[step.task].number;
        if (hd_percent(step.length, chains->span) >= 1)
            HD_ADD_CELLS(&steps, hd_number_cell(step.length), hd_number_cell(step.start),
                         hd_track_number_cell(graph->run, step.track, HD_TRACK_RANK),
                         hd_id_cell(number), hd_text_cell(hd_site_name(graph, step.site)));
    }
    hd_table_cut(&steps, 1, MOST_STEPS);
    if (hd_table_rows(&steps) > 1 && HD_PUSH(table->sections, steps))
        steps = (struct hd_table){0};
}

static int compare_longest_first(const void *a, const void *b)
{
    const struct hd_site_share *one = a, *other = b;
    return one->on_path != other->on_path ? HD_COMPARE(other->on_path, one->on_path)
                                          : HD_COMPARE(one->rank, other->rank);
}

/** For people. */
static void add_ranks(const struct hd_chains *chains, struct hd_table *table)
{
    static const struct hd_column columns[] = {{"total", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
                                               {"rank", HD_COLUMN_ID, 0}};
    const struct hd_task_graph *graph = chains->graph;
    HD_AUTO_FREE struct hd_site_share *ranks = hd_allocate(graph->run->tracks.count, sizeof *ranks);
    if (!ranks)
        return;
    HD_EACH(id, chains->path) {
        const struct hd_piece *piece = &graph->pieces.at[*id];
        const uint32_t rank = hd_run_track_of_kind(graph->run, piece->track, HD_TRACK_RANK);
        ranks[rank] = (struct hd_site_share){.rank = rank,
                                             .on_path = hd_add(ranks[rank].on_path, piece->length)};
    }
    qsort(ranks, graph->run->tracks.count, sizeof *ranks, compare_longest_first);
    HD_AUTO_TABLE struct hd_table section = {.title = "The path by rank", .total = chains->span};
    hd_table_add_columns(&section, columns, HD_COUNT(columns));
    hd_table_begin_group(&section, chains->span);
    for (size_t i = 0; i < graph->run->tracks.count && ranks[i].on_path; i++)
        HD_ADD_CELLS(&section, hd_number_cell(ranks[i].on_path),
                     hd_track_number_cell(graph->run, ranks[i].rank, HD_TRACK_RANK));
    hd_table_cut(&section, 1, MOST_RANKS);
    if (hd_table_rows(&section) && HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}

bool hd_view_critical_path(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                           struct hd_error *error)
{
    if (!hd_suits_graph(query, HD_NARROWS_BY_TIME, "the critical path", error))
        return false;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_load_whole_graph(&graph, &comm, run, query->range, UINT64_MAX, error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    const double parallelism = hd_ratio(graph.work, chains.span);
    table->total = table->unfiltered_total = chains.span;
    HD_PUSH(table->figures, (struct hd_figure){"work", HD_COLUMN_TIME, hd_number_cell(graph.work)});
    HD_PUSH(table->figures,
            (struct hd_figure){"span", HD_COLUMN_TIME, hd_number_cell(chains.span)});
    HD_PUSH(table->figures,
            (struct hd_figure){"parallelism", HD_COLUMN_RATIO,
                               chains.span ? hd_real_cell(parallelism) : HD_NULL_CELL});
    HD_AUTO_FREE char *parts =
        graph.is_given ? hd_path_parts_text(hd_divide_path(&chains), chains.span) : NULL;
    if (chains.span && parts)
        HD_ADD_REMARK(table,
                      "Work %s, span %s. The span is the chain of causes that ended last, with the "
                      "delays between them: %s.",
                      hd_time_text(graph.work).text, hd_time_text(chains.span).text, parts);
    else if (chains.span)
        HD_ADD_REMARK(
            table, "Work %s, span %s, parallelism %.2f. The span is the longest chain of work: %s.",
            hd_time_text(graph.work).text, hd_time_text(chains.span).text, parallelism,
            graph.has_messages ? "only what lies on it makes the job take longer"
                               : "more threads cannot run this graph faster");
    hd_describe_graph(&graph, &comm, table);
    table->total_name = "span";
    add_sites(&chains, table);
    if (!hd_rank_role(run))
        add_ranks(&chains, table);
    add_steps(&chains, table);
    return hd_check_memory(error);
}
