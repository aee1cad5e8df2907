// Who sent how much to whom. The whole run comes from its totals, and a part from its timeline.
#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/activities.h"
#include "store/traffic.h"

/** About eight million calls. The rest of a whole run is judged by its totals. */
enum { MOST_STEP_BYTES = 64 << 20 };

struct pair {
    int64_t group, source, target;
    struct hd_amount sent;
    int64_t received;
};

struct collective {
    uint64_t name;
    struct hd_amount amount;
};

struct matrix {
    struct hd_run *run;
    struct hd_filter filter;
    struct hd_groups groups;
    HD_DICT(struct pair) rows, balances; // The second are of all ranks, in no groups.
    HD_DICT(struct collective) collectives;
    int64_t unfiltered, unmatched, early;
    bool lacks_sizes;
};

static void matrix_deinit(struct matrix *matrix)
{
    hd_filter_deinit(&matrix->filter);
    hd_groups_deinit(&matrix->groups);
    hd_dict_deinit(&matrix->rows.dict);
    hd_dict_deinit(&matrix->balances.dict);
    hd_dict_deinit(&matrix->collectives.dict);
}

static void add_amount(struct hd_amount *sum, struct hd_amount more)
{
    *sum = (struct hd_amount){hd_add(sum->value, more.value), hd_add(sum->count, more.count)};
}

static void add_sent(struct matrix *matrix, uint32_t track, int64_t target, struct hd_amount amount)
{
    matrix->unfiltered = hd_add(matrix->unfiltered, amount.value);
    if (!hd_filter_keeps_track(&matrix->filter, track))
        return;
    const uint32_t group = hd_group_of(&matrix->groups, &(struct hd_context){.track = track});
    struct pair *row = hd_dict_entry(&matrix->rows.dict,
                                     (int64_t[]){group, hd_rank_of(matrix->run, track), target});
    add_amount(&row->sent, amount);
    matrix->groups.all.at[group].total = hd_add(matrix->groups.all.at[group].total, amount.value);
}

static void add_collective(struct matrix *matrix, uint32_t track, uint64_t name,
                           struct hd_amount amount)
{
    if (hd_filter_keeps_track(&matrix->filter, track))
        add_amount(&((struct collective *)hd_dict_entry(&matrix->collectives.dict, &name))->amount,
                   amount);
}

static void add_totals(struct matrix *matrix, const struct hd_traffic *traffic)
{
    const struct hd_run *run = matrix->run;
    HD_EACH(row, traffic->rows) {
        const int64_t rank = hd_rank_of(run, row->key.track), other = row->key.other;
        if (row->key.kind == HD_GIVEN_TO_COLLECTIVE) {
            add_collective(matrix, row->key.track,
                           run->functions.at[hd_run_frames(run, row->key.other).at->function].name,
                           row->amount);
            continue;
        }
        const bool sends = row->key.kind == HD_SENT;
        struct pair *balance = hd_dict_entry(
            &matrix->balances.dict, (int64_t[]){0, sends ? rank : other, sends ? other : rank});
        balance->received = hd_add(balance->received, sends ? -HD_MAX(row->amount.count, -INT64_MAX)
                                                            : row->amount.count);
        if (sends)
            add_sent(matrix, row->key.track, other, row->amount);
    }
}

/** Only its receiver tells of such a message, and not how large it was. */
static void add_handled(void *state, const struct hd_activity *handler)
{
    struct matrix *matrix = state;
    const struct hd_query *query = matrix->filter.query;
    bool is_kept = !query->ranks.count;
    HD_EACH(ranks, query->ranks)
        is_kept |= handler->sender >= ranks->first && handler->sender <= ranks->last;
    if (handler->kind != HD_ACTIVITY_HANDLER || !is_kept ||
        !hd_range_holds(query->range, handler->sent < 0 ? handler->start : handler->sent))
        return;
    const uint32_t group =
        hd_group_of(&matrix->groups, &(struct hd_context){.track = handler->track});
    ((struct pair *)hd_dict_entry(
         &matrix->rows.dict,
         (int64_t[]){group, handler->sender, hd_rank_of(matrix->run, handler->track)}))
        ->sent.count++;
    matrix->unmatched += handler->sent < 0 && handler->sender >= 0;
    matrix->early += handler->created >= 0 && handler->sent > handler->created;
    matrix->lacks_sizes = true;
}

