#include "base/buffer.h"
#include "symbols/debug_file.h"

#include <lzma.h>

enum { LARGEST_UNPACKED = 256 << 20 };

const bool hd_has_mini_debug_info = true;

bool hd_open_mini_debug_info(struct hd_elf_file *mini, Elf *elf)
{
    const struct hd_bytes packed = hd_elf_section_bytes(elf, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed.size || lzma_stream_decoder(&stream, LARGEST_UNPACKED, 0) != LZMA_OK)
        return false;
    stream.next_in = (const uint8_t *)packed.data;
    stream.avail_in = packed.size;
    HD_AUTO_BUFFER struct hd_buffer image = {0};
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && image.count < LARGEST_UNPACKED &&
           HD_RESERVE(image, image.count + packed.size)) {
        stream.next_out = image.at + image.count;
        stream.avail_out = image.capacity - image.count;
        status = lzma_code(&stream, LZMA_FINISH);
        image.count = stream.total_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END && hd_elf_open_bytes(mini, hd_buffer_bytes(&image));
}
