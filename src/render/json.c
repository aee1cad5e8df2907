// One object for each report, with a row to a line.
#include "base/json_text.h"
#include "render/render.h"

#include <inttypes.h>

enum { SCHEMA = 1 };

void hd_print_value(FILE *out, enum hd_column_type type, struct hd_cell cell)
{
    if (type == HD_COLUMN_FLAG) {
        fputs(cell.number ? "true" : "false", out);
    } else if (type != HD_COLUMN_REAL && type != HD_COLUMN_RATIO) {
        fprintf(out, "%" PRId64, cell.number);
    } else {
        hd_put_json_real(out, cell.real);
    }
}

/** `before` is the punctuation that comes first. */
static void put_key(FILE *out, const char *before, const char *key)
{
    fputs(before, out);
    hd_put_json_string(out, key);
    fputs(": ", out);
}

static void put_text_member(FILE *out, const char *before, const char *key, const char *value)
{
    put_key(out, before, key);
    hd_put_json_string(out, value);
}

static void put_number_member(FILE *out, const char *before, const char *key, int64_t value)
{
    put_key(out, before, key);
    fprintf(out, "%" PRId64, value);
}

static void put_optional_member(FILE *out, const char *key, int64_t value)
{
    put_key(out, ", ", key);
    if (value < 0)
        fputs("null", out);
    else
        fprintf(out, "%" PRId64, value);
}

static void put_run(FILE *out, const struct hd_run *run)
{
    const struct hd_run_size size = hd_run_measure(run);
    put_number_member(out, ",\n \"run\": {", "ranks", size.ranks);
    put_number_member(out, ", ", "processes", size.processes);
    put_number_member(out, ", ", "threads", size.threads);
    put_number_member(out, ", ", "duration", run->duration);
    fputs(", \"metadata\": {", out);
    for (size_t id = 1; id < run->metadata.count; id++)
        put_text_member(out, id > 1 ? ", " : "", hd_run_text(run, run->metadata.at[id].key),
                        hd_run_text(run, run->metadata.at[id].value));
    fputs("}}", out);
}

static void put_problems(FILE *out, const struct hd_run *run)
{
    fputs(",\n \"problems\": [", out);
    for (size_t id = 1; id < run->problems.count; id++) {
        const struct hd_problem *problem = &run->problems.at[id];
        put_text_member(out, id > 1 ? ",\n  {" : "\n  {", "kind", hd_run_text(run, problem->kind));
        put_text_member(out, ", ", "severity", problem->severity == HD_ERROR ? "error" : "note");
        put_text_member(out, ", ", "file", problem->file ? hd_run_text(run, problem->file) : NULL);
        put_optional_member(out, "offset", problem->offset);
        put_optional_member(out, "time", problem->time);
        put_number_member(out, ", ", "count", problem->count);
        put_text_member(out, ", ", "message", hd_run_text(run, problem->message));
        fputc('}', out);
    }
    fputc(']', out);
}

void hd_put_json_cell(FILE *out, enum hd_column_type type, struct hd_cell cell)
{
    if (cell.is_null || type == HD_COLUMN_TEXT)
        hd_put_json_string(out, cell.is_null ? NULL : cell.text);
    else
        hd_print_value(out, type, cell);
}

/** Writes the cells of the columns that are, or are not, `by` columns. Returns how many. */
static size_t put_cells(FILE *out, const struct hd_table *table, const struct hd_cell *row, bool by,
                        const char *opening)
{
    size_t count = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct hd_column *column = &table->columns.at[i];
        if ((bool)(column->roles & HD_BY) != by || column->roles & HD_CHART)
            continue;
        put_key(out, count++ ? ", " : opening, column->name);
        hd_put_json_cell(out, column->type, row[i]);
    }
    return count;
}

void hd_render_json(FILE *out, const struct hd_run *run, const struct hd_table *table,
                    bool with_rows)
{
    put_number_member(out, "{", "schema", SCHEMA);
    put_text_member(out, ", ", "view", table->view);
    put_text_member(out, ", ", "metric", table->metric);
    put_text_member(out, ", ", "unit", table->unit);
    put_number_member(out, ", ", "total", table->total);
    put_number_member(out, ", ", "unfiltered_total", table->unfiltered_total);
    if (table->has_range) {
        put_number_member(out, ", \"covered\": {", "start", table->covered.start);
        put_number_member(out, ", ", "end", table->covered.end);
        fputc('}', out);
    }
    HD_EACH(figure, table->figures) {
        put_key(out, ", ", figure->name);
        hd_put_json_cell(out, figure->type, figure->cell);
    }
    put_run(out, run);
    put_problems(out, run);
    if (with_rows) {
        fputs(",\n \"rows\": [", out);
        for (size_t row = 0; row < hd_table_rows(table); row++) {
            put_cells(out, table, hd_table_row(table, row), false, row ? ",\n  {" : "\n  {");
            fputs(put_cells(out, table, hd_table_row(table, row), true, ", \"by\": {") ? "}}" : "}",
                  out);
        }
        fputc(']', out);
    }
    fputs("}\n", out);
}
