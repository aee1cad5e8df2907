// Caliper's json-split: a table whose cells are values, or places in a list of nodes.
#include "import/caliper/reader.h"
#include "import/json/json.h"

struct column {
    uint32_t name, unit; // Strings, as all texts here are.
    uint32_t key;
    bool holds_nodes;
};

struct node {
    uint32_t label;
    int64_t parent; // -1 at a root.
};

struct table {
    struct hd_json json;
    struct hd_interner texts;
    hd_id_vector cells; // A text plus 1, or 0 for null.
    HD_VECTOR(size_t) row_ends;
    HD_VECTOR(struct column) columns;
    HD_VECTOR(struct node) nodes;
};

static bool claims(const struct hd_foreign_file *file)
{
    struct hd_bytes rest = hd_trimmed(file->start);
    if (!hd_take(&rest, "{") || hd_holds(rest, "\"traceEvents\""))
        return false;
    if (hd_holds(rest, "\"column_metadata\""))
        return true;
    static const char *const start[] = {"\"data\"", ":", "[", "["};
    for (size_t i = 0; i < HD_COUNT(start); i++) {
        rest = hd_trimmed(rest);
        if (!hd_take(&rest, start[i]))
            return false;
    }
    return file->is_named;
}

static uint32_t read_text(struct table *table)
{
    struct hd_bytes text;
    return hd_json_scalar(&table->json, &text) ? hd_intern(&table->texts, text) : 0;
}

static void read_rows(struct table *table)
{
    struct hd_bytes text;
    HD_EACH_ELEMENT(&table->json) {
        HD_EACH_ELEMENT(&table->json)
            HD_PUSH(table->cells,
                    hd_json_scalar(&table->json, &text) ? hd_intern(&table->texts, text) + 1 : 0);
        if (!table->json.state)
            HD_PUSH(table->row_ends, table->cells.count);
    }
}

static void read_columns(struct table *table, bool has_names)
{
    size_t place = 0;
    HD_EACH_ELEMENT(&table->json) {
        if (place == table->columns.count && !HD_PUSH(table->columns, (struct column){0}))
            return;
        struct column *column = &table->columns.at[place++];
        if (has_names) {
            column->name = read_text(table);
            continue;
        }
        HD_EACH_MEMBER(key, &table->json) {
            if (hd_is(key, "is_value"))
                column->holds_nodes = hd_is(hd_interned(&table->texts, read_text(table)), "false");
            else if (hd_is(key, "attribute.unit") || hd_is(key, "time.unit"))
                column->unit = read_text(table);
            else
                hd_json_skip(&table->json);
        }
    }
}

static void read_nodes(struct table *table)
{
    HD_EACH_ELEMENT(&table->json) {
        struct node node = {0, -1};
        HD_EACH_MEMBER(key, &table->json) {
            if (hd_is(key, "label"))
                node.label = read_text(table);
            else if (hd_is(key, "parent"))
                hd_json_number(&table->json, 0, &node.parent);
            else
                hd_json_skip(&table->json);
        }
        if (!table->json.state)
            HD_PUSH(table->nodes, node);
    }
}

static void read_members(struct table *table, struct hd_intake *intake)
{
    HD_EACH_MEMBER(key, &table->json) {
        if (hd_is(key, "data")) {
            read_rows(table);
        } else if (hd_is(key, "columns") || hd_is(key, "column_metadata")) {
            read_columns(table, hd_is(key, "columns"));
        } else if (hd_is(key, "nodes")) {
            read_nodes(table);
        } else {
            struct hd_bytes name = hd_interned(&table->texts, hd_intern(&table->texts, key)), value;
            if (hd_json_scalar(&table->json, &value) && !hd_is(name, "format"))
                hd_builder_metadata(intake->builder, name, value);
        }
    }
    hd_json_tell_failure(&table->json, hd_json_offset(&table->json), "its JSON");
}

/** A parent comes before its children, which also rules out a cycle. */
static void add_ancestry(const struct table *table, struct hd_cali_reader *reader, uint32_t key,
                         struct hd_bytes cell)
{
    HD_AUTO_VECTOR hd_id_vector labels = {0};
    uint64_t place = UINT64_MAX, end = table->nodes.count;
    bool is_whole = false;
    for (hd_is_number(cell, 10, &place); place < end && labels.count < HD_DEEPEST_CALI_NODE;
         place = table->nodes.at[end = place].parent) {
        HD_PUSH(labels, table->nodes.at[place].label);
        is_whole = table->nodes.at[place].parent < 0;
    }
    hd_count_flaws(reader->intake, "undefined", HD_ERROR, !is_whole,
                   "a row's path leads to no root, and hangs under " HD_UNKNOWN_NAME);
    if (!is_whole)
        HD_PUSH(reader->entries, (struct hd_cali_entry){key, hd_bytes_of(HD_UNKNOWN_NAME)});
    while (labels.count)
        HD_PUSH(reader->entries,
                (struct hd_cali_entry){key, hd_interned(&table->texts, labels.at[--labels.count])});
}

static void convert(struct table *table, struct hd_cali_reader *reader)
{
    HD_EACH(column, table->columns) {
        const struct hd_bytes name = hd_interned(&table->texts, column->name);
        column->holds_nodes |= hd_is(name, "path");
        column->key = hd_cali_add_key(reader, name,
                                      hd_is(name, "path") ? HD_CALI_IS_NESTED
                                      : column->holds_nodes || hd_begins(name, "iteration#")
                                          ? 0
                                          : HD_CALI_IS_SUMMED,
                                      hd_interned(&table->texts, column->unit));
    }
    size_t start = 0;
    HD_EACH(end, table->row_ends) {
        const bool fits = *end - start == table->columns.count;
        hd_count_flaws(reader->intake, "bad_record", HD_ERROR, !fits,
                       "a row does not have a cell for each column, and is skipped");
        reader->entries.count = 0;
        for (size_t i = 0; fits && i < table->columns.count; i++) {
            const uint32_t cell = table->cells.at[start + i];
            if (cell && table->columns.at[i].holds_nodes)
                add_ancestry(table, reader, table->columns.at[i].key,
                             hd_interned(&table->texts, cell - 1));
            else if (cell)
                HD_PUSH(reader->entries,
                        (struct hd_cali_entry){table->columns.at[i].key,
                                               hd_interned(&table->texts, cell - 1)});
        }
        if (fits)
            hd_cali_take_record(reader);
        start = *end;
    }
}

static void read_table(struct hd_intake *intake)
{
    HD_AUTO_CALI_READER struct hd_cali_reader reader;
    struct table table = {0};
    hd_json_init(&table.json, intake);
    if (hd_cali_reader_init(&reader, intake)) {
        hd_intake_tell_format(intake, "Caliper's json-split");
        read_members(&table, intake);
        if (!hd_memory_failed())
            convert(&table, &reader);
    }
    hd_json_deinit(&table.json);
    hd_interner_deinit(&table.texts);
    free(table.cells.at);
    free(table.row_ends.at);
    free(table.columns.at);
    free(table.nodes.at);
}

const struct hd_importer hd_json_split_importer = {.claims = claims, .read = read_table};
