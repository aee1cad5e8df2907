// proto.h: reads the wire format of protocol buffers.
#pragma once
#include "base/cursor.h"
#include "import/intake.h"

enum hd_wire_type { HD_WIRE_VARINT, HD_WIRE_FIXED_64, HD_WIRE_SIZED, HD_WIRE_FIXED_32 = 5 };

struct hd_proto_field {
    uint64_t number;
    enum hd_wire_type type;
    uint64_t value;        // The size, for one that has bytes.
    struct hd_bytes bytes; // Borrowed; empty for a number.
};

/** Reads all but its bytes. */
static inline bool hd_read_field_head(struct hd_cursor *message, struct hd_proto_field *field)
{
    const uint64_t key = hd_cursor_varint(message, "a field's key");
    *field = (struct hd_proto_field){key >> 3, key & 7, .bytes = {"", 0}};
    if (field->number && (field->type == HD_WIRE_VARINT || field->type == HD_WIRE_SIZED)) {
        field->value = hd_cursor_varint(message, "a field");
    } else if (field->number &&
               (field->type == HD_WIRE_FIXED_64 || field->type == HD_WIRE_FIXED_32)) {
        const struct hd_bytes bytes =
            hd_cursor_take(message, field->type == HD_WIRE_FIXED_64 ? 8 : 4, "a field");
        memcpy(&field->value, bytes.data, bytes.size);
    } else {
        hd_cursor_fail(message, HD_CORRUPT, "a field", "has no number, or an unknown wire type");
    }
    return hd_cursor_ok(message);
}

static inline bool hd_next_field(struct hd_cursor *message, struct hd_proto_field *field)
{
    if (!hd_cursor_more(message) || !hd_read_field_head(message, field))
        return false;
    if (field->type == HD_WIRE_SIZED)
        field->bytes = hd_cursor_take(message, field->value, "a field");
    return hd_cursor_ok(message);
}

/** Loops with `field` as each one of a message. A failure goes into that error, and ends it. */
#define HD_EACH_FIELD(field, bytes, failure)                                                 \
    for (struct hd_cursor field##_rest = hd_cursor_over(bytes, failure); field##_rest.error; \
         field##_rest.error = NULL)                                                          \
        for (struct hd_proto_field field; hd_next_field(&field##_rest, &field);)

/** Repeated numbers may be packed, or come one by one. */
#define HD_EACH_NUMBER(number, field, error, statement)                        \
    for (struct hd_cursor list = hd_cursor_over((field).bytes, error);         \
         (field).type == HD_WIRE_SIZED ? hd_cursor_more(&list) : !list.pos;) { \
        const uint64_t number = (field).type == HD_WIRE_SIZED                  \
                                    ? hd_cursor_varint(&list, "a number")      \
                                    : (list.pos++, (field).value);             \
        statement;                                                             \
    }

/** Fields 1 to `count` of a message, into a zeroed array from index 1 on. Those that are absent
 * stay zero. */
void hd_read_fields(struct hd_bytes message, struct hd_proto_field *fields, size_t count,
                    struct hd_error *error);

/**
 * The next field of the message that the whole stream is. Its bytes are valid until the next call.
 * False at the end, and after saying what is wrong if there is no telling where the next one
 * starts.
 */
bool hd_next_outer_field(struct hd_intake *intake, struct hd_proto_field *field, uint64_t *offset);