static bool begins_in(const struct hd_comm_graph *graph, struct hd_range range, uint32_t call)
{
    return hd_is_seen(graph, call) && hd_range_holds(range, graph->calls.at[call].begin);
}

static void add_steps(struct matrix *matrix, const struct hd_comm_graph *graph,
                      struct hd_range range)
{
    HD_EACH(message, graph->messages)
        if (begins_in(graph, range, message->send.posted))
            add_sent(matrix, graph->calls.at[message->send.posted].track, message->target,
                     (struct hd_amount){(int64_t)message->bytes, 1});
    HD_EACH(visit, graph->visits) {
        const struct hd_comm_call *call = &graph->calls.at[visit->side.posted];
        if (begins_in(graph, range, visit->side.posted) &&
            (visit->bytes || visit->pattern == HD_NEEDS_BARRIER))
            add_collective(matrix, call->track, hd_leaf_function(graph->run, call->site)->name,
                           (struct hd_amount){(int64_t)visit->bytes, 1});
    }
}

static void judge_pairs(struct matrix *matrix, const struct hd_comm_graph *graph,
                        struct hd_range range)
{
    HD_EACH(message, graph->messages) {
        const uint32_t sent = message->send.posted, received = message->receive.done;
        if (!begins_in(graph, range, sent ? sent : received))
            continue;
        matrix->unmatched += !sent || !message->receive.posted;
        matrix->early += sent && hd_is_seen(graph, received) &&
                         graph->calls.at[received].end < graph->calls.at[sent].begin;
    }
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct pair *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->sent.value != other->sent.value ? HD_COMPARE(other->sent.value, one->sent.value)
           : one->sent.count != other->sent.count && !one->sent.value
               ? HD_COMPARE(other->sent.count, one->sent.count)
           : one->source != other->source ? HD_COMPARE(one->source, other->source)
                                          : HD_COMPARE(one->target, other->target);
}

/** Returns how many messages they have. */
static int64_t add_rows(struct matrix *matrix, struct hd_table *table)
{
    static const struct hd_column columns[] = {{"source", HD_COLUMN_ID, 0},
                                               {"target", HD_COLUMN_ID, 0},
                                               {"count", HD_COLUMN_COUNT, 0},
                                               {"bytes", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT}};
    hd_groups_rank(&matrix->groups);
    hd_groups_add_columns(&matrix->groups, table, columns, HD_COUNT(columns));
    qsort_r(matrix->rows.at + 1, matrix->rows.count - 1, sizeof *matrix->rows.at,
            compare_largest_first, matrix->groups.all.at);
    struct hd_group_cells group = {0};
    int64_t count = 0;
    for (const struct pair *row = matrix->rows.at + 1; row < matrix->rows.at + matrix->rows.count;
         row++) {
        if (!row->sent.count) // All were cancelled.
            continue;
        hd_groups_begin_row(&matrix->groups, table, &group, row->group);
        HD_ADD_CELLS(table, hd_rank_cell(row->source), hd_rank_cell(row->target),
                     hd_number_cell(row->sent.count),
                     matrix->lacks_sizes && !row->sent.value ? HD_NULL_CELL
                                                             : hd_number_cell(row->sent.value));
        table->total = hd_add(table->total, row->sent.value);
        count = hd_add(count, row->sent.count);
    }
    return count;
}

static int compare_collectives(const void *a, const void *b)
{
    const struct collective *one = a, *other = b;
    return one->amount.value != other->amount.value
               ? HD_COMPARE(other->amount.value, one->amount.value)
               : HD_COMPARE(one->name, other->name);
}

