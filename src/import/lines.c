// Text, line by line.
#include "import/intake.h"

static void begin_text(struct hd_intake *intake)
{
    struct hd_bytes start = hd_stream_rest(&intake->stream);
    intake->line_ending =
        memchr(start.data, '\r', start.size) && !memchr(start.data, '\n', start.size) ? '\r' : '\n';
}

bool hd_next_line(struct hd_intake *intake, struct hd_bytes *line)
{
    struct hd_stream *stream = &intake->stream;
    if (!intake->line_ending)
        begin_text(intake);
    intake->line_offset = hd_stream_offset(stream);
    for (bool is_skipped = false, has_more = true; !hd_memory_failed();) {
        struct hd_bytes rest = hd_stream_rest(stream);
        const size_t size = rest.size;
        *line = hd_take_until(&rest, intake->line_ending);
        intake->line_is_ended = line->size < size;
        if (!intake->line_is_ended && has_more && size < HD_LARGEST_RECORD) {
            has_more = hd_stream_want(stream, size + 1);
            continue;
        }
        stream->taken += size - rest.size;
        if (line->size >= HD_LARGEST_RECORD && !is_skipped) {
            hd_flaw(intake, "too_large", HD_ERROR, (int64_t)intake->line_offset,
                    "a line is longer than 64 MiB, and is skipped");
            is_skipped = true;
        }
        if (!intake->line_is_ended && has_more && is_skipped)
            continue;
        line->size = is_skipped ? 0 : line->size - hd_ends(*line, "\r");
        hd_take(line, HD_BYTE_ORDER_MARK); // Files that were joined have several.
        return intake->line_is_ended || (size && stream->state == HD_STREAM_ENDED);
    }
    return false;
}

struct hd_bytes hd_take_telling_line(struct hd_bytes *start)
{
    const char ending = memchr(start->data, '\n', start->size) ? '\n' : '\r';
    while (start->size) {
        const struct hd_bytes line = hd_trimmed(hd_take_until(start, ending));
        if (line.size && *line.data != '#')
            return line;
    }
    return *start;
}
