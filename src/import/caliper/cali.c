// .cali files: a record on each line, most of them nodes of a tree that later ones refer to.
#include "import/caliper/reader.h"

/** Ids that need no definition. */
enum { NAME = 8, PROPERTIES = 10, LAST_PREDEFINED = 11 };

struct node {
    uint64_t id; // The key.
    uint64_t attribute;
    uint32_t parent, depth; // The first is a place among the nodes.
    uint32_t value;         // A string.
    uint32_t key;           // If it is an attribute.
};

typedef HD_VECTOR(struct hd_bytes) list;

struct file {
    struct hd_cali_reader reader;
    HD_DICT(struct node) nodes;
    struct hd_buffer line; // Without its escapes.
    struct hd_bytes kind, id, parent;
    list references, attributes, values;
    bool has_globals;
};

static bool claims(const struct hd_foreign_file *file)
{
    struct hd_bytes start = file->start;
    return hd_begins(hd_take_telling_line(&start), "__rec=");
}

/** Takes one item off the line, and tells what ended it. */
static struct hd_bytes take_item(struct file *file, struct hd_bytes *line, char *ending)
{
    uint8_t *start = file->line.at + file->line.count;
    for (*ending = ','; line->size;) {
        char next = *line->data;
        *line = hd_after(*line, 1);
        if (next == ',' || next == '=') {
            *ending = next;
            break;
        }
        if (next == '\\' && line->size) {
            next = (char)(*line->data == 'n' ? '\n' : *line->data);
            *line = hd_after(*line, 1);
        }
        file->line.at[file->line.count++] = next;
    }
    return (struct hd_bytes){(const char *)start, file->line.at + file->line.count - start};
}

static bool split(struct file *file, struct hd_bytes line)
{
    file->line.count = file->references.count = file->attributes.count = file->values.count = 0;
    file->kind = file->id = file->parent = hd_bytes_of("");
    if (!HD_RESERVE(file->line, line.size))
        return false;
    while (line.size) {
        char ending;
        const struct hd_bytes key = take_item(file, &line, &ending);
        list *items = hd_is(key, "ref")    ? &file->references
                      : hd_is(key, "attr") ? &file->attributes
                      : hd_is(key, "data") ? &file->values
                                           : NULL;
        struct hd_bytes *single = hd_is(key, "__rec")    ? &file->kind
                                  : hd_is(key, "id")     ? &file->id
                                  : hd_is(key, "parent") ? &file->parent
                                                         : NULL;
        while (ending == '=') {
            const struct hd_bytes item = take_item(file, &line, &ending);
            if (items) // Spaces count only in a value, which may be a name.
                HD_PUSH(*items, items == &file->values ? item : hd_trimmed(item));
            else if (single)
                *single = hd_trimmed(item);
        }
    }
    return true;
}

static void tell(struct file *file, const char *kind, const char *message)
{
    hd_flaw(file->reader.intake, kind, HD_ERROR, (int64_t)file->reader.intake->line_offset, "%s",
            message);
}

static uint32_t find(const struct file *file, uint64_t id)
{
    return hd_dict_find(&file->nodes.dict, &id);
}

static struct hd_bytes text_of(const struct file *file, uint32_t string)
{
    return hd_builder_bytes(file->reader.intake->builder, string);
}

static uint32_t make_key(struct file *file, const struct node *attribute)
{
    uint64_t properties = 0;
    struct hd_bytes unit = hd_bytes_of("");
    for (const struct node *each = &file->nodes.at[attribute->parent]; each != file->nodes.at;
         each = &file->nodes.at[each->parent]) {
        const struct hd_bytes name =
            text_of(file, file->nodes.at[find(file, each->attribute)].value);
        if (each->attribute == PROPERTIES)
            hd_is_number(text_of(file, each->value), 10, &properties);
        else if (hd_is(name, "attribute.unit") || hd_is(name, "time.unit"))
            unit = text_of(file, each->value);
    }
    return hd_cali_add_key(&file->reader, text_of(file, attribute->value), properties, unit);
}

/** A node that a damaged line would have defined. */
static uint32_t stand_in(struct file *file, uint64_t id)
{
    tell(file, "undefined",
         "a record refers to a node that is not defined; it is shown as " HD_UNKNOWN_NAME);
    const uint32_t place = hd_dict_put(&file->nodes.dict, &id);
    if (place)
        file->nodes.at[place] = (struct node){
            id, UINT64_MAX,
            .value = hd_builder_string(file->reader.intake->builder, hd_bytes_of(HD_UNKNOWN_NAME))};
    return place;
}

static uint32_t refer(struct file *file, uint64_t id)
{
    return find(file, id) ?: id <= LAST_PREDEFINED ? 0 : stand_in(file, id);
}