static void add_collectives(struct matrix *matrix, struct hd_table *table)
{
    static const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                               {"count", HD_COLUMN_COUNT, 0},
                                               {"bytes", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT}};
    HD_AUTO_TABLE struct hd_table section = {
        .title = "Collectives, by the data that each rank gave or got", .unit = table->unit};
    hd_table_add_columns(&section, columns, HD_COUNT(columns));
    hd_table_begin_group(&section, 0);
    struct hd_amount all = {0};
    qsort(matrix->collectives.at + 1, matrix->collectives.count - 1, sizeof *matrix->collectives.at,
          compare_collectives);
    for (size_t id = 1; id < matrix->collectives.count; id++) {
        const struct collective *row = &matrix->collectives.at[id];
        add_amount(&all, row->amount);
        HD_ADD_CELLS(&section, hd_string_cell(matrix->run, row->name),
                     hd_number_cell(row->amount.count), hd_number_cell(row->amount.value));
    }
    section.total = all.value;
    HD_PUSH(table->figures,
            (struct hd_figure){"collective_calls", HD_COLUMN_COUNT, hd_number_cell(all.count)});
    HD_PUSH(table->figures,
            (struct hd_figure){"collective_bytes", HD_COLUMN_COUNT, hd_number_cell(all.value)});
    if (all.count && HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}

static void fill(struct matrix *matrix, struct hd_table *table)
{
    table->metric = table->unit = "bytes";
    table->total_name = "sent";
    table->unfiltered_total = matrix->unfiltered;
    table->why_empty = hd_why_no_messages(matrix->run, table);
    const int64_t count = add_rows(matrix, table);
    HD_PUSH(table->figures,
            (struct hd_figure){"unmatched", HD_COLUMN_COUNT, hd_number_cell(matrix->unmatched)});
    HD_PUSH(table->figures, (struct hd_figure){"received_before_sent", HD_COLUMN_COUNT,
                                               hd_number_cell(matrix->early)});
    add_collectives(matrix, table);
    if (count || table->sections.count)
        HD_ADD_REMARK(table, "%s from one rank to another.",
                      hd_plural(count, "message", "messages").text);
    if (matrix->lacks_sizes)
        HD_ADD_REMARK(table,
                      "The logs give no sizes of messages; --view channels has those of copies.");
    if (matrix->unmatched)
        HD_ADD_REMARK(table, "%s unmatched: the send or the receive is not in the run.",
                      hd_plural(matrix->unmatched, "message is", "messages are").text);
    if (matrix->early)
        HD_ADD_REMARK(table, "%s to arrive too early, even on the corrected clocks.",
                      hd_plural(matrix->early, "message seems", "messages seem").text);
}

bool hd_view_messages(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    HD_AUTO(matrix_deinit)
    struct matrix matrix = {.run = run, .filter = {.run = run, .query = query}};
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph = {0};
    HD_AUTO_TRAFFIC struct hd_traffic traffic = {0};
    table->has_range = hd_query_has_range(query);
    if (!hd_suits_graph(query, HD_NARROWS_BY_TRACK, "the messages view", error) ||
        !hd_comm_graph_init(&graph, run, INT64_MAX, table->has_range ? UINT64_MAX : MOST_STEP_BYTES,
                            error) ||
        (!table->has_range && !hd_traffic_init(&traffic, run, error)))
        return false;
    if (!hd_groups_init(&matrix.groups, run, query) || !HD_DICT_INIT(matrix.rows, sent) ||
        !HD_DICT_INIT(matrix.balances, sent) || !HD_DICT_INIT(matrix.collectives, amount))
        return hd_check_memory(error);
    const struct hd_range range = {
        query->range.start,
        HD_MAX(HD_MIN(query->range.end, graph.known_until), query->range.start)};
    table->covered =
        (struct hd_range){HD_MIN(range.start, run->duration), HD_MIN(range.end, run->duration)};
    judge_pairs(&matrix, &graph, range);
    if (table->has_range)
        add_steps(&matrix, &graph, range);
    else
        add_totals(&matrix, &traffic);
    if (!table->has_range && (graph.known_until < INT64_MAX || !hd_has_comm_steps(run))) {
        matrix.unmatched = 0;
        HD_EACH(balance, matrix.balances)
            matrix.unmatched =
                hd_add(matrix.unmatched, llabs(HD_MAX(balance->received, -INT64_MAX)));
    }
    hd_read_activities(run, add_handled, &matrix);
    fill(&matrix, table);
    return hd_check_memory(error);
}
