// A profile's rows as .cali, as json-split, and as a list of objects.
#include "base/json_text.h"
#include "export/caliper/stream.h"

enum { DECIMALS = 9 };

#define EACH_ROW(row, rows)                                  \
    for (const struct hd_cali_row *row = (rows)->all.at + 1; \
         row < (rows)->all.at + (rows)->all.count; row++)

static const char *unit_of(const struct hd_cali_column *column)
{
    return column->scale == HD_CALI_SECONDS     ? "sec"
           : column->scale == HD_CALI_MEGABYTES ? "MB"
                                                : NULL;
}

void hd_cali_write_records(const struct hd_cali_rows *rows, FILE *out)
{
    HD_AUTO_CALI_STREAM struct hd_cali_stream stream = {out, .profile = rows->profile};
    const uint32_t channel =
        hd_cali_global(rows->profile, "spot.metrics")
            ? hd_cali_put_node(&stream,
                               hd_cali_attribute(&stream, "spot.channel", HD_CALI_STRING,
                                                 HD_CALI_PLAIN, NULL, NULL),
                               "regionprofile", 0)
            : 0;
    EACH_ROW(row, rows) {
        hd_cali_refer_to_path(&stream, row->place.node);
        hd_cali_refer_to_path(&stream, row->place.stack);
        hd_cali_refer(&stream, channel);
        if (row->place.function)
            hd_cali_put_value(&stream,
                              hd_cali_attribute(&stream, HD_CALI_FUNCTION, HD_CALI_STRING,
                                                HD_CALI_VALUE, NULL, NULL),
                              hd_cali_text(rows->profile, row->place.function));
        HD_EACH(column, rows->columns) {
            const struct hd_cali_figure figure = hd_cali_figure(rows, row, column, DECIMALS);
            if (*figure.text)
                hd_cali_put_value(&stream,
                                  hd_cali_attribute(&stream, column->attribute,
                                                    column->scale ? HD_CALI_DOUBLE : HD_CALI_INT,
                                                    column->field == HD_CALI_RANK ? HD_CALI_VALUE
                                                                                  : HD_CALI_METRIC,
                                                    column->heading, unit_of(column)),
                                  figure.text);
        }
        hd_cali_end_record(&stream);
    }
    hd_cali_put_globals(&stream);
}

static void put_member(FILE *out, const char *separator, const char *key, const char *value)
{
    if (!value)
        return;
    fputs(separator, out);
    hd_put_json_string(out, key);
    fputs(": ", out);
    hd_put_json_string(out, value);
}

static bool is_stack(const struct hd_cali_profile *profile, uint32_t node)
{
    return strcmp(hd_cali_text(profile, profile->nodes.at[node].attribute), HD_CALI_CALLPATH) == 0;
}

static void put_node_cell(FILE *out, uint32_t node)
{
    if (node)
        fprintf(out, "%u", node - 1);
    else
        fputs("null", out);
}

static void put_split_columns(const struct hd_cali_rows *rows, bool has_stacks, FILE *out)
{
    fputs("\n],\n\"columns\": [", out);
    HD_EACH(column, rows->columns) {
        hd_put_json_string(out, column->heading ?: column->attribute);
        fputs(", ", out);
    }
    fprintf(out, "%s\"path\"],\n\"column_metadata\": [",
            has_stacks ? "\"" HD_CALI_CALLPATH "\", " : "");
    HD_EACH(column, rows->columns) {
        fputs("{\"is_value\": true", out);
        put_member(out, ", ", "attribute.alias", column->heading);
        put_member(out, ", ", "attribute.unit", unit_of(column));
        fputs("}, ", out);
    }
    fprintf(out, "%s{\"is_value\": false}],\n", has_stacks ? "{\"is_value\": false}, " : "");
}

void hd_cali_write_json_split(const struct hd_cali_rows *rows, FILE *out)
{
    const struct hd_cali_profile *profile = rows->profile;
    bool has_stacks = false;
    EACH_ROW(row, rows)
        has_stacks |= row->place.stack != 0;
    fputs("{\"data\": [", out);
    EACH_ROW(row, rows) {
        fputs(row == rows->all.at + 1 ? "\n  [" : ",\n  [", out);
        HD_EACH(column, rows->columns) {
            const struct hd_cali_figure figure = hd_cali_figure(rows, row, column, DECIMALS);
            fprintf(out, "%s, ", *figure.text ? figure.text : "null");
        }
        if (has_stacks) {
            put_node_cell(out, row->place.stack);
            fputs(", ", out);
        }
        put_node_cell(out, row->place.node);
        fputc(']', out);
    }
    put_split_columns(rows, has_stacks, out);
    fputs("\"nodes\": [", out);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        put_member(out, id > 1 ? ",\n  {" : "\n  {", "label",
                   hd_cali_text(profile, profile->nodes.at[id].name));
        put_member(out, ", ", "column", is_stack(profile, id) ? HD_CALI_CALLPATH : "path");
        if (profile->nodes.at[id].parent)
            fprintf(out, ", \"parent\": %u", profile->nodes.at[id].parent - 1);
        fputc('}', out);
    }
    fputs("\n]", out);
    for (const struct hd_metadata *fact = profile->globals.at + 1;
         fact < profile->globals.at + profile->globals.count; fact++)
        if (!hd_cali_matches("data,columns,column_metadata,nodes",
                             hd_cali_text(profile, fact->key)))
            put_member(out, ",\n", hd_cali_text(profile, fact->key),
                       hd_cali_text(profile, fact->value));
    fputs("\n}\n", out);
}

static const char *spell_path(const struct hd_cali_profile *profile, uint32_t node,
                              struct hd_buffer *text)
{
    HD_AUTO_VECTOR hd_id_vector outwards = {0};
    for (; node && HD_PUSH(outwards, node);)
        node = profile->nodes.at[node].parent;
    text->count = 0;
    for (size_t i = outwards.count; i-- > 0;)
        hd_buffer_print(text, "%s%s", hd_cali_text(profile, profile->nodes.at[outwards.at[i]].name),
                        i ? "/" : "");
    return hd_buffer_text(text);
}

void hd_cali_write_json(const struct hd_cali_rows *rows, FILE *out)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    fputc('[', out);
    EACH_ROW(row, rows) {
        put_member(out, row == rows->all.at + 1 ? "\n{" : ",\n{", "path",
                   spell_path(rows->profile, row->place.node, &text));
        put_member(out, ", ", HD_CALI_CALLPATH,
                   row->place.stack ? spell_path(rows->profile, row->place.stack, &text) : NULL);
        put_member(out, ", ", HD_CALI_FUNCTION,
                   row->place.function ? hd_cali_text(rows->profile, row->place.function) : NULL);
        HD_EACH(column, rows->columns) {
            const struct hd_cali_figure figure = hd_cali_figure(rows, row, column, DECIMALS);
            if (*figure.text)
                fprintf(out, ", \"%s\": %s", column->heading ?: column->attribute, figure.text);
        }
        fputc('}', out);
    }
    fputs("\n]\n", out);
}
