#include "analyze/views.h"

static bool runs_code(const struct hd_track *track)
{
    return track->kind != HD_TRACK_RANK && track->kind != HD_TRACK_PROCESS &&
           track->kind != HD_TRACK_MEMORY && track->kind != HD_TRACK_CHANNEL;
}

static int compare_busiest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_selected *one = a, *other = b;
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    return one->amount.value != other->amount.value
               ? HD_COMPARE(other->amount.value, one->amount.value)
               : HD_COMPARE(one->item, other->item);
}

/** A thread that was never sampled is still a thread, unless the question is about amounts. */
static void add_idle_threads(struct hd_selection *selection)
{
    const struct hd_query *query = selection->filter.query;
    bool about_amounts = query->focus.set || query->wheres.count || query->tag_focus.text;
    for (size_t i = 0; i < query->split_count; i++)
        about_amounts |= query->splits[i].kind > HD_BY_THREAD;
    for (uint32_t id = 1; !about_amounts && id < selection->run->tracks.count; id++) {
        const struct hd_track *track = &selection->run->tracks.at[id];
        const bool in_range = track->begin < query->range.end &&
                              (track->end == HD_NO_TIME || track->end >= query->range.start);
        if (runs_code(track) && in_range && hd_filter_keeps_track(&selection->filter, id))
            hd_dict_put(
                &selection->rows.dict,
                (uint32_t[]){hd_group_of(&selection->groups, &(struct hd_context){.track = id}),
                             id});
    }
    hd_groups_rank(&selection->groups);
}

struct hd_cell hd_track_number_cell(const struct hd_run *run, uint32_t track,
                                    enum hd_track_kind kind)
{
    const uint32_t found = hd_run_track_of_kind(run, track, kind);
    return found && (kind != HD_TRACK_RANK || run->tracks.at[found].number != HD_NO_RANK)
               ? hd_number_cell(run->tracks.at[found].number)
               : HD_NULL_CELL;
}

bool hd_view_threads(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                     struct hd_error *error)
{
    const struct hd_column columns[] = {
        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"pid", HD_COLUMN_ID, 0},
        {"tid", HD_COLUMN_ID, 0},
        {"name", HD_COLUMN_TEXT, 0},
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"busy", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"start", HD_COLUMN_TIME, 0},
        {"lifetime", HD_COLUMN_TIME, 0},
    };
    HD_AUTO_SELECTION struct hd_selection selection;
    if (!hd_select(&selection, run, query, HD_SELECT_TRACKS, error))
        return false;
    add_idle_threads(&selection);
    hd_selection_describe(&selection, table);
    hd_groups_add_columns(&selection.groups, table, columns, HD_COUNT(columns));

    qsort_r(selection.rows.at + 1, selection.rows.count - 1, sizeof *selection.rows.at,
            compare_busiest_first, selection.groups.all.at);
    struct hd_group_cells group = {0};
    for (size_t id = 1; id < selection.rows.count; id++) {
        const struct hd_selected *row = &selection.rows.at[id];
        const struct hd_track *track = &run->tracks.at[row->item];
        if (!row->item || !runs_code(track))
            continue;
        const char *kind = hd_track_kind_name(track->kind);
        const char *name = track->name
                               ? hd_run_text(run, track->name)
                               : hd_table_format(table, "%s %lld", kind, (long long)track->number);
        const int64_t end = track->end == HD_NO_TIME ? run->duration : track->end;
        hd_groups_begin_row(&selection.groups, table, &group, row->group);
        HD_ADD_CELLS(table, hd_track_number_cell(run, row->item, HD_TRACK_RANK),
                     hd_track_number_cell(run, row->item, HD_TRACK_PROCESS),
                     hd_track_number_cell(run, row->item, HD_TRACK_THREAD), hd_text_cell(name),
                     hd_text_cell(kind), hd_number_cell(row->amount.value),
                     hd_number_cell(track->begin), hd_number_cell(HD_MAX(end - track->begin, 0)));
    }
    return hd_check_memory(error);
}
