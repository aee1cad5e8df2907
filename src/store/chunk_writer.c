#include "store/chunk_writer.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY // For the name of one parameter; no unstable function is called.
#include <zstd.h>

bool hd_chunk_writer_init(struct hd_chunk_writer *writer, int fd, struct hd_file_header header)
{
    enum { FASTEST = -100000 };
    *writer = (struct hd_chunk_writer){.fd = fd};
    for (int packing = 0; packing < HD_PACKING_COUNT; packing++) {
        ZSTD_CCtx *packer = writer->packers[packing] = ZSTD_createCCtx();
        if (!packer) {
            errno = ENOMEM;
            return false;
        }
        ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel,
                               packing == HD_PACK_REPEATS ? 1 : FASTEST);
    }
    // Fast levels switch the entropy coder off, which is all that noise gains from.
    ZSTD_CCtx_setParameter(writer->packers[HD_PACK_NOISE], ZSTD_c_literalCompressionMode, 1);

    memcpy(header.magic, HD_FILE_MAGIC, sizeof header.magic);
    header.version = HD_FORMAT_VERSION;
    header.checksum = HD_HEADER_CHECKSUM(&header);
    writer->size = sizeof header;
    return hd_write_all(fd, &header, sizeof header);
}

void hd_chunk_writer_deinit(struct hd_chunk_writer *writer)
{
    for (int packing = 0; packing < HD_PACKING_COUNT; packing++)
        ZSTD_freeCCtx(writer->packers[packing]);
    hd_buffer_deinit(&writer->chunk);
}

static bool pack_frame(struct hd_chunk_writer *writer, struct hd_chunk_part part)
{
    struct hd_buffer *chunk = &writer->chunk;
    const struct hd_bytes bytes = part.bytes;
    if (!bytes.size)
        return true;
    const size_t size = ZSTD_compress2(writer->packers[part.packing], chunk->at + chunk->count,
                                       chunk->capacity - chunk->count, bytes.data, bytes.size);
    if (ZSTD_isError(size))
        return false;
    chunk->count += size;
    return true;
}

size_t hd_chunk_pack(struct hd_chunk_writer *writer, enum hd_chunk_kind kind, int64_t begin,
                     int64_t end, struct hd_chunk_part first, struct hd_chunk_part second)
{
    struct hd_chunk_header header = {
        .kind = kind, .raw_size = first.bytes.size + second.bytes.size, .begin = begin, .end = end};
    struct hd_buffer *chunk = &writer->chunk;
    chunk->count = sizeof header;
    // After any failed allocation a payload may lack bytes, and must not pass for whole.
    if (hd_memory_failed() ||
        !HD_RESERVE(*chunk, sizeof header + ZSTD_compressBound(first.bytes.size) +
                                ZSTD_compressBound(second.bytes.size)) ||
        !pack_frame(writer, first) || !pack_frame(writer, second)) {
        writer->failure = writer->failure ? writer->failure : ENOMEM;
        return chunk->count = 0;
    }
    memcpy(header.magic, HD_CHUNK_MAGIC, sizeof header.magic);
    header.packed_size = chunk->count - sizeof header;
    header.payload_checksum = XXH3_64bits(chunk->at + sizeof header, header.packed_size);
    header.checksum = HD_HEADER_CHECKSUM(&header);
    memcpy(chunk->at, &header, sizeof header);
    return chunk->count;
}

void hd_chunk_append(struct hd_chunk_writer *writer)
{
    if (writer->failure)
        return;
    if (hd_write_all(writer->fd, writer->chunk.at, writer->chunk.count))
        writer->size += writer->chunk.count;
    else
        writer->failure = errno;
}

bool hd_chunk_writer_recover(struct hd_chunk_writer *writer)
{
    if (ftruncate(writer->fd, (off_t)writer->size) != 0 || lseek(writer->fd, 0, SEEK_END) < 0)
        return false;
    writer->failure = 0;
    return true;
}
