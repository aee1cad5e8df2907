// A comparison as a table.
#include "analyze/comparison.h"
#include "base/clock.h"
#include "base/units.h"

static const char *verdict_name(const struct hd_table *table, enum hd_verdict verdict)
{
    static const char *const of_times[] = {"same", "noise", "slower", "faster"},
                             *const of_others[] = {"same", "noise", "more", "less"};
    const bool is_time =
        strcmp(table->unit, "ns") == 0 || strcmp(table->metric, HD_SAMPLES_METRIC) == 0;
    return (is_time ? of_times : of_others)[verdict];
}

static void describe(const struct hd_comparison *comparison, struct hd_table *table,
                     const int64_t verdicts[4])
{
    const int64_t *totals = comparison->totals, change = hd_change(totals),
                  noise = hd_noise(comparison, totals, HD_DEVIATIONS_OF_TOTAL);
    const enum hd_verdict verdict = hd_judge(comparison, totals, HD_DEVIATIONS_OF_TOTAL);
    const double percent = hd_percent(change, totals[HD_BEFORE]);
    const struct hd_figure figures[] = {
        {"before", HD_COLUMN_AMOUNT, hd_number_cell(totals[HD_BEFORE])},
        {"after", HD_COLUMN_AMOUNT, hd_number_cell(totals[HD_AFTER])},
        {"percent", HD_COLUMN_REAL, totals[HD_BEFORE] ? hd_real_cell(percent) : HD_NULL_CELL},
        {"noise", HD_COLUMN_AMOUNT, hd_known_cell(noise)},
        {"verdict", HD_COLUMN_TEXT, hd_text_cell(verdict_name(table, verdict))}};
    for (size_t i = 0; i < HD_COUNT(figures); i++)
        HD_PUSH(table->figures, figures[i]);
    table->total = change;
    table->unfiltered_total = hd_change(comparison->unfiltered_totals);
    HD_ADD_REMARK(table, "%s went from %s to %s%s%s.", table->metric,
                  hd_quantity_text(totals[HD_BEFORE], table->unit).text,
                  hd_quantity_text(totals[HD_AFTER], table->unit).text,
                  totals[HD_BEFORE] ? hd_table_format(table, " (%+.1f%%)", percent) : "",
                  verdict == HD_WITHIN_NOISE ? ", which is within the noise of sampling" : "");
    HD_ADD_REMARK(
        table, "%s: %s %s, %s %s, %s. %s",
        comparison->is_by_path             ? "Paths"
        : comparison->query.sorts_by_total ? "Functions, with their callees"
                                           : "Functions, in their own code",
        hd_count_text(verdicts[HD_GREW]).text, verdict_name(table, HD_GREW),
        hd_count_text(verdicts[HD_SHRANK]).text, verdict_name(table, HD_SHRANK),
        hd_table_format(table, noise < 0 ? "%s the same" : "%s the same or within the noise",
                        hd_count_text(verdicts[HD_SAME] + verdicts[HD_WITHIN_NOISE]).text),
        noise < 0 ? "One run of each cannot tell a change from chance."
                  : "The noise is that of sampling; two runs of a program may differ by more.");
}

void hd_fill_comparison(const struct hd_comparison *comparison, struct hd_table *table)
{
    const bool by_total = comparison->is_by_path || comparison->query.sorts_by_total;
    const unsigned own = by_total ? HD_DATA_ONLY : 0, whole = by_total ? 0 : HD_DATA_ONLY;
    const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"self", HD_COLUMN_AMOUNT, HD_SIGNED | (by_total ? 0 : HD_WEIGHT)},
        {"total", HD_COLUMN_AMOUNT, HD_SIGNED | (by_total ? HD_WEIGHT : 0)},
        {"noise", HD_COLUMN_AMOUNT, 0},
        {"self_before", HD_COLUMN_AMOUNT, own},
        {"self_after", HD_COLUMN_AMOUNT, own},
        {"total_before", HD_COLUMN_AMOUNT, whole},
        {"total_after", HD_COLUMN_AMOUNT, whole},
        {"count", HD_COLUMN_COUNT, HD_SIGNED},
        {"verdict", HD_COLUMN_TEXT, HD_SECONDARY}};
    static const struct hd_column tree_columns[] = {
        {"id", HD_COLUMN_ID, HD_DATA_ONLY},
        {"parent", HD_COLUMN_ID, HD_DATA_ONLY},
        {"depth", HD_COLUMN_ID, HD_DATA_ONLY | HD_DEPTH}};
    hd_selection_describe(&comparison->trees[HD_AFTER].selection, table);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_add_columns(table, tree_columns, comparison->is_by_path ? HD_COUNT(tree_columns) : 0);
    hd_table_begin_group(table, 0);
    HD_AUTO_FREE uint32_t *row_ids = hd_allocate(comparison->rows.count, sizeof *row_ids);
    int64_t verdicts[4] = {0};
    for (size_t i = 0; row_ids && i < comparison->order.count; i++) {
        const struct hd_compared *row = &comparison->rows.at[comparison->order.at[i]];
        const int64_t *judged = by_total ? row->total : row->self;
        const enum hd_verdict verdict = hd_judge(comparison, judged, comparison->deviations);
        verdicts[verdict]++;
        row_ids[comparison->order.at[i]] = i + 1;
        table->full_bar =
            HD_MAX(table->full_bar, (int64_t)HD_MIN(hd_size_of(hd_change(judged)), INT64_MAX));
        HD_ADD_CELLS(table, hd_text_cell(hd_interned(&comparison->names, row->name).data),
                     hd_number_cell(hd_change(row->self)), hd_number_cell(hd_change(row->total)),
                     hd_known_cell(hd_noise(comparison, judged, comparison->deviations)),
                     hd_number_cell(row->self[HD_BEFORE]), hd_number_cell(row->self[HD_AFTER]),
                     hd_number_cell(row->total[HD_BEFORE]), hd_number_cell(row->total[HD_AFTER]),
                     hd_count_cell(&comparison->trees[HD_AFTER], hd_change(row->count)),
                     hd_text_cell(verdict_name(table, verdict)));
        if (comparison->is_by_path)
            HD_ADD_CELLS(table, hd_number_cell((int64_t)i + 1), hd_id_cell(row_ids[row->parent]),
                         hd_number_cell(row->depth));
    }
    describe(comparison, table, verdicts);
}
