// Input and output, by file.
#include "analyze/side_by_side.h"
#include "analyze/views.h"

enum { TIME, READ_BYTES, READS, WRITE_BYTES, WRITES, SYNCS };

static int place_of(const struct hd_side_by_side *sums, const struct hd_context *context,
                    uint32_t *file)
{
    const struct hd_run *run = sums->filter.run;
    const char *metric = hd_run_text(run, run->metrics.at[context->metric].name);
    const int64_t name = hd_label_value(run, context->labels, hd_bytes_of(HD_FILE_LABEL)),
                  operation = hd_label_value(run, context->labels, hd_bytes_of(HD_OPERATION_LABEL));
    if (name < 0 || operation < 0)
        return -1;
    *file = name;
    const char kind = *hd_run_text(run, operation);
    return strcmp(metric, HD_IO_TIME_METRIC) == 0    ? TIME
           : strcmp(metric, HD_IO_BYTES_METRIC) == 0 ? (kind == 'r' ? READ_BYTES : WRITE_BYTES)
           : strcmp(metric, HD_IO_CALLS_METRIC) == 0 ? (kind == 'r'   ? READS
                                                        : kind == 'w' ? WRITES
                                                                      : SYNCS)
                                                     : -1;
}

bool hd_view_io(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                struct hd_error *error)
{
    static const struct hd_column columns[] = {{"file", HD_COLUMN_TEXT, 0},
                                               {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
                                               {"read_bytes", HD_COLUMN_SIZE, 0},
                                               {"reads", HD_COLUMN_COUNT, 0},
                                               {"write_bytes", HD_COLUMN_SIZE, 0},
                                               {"writes", HD_COLUMN_COUNT, 0},
                                               {"syncs", HD_COLUMN_COUNT, HD_SECONDARY}};
    HD_AUTO(hd_side_by_side_deinit) struct hd_side_by_side sums = {.place_of = place_of};
    if (!hd_sum_side_by_side(&sums, run, query, table))
        return hd_check_memory(error);
    table->metric = HD_IO_TIME_METRIC;
    table->unit = "ns";
    table->why_empty = table->unfiltered_total ? "Nothing passes the filters." : HD_NO_IO;
    hd_groups_add_columns(&sums.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (size_t id = 1; id < sums.rows.count; id++) {
        hd_groups_begin_row(&sums.groups, table, &group, sums.rows.at[id].group);
        HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, sums.rows.at[id].thing)));
        for (int place = TIME; place <= SYNCS; place++)
            HD_ADD_CELLS(table, hd_number_cell(sums.rows.at[id].amounts[place]));
    }
    return hd_check_memory(error);
}
