// RFC 4180, with plain line feeds.
#include "render/render.h"

static void put_text(FILE *out, const char *text)
{
    // A spreadsheet would run a cell that starts like a formula.
    const bool looks_like_formula = *text && strchr("=+-@\t\r", *text);
    const bool needs_quotes = text[strcspn(text, ",\"\r\n")] != '\0';
    fputs(needs_quotes ? "\"" : "", out);
    fputs(looks_like_formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputs("\"\"", out);
        else if (((uint8_t)*text < ' ' && !strchr("\t\r\n", *text)) || *text == 0x7f)
            fprintf(out, "\\x%02x", *text); // The output may well be a terminal.
        else
            fputc(*text, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

void hd_render_csv(FILE *out, const struct hd_table *table)
{
    size_t width = table->columns.count;
    while (width && (table->columns.at[width - 1].roles & HD_CHART))
        width--;
    for (size_t i = 0; i < width; i++) {
        const struct hd_column *column = &table->columns.at[i];
        HD_AUTO_FREE char *name =
            hd_format("%s%s", column->roles & HD_BY ? "by_" : "", column->name);
        put_text(out, name ? name : "");
        fputc(i + 1 < width ? ',' : '\n', out);
    }
    for (size_t row = 0; row < hd_table_rows(table); row++) {
        const struct hd_cell *cells = hd_table_row(table, row);
        for (size_t i = 0; i < width; i++) {
            if (!cells[i].is_null && table->columns.at[i].type == HD_COLUMN_TEXT)
                put_text(out, cells[i].text);
            else if (!cells[i].is_null)
                hd_print_value(out, table->columns.at[i].type, cells[i]);
            fputc(i + 1 < width ? ',' : '\n', out);
        }
    }
}
