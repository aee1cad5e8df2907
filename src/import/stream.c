#include "import/stream.h"

#include "base/file.h"
#include "import/inflater.h"

#include <errno.h>
#include <fcntl.h>

#define GZIP_MAGIC "\x1f\x8b"
enum { PACKED_AT_ONCE = 64 << 10 };

static size_t read_on(struct hd_stream *stream, void *bytes, size_t size)
{
    const ssize_t got = hd_read_at(stream->fd, bytes, size, stream->file_offset);
    if (got < 0) {
        stream->state = HD_STREAM_UNREADABLE;
        stream->cause = errno;
        return 0;
    }
    stream->file_offset += got;
    return got;
}

static bool starts_member(struct hd_bytes bytes)
{
    return bytes.size >= 2 && memcmp(bytes.data, GZIP_MAGIC, 2) == 0;
}

void hd_stream_open(struct hd_stream *stream, const char *path)
{
    *stream = (struct hd_stream){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (stream->fd < 0) {
        stream->state = HD_STREAM_UNREADABLE;
        stream->cause = errno;
        return;
    }
    char start[2];
    stream->is_packed =
        starts_member((struct hd_bytes){start, read_on(stream, start, sizeof start)});
    stream->file_offset = 0;
}

void hd_stream_close(struct hd_stream *stream)
{
    hd_close_at(&stream->fd);
    hd_inflater_destroy(stream->inflater);
    hd_buffer_deinit(&stream->window);
    hd_buffer_deinit(&stream->packed);
}

static void read_packed(struct hd_stream *stream)
{
    stream->file_offset -= stream->unused.size;
    const size_t size = HD_RESERVE(stream->packed, PACKED_AT_ONCE)
                            ? read_on(stream, stream->packed.at, PACKED_AT_ONCE)
                            : 0;
    stream->unused = (struct hd_bytes){(const char *)stream->packed.at, size};
}

static void inflate_some(struct hd_stream *stream)
{
    if (!stream->unused.size || !stream->inflater)
        read_packed(stream);
    if (stream->state != HD_STREAM_GOES_ON)
        return;
    // Like gzip, we pass over whatever follows the last member.
    if (!stream->inflater &&
        (!starts_member(stream->unused) || !(stream->inflater = hd_inflater_create()))) {
        stream->state = HD_STREAM_ENDED;
        return;
    }
    const size_t unused = stream->unused.size, count = stream->window.count;
    const enum hd_inflation inflation =
        hd_inflate(stream->inflater, &stream->unused, &stream->window);
    if (inflation == HD_INFLATED_ALL)
        hd_inflater_destroy(HD_MOVE(stream->inflater));
    else if (inflation == HD_CANNOT_INFLATE)
        stream->state = HD_STREAM_DAMAGED;
    else if (stream->unused.size == unused && stream->window.count == count)
        stream->state = unused ? HD_STREAM_DAMAGED : HD_STREAM_CUT;
}

bool hd_stream_refill(struct hd_stream *stream, size_t size)
{
    struct hd_buffer *window = &stream->window;
    const struct hd_bytes rest = hd_stream_rest(stream);
    if (stream->taken)
        memmove(window->at, rest.data, rest.size);
    stream->origin += stream->taken;
    stream->taken = 0;
    window->count = rest.size;
    if (stream->state != HD_STREAM_GOES_ON || !HD_RESERVE(*window, rest.size + size))
        return false;
    if (!stream->is_packed) {
        window->count += read_on(stream, window->at + rest.size, size);
        if (window->count == rest.size && stream->state == HD_STREAM_GOES_ON)
            stream->state = HD_STREAM_ENDED;
    }
    while (stream->is_packed && stream->state == HD_STREAM_GOES_ON &&
           window->count < rest.size + size / 2 + 1)
        inflate_some(stream);
    return window->count > rest.size;
}
