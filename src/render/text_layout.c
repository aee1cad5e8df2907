#include "render/text_layout.h"

#include <inttypes.h>
#include <math.h>

enum {
    SHARE_WIDTH = 6,
    BAR_WIDTH = 10,
    ROOMY_NAME = 44,
    NARROWEST_NAME = 12,
    WIDEST_SECONDARY = 24
};

static struct hd_short_text plain_figure(const struct hd_table *table, enum hd_column_type type,
                                         struct hd_cell cell)
{
    struct hd_short_text out = {""};
    if (cell.is_null)
        return out;
    switch (type) {
    case HD_COLUMN_AMOUNT: return hd_quantity_text(cell.number, table->unit);
    case HD_COLUMN_TIME: return hd_time_text(cell.number);
    case HD_COLUMN_SIZE: return hd_size_text(cell.number);
    case HD_COLUMN_COUNT: return hd_count_text(cell.number);
    case HD_COLUMN_RATIO: snprintf(out.text, sizeof out.text, "%.2f", cell.real); return out;
    case HD_COLUMN_REAL:
        if (fabs(cell.real) < 1e15 && (cell.real == floor(cell.real) || fabs(cell.real) >= 1e5))
            return hd_count_text(llround(cell.real));
        snprintf(out.text, sizeof out.text, "%.5g", cell.real);
        return out;
    default: snprintf(out.text, sizeof out.text, "%" PRId64, cell.number); return out;
    }
}

struct hd_short_text hd_figure_text(const struct hd_table *table, const struct hd_column *column,
                                    struct hd_cell cell)
{
    struct hd_short_text out = plain_figure(table, column->type, cell);
    if (column->roles & HD_SIGNED && !cell.is_null && cell.number > 0) {
        memmove(out.text + 1, out.text, sizeof out.text - 2);
        out.text[0] = '+';
    }
    return out;
}

struct hd_short_text hd_remarks_of(const struct hd_table *table, const struct hd_cell *row)
{
    struct hd_short_text out = {""};
    for (size_t i = 0; i < table->columns.count; i++) {
        const size_t used = strlen(out.text);
        if (table->columns.at[i].type == HD_COLUMN_FLAG &&
            !(table->columns.at[i].roles & HD_DATA_ONLY) && row[i].number)
            snprintf(out.text + used, sizeof out.text - used, " (%s)", table->columns.at[i].name);
    }
    for (char *gap = out.text; (gap = strchr(gap, '_'));)
        *gap = ' ';
    return out;
}

static int cell_width(const struct hd_table *table, const struct hd_text_layout *layout,
                      const struct hd_field *field, const struct hd_cell *row)
{
    const struct hd_cell cell = row[field->column];
    if (cell.is_null)
        return 0;
    if (field->kind == HD_FIELD_FIGURE)
        return (int)strlen(hd_figure_text(table, &table->columns.at[field->column], cell).text);
    int width = hd_text_width(cell.text);
    if (field->is_name)
        width += (int)strlen(hd_remarks_of(table, row).text);
    if (field->is_name && layout->depth_column >= 0)
        width += (int)HD_MIN(row[layout->depth_column].number, 1000) * layout->indent_step;
    return HD_MAX(width, 1);
}

/** 0 if the column is empty. */
static int natural_width(const struct hd_table *table, const struct hd_text_layout *layout,
                         const struct hd_field *field)
{
    int widest = 0;
    for (size_t row = 0; row < hd_table_rows(table); row++) {
        const int width = cell_width(table, layout, field, hd_table_row(table, row));
        widest = HD_MAX(widest, width);
    }
    const int heading = hd_text_width(table->columns.at[field->column].name);
    return widest || table->keeps_columns ? HD_MAX(HD_MAX(widest, heading), 1) : 0;
}

static bool is_shown(const struct hd_column *column)
{
    return !(column->roles & (HD_BY | HD_DATA_ONLY)) && column->type != HD_COLUMN_FLAG;
}

