// A profile's figures over ranks, and as text.
#include "base/clock.h"
#include "export/caliper/profile.h"

#include <inttypes.h>

static void add(struct hd_cali_spread *spread, int64_t value)
{
    *spread = spread->ranks
                  ? (struct hd_cali_spread){spread->ranks + 1, HD_MIN(spread->least, value),
                                            HD_MAX(spread->most, value), hd_add(spread->sum, value)}
                  : (struct hd_cali_spread){1, value, value, value};
}

static int compare_rows(const void *a, const void *b)
{
    const struct hd_cali_row *first = a, *second = b;
    return HD_COMPARE(first->place.node, second->place.node) ?: HD_COMPARE(first->place.rank, second->place.rank)
           ?: HD_COMPARE(second->fields[HD_CALI_TIME].sum, first->fields[HD_CALI_TIME].sum) ?: memcmp(a, b, sizeof first->place);
}

bool hd_cali_rows_init(struct hd_cali_rows *rows, const struct hd_cali_profile *profile,
                       bool by_rank, bool with_rootless)
{
    *rows = (struct hd_cali_rows){.profile = profile};
    if (!HD_DICT_INIT(rows->all, fields))
        return false;
    for (const struct hd_cali_cell *cell = profile->cells.at + 1;
         cell < profile->cells.at + profile->cells.count; cell++) {
        struct hd_cali_place place = cell->place;
        place.rank = by_rank ? place.rank : 0;
        if (!place.node && !with_rootless)
            continue;
        struct hd_cali_row *row = hd_dict_entry(&rows->all.dict, &place);
        for (int field = 0; field < HD_CALI_FIELDS; field++)
            if (cell->fields >> field & 1)
                add(&row->fields[field], cell->values[field]);
        add(&row->fields[HD_CALI_RANK], cell->place.rank);
        add(&row->fields[HD_CALI_ORDER], profile->nodes.at[place.node].first);
        rows->whole = hd_add(rows->whole, cell->values[HD_CALI_TIME]);
    }
    qsort(rows->all.at + 1, rows->all.count - 1, sizeof *rows->all.at, compare_rows);
    return !hd_memory_failed();
}

void hd_cali_rows_deinit(struct hd_cali_rows *rows)
{
    hd_dict_deinit(&rows->all.dict);
    free(rows->columns.at);
}

void hd_cali_add_columns(struct hd_cali_rows *rows, const struct hd_cali_column *columns)
{
    for (; columns->attribute || columns->heading; columns++) {
        bool has_figure = false;
        HD_EACH(row, rows->all)
            has_figure |= row->fields[columns->field].ranks > 0;
        if (has_figure)
            HD_PUSH(rows->columns, *columns);
    }
}

struct hd_cali_figure hd_cali_figure(const struct hd_cali_rows *rows, const struct hd_cali_row *row,
                                     const struct hd_cali_column *column, int decimals)
{
    const struct hd_cali_spread *spread = &row->fields[column->field];
    struct hd_cali_figure figure = {""};
    if (!spread->ranks)
        return figure;
    const int64_t value = column->statistic == HD_CALI_LEAST  ? spread->least
                          : column->statistic == HD_CALI_MOST ? spread->most
                          : column->statistic == HD_CALI_MEAN ? spread->sum / spread->ranks
                                                              : spread->sum;
    if (column->statistic == HD_CALI_PERCENT)
        snprintf(figure.text, sizeof figure.text, "%f",
                 rows->whole ? 100 * (double)value / (double)rows->whole : 0);
    else if (column->scale == HD_CALI_WHOLE)
        snprintf(figure.text, sizeof figure.text, "%" PRId64, value);
    else
        snprintf(figure.text, sizeof figure.text, "%.*f", decimals,
                 (double)value / (column->scale == HD_CALI_SECONDS ? 1e9 : 1e6));
    return figure;
}
