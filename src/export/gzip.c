#include "export/gzip.h"

enum { BATCH = 64 << 10, WINDOW_WITH_GZIP_HEADER = 15 + 16, DEFAULT_MEMORY = 8 };

bool hd_gzip_init(struct hd_gzip_writer *writer, FILE *out)
{
    *writer = (struct hd_gzip_writer){.out = out};
    if (deflateInit2(&writer->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER,
                     DEFAULT_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK)
        return true;
    hd_memory_note_failure();
    return false;
}

void hd_gzip_drain(struct hd_gzip_writer *writer, bool is_end)
{
    if (writer->pending.count < BATCH && !is_end)
        return;
    z_stream *stream = &writer->stream;
    stream->next_in = writer->pending.at;
    stream->avail_in = writer->pending.count;
    do {
        uint8_t packed[BATCH];
        stream->next_out = packed;
        stream->avail_out = sizeof packed;
        deflate(stream, is_end ? Z_FINISH : Z_NO_FLUSH);
        fwrite(packed, 1, sizeof packed - stream->avail_out, writer->out);
    } while (stream->avail_out == 0);
    stream->next_out = NULL;
    writer->pending.count = 0;
}

void hd_gzip_deinit(struct hd_gzip_writer *writer)
{
    deflateEnd(&writer->stream);
    hd_buffer_deinit(&writer->pending);
}
