#include "analyze/comm_waits.h"
#include "analyze/graph_view.h"
#include "analyze/last_calls.h"
#include "analyze/views.h"

bool hd_view_unfinished(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"rank", HD_COLUMN_ID, 0},
        {"tid", HD_COLUMN_ID, HD_DATA_ONLY},
        {"name", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"inside", HD_COLUMN_FLAG, HD_DATA_ONLY},
        {"start", HD_COLUMN_TIME, HD_DATA_ONLY},
        {"total", HD_COLUMN_TIME, 0},
        {"place", HD_COLUMN_TEXT, 0},
        {"waits_for", HD_COLUMN_TEXT, 0},
        {"cause_rank", HD_COLUMN_ID, HD_DATA_ONLY},
        {"tag", HD_COLUMN_ID, HD_DATA_ONLY},
        {"path", HD_COLUMN_TEXT, HD_DATA_ONLY},
    };
    if (query->split_count || hd_query_has_range(query) || hd_query_has_context_filters(query))
        return hd_fail(error, HD_WRONG_CALL,
                       "the unfinished view can be narrowed by rank and thread alone");
    HD_AUTO_TRAFFIC struct hd_traffic traffic = {.run = run};
    if (hd_job_is_unfinished(run) && !hd_traffic_init(&traffic, run, error))
        return false;
    table->why_empty = run->members.count
                           ? "Every rank that is in the run came to the end of MPI_Finalize."
                           : hd_why_no_messages(run, table);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    HD_AUTO_VECTOR hd_last_places places = hd_find_last_places(&traffic, table);
    HD_EACH(place, places) {
        const struct hd_last_call *call = place->call;
        if (hd_filter_keeps_track(&filter, call->track))
            HD_ADD_CELLS(
                table, hd_rank_cell(place->rank),
                hd_track_number_cell(run, call->track, HD_TRACK_THREAD),
                hd_string_cell(run, hd_call_site_of(run, call->site).name),
                hd_number_cell(call->is_inside), hd_number_cell(call->since),
                hd_number_cell(place->length),
                hd_string_cell(
                    run, hd_call_site_text(run, call->is_inside ? "in " : "after ", call->site)),
                hd_text_cell(place->waits_for), hd_rank_cell(place->awaited_rank),
                hd_rank_cell(place->tag), hd_string_cell(run, hd_call_path_text(run, call->site)));
    }
    return hd_check_memory(error);
}
