// stream.h: the content of a file or a pipe through a window, unpacked if it is gzip or zstd.
#pragma once
#include "base/buffer.h"

enum hd_stream_state {
    HD_STREAM_GOES_ON,
    HD_STREAM_ENDED,
    HD_STREAM_CUT,
    HD_STREAM_DAMAGED,
    HD_STREAM_TOO_LARGE,
    HD_STREAM_UNREADABLE
};

struct hd_stream {
    struct hd_buffer window;
    size_t taken;    // Of the window. The reader moves it.
    uint64_t origin; // Of the window, in the content.
    enum hd_stream_state state;
    int cause; // An errno, if it is unreadable.
    enum { HD_NOT_PACKED, HD_GZIP, HD_ZSTD } packing;

    int fd;
    uint64_t file_offset; // Of what has not been read.
    struct hd_buffer packed;
    struct hd_bytes unused; // Of those.
    struct hd_inflater *inflater;
    struct ZSTD_DCtx_s *zstd;
    bool is_within_frame; // Of zstd.
};

/** Packed data may unpack to this much, or to so many times its size if that is more. */
enum { HD_ALWAYS_UNPACKED = 1 << 30, HD_MOST_EXPANSION = 1000 };
#define HD_EXPANSION_MESSAGE                                                                      \
    "it unpacks to over 1 GiB and over 1,000 times its size, so the rest is not read; unpack it " \
    "first if that is right"

#define HD_AUTO_STREAM HD_AUTO(hd_stream_close)

/** "-" is stdin. It is unreadable if this fails, and needs closing either way. */
void hd_stream_open(struct hd_stream *stream, const char *path);
void hd_stream_close(struct hd_stream *stream);
/** Drops what has been taken, and adds about `size` bytes. False if there were no more. */
bool hd_stream_refill(struct hd_stream *stream, size_t size);

/** Refills until `size` bytes have not been taken. False if there are fewer. */
bool hd_stream_want(struct hd_stream *stream, size_t size);
/** Takes bytes without keeping them. False if there are fewer. */
bool hd_stream_skip(struct hd_stream *stream, uint64_t size);

/** Of what has not been taken, in the content. */
static inline uint64_t hd_stream_offset(const struct hd_stream *stream)
{
    return stream->origin + stream->taken;
}

static inline struct hd_bytes hd_stream_rest(const struct hd_stream *stream)
{
    return stream->window.at ? (struct hd_bytes){(const char *)stream->window.at + stream->taken,
                                                 stream->window.count - stream->taken}
                             : hd_bytes_of("");
}

/** How far the file itself has been used. */
static inline uint64_t hd_stream_file_offset(const struct hd_stream *stream)
{
    return stream->packing ? stream->file_offset - stream->unused.size : hd_stream_offset(stream);
}

/** Notes a lack of memory as such. */
bool hd_zstd_has_failed(size_t result);
