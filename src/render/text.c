// Tables for people.
#include "base/utf8.h"
#include "render/render.h"
#include "render/text_layout.h"

#include <limits.h>
#include <math.h>

struct page {
    const struct hd_terminal *terminal;
    const struct hd_table *table;
    struct hd_text_layout layout;
};

static double fraction_of(const struct hd_table *table, int64_t amount)
{
    return table->total ? (double)amount / (double)table->total : 0;
}

/** Returns the columns taken. If it would crowd the name, the depth is written out instead of
 * drawn. */
static int put_indent(const struct page *page, const struct hd_field *field, int64_t depth,
                      int name_width)
{
    const int step = page->layout.indent_step,
              most =
                  page->terminal->width ? HD_MAX(field->width / 2, field->width - name_width) : 200;
    hd_set_style(page->terminal, HD_FAINT);
    int taken = (int)HD_MIN(depth, most + 1) * step;
    if (taken > most)
        taken = fprintf(page->terminal->out, "%*lld ", most - 1, (long long)depth);
    else if (page->terminal->has_colour && page->terminal->has_unicode)
        for (int level = 0; level < depth; level++)
            fputs(step == 1 ? "·" : "· ", page->terminal->out);
    else
        hd_put_spaces(page->terminal, taken);
    return taken;
}

/** Of a C++ name that is too long, the parameters go first. */
static int put_name(const struct hd_terminal *terminal, const char *name, int width)
{
    const char *close = hd_text_width(name) > width ? strrchr(name, ')') : NULL, *open = close;
    for (int depth = 0; open && open > name && (depth += (*open == ')') - (*open == '(')) > 0;)
        open--;
    HD_AUTO_FREE char *shorter = open && open > name && close - open > 3
                                     ? hd_format("%.*s(..)", (int)(open - name), name)
                                     : NULL;
    return hd_put_fitted(terminal, shorter ? shorter : name, width);
}

static int put_code(const struct hd_terminal *terminal, const char *code, int width)
{
    const char *end = code;
    for (int i = 0; *end && i < width; i++)
        hd_utf8_next(&end);
    HD_AUTO_FREE char *start = hd_copy_text(code, end - code);
    return hd_put_fitted(terminal, start ? start : code, width);
}

static int put_text_field(const struct page *page, const struct hd_field *field,
                          const struct hd_cell *row)
{
    const struct hd_terminal *terminal = page->terminal;
    const char *text = row[field->column].is_null ? "" : row[field->column].text;
    int taken =
        field->is_name && page->layout.depth_column >= 0
            ? put_indent(page, field, row[page->layout.depth_column].number,
                         row[field->column].is_null ? 0
                                                    : (int)strnlen(row[field->column].text, 1000))
            : 0;
    struct hd_short_text remarks =
        field->is_name ? hd_remarks_of(page->table, row) : (struct hd_short_text){""};
    if (terminal->width && field->width - taken < 2 * (int)strlen(remarks.text) &&
        taken + hd_text_width(text) + (int)strlen(remarks.text) > field->width)
        remarks.text[0] = '\0';
    const bool is_ours = text[0] == '[' && text[strlen(text) - 1] == ']';
    hd_set_style(terminal, page->table->columns.at[field->column].roles & HD_SECONDARY ? HD_FAINT
                           : is_ours                                                   ? HD_YELLOW
                                                                                       : HD_PLAIN);
    taken += (page->table->columns.at[field->column].roles & HD_CODE ? put_code : put_name)(
        terminal, text,
        terminal->width ? field->width - taken - (int)strlen(remarks.text) : INT_MAX);
    hd_set_style(terminal, HD_FAINT);
    return taken + fprintf(terminal->out, "%s", remarks.text);
}

/** With too little room, each bar stands for the highest of several. */
static int put_chart(const struct hd_terminal *terminal, const char *heights, int width)
{
    static const char *const bars[HD_CHART_HEIGHT + 1] = {" ", "▁", "▂", "▃", "▄",
                                                          "▅", "▆", "▇", "█"};
    const int count = (int)strlen(heights), shown = HD_MIN(count, width);
    hd_set_style(terminal, HD_CYAN);
    for (int i = 0; i < shown; i++) {
        int height = 0;
        for (int each = i * count / shown; each < (i + 1) * count / shown; each++)
            height = HD_MAX(height, heights[each] - '0');
        if (terminal->has_unicode)
            fputs(bars[height], terminal->out);
        else
            fputc(" .:-=+*#@"[height], terminal -> out);
    }
    return shown;
}

/** Returns the columns taken. */
static int put_field(const struct page *page, const struct hd_field *field,
                     const struct hd_cell *row)
{
    const struct hd_terminal *terminal = page->terminal;
    const struct hd_column *column = &page->table->columns.at[field->column];
    const struct hd_cell cell = row[field->column];
    switch (field->kind) {
    case HD_FIELD_FIGURE:
        hd_set_style(terminal, column->roles & HD_WEIGHT ? HD_BOLD : HD_PLAIN);
        return fprintf(terminal->out, "%*s", field->width,
                       hd_figure_text(page->table, column, cell).text);
    case HD_FIELD_SHARE:
        hd_set_style(terminal, column->roles & HD_WEIGHT ? HD_PLAIN : HD_FAINT);
        return fprintf(terminal->out, "%*.1f%%", field->width - 1,
                       100 * fraction_of(page->table, cell.number));
    case HD_FIELD_BAR:
        hd_set_style(terminal, HD_CYAN);
        hd_put_bar(terminal,
                   fabs(hd_ratio(cell.number, page->table->full_bar ? page->table->full_bar
                                                                    : page->table->total)),
                   field->width);
        return field->width;
    case HD_FIELD_TEXT: break;
    }
    return column->roles & HD_CHART ? put_chart(terminal, cell.text, field->width)
                                    : put_text_field(page, field, row);
}

