// stream.h: a file's content through a window, unpacked if it is gzip.
#pragma once
#include "base/buffer.h"

enum hd_stream_state {
    HD_STREAM_GOES_ON,
    HD_STREAM_ENDED,
    HD_STREAM_CUT,
    HD_STREAM_DAMAGED,
    HD_STREAM_UNREADABLE
};

struct hd_stream {
    struct hd_buffer window;
    size_t taken;    // Of the window. The reader moves it.
    uint64_t origin; // Of the window, in the content.
    enum hd_stream_state state;
    int cause; // An errno, if it is unreadable.
    bool is_packed;

    int fd;
    uint64_t file_offset; // Of what has not been read.
    struct hd_buffer packed;
    struct hd_bytes unused; // Of those.
    struct hd_inflater *inflater;
};

#define HD_AUTO_STREAM HD_AUTO(hd_stream_close)

/** It is unreadable if this fails, and needs closing either way. */
void hd_stream_open(struct hd_stream *stream, const char *path);
void hd_stream_close(struct hd_stream *stream);
/** Drops what has been taken, and adds about `size` bytes. False if there were no more. */
bool hd_stream_refill(struct hd_stream *stream, size_t size);

static inline struct hd_bytes hd_stream_rest(const struct hd_stream *stream)
{
    return stream->window.at ? (struct hd_bytes){(const char *)stream->window.at + stream->taken,
                                                 stream->window.count - stream->taken}
                             : hd_bytes_of("");
}

/** How far the file itself has been used. */
static inline uint64_t hd_stream_file_offset(const struct hd_stream *stream)
{
    return stream->is_packed ? stream->file_offset - stream->unused.size
                             : stream->origin + stream->taken;
}
