#include "analyze/table.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void hd_table_deinit(struct hd_table *table)
{
    HD_EACH(section, table->sections)
        hd_table_deinit(section);
    free(table->sections.at);
    free(table->figures.at);
    free(table->remarks.at);
    free(table->columns.at);
    free(table->cells.at);
    free(table->groups.at);
    hd_arena_deinit(&table->arena);
    *table = (struct hd_table){0};
}

void hd_table_add_columns(struct hd_table *table, const struct hd_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        HD_PUSH(table->columns, columns[i]);
}

void hd_table_begin_group(struct hd_table *table, int64_t total)
{
    const size_t rows = hd_table_rows(table);
    if (table->groups.count && table->groups.at[table->groups.count - 1].first_row == rows)
        table->groups.count--; // It stayed empty.
    HD_PUSH(table->groups, (struct hd_table_group){.first_row = rows, .total = total});
}

void hd_table_add_cells(struct hd_table *table, const struct hd_cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        HD_PUSH(table->cells, cells[i]);
}

const char *hd_table_format(struct hd_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        hd_memory_note_failure();
        return "";
    }
    const char *kept = hd_arena_copy(&table->arena, text, size);
    free(text);
    return kept ? kept : "";
}

int hd_table_find_role(const struct hd_table *table, enum hd_column_role role)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.at[i].roles & role)
            return (int)i;
    return -1;
}

struct hd_cell hd_table_cell(const struct hd_table *table, size_t row, const char *name)
{
    HD_EACH(column, table->columns)
        if (!(column->roles & HD_BY) && strcmp(column->name, name) == 0)
            return hd_table_row(table, row)[column - table->columns.at];
    return HD_NULL_CELL;
}

static bool has_name(const struct hd_table *table, size_t row, const char *name)
{
    static const char *const columns[] = {"name", "caller", "callee"};
    for (size_t i = 0; i < HD_COUNT(columns); i++) {
        const struct hd_cell cell = hd_table_cell(table, row, columns[i]);
        if (!cell.is_null && strcmp(cell.text, name) == 0)
            return true;
    }
    return false;
}

void hd_table_keep_name(struct hd_table *table, const char *name)
{
    const size_t width = table->columns.count;
    size_t kept = 0;
    for (size_t index = 0; index < table->groups.count; index++) {
        const size_t first = table->groups.at[index].first_row,
                     end = hd_table_group_end(table, index);
        table->groups.at[index].first_row = kept;
        for (size_t row = first; row < end; row++)
            if (has_name(table, row, name))
                memmove(&table->cells.at[width * kept++], hd_table_row(table, row),
                        width * sizeof(struct hd_cell));
    }
    table->cells.count = kept * width;
}

struct ranked_row {
    uint64_t weight;
    size_t row;
};

static int compare_heaviest_first(const void *a, const void *b)
{
    const struct ranked_row *one = a, *other = b;
    return one->weight != other->weight ? HD_COMPARE(other->weight, one->weight)
                                        : HD_COMPARE(one->row, other->row);
}

static int compare_rows(const void *a, const void *b)
{
    return HD_COMPARE(((const struct ranked_row *)a)->row, ((const struct ranked_row *)b)->row);
}

/** Changes may cancel out in a parent, which must stay as long as any of its descendants does. */
static void raise_ancestors(const struct hd_table *table, struct ranked_row *rows, size_t count)
{
    const int column = hd_table_find_role(table, HD_DEPTH);
    HD_AUTO_FREE uint64_t *heaviest =
        hd_allocate(count + 1, sizeof *heaviest); // By depth, among later siblings.
    for (size_t i = count; heaviest && i-- > 0;) {
        const size_t depth =
            HD_MIN((size_t)hd_table_row(table, rows[i].row)[column].number, count - 1);
        rows[i].weight = HD_MAX(rows[i].weight, heaviest[depth + 1]);
        heaviest[depth] = HD_MAX(heaviest[depth], rows[i].weight);
        heaviest[depth + 1] = 0;
    }
}

void hd_table_cut(struct hd_table *table, size_t most_groups, size_t most_rows)
{
    const int weight =
        hd_table_find_role(table, HD_DEPTH) >= 0 ? hd_table_find_role(table, HD_WEIGHT) : -1;
    const size_t width = table->columns.count, groups = HD_MIN(table->groups.count, most_groups);
    HD_AUTO_VECTOR HD_VECTOR(struct ranked_row) chosen = {0};
    size_t kept = 0;
    for (size_t index = 0; index < groups; index++) {
        struct hd_table_group *group = &table->groups.at[index];
        chosen.count = 0;
        for (size_t row = group->first_row; row < hd_table_group_end(table, index); row++)
            HD_PUSH(
                chosen,
                (struct ranked_row){
                    weight >= 0 ? hd_size_of(hd_table_row(table, row)[weight].number) : 0, row});
        if (chosen.count > most_rows) {
            if (weight >= 0) {
                raise_ancestors(table, chosen.at, chosen.count);
                HD_SORT(chosen, compare_heaviest_first);
            }
            group->rows_left_out += chosen.count - most_rows;
            chosen.count = most_rows;
            HD_SORT(chosen, compare_rows);
        }
        group->first_row = kept;
        HD_EACH(row, chosen)
            memmove(&table->cells.at[width * kept++], hd_table_row(table, row->row),
                    width * sizeof(struct hd_cell));
    }
    table->cells.count = kept * width;
    table->groups_left_out += table->groups.count - groups;
    table->groups.count = groups;
}