static void end_line(const struct hd_terminal *terminal)
{
    hd_set_style(terminal, HD_PLAIN);
    fputc('\n', terminal->out);
}

static void put_row(const struct page *page, const struct hd_cell *row)
{
    int owed = 0; // Spaces are written only if something follows them.
    HD_EACH(field, page->layout.fields) {
        if (row[field->column].is_null) {
            owed += field->width + HD_FIELD_GAP;
            continue;
        }
        hd_put_spaces(page->terminal, owed);
        const int spare = field->width - put_field(page, field, row);
        owed = HD_MAX(spare, 0) + HD_FIELD_GAP;
    }
    end_line(page->terminal);
}

static void put_column_names(const struct page *page)
{
    hd_set_style(page->terminal, HD_FAINT);
    int owed = 0;
    HD_EACH(field, page->layout.fields) {
        const char *name = field->kind == HD_FIELD_SHARE ? "%"
                           : field->kind == HD_FIELD_BAR
                               ? ""
                               : page->table->columns.at[field->column].name;
        const int spare = field->width - hd_text_width(name);
        hd_put_spaces(page->terminal, owed + (field->kind == HD_FIELD_TEXT ? 0 : spare));
        if (spare < 0 && page->table->columns.at[field->column].roles & HD_CHART)
            name = "over time";
        hd_put_text(page->terminal, name);
        owed = HD_FIELD_GAP + (field->kind == HD_FIELD_TEXT ? spare : 0);
    }
    end_line(page->terminal);
}

static void put_group_heading(const struct page *page, const struct hd_table_group *group)
{
    const struct hd_table *table = page->table;
    const struct hd_cell *row = hd_table_row(table, group->first_row);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (size_t i = 0; i < table->columns.count && table->columns.at[i].roles & HD_BY; i++) {
        const struct hd_column *column = &table->columns.at[i];
        const struct hd_short_text figure = hd_figure_text(table, column, row[i]);
        const char *value = row[i].is_null                   ? "(none)"
                            : column->type == HD_COLUMN_TEXT ? row[i].text
                                                             : figure.text;
        if (!(column->roles & HD_SECONDARY))
            hd_buffer_print(&text, "%s%s %s", i ? ", " : "", column->name, value);
        else if (!row[i].is_null)
            hd_buffer_print(&text, " (%s)", value);
    }
    if (table->unit)
        hd_buffer_print(&text, ": %s, %.1f%%", hd_quantity_text(group->total, table->unit).text,
                        100 * fraction_of(table, group->total));
    fputc('\n', page->terminal->out);
    hd_set_style(page->terminal, HD_BOLD);
    hd_put_wrapped(page->terminal, hd_buffer_text(&text), 0, 2);
    end_line(page->terminal);
}

static void put_omission(const struct page *page, size_t count, const char *one, const char *many)
{
    if (!count)
        return;
    char text[100];
    snprintf(text, sizeof text, "... and %s%s", hd_plural((int64_t)count, one, many).text,
             page->table->title ? "" : " (--limit 0 shows all)");
    hd_set_style(page->terminal, HD_FAINT);
    hd_put_wrapped(page->terminal, text, 0, 4);
    end_line(page->terminal);
}

static void put_grid(const struct hd_terminal *terminal, const struct hd_table *table)
{
    struct page page = {terminal, table, hd_lay_out(table, terminal->width)};
    put_column_names(&page);
    for (size_t index = 0; index < table->groups.count; index++) {
        const struct hd_table_group *group = &table->groups.at[index];
        if (hd_table_find_role(table, HD_BY) >= 0)
            put_group_heading(&page, group);
        for (size_t row = group->first_row; row < hd_table_group_end(table, index); row++)
            put_row(&page, hd_table_row(table, row));
        put_omission(&page, group->rows_left_out, "more row", "more rows");
    }
    put_omission(&page, table->groups_left_out, "more group", "more groups");
    free(page.layout.fields.at);
}

void hd_render_sentence(const struct hd_terminal *terminal, const char *sentence)
{
    hd_set_style(terminal, HD_CYAN);
    fputs(terminal->has_unicode ? "• " : "* ", terminal->out);
    hd_set_style(terminal, HD_PLAIN);
    hd_put_wrapped(terminal, sentence, 2, 2);
    fputc('\n', terminal->out);
}

void hd_render_text(const struct hd_terminal *terminal, const struct hd_table *table)
{
    if (table->title) {
        hd_set_style(terminal, HD_BOLD);
        hd_put_wrapped(terminal, table->title, 0, 0);
        end_line(terminal);
    }
    HD_EACH(remark, table->remarks)
        hd_render_sentence(terminal, *remark);
    if (table->remarks.count)
        fputc('\n', terminal->out);
    const int sentences = hd_table_find_role(table, HD_SENTENCE);
    const bool shows_rows = !table->hides_rows || !table->sections.count;
    if (!hd_table_rows(table) && !table->sections.count) {
        hd_put_wrapped(terminal, table->why_empty ? table->why_empty : "There is nothing to show.",
                       0, 0);
        fputc('\n', terminal->out);
    } else if (sentences >= 0) {
        for (size_t row = 0; row < hd_table_rows(table); row++)
            hd_render_sentence(terminal, hd_table_row(table, row)[sentences].text);
    } else if (shows_rows) {
        put_grid(terminal, table);
    }
    HD_EACH(section, table->sections) {
        if (shows_rows || section != table->sections.at)
            fputc('\n', terminal->out);
        hd_render_text(terminal, section);
    }
    put_omission(&(struct page){terminal, .table = table}, table->sections_left_out,
                 "more function", "more functions");
}