/** Adds the columns of one kind that are, or are not, the weight. */
static void add_fields(const struct hd_table *table, struct hd_text_layout *layout,
                       enum hd_field_kind kind, bool weight)
{
    size_t name = 0; // The last text that is not secondary.
    for (size_t i = 0; i < table->columns.count; i++)
        if (is_shown(&table->columns.at[i]) && table->columns.at[i].type == HD_COLUMN_TEXT &&
            !(table->columns.at[i].roles & (HD_SECONDARY | HD_CHART)))
            name = i;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct hd_column *column = &table->columns.at[i];
        if (!is_shown(column) || (column->type == HD_COLUMN_TEXT) != (kind == HD_FIELD_TEXT) ||
            (bool)(column->roles & HD_WEIGHT) != weight)
            continue;
        struct hd_field field = {.kind = kind, .column = i, .is_name = i == name};
        field.width = natural_width(table, layout, &field);
        if (!field.width)
            continue;
        HD_PUSH(layout->fields, field);
        if (column->roles & HD_SHARE)
            HD_PUSH(layout->fields, (struct hd_field){HD_FIELD_SHARE, i, SHARE_WIDTH, false});
        if (column->roles & HD_WEIGHT)
            HD_PUSH(layout->fields, (struct hd_field){HD_FIELD_BAR, i, BAR_WIDTH, false});
    }
}

static int excess_over(const struct hd_text_layout *layout, int width)
{
    int total = -HD_FIELD_GAP;
    HD_EACH(field, layout->fields)
        total += field->width ? field->width + HD_FIELD_GAP : 0;
    return total - width;
}

/** Takes from the widest text first, and leaves each at least `least`. */
static void narrow_texts(struct hd_text_layout *layout, int width, int least)
{
    HD_EACH(field, layout->fields)
        field->width = HD_MIN(field->width, width);
    for (int excess = excess_over(layout, width); excess > 0; excess--) {
        struct hd_field *widest = NULL;
        HD_EACH(field, layout->fields)
            if (field->kind == HD_FIELD_TEXT && field->width > (widest ? widest->width : least))
                widest = field;
        if (!widest)
            return;
        widest->width--;
    }
}

static void fit(const struct hd_table *table, struct hd_text_layout *layout, int width)
{
    HD_EACH(field, layout->fields)
        if (table->columns.at[field->column].roles & HD_SECONDARY && excess_over(layout, width) > 0)
            field->width = HD_MIN(field->width, WIDEST_SECONDARY);
    narrow_texts(layout, width, ROOMY_NAME);
    // Give up what says least: secondary texts, further shares, then the bar.
    for (int round = 0; round < 3; round++) {
        HD_EACH(field, layout->fields) {
            const unsigned roles = table->columns.at[field->column].roles;
            const bool spare = round == 0   ? roles & HD_SECONDARY
                               : round == 1 ? field->kind == HD_FIELD_SHARE && !(roles & HD_WEIGHT)
                                            : field->kind == HD_FIELD_BAR;
            if (spare && excess_over(layout, width) > (round == 2 ? ROOMY_NAME / 3 : 0))
                field->width = 0;
        }
    }
    HD_EACH(field, layout->fields)
        if (field->kind == HD_FIELD_TEXT && field->width &&
            !(table->columns.at[field->column].roles & HD_SECONDARY))
            field->width = natural_width(table, layout, field);
    narrow_texts(layout, width, NARROWEST_NAME);
    for (size_t i = layout->fields.count; i-- > 1 && excess_over(layout, width) > 0;)
        if (layout->fields.at[i].kind != HD_FIELD_TEXT)
            layout->fields.at[i].width = 0;
}

static int compare_columns(const void *a, const void *b)
{
    return HD_COMPARE(((const struct hd_field *)a)->column, ((const struct hd_field *)b)->column);
}

struct hd_text_layout hd_lay_out(const struct hd_table *table, int width)
{
    struct hd_text_layout layout = {.depth_column = hd_table_find_role(table, HD_DEPTH)};
    int64_t deepest = 0;
    for (size_t row = 0; layout.depth_column >= 0 && row < hd_table_rows(table); row++)
        deepest = HD_MAX(deepest, hd_table_row(table, row)[layout.depth_column].number);
    layout.indent_step = width && deepest * 2 > width / 5 ? 1 : 2;
    add_fields(table, &layout, HD_FIELD_FIGURE, true);
    add_fields(table, &layout, HD_FIELD_FIGURE, false);
    add_fields(table, &layout, HD_FIELD_TEXT, false);
    if (table->keeps_columns)
        HD_SORT(layout.fields, compare_columns);
    if (width && !table->keeps_columns)
        fit(table, &layout, width);
    else // Longer texts run over, so that one of them does not pad every row.
        HD_EACH(field, layout.fields)
            field->width = HD_MIN(field->width, 2 * ROOMY_NAME);
    size_t kept = 0;
    HD_EACH(field, layout.fields)
        if (field->width)
            layout.fields.at[kept++] = *field;
    layout.fields.count = kept;
    return layout;
}
