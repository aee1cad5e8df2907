// What went from where to where: copies, fills and partitions by their channels, and messages.
#include "analyze/activity_list.h"
#include "analyze/chart.h"
#include "analyze/views.h"
#include "base/clock.h"
#include "base/radix.h"
#include "base/units.h"

struct channel {
    uint32_t group, name;
    uint32_t kind;
    int64_t count, bytes;        // The second is -1 if no transfer has any.
    HD_VECTOR(uint64_t) moments; // Twice the time, and one more for a start.
};

struct gathering {
    const struct hd_run *run;
    struct hd_range range;
    HD_DICT(struct channel) channels;
    struct hd_amount by_kind[HD_ACTIVITY_KIND_COUNT];
};

static void gathering_deinit(struct gathering *gathering)
{
    HD_EACH(channel, gathering->channels)
        free(channel->moments.at);
    hd_dict_deinit(&gathering->channels.dict);
}

static void take(void *state, uint32_t group, const struct hd_activity *activity)
{
    struct gathering *gathering = state;
    const struct hd_track *track = &gathering->run->tracks.at[activity->track];
    struct channel *channel = hd_dict_entry(
        &gathering->channels.dict,
        (uint32_t[]){group, track->kind == HD_TRACK_CHANNEL ? track->name : activity->name});
    channel->kind = activity->kind;
    channel->bytes = !channel->count++ || channel->bytes < 0
                         ? activity->bytes
                         : hd_add(channel->bytes, HD_MAX(activity->bytes, 0));
    if (activity->stop > activity->start &&
        HD_PUSH(channel->moments, 2 * (uint64_t)activity->start + 1))
        HD_PUSH(channel->moments, 2 * (uint64_t)activity->stop);
    struct hd_amount *all = &gathering->by_kind[activity->kind];
    if (!activity->is_repeated)
        *all = (struct hd_amount){hd_add(all->value, HD_MAX(activity->bytes, 0)), all->count + 1};
}

static void add_row(const struct gathering *gathering, struct channel *channel,
                    struct hd_table *table)
{
    struct hd_chart chart = {0};
    int64_t busy = 0, at_once = 0, most = 1, since = 0;
    HD_RADIX_SORT(channel->moments);
    HD_EACH(moment, channel->moments) {
        const int64_t time = (int64_t)(*moment / 2);
        since = at_once ? since : time;
        at_once += *moment % 2 ? 1 : -1;
        most = HD_MAX(most, at_once);
        busy += at_once ? 0 : time - since;
        hd_add_to_chart(&chart, gathering->range, since, at_once ? since : time, 1);
    }
    const double rate = hd_ratio(channel->bytes, busy) * HD_SECOND;
    HD_ADD_CELLS(table, hd_text_cell(hd_run_text(gathering->run, channel->name)),
                 hd_text_cell(hd_activity_kind_name(channel->kind)), hd_known_cell(channel->bytes),
                 hd_number_cell(channel->count), hd_number_cell(busy),
                 rate > 0 && rate < 1e18 ? hd_number_cell((int64_t)rate) : HD_NULL_CELL,
                 hd_number_cell(most), hd_chart_cell(table, &chart, gathering->range, 1));
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct channel *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->bytes != other->bytes ? HD_COMPARE(other->bytes, one->bytes)
                                        : HD_COMPARE(one->name, other->name);
}

static void add_figures(const struct gathering *gathering, struct hd_table *table)
{
    static const char *const names[][3] = {{"copy", "copies", "copied_bytes"},
                                           {"fill", "fills", "filled_bytes"},
                                           {"partition", "partitions", NULL},
                                           {"message", "messages", "sent_bytes"}};
    for (size_t i = 0; i < HD_COUNT(names); i++) {
        const struct hd_amount all = gathering->by_kind[HD_ACTIVITY_COPY + i];
        HD_PUSH(table->figures,
                (struct hd_figure){names[i][1], HD_COLUMN_COUNT, hd_number_cell(all.count)});
        if (names[i][2])
            HD_PUSH(table->figures,
                    (struct hd_figure){names[i][2], HD_COLUMN_COUNT, hd_number_cell(all.value)});
        if (all.count && names[i][2])
            HD_ADD_REMARK(table, "%s of %s in all.",
                          hd_plural(all.count, names[i][0], names[i][1]).text,
                          hd_size_text(all.value).text);
        table->unfiltered_total = table->total = hd_add(table->total, all.value);
    }
}

bool hd_view_channels(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"bytes", HD_COLUMN_AMOUNT, HD_SHARE},
        {"count", HD_COLUMN_COUNT, 0},
        {"busy", HD_COLUMN_TIME, 0},
        {"per_second", HD_COLUMN_AMOUNT, 0},
        {"at_once", HD_COLUMN_COUNT, 0},
        {"busy over time", HD_COLUMN_TEXT, HD_CHART | HD_SECONDARY}};
    hd_run_align_clocks(run);
    HD_AUTO(gathering_deinit)
    struct gathering gathering = {.run = run, .range = hd_shown_range(run, query)};
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {
        run, .kinds = HD_KIND(COPY) | HD_KIND(FILL) | HD_KIND(PARTITION) | HD_KIND(MESSAGE),
        .take = take, .state = &gathering};
    if (!HD_DICT_INIT(gathering.channels, kind) || !hd_list_activities(&list, query, table, error))
        return hd_check_memory(error) && error->kind == HD_OK;
    table->metric = table->unit = "bytes";
    table->total_name = "moved";
    table->why_empty = "There are no copies or messages in the timeline here.";
    add_figures(&gathering, table);
    HD_EACH(channel, gathering.channels)
        list.groups.all.at[channel->group].total =
            hd_add(list.groups.all.at[channel->group].total, HD_MAX(channel->bytes, 0));
    hd_groups_rank(&list.groups);
    hd_groups_add_columns(&list.groups, table, columns, HD_COUNT(columns));
    qsort_r(gathering.channels.at + 1, gathering.channels.count - 1, sizeof(struct channel),
            compare_largest_first, list.groups.all.at);
    struct hd_group_cells group = {0};
    for (size_t id = 1; id < gathering.channels.count; id++) {
        hd_groups_begin_row(&list.groups, table, &group, gathering.channels.at[id].group);
        add_row(&gathering, &gathering.channels.at[id], table);
    }
    return hd_check_memory(error);
}
