#include "export/caliper/stream.h"

#include "base/bytes.h"
#include "base/units.h"

/** Ids that no file defines. Ours count on from the last. */
enum { NAME = 8, PROPERTIES = 10, LAST_PREDEFINED = 11 };

void hd_cali_stream_deinit(struct hd_cali_stream *stream)
{
    hd_interner_deinit(&stream->names);
    free(stream->attributes.at);
    free(stream->nodes.at);
    hd_buffer_deinit(&stream->references);
    hd_buffer_deinit(&stream->keys);
    hd_buffer_deinit(&stream->values);
}

static void append_escaped(struct hd_buffer *buffer, const char *text)
{
    for (; *text; text++) {
        if (*text == '\\' || *text == ',' || *text == '=' || *text == '\n' || *text == '\r')
            HD_PUSH(*buffer, '\\');
        HD_PUSH(*buffer, *text == '\n' ? 'n' : *text == '\r' ? '?' : *text);
    }
}

uint32_t hd_cali_put_node(struct hd_cali_stream *stream, uint32_t attribute, const char *value,
                          uint32_t parent)
{
    const uint32_t id = LAST_PREDEFINED + ++stream->nodes_written;
    HD_AUTO_BUFFER struct hd_buffer data = {0};
    append_escaped(&data, value);
    fprintf(stream->out, "__rec=node,id=%u,attr=%u,data=%s", id, attribute, hd_buffer_text(&data));
    if (parent)
        fprintf(stream->out, ",parent=%u", parent);
    fputc('\n', stream->out);
    return id;
}

static uint32_t describe(struct hd_cali_stream *stream, const char *key, const char *value,
                         uint32_t parent)
{
    return value ? hd_cali_put_node(stream,
                                    hd_cali_attribute(stream, key, HD_CALI_STRING,
                                                      HD_CALI_DESCRIBES, NULL, NULL),
                                    value, parent)
                 : parent;
}

uint32_t hd_cali_attribute(struct hd_cali_stream *stream, const char *name, enum hd_cali_type type,
                           enum hd_cali_role role, const char *alias, const char *unit)
{
    name = *name ? name : "[unnamed]";
    const uint32_t place = hd_intern(&stream->names, hd_bytes_of(name));
    while (stream->attributes.count <= place && HD_PUSH(stream->attributes, 0))
        continue;
    if (place >= stream->attributes.count || stream->attributes.at[place])
        return place < stream->attributes.count ? stream->attributes.at[place] : 0;
    char properties[16];
    snprintf(properties, sizeof properties, "%d", role);
    const uint32_t described =
        describe(stream, "attribute.alias", alias, describe(stream, "attribute.unit", unit, type));
    const uint32_t id = hd_cali_put_node(
        stream, NAME, name, hd_cali_put_node(stream, PROPERTIES, properties, described));
    return stream->attributes.at[place] = id;
}

/** A trace is mostly numbers, and printf would take three quarters of its time. */
static void append_number(struct hd_buffer *list, uint64_t number)
{
    char text[24], *start = text + sizeof text;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    *--start = '=';
    hd_buffer_append(list, start, text + sizeof text - start);
}

void hd_cali_refer(struct hd_cali_stream *stream, uint32_t id)
{
    if (id)
        append_number(&stream->references, id);
}

void hd_cali_refer_to_path(struct hd_cali_stream *stream, uint32_t profile_node)
{
    const struct hd_cali_profile *profile = stream->profile;
    while (stream->nodes.count <= profile_node && HD_PUSH(stream->nodes, 0))
        continue;
    if (hd_memory_failed())
        return;
    HD_AUTO_VECTOR hd_id_vector unwritten = {0};
    for (uint32_t each = profile_node; each && !stream->nodes.at[each] && HD_PUSH(unwritten, each);)
        each = profile->nodes.at[each].parent;
    while (unwritten.count) {
        const uint32_t id = unwritten.at[--unwritten.count];
        const struct hd_cali_node *node = &profile->nodes.at[id];
        const char *name = hd_cali_text(profile, node->attribute);
        const uint32_t attribute = hd_cali_attribute(
            stream, name, HD_CALI_STRING,
            strcmp(name, HD_CALI_CALLPATH) == 0 ? HD_CALI_PLAIN : HD_CALI_NESTED, NULL, NULL);
        stream->nodes.at[id] = hd_cali_put_node(
            stream, attribute, hd_cali_text(profile, node->name), stream->nodes.at[node->parent]);
    }
    hd_cali_refer(stream, stream->nodes.at[profile_node]);
}

void hd_cali_put_value(struct hd_cali_stream *stream, uint32_t attribute, const char *value)
{
    append_number(&stream->keys, attribute);
    HD_PUSH(stream->values, '=');
    append_escaped(&stream->values, value);
}

void hd_cali_put_number(struct hd_cali_stream *stream, uint32_t attribute, uint64_t value)
{
    append_number(&stream->keys, attribute);
    append_number(&stream->values, value);
}

static void put_list(FILE *out, const char *key, struct hd_buffer *list)
{
    if (!list->count)
        return;
    fputs_unlocked(key, out);
    fwrite_unlocked(list->at, 1, list->count, out);
    list->count = 0;
}

static void put_record(struct hd_cali_stream *stream, const char *start)
{
    fputs_unlocked(start, stream->out);
    put_list(stream->out, ",ref", &stream->references);
    put_list(stream->out, ",attr", &stream->keys);
    put_list(stream->out, ",data", &stream->values);
    fputc_unlocked('\n', stream->out);
}

void hd_cali_end_record(struct hd_cali_stream *stream) { put_record(stream, "__rec=ctx"); }

enum hd_cali_type hd_cali_type_of(const char *value)
{
    const char *digits = value + (*value == '-');
    const size_t whole = strspn(digits, "0123456789");
    int64_t number;
    if (!whole || (*digits == '0' && whole > 1))
        return HD_CALI_STRING;
    if (digits[whole] == '.' && digits[whole + 1])
        return digits[whole + 1 + strspn(digits + whole + 1, "0123456789")] ? HD_CALI_STRING
                                                                            : HD_CALI_DOUBLE;
    return !digits[whole] && hd_parse_integer(value, -INT64_MAX, INT64_MAX, &number)
               ? HD_CALI_INT
               : HD_CALI_STRING;
}

void hd_cali_put_globals(struct hd_cali_stream *stream)
{
    const struct hd_cali_profile *profile = stream->profile;
    uint32_t last = 0;
    for (const struct hd_metadata *fact = profile->globals.at + 1;
         fact < profile->globals.at + profile->globals.count; fact++) {
        const char *key = hd_cali_text(profile, fact->key),
                   *value = hd_cali_text(profile, fact->value);
        if (!hd_interner_find(&stream->names,
                              hd_bytes_of(key))) // A name has one meaning in a file.
            last = hd_cali_put_node(
                stream,
                hd_cali_attribute(stream, key, hd_cali_type_of(value), HD_CALI_GLOBAL, NULL, NULL),
                value, last);
    }
    hd_cali_refer(stream, last);
    put_record(stream, "__rec=globals");
}
