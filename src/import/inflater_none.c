// Without ISA-L, zlib does it in twice the time.
#include "import/inflater.h"

#include <zlib.h>

struct hd_inflater {
    z_stream stream;
};

const bool hd_has_fast_inflater = false;

struct hd_inflater *hd_inflater_create(void)
{
    enum { WITH_GZIP_HEADER = 16 };
    HD_AUTO_FREE struct hd_inflater *inflater = hd_allocate(1, sizeof *inflater);
    if (inflater && inflateInit2(&inflater->stream, MAX_WBITS + WITH_GZIP_HEADER) == Z_OK)
        return HD_MOVE(inflater);
    hd_memory_note_failure();
    return NULL;
}

void hd_inflater_destroy(struct hd_inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

enum hd_inflation hd_inflate(struct hd_inflater *inflater, struct hd_bytes *in,
                             struct hd_buffer *out)
{
    z_stream *stream = &inflater->stream;
    stream->next_in = (Bytef *)in->data;
    stream->avail_in = in->size;
    stream->next_out = out->at + out->count;
    stream->avail_out = out->capacity - out->count;
    const int status = inflate(stream, Z_NO_FLUSH);
    *in = (struct hd_bytes){(const char *)stream->next_in, stream->avail_in};
    out->count = stream->next_out - out->at;
    return status == Z_STREAM_END                    ? HD_INFLATED_ALL
           : status == Z_OK || status == Z_BUF_ERROR ? HD_INFLATED_SOME
                                                     : HD_CANNOT_INFLATE;
}
