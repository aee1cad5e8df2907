// chunk_writer.h: compresses payloads and appends them to a run file.
#pragma once
#include "base/buffer.h"
#include "store/format.h"

struct hd_chunk_writer {
    int fd;      // Borrowed.
    int failure; // The errno of the first write that failed. Later chunks are dropped.
    uint64_t size;
    struct ZSTD_CCtx_s *repetitive, *noisy;
    struct hd_buffer chunk;
};

bool hd_chunk_writer_init(struct hd_chunk_writer *writer, int fd, struct hd_file_header header);
void hd_chunk_writer_deinit(struct hd_chunk_writer *writer);

/**
 * Packs a chunk whose payload is `body` followed by `noise`, and returns its size in the file.
 * `noise` is for bytes with few values but no repeats, which pack faster on their own.
 */
size_t hd_chunk_pack(struct hd_chunk_writer *writer, enum hd_chunk_kind kind, int64_t begin,
                     int64_t end, struct hd_bytes body, struct hd_bytes noise);
/** Appends the chunk that was packed last. */
void hd_chunk_append(struct hd_chunk_writer *writer);
/** After a failure: takes back the part of a chunk that was written, and allows another try. */
bool hd_chunk_writer_recover(struct hd_chunk_writer *writer);
