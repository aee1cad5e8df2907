// text_stream.h: a FILE that writes into memory, for code that prints. A zeroed one is closed.
#pragma once
#include "base/interner.h"

#include <stdio.h>

struct hd_text_stream {
    FILE *out;
    char *text;
    size_t size;
};

#define HD_AUTO_TEXT_STREAM HD_AUTO(hd_text_stream_deinit)

/** It must not move afterwards. False when memory runs out. */
static inline bool hd_text_stream_init(struct hd_text_stream *stream)
{
    if (!(stream->out = open_memstream(&stream->text, &stream->size)))
        hd_memory_note_failure();
    return stream->out;
}

/** All so far; valid until more is written. */
static inline struct hd_bytes hd_text_stream_bytes(struct hd_text_stream *stream)
{
    if (fflush(stream->out) != 0 || ferror(stream->out))
        hd_memory_note_failure();
    return (struct hd_bytes){stream->text, stream->size};
}

static inline void hd_text_stream_deinit(struct hd_text_stream *stream)
{
    if (stream->out)
        fclose(stream->out);
    free(stream->text);
    *stream = (struct hd_text_stream){0};
}
