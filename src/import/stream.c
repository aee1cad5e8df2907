#include "import/stream.h"

#include "base/bytes.h"
#include "base/file.h"
#include "import/inflater.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define GZIP_MAGIC "\x1f\x8b"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
enum { PACKED_AT_ONCE = 64 << 10, WANTED_AT_ONCE = 64 << 10, MAGIC_SIZE = 4 };

/** Less than `size` only at the end. */
static size_t read_on(struct hd_stream *stream, uint8_t *bytes, size_t size)
{
    enum { MILLISECONDS_FOR_A_WRITER = 1000 };
    size_t got = 0;
    for (bool has_waited = stream->file_offset > 0; got < size;) {
        const ssize_t more = read(stream->fd, bytes + got, size - got);
        struct pollfd waiting = {stream->fd, POLLIN, 0};
        if (more > 0) {
            got += more;
        } else if (more < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&waiting, 1, -1);
        } else if (more < 0) {
            stream->state = HD_STREAM_UNREADABLE;
            stream->cause = errno;
            break;
        } else if (got || has_waited) {
            break;
        } else { // A named pipe that nobody has opened yet looks as if it had ended.
            poll(&waiting, 1, MILLISECONDS_FOR_A_WRITER);
            has_waited = true;
        }
    }
    stream->file_offset += got;
    return got;
}

static void read_packed(struct hd_stream *stream, size_t size)
{
    struct hd_buffer *packed = &stream->packed;
    memmove(packed->at, stream->unused.data, stream->unused.size);
    stream->unused.data = (const char *)packed->at;
    stream->unused.size += read_on(stream, packed->at + stream->unused.size, size);
}

/** As pzstd begins its files with. */
static bool is_skippable_frame(struct hd_bytes start)
{
    return start.size >= MAGIC_SIZE && (start.data[0] & 0xf0) == 0x50 &&
           hd_begins(hd_after(start, 1), "\x2a\x4d\x18");
}

bool hd_zstd_has_failed(size_t result)
{
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        hd_memory_note_failure();
    return ZSTD_isError(result);
}

void hd_stream_open(struct hd_stream *stream, const char *path)
{
    *stream = (struct hd_stream){.fd = strcmp(path, "-") == 0
                                           ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                                 .unused = hd_bytes_of("")};
    if (stream->fd < 0 || !HD_RESERVE(stream->packed, PACKED_AT_ONCE + MAGIC_SIZE)) {
        stream->state = HD_STREAM_UNREADABLE;
        stream->cause = errno;
        return;
    }
    read_packed(stream, MAGIC_SIZE);
    if (hd_begins(stream->unused, GZIP_MAGIC))
        stream->packing = HD_GZIP;
    else if (hd_begins(stream->unused, ZSTD_MAGIC) || is_skippable_frame(stream->unused))
        stream->packing = HD_ZSTD;
    else if (stream->unused.size)
        hd_buffer_append(&stream->window, stream->unused.data, stream->unused.size);
    else if (stream->state == HD_STREAM_GOES_ON)
        stream->state = HD_STREAM_ENDED;
}

void hd_stream_close(struct hd_stream *stream)
{
    hd_close_at(&stream->fd);
    hd_inflater_destroy(stream->inflater);
    ZSTD_freeDCtx(stream->zstd);
    hd_buffer_deinit(&stream->window);
    hd_buffer_deinit(&stream->packed);
}

static void unpack_gzip(struct hd_stream *stream)
{
    // Like gzip, we pass over whatever follows the last member.
    if (!stream->inflater &&
        (!hd_begins(stream->unused, GZIP_MAGIC) || !(stream->inflater = hd_inflater_create()))) {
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

static void unpack_zstd(struct hd_stream *stream)
{
    enum { LARGEST_WINDOW_BITS = 31 }; // As `zstd --long` may ask for.
    if (!stream->zstd && (stream->zstd = ZSTD_createDCtx()))
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    if (!stream->zstd)
        hd_memory_note_failure();
    if (!stream->zstd || (!stream->is_within_frame && !stream->unused.size)) {
        stream->state = HD_STREAM_ENDED;
        return;
    }
    struct hd_buffer *window = &stream->window;
    ZSTD_inBuffer in = {stream->unused.data, stream->unused.size, 0};
    ZSTD_outBuffer out = {window->at, window->capacity, window->count};
    const size_t wanted = ZSTD_decompressStream(stream->zstd, &out, &in);
    if (hd_zstd_has_failed(wanted))
        stream->state = HD_STREAM_DAMAGED;
    else if (!in.pos && out.pos == window->count && wanted)
        stream->state = HD_STREAM_CUT;
    stream->is_within_frame = wanted != 0;
    stream->unused = hd_after(stream->unused, in.pos);
    window->count = out.pos;
}

static void unpack_some(struct hd_stream *stream)
{
    if (stream->unused.size < MAGIC_SIZE)
        read_packed(stream, PACKED_AT_ONCE);
    const uint64_t unpacked = stream->origin + stream->window.count;
    if (unpacked > HD_ALWAYS_UNPACKED &&
        unpacked / HD_MOST_EXPANSION > hd_stream_file_offset(stream))
        stream->state = HD_STREAM_TOO_LARGE;
    if (stream->state == HD_STREAM_GOES_ON)
        (stream->packing == HD_GZIP ? unpack_gzip : unpack_zstd)(stream);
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
    if (!stream->packing) {
        window->count += read_on(stream, window->at + rest.size, size);
        if (window->count == rest.size && stream->state == HD_STREAM_GOES_ON)
            stream->state = HD_STREAM_ENDED;
    }
    while (stream->packing && stream->state == HD_STREAM_GOES_ON &&
           window->count < rest.size + size / 2 + 1)
        unpack_some(stream);
    return window->count > rest.size;
}

bool hd_stream_want(struct hd_stream *stream, size_t size)
{
    // The window grows with what has come, and not with what a length claims.
    for (size_t has; (has = stream->window.count - stream->taken) < size;)
        if (!hd_stream_refill(stream, HD_MAX(has, WANTED_AT_ONCE)))
            return false;
    return true;
}

bool hd_stream_skip(struct hd_stream *stream, uint64_t size)
{
    while (size && hd_stream_want(stream, 1)) {
        const size_t step = HD_MIN(size, hd_stream_rest(stream).size);
        stream->taken += step;
        size -= step;
    }
    return !size;
}
