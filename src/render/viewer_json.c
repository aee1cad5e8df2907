// A table for the viewer's page. viewer/types.js describes it.
#include "base/json_text.h"
#include "render/render.h"

#include <inttypes.h>

static void put_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, "\"%s\":", key);
    hd_put_json_string(out, text);
    fputc(',', out);
}

static void put_columns(FILE *out, const struct hd_table *table)
{
    static const char *const types[] = {"text", "id",   "count", "amount", "time",
                                        "size", "real", "ratio", "flag"},
                             *const roles[] = {"by",    "dataOnly",  "share",    "weight",
                                               "depth", "secondary", "sentence", "chart",
                                               "code",  "signed"};
    fputs("\"columns\":[", out);
    HD_EACH(column, table->columns) {
        fputs(column > table->columns.at ? ",{" : "{", out);
        put_text(out, "name", column->name);
        for (size_t bit = 0; bit < HD_COUNT(roles); bit++)
            if (column->roles >> bit & 1)
                fprintf(out, "\"%s\":true,", roles[bit]);
        fprintf(out, "\"type\":\"%s\"}", types[column->type]);
    }
    fputs("],", out);
}

static void put_rows(FILE *out, const struct hd_table *table)
{
    size_t left_out = 0;
    HD_EACH(group, table->groups)
        left_out += group->rows_left_out;
    fprintf(out, "\"leftOut\":%zu,\"cells\":[", left_out + table->groups_left_out);
    for (size_t row = 0; row < hd_table_rows(table); row++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            fputs(i ? "," : row ? ",[" : "[", out);
            hd_put_json_cell(out, table->columns.at[i].type, hd_table_row(table, row)[i]);
        }
        fputc(']', out);
    }
    fputs("],", out);
}

void hd_render_for_viewer(FILE *out, const struct hd_table *table)
{
    fprintf(out, "{\"total\":%" PRId64 ",\"unfilteredTotal\":%" PRId64 ",\"hidesRows\":%s,",
            table->total, table->unfiltered_total, table->hides_rows ? "true" : "false");
    put_text(out, "title", table->title);
    put_text(out, "metric", table->metric);
    put_text(out, "unit", table->unit);
    put_text(out, "totalName", table->total_name);
    put_text(out, "whyEmpty", table->why_empty);
    if (table->has_range)
        fprintf(out, "\"covered\":[%" PRId64 ",%" PRId64 "],", table->covered.start,
                table->covered.end);
    put_columns(out, table);
    put_rows(out, table);
    fputs("\"remarks\":[", out);
    HD_EACH(remark, table->remarks) {
        fputs(remark > table->remarks.at ? "," : "", out);
        hd_put_json_string(out, *remark);
    }
    fputs("],\"sections\":[", out);
    HD_EACH(section, table->sections) {
        fputs(section > table->sections.at ? "," : "", out);
        hd_render_for_viewer(out, section);
    }
    fputs("]}", out);
}
