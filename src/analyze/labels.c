// The amounts of each value of each label.
#include "analyze/views.h"
#include "base/clock.h"

struct sum {
    struct hd_label label;
    int64_t total;
};

static int compare_sums(const void *a, const void *b, void *run)
{
    const struct sum *one = a, *other = b;
    return one->label.key != other->label.key
               ? strcmp(hd_run_text(run, one->label.key), hd_run_text(run, other->label.key))
           : one->total != other->total
               ? HD_COMPARE(other->total, one->total)
               : strcmp(hd_run_text(run, one->label.value), hd_run_text(run, other->label.value));
}

bool hd_view_labels(struct hd_run *run, const struct hd_query *asked, struct hd_table *table,
                    struct hd_error *error)
{
    static const struct hd_column columns[] = {{"label", HD_COLUMN_TEXT, HD_BY},
                                               {"key", HD_COLUMN_TEXT, HD_DATA_ONLY},
                                               {"value", HD_COLUMN_TEXT, 0},
                                               {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT}};
    if (asked->split_count)
        return hd_fail(error, HD_WRONG_CALL,
                       "the labels cannot be split; use --by with another view, such as flat");
    struct hd_query query = *asked;
    query.splits[query.split_count++].kind = HD_BY_ALL_LABELS;
    HD_AUTO_SELECTION struct hd_selection selection;
    HD_AUTO_DICT HD_DICT(struct sum) sums = {0};
    if (!hd_select(&selection, run, &query, HD_SELECT_TRACKS, error))
        return false;
    if (!HD_DICT_INIT(sums, total))
        return hd_check_memory(error);
    table->why_empty = "Nothing has a label. heddle_label() in the program gives them.";
    hd_selection_describe(&selection, table);
    for (size_t id = 1; id < selection.groups.all.count; id++) {
        const struct hd_group *group = &selection.groups.all.at[id];
        const struct hd_labels labels = hd_run_labels(run, *group->key);
        for (size_t i = 0; i < labels.count; i++) {
            if (hd_label_form(labels, i) == HD_JOINED_VALUES)
                continue;
            struct sum *sum = hd_dict_entry(&sums.dict, &labels.at[i]);
            sum->total = hd_add(sum->total, group->total);
        }
    }
    qsort_r(sums.at + 1, sums.count - 1, sizeof *sums.at, compare_sums, run);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    for (const struct sum *sum = sums.at + 1; sum < sums.at + sums.count && !hd_memory_failed();
         sum++) {
        if (sum == sums.at + 1 || sum->label.key != sum[-1].label.key)
            hd_table_begin_group(table, 0);
        const struct hd_cell key = hd_text_cell(hd_run_text(run, sum->label.key));
        HD_ADD_CELLS(table, key, key, hd_text_cell(hd_run_text(run, sum->label.value)),
                     hd_number_cell(sum->total));
        if (table->groups.count)
            table->groups.at[table->groups.count - 1].total =
                hd_add(table->groups.at[table->groups.count - 1].total, sum->total);
    }
    return hd_check_memory(error);
}
