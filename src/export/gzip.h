// gzip.h: compresses a stream as it is made.
#pragma once
#include "base/buffer.h"

#include <stdio.h>
#include <zlib.h>

struct hd_gzip_writer {
    FILE *out;
    z_stream stream;
    struct hd_buffer pending; // Append to it, and call hd_gzip_drain() now and then.
};

bool hd_gzip_init(struct hd_gzip_writer *writer, FILE *out);
/** Compresses what is pending, if that is much or if this is the end. */
void hd_gzip_drain(struct hd_gzip_writer *writer, bool is_end);
void hd_gzip_deinit(struct hd_gzip_writer *writer);
