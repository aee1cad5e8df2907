#include "store/chunk_writer.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY // For the name of one parameter; no unstable function is called.
#include <zstd.h>

bool hd_chunk_writer_init(struct hd_chunk_writer *writer, int fd, struct hd_file_header header)
{
    *writer = (struct hd_chunk_writer){
        .fd = fd, .repetitive = ZSTD_createCCtx(), .noisy = ZSTD_createCCtx()};
    if (!writer->repetitive || !writer->noisy) {
        errno = ENOMEM;
        return false;
    }
    ZSTD_CCtx_setParameter(writer->repetitive, ZSTD_c_compressionLevel, 1);
    // Hardly look for matches, but keep the entropy coder that fast levels would switch off.
    const size_t refused = ZSTD_CCtx_setParameter(writer->noisy, ZSTD_c_literalCompressionMode, 1);
    ZSTD_CCtx_setParameter(writer->noisy, ZSTD_c_compressionLevel,
                           ZSTD_isError(refused) ? 1 : -1000);

    memcpy(header.magic, HD_FILE_MAGIC, sizeof header.magic);
    header.version = HD_FORMAT_VERSION;
    header.checksum = HD_HEADER_CHECKSUM(&header);
    writer->size = sizeof header;
    return hd_write_all(fd, &header, sizeof header);
}

void hd_chunk_writer_deinit(struct hd_chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->repetitive);
    ZSTD_freeCCtx(writer->noisy);
    hd_buffer_deinit(&writer->chunk);
}

static bool pack_frame(struct hd_buffer *chunk, ZSTD_CCtx *context, struct hd_bytes bytes)
{
    if (!bytes.size)
        return true;
    const size_t size = ZSTD_compress2(context, chunk->at + chunk->count,
                                       chunk->capacity - chunk->count, bytes.data, bytes.size);
    if (ZSTD_isError(size))
        return false;
    chunk->count += size;
    return true;
}

size_t hd_chunk_pack(struct hd_chunk_writer *writer, enum hd_chunk_kind kind, int64_t begin,
                     int64_t end, struct hd_bytes body, struct hd_bytes noise)
{
    struct hd_chunk_header header = {
        .kind = kind, .raw_size = body.size + noise.size, .begin = begin, .end = end};
    struct hd_buffer *chunk = &writer->chunk;
    chunk->count = sizeof header;
    // After any failed allocation a payload may lack bytes, and must not pass for whole.
    if (hd_memory_failed() ||
        !HD_RESERVE(*chunk, sizeof header + ZSTD_compressBound(body.size) +
                                ZSTD_compressBound(noise.size)) ||
        !pack_frame(chunk, writer->repetitive, body) || !pack_frame(chunk, writer->noisy, noise)) {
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
