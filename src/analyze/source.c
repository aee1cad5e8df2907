// Source lines, with their amounts in the margin.
#include "analyze/listing.h"
#include "analyze/source_files.h"
#include "analyze/views.h"

enum { CONTEXT = 2, TAB_WIDTH = 4, LONGEST_LINE = 1000 };

static struct hd_cell line_cell(struct hd_table *table, const struct hd_source_text *text,
                                uint32_t number)
{
    HD_AUTO_BUFFER struct hd_buffer spaced = {0};
    struct hd_bytes line;
    if (!hd_source_line(text, number, &line))
        return HD_NULL_CELL;
    for (size_t i = 0; i < HD_MIN(line.size, LONGEST_LINE); i++) {
        if (line.data[i] == '\t')
            hd_buffer_print(&spaced, "%*s", (int)(TAB_WIDTH - spaced.count % TAB_WIDTH), "");
        else
            hd_buffer_append(&spaced, &line.data[i], 1);
    }
    return hd_text_cell(hd_table_format(table, "%s", hd_buffer_text(&spaced)));
}

static void add_context(struct hd_table *section, const struct hd_source_text *text, int64_t first,
                        int64_t end)
{
    for (int64_t line = HD_MAX(first, 1);
         text && line < end && line <= (int64_t)text->line_starts.count; line++)
        HD_ADD_CELLS(section, HD_NULL_CELL, HD_NULL_CELL, hd_number_cell(line),
                     line_cell(section, text, line));
}

static void add_section(struct hd_table *table, const struct hd_listing *listing,
                        const struct hd_listed_function *function,
                        const struct hd_source_text *text)
{
    static const struct hd_column columns[] = {{"self", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
                                               {"total", HD_COLUMN_AMOUNT, 0},
                                               {"line", HD_COLUMN_ID, 0},
                                               {"source", HD_COLUMN_TEXT, HD_CODE}};
    const struct hd_run *run = listing->tree.selection.run;
    const struct hd_callable *first = hd_listed(listing, function->sums);
    const bool is_newer = text && run->start_realtime && text->changed_at > run->start_realtime;
    HD_AUTO_TABLE struct hd_table section = {
        .title = hd_table_format(
            table, "%s, in %s%s", hd_run_text(run, first->name), hd_run_text(run, first->file),
            !text || !text->line_starts.count ? " (not found; --source-path takes its folder)"
            : is_newer                        ? " (newer than the run)"
                                              : ""),
        .unit = table->unit,
        .total = table->total};
    hd_table_add_columns(&section, columns, HD_COUNT(columns));
    hd_table_begin_group(&section, function->self);
    int64_t before = -CONTEXT;
    for (const struct hd_call_sum *sum = function->sums; sum < function->sums + function->count;
         sum++) {
        const int64_t line = hd_listed(listing, sum)->line;
        const bool has_gap = before > 0 && line - before > 2 * CONTEXT + 2;
        add_context(&section, text, before + 1,
                    before > 0 ? (has_gap ? before + CONTEXT + 1 : line) : 0);
        if (has_gap && text && text->line_starts.count)
            HD_ADD_CELLS(&section, HD_NULL_CELL, HD_NULL_CELL, HD_NULL_CELL, hd_text_cell("..."));
        add_context(&section, text, has_gap || before <= 0 ? line - CONTEXT : line, line);
        HD_ADD_CELLS(&section, hd_id_cell(sum->self), hd_number_cell(sum->total), hd_id_cell(line),
                     line ? line_cell(&section, text, line) : hd_text_cell("(no line)"));
        before = line;
    }
    add_context(&section, text, before + 1, before ? before + CONTEXT + 1 : 0);
    if (HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}

bool hd_view_source(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                    struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"file", HD_COLUMN_TEXT, 0},    {"line", HD_COLUMN_ID, 0},
        {"name", HD_COLUMN_TEXT, 0},    {"self", HD_COLUMN_AMOUNT, HD_WEIGHT},
        {"total", HD_COLUMN_AMOUNT, 0}, {"text", HD_COLUMN_TEXT, 0}};
    HD_AUTO_LISTING struct hd_listing listing;
    HD_AUTO(hd_source_texts_deinit) struct hd_map files = {0};
    if (!hd_listing_init(&listing, run, query, HD_BY_LINE, table, error))
        return false;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, table->total);
    table->hides_rows = true;
    HD_EACH(function, listing.functions) {
        const struct hd_callable *first = hd_listed(&listing, function->sums);
        const struct hd_source_text *text = hd_source_text(
            &files, first->file, hd_run_text(run, first->file), &query->source_folders);
        for (const struct hd_call_sum *sum = function->sums; sum < function->sums + function->count;
             sum++)
            HD_ADD_CELLS(
                table, hd_string_cell(run, first->file), hd_id_cell(hd_listed(&listing, sum)->line),
                hd_string_cell(run, first->name), hd_number_cell(sum->self),
                hd_number_cell(sum->total), line_cell(table, text, hd_listed(&listing, sum)->line));
        if (table->sections.count < hd_shown_functions(&listing))
            add_section(table, &listing, function, text);
    }
    table->sections_left_out = listing.functions.count - table->sections.count;
    return hd_check_memory(error);
}
