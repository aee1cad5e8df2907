#include "analyze/views.h"
#include "base/clock.h"
#include "store/walk.h"

struct pairing {
    uint32_t fiber, thread;
    int64_t busy, runs, first, last;
};

struct pairings {
    struct hd_filter filter;
    HD_DICT(struct pairing) all;
    int64_t total, unfiltered_total;
};

static void pairings_deinit(struct pairings *pairings)
{
    hd_filter_deinit(&pairings->filter);
    hd_dict_deinit(&pairings->all.dict);
}

static void on_run(void *state, struct hd_range stretch, uint32_t thread, uint32_t fiber)
{
    struct pairings *pairings = state;
    const int64_t length = stretch.end - stretch.start;
    pairings->unfiltered_total = hd_add(pairings->unfiltered_total, length);
    if (!hd_filter_keeps_track(&pairings->filter, thread))
        return;
    struct pairing *pairing = hd_dict_entry(&pairings->all.dict, (uint32_t[]){fiber, thread});
    pairing->first = pairing->runs++ ? pairing->first : stretch.start;
    pairing->last = stretch.end;
    pairing->busy = hd_add(pairing->busy, length);
    pairings->total = hd_add(pairings->total, length);
}

static int compare_busiest_first(const void *a, const void *b)
{
    const struct pairing *one = a, *other = b;
    return one->busy != other->busy ? HD_COMPARE(other->busy, one->busy)
                                    : HD_COMPARE(one->first, other->first);
}

bool hd_view_fibers(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                    struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"pid", HD_COLUMN_ID, 0},     {"fiber", HD_COLUMN_ID, 0},
        {"tid", HD_COLUMN_ID, 0},     {"busy", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"runs", HD_COLUMN_COUNT, 0}, {"first", HD_COLUMN_TIME, 0},
        {"last", HD_COLUMN_TIME, 0}};
    if (query->split_count || hd_query_has_context_filters(query))
        return hd_fail(error, HD_WRONG_CALL,
                       "the fibers view can be narrowed by rank, thread and time alone");
    HD_AUTO(pairings_deinit) struct pairings pairings = {.filter = {.run = run, .query = query}};
    if (!HD_DICT_INIT(pairings.all, busy))
        return hd_check_memory(error);
    hd_run_walk(run, &(struct hd_walk){.range = query->range, .state = &pairings, .run = on_run});
    qsort(pairings.all.at + 1, pairings.all.count - 1, sizeof *pairings.all.at,
          compare_busiest_first);

    table->metric = HD_TIME_METRIC;
    table->unit = "ns";
    table->total = pairings.total;
    table->unfiltered_total = pairings.unfiltered_total;
    table->why_empty =
        "No fiber is known to have run. They are seen by their traced calls, or by their regions.";
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, pairings.total);
    for (size_t id = 1; id < pairings.all.count; id++) {
        const struct pairing *row = &pairings.all.at[id];
        HD_ADD_CELLS(table, hd_track_number_cell(run, row->fiber, HD_TRACK_PROCESS),
                     hd_track_number_cell(run, row->fiber, HD_TRACK_FIBER),
                     hd_track_number_cell(run, row->thread, HD_TRACK_THREAD),
                     hd_number_cell(row->busy), hd_number_cell(row->runs),
                     hd_number_cell(row->first), hd_number_cell(row->last));
    }
    return hd_check_memory(error);
}
