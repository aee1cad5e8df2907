// The functions that were chosen for --calls, and whose figures are missing or not exact.
#include "analyze/views.h"
#include "base/file.h"

struct lack {
    const char *state, *cause;
};

static struct lack lack_of(unsigned flags)
{
    static const char *const causes[HD_UNPATCHED_CAUSE_LIMIT] = {
        [HD_UNPATCHED_NO_TABLE] = "no entry of the unwind table starts there",
        [HD_UNPATCHED_UNREADABLE] = "it may hold data, or its code is not understood",
        [HD_UNPATCHED_NO_ROOM] = "there is no safe room for a jump at its start",
        [HD_UNPATCHED_DELICATE] = "heddle needs it, or it does not return as others do"};
    const unsigned cause = flags / HD_PATH_UNPATCHED;
    if (cause)
        return (struct lack){"unpatched", cause < HD_COUNT(causes) ? causes[cause] : NULL};
    if (flags & HD_PATH_MUTED)
        return (struct lack){"muted", "it was tiny and hot; later calls are not counted"};
    if (flags & HD_PATH_BOUNDED)
        return (struct lack){"bounded", "one of its exits is not seen; its time may be too long"};
    return (struct lack){0};
}

bool hd_view_patches(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                     struct hd_error *error)
{
    (void)query;
    static const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                               {"module", HD_COLUMN_TEXT, 0},
                                               {"state", HD_COLUMN_TEXT, 0},
                                               {"cause", HD_COLUMN_TEXT, 0}};
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    HD_AUTO_FREE uint8_t *flags = hd_allocate(run->locations.count, sizeof *flags);
    for (uint32_t path = 1; flags && path < run->path_flags.count; path++)
        flags[run->paths.at[path].location] |= hd_run_path_flags(run, path);
    for (uint32_t id = 1; flags && id < run->locations.count; id++) {
        const struct lack lack = lack_of(flags[id]);
        if (!lack.state)
            continue;
        const struct hd_location *location = &run->locations.at[id];
        const uint32_t function = run->frames.at[location->first_frame].function;
        HD_ADD_CELLS(
            table, hd_text_cell(hd_run_text(run, run->functions.at[function].name)),
            hd_text_cell(hd_base_name(hd_run_text(run, run->modules.at[location->module].path))),
            hd_text_cell(lack.state), hd_text_cell(lack.cause));
    }
    return hd_check_memory(error);
}
