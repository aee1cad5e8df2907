#include "import/proto.h"

void hd_read_fields(struct hd_bytes message, struct hd_proto_field *fields, size_t count,
                    struct hd_error *error)
{
    for (size_t i = 0; i <= count; i++)
        fields[i] = (struct hd_proto_field){.bytes = {"", 0}};
    HD_EACH_FIELD(field, message, error)
        if (field.number <= count)
            fields[field.number] = field;
}

bool hd_next_outer_field(struct hd_intake *intake, struct hd_proto_field *field, uint64_t *offset)
{
    struct hd_stream *stream = &intake->stream;
    *offset = hd_stream_offset(stream);
    hd_stream_want(stream, (size_t)2 * HD_VARINT_MAX);
    if (!hd_stream_rest(stream).size || hd_memory_failed())
        return false;
    struct hd_error error;
    error.kind = HD_OK;
    struct hd_cursor head = hd_cursor_over(hd_stream_rest(stream), &error);
    hd_read_field_head(&head, field);
    const uint64_t size = field->type == HD_WIRE_SIZED ? field->value : 0;
    if (error.kind == HD_CORRUPT || size > HD_LARGEST_RECORD) {
        hd_flaw(intake, "corrupt", HD_ERROR, (int64_t)*offset, "%s; what comes before is read",
                error.kind ? error.cause : "a field claims to be longer than 64 MiB");
        return false;
    }
    if (error.kind || !hd_stream_want(stream, head.pos + size)) {
        hd_tell_cut(intake, *offset, "a record");
        return false;
    }
    field->bytes = (struct hd_bytes){hd_stream_rest(stream).data + head.pos, size};
    stream->taken += head.pos + size;
    return true;
}
