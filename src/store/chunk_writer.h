// chunk_writer.h: compresses payloads and appends them to a run file.
#pragma once
#include "base/buffer.h"
#include "store/format.h"

enum hd_packing {
    HD_PACK_REPEATS, // For most data.
    HD_PACK_NOISE,   // For bytes with few values, but no repeats worth looking for.
    HD_PACK_NOTHING, // As fast as copying.
    HD_PACKING_COUNT
};

/** A stretch of a payload. Each becomes a zstd frame. */
struct hd_chunk_part {
    struct hd_bytes bytes;
    enum hd_packing packing;
};

struct hd_chunk_writer {
    int fd;      // Borrowed.
    int failure; // The errno of the first write that failed. Later chunks are dropped.
    uint64_t size;
    struct ZSTD_CCtx_s *packers[HD_PACKING_COUNT];
    struct hd_buffer chunk;
};

bool hd_chunk_writer_init(struct hd_chunk_writer *writer, int fd, struct hd_file_header header);
void hd_chunk_writer_deinit(struct hd_chunk_writer *writer);

/** Packs a chunk whose payload is the two parts in a row, and returns its size in the file. */
size_t hd_chunk_pack(struct hd_chunk_writer *writer, enum hd_chunk_kind kind, int64_t begin,
                     int64_t end, struct hd_chunk_part first, struct hd_chunk_part second);
/** Appends the chunk that was packed last. */
void hd_chunk_append(struct hd_chunk_writer *writer);
/** After a failure: takes back the part of a chunk that was written, and allows another try. */
bool hd_chunk_writer_recover(struct hd_chunk_writer *writer);