static void take_node(struct file *file)
{
    struct node node = {0};
    uint64_t parent = 0;
    if (!hd_is_number(file->id, 10, &node.id) || file->attributes.count != 1 ||
        !hd_is_number(*file->attributes.at, 10, &node.attribute) ||
        (file->parent.size && !hd_is_number(file->parent, 10, &parent))) {
        tell(file, "bad_record", "a node lacks its id or its attribute, and is skipped");
        return;
    }
    node.parent = file->parent.size ? refer(file, parent) : 0;
    node.depth = file->nodes.at[node.parent].depth + 1;
    if (node.depth > HD_DEEPEST_CALI_NODE) {
        tell(file, "too_large",
             "nodes lie more than 8,192 deep; the deeper ones stand side by side");
        node.parent = file->nodes.at[node.parent].parent;
        node.depth--;
    }
    node.value = hd_builder_string(file->reader.intake->builder,
                                   file->values.count ? *file->values.at : hd_bytes_of(""));
    node.key = node.attribute == NAME ? make_key(file, &node) : 0;
    if (find(file, node.id)) { // Also where it names itself as its parent.
        tell(file, "bad_record", "a node is defined twice, or after its use; the first holds");
        return;
    }
    const uint32_t place = hd_dict_put(&file->nodes.dict, &node.id);
    if (place)
        file->nodes.at[place] = node;
}

static uint32_t key_of(struct file *file, uint64_t attribute)
{
    enum { KEY_OF_UNKNOWN = 1 };
    const uint32_t key =
        attribute == UINT64_MAX ? KEY_OF_UNKNOWN : file->nodes.at[find(file, attribute)].key;
    if (!key && attribute > LAST_PREDEFINED)
        tell(file, "undefined", "a value has an attribute that is not defined, and is left out");
    return key;
}

static void add_ancestry(struct file *file, uint32_t place)
{
    struct hd_cali_reader *reader = &file->reader;
    const size_t first = reader->entries.count;
    for (; place; place = file->nodes.at[place].parent)
        HD_PUSH(reader->entries,
                (struct hd_cali_entry){key_of(file, file->nodes.at[place].attribute),
                                       text_of(file, file->nodes.at[place].value)});
    for (size_t low = first, high = reader->entries.count; low + 1 < high; low++) {
        const struct hd_cali_entry outer = reader->entries.at[--high];
        reader->entries.at[high] = reader->entries.at[low];
        reader->entries.at[low] = outer;
    }
}

static bool gather_entries(struct file *file)
{
    struct hd_cali_reader *reader = &file->reader;
    uint64_t id;
    reader->entries.count = 0;
    HD_EACH(reference, file->references) {
        if (!hd_is_number(*reference, 10, &id) || reader->entries.count > HD_DEEPEST_STACK)
            return false;
        add_ancestry(file, refer(file, id));
    }
    for (size_t i = 0; i < file->attributes.count; i++) {
        if (i >= file->values.count || !hd_is_number(file->attributes.at[i], 10, &id))
            return false;
        HD_PUSH(reader->entries, (struct hd_cali_entry){key_of(file, id), file->values.at[i]});
    }
    return file->values.count == file->attributes.count;
}

static void take_line(struct file *file, struct hd_bytes line)
{
    struct hd_intake *intake = file->reader.intake;
    if (!hd_trimmed(line).size || !split(file, line))
        return;
    const bool is_globals = hd_is(file->kind, "globals");
    // A number that is cut would still be a number.
    if (!intake->line_is_ended && !is_globals && !file->has_globals)
        hd_tell_cut(intake, intake->line_offset, "a line");
    else if (hd_is(file->kind, "node"))
        take_node(file);
    else if ((!is_globals && !hd_is(file->kind, "ctx")) || !gather_entries(file))
        tell(file, "bad_record", "a line is no record of Caliper's, and is skipped");
    else if (is_globals)
        hd_cali_take_globals(&file->reader);
    else
        hd_cali_take_record(&file->reader);
    file->has_globals |= is_globals;
}

static void read_cali(struct hd_intake *intake)
{
    struct file file = {0};
    if (hd_cali_reader_init(&file.reader, intake) && HD_DICT_INIT(file.nodes, attribute)) {
        hd_cali_add_key(&file.reader, hd_bytes_of("region"), HD_CALI_IS_NESTED, hd_bytes_of(""));
        hd_intake_tell_format(intake, "Caliper");
        for (struct hd_bytes line; hd_next_line(intake, &line) && !hd_memory_failed();)
            take_line(&file, line);
        if (!file.has_globals && !intake->has_errors)
            hd_flaw(
                intake, "truncated", HD_NOTE, HD_NO_OFFSET,
                "it lacks the record of globals that Caliper writes last, and may be cut short");
    }
    hd_cali_reader_deinit(&file.reader);
    hd_dict_deinit(&file.nodes.dict);
    hd_buffer_deinit(&file.line);
    free(file.references.at);
    free(file.attributes.at);
    free(file.values.at);
}

const struct hd_importer hd_cali_importer = {.claims = claims, .read = read_cali};
