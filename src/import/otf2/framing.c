#include "import/otf2/framing.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { END_OF_CHUNK, END_OF_BUFFER, END_OF_FILE, CHUNK_HEADER, TIME_STAMP = 5, ATTRIBUTES };
enum { HEADER_SIZE = 18, LITTLE_END = 0x42, BIG_END = 0x23, ESCAPE = 0xff };

/** The oldest events that are a single number have no length but that number's. */
static bool is_bare_number(uint8_t type)
{
    enum { KINDS = 1 << 12 | 1 << 13 | 1 << 16 | 1 << 17 | 1 << 20 | 1 << 21 | 1 << 24 | 7 << 28 };
    return type < 32 && KINDS >> type & 1;
}

/** Of the record at the start of `rest`, which has two bytes at least. */
static uint64_t size_of_record(struct hd_bytes rest, bool is_event, bool is_swapped)
{
    const uint8_t type = rest.data[0], length = rest.data[1];
    uint64_t long_length;
    if (is_event && type == TIME_STAMP)
        return 1 + sizeof(uint64_t);
    if (length != ESCAPE)
        return 2 + length;
    if (is_event && is_bare_number(type))
        return 2;
    if (rest.size < 2 + sizeof long_length)
        return UINT64_MAX;
    memcpy(&long_length, rest.data + 2, sizeof long_length);
    long_length = is_swapped ? __builtin_bswap64(long_length) : long_length;
    return 2 + sizeof long_length + HD_MIN(long_length, rest.size);
}

/** What comes before the count in a record that has a list: packed numbers (n) and bytes (b). */
static const char *fields_before_count(uint8_t type, enum hd_otf2_content content)
{
    enum { MAPPING_TABLE = 5, GROUP = 18, PROGRAM_BEGIN = 83 };
    if (content == HD_OTF2_EVENTS)
        return type == ATTRIBUTES ? "" : type == PROGRAM_BEGIN ? "n" : NULL;
    return type == GROUP                                                 ? "nnb"
           : type == MAPPING_TABLE && content == HD_OTF2_OWN_DEFINITIONS ? "b"
                                                                         : NULL;
}

static bool has_room_for_list(struct hd_bytes record, const char *fields, bool is_swapped)
{
    const uint8_t *bytes = (const uint8_t *)record.data;
    size_t at = bytes[1] == ESCAPE ? 2 + sizeof(uint64_t) : 2;
    for (; *fields && at < record.size; fields++)
        at += *fields == 'b' || bytes[at] == ESCAPE ? 1 : 1 + bytes[at];
    if (at >= record.size || bytes[at] > sizeof(uint64_t) || at + bytes[at] >= record.size)
        return false;
    uint64_t count = 0;
    for (size_t i = 0, size = bytes[at]; i < size; i++)
        count = count << 8 | bytes[at + (is_swapped ? i + 1 : size - i)];
    return count <= record.size;
}

bool hd_otf2_anchor_has_room(struct hd_bytes anchor)
{
    enum { VERSION_AT = 7, WITH_PROPERTIES = 2, TEXTS_AT = 46, TEXTS = 3 };
    uint32_t count;
    size_t at = TEXTS_AT;
    for (int text = 0; text < TEXTS && at < anchor.size; text++)
        at += strnlen(anchor.data + at, anchor.size - at) + 1;
    if (at + sizeof count > anchor.size || (uint8_t)anchor.data[VERSION_AT] < WITH_PROPERTIES)
        return at <= anchor.size && (uint8_t)anchor.data[VERSION_AT] < WITH_PROPERTIES;
    memcpy(&count, anchor.data + at, sizeof count);
    return (anchor.data[1] == BIG_END ? __builtin_bswap32(count) : count) <= anchor.size;
}

void hd_frame_otf2_chunk(struct hd_otf2_framing *framing, struct hd_otf2_layout layout,
                         uint64_t start, struct hd_bytes chunk)
{
    const bool is_last = chunk.size < layout.chunk_size;
    framing->ending = is_last ? HD_OTF2_CUT : HD_OTF2_DAMAGED;
    if (chunk.size < HEADER_SIZE)
        return;
    if (chunk.data[0] != CHUNK_HEADER ||
        (chunk.data[1] != LITTLE_END && chunk.data[1] != BIG_END)) {
        framing->ending = HD_OTF2_DAMAGED;
        return;
    }
    const bool holds_events = layout.content == HD_OTF2_EVENTS,
               is_swapped = chunk.data[1] == BIG_END;
    for (size_t at = HEADER_SIZE; at < chunk.size;) {
        const struct hd_bytes rest = {chunk.data + at, chunk.size - at};
        const uint8_t type = rest.data[0];
        if (type == END_OF_CHUNK && !is_last)
            framing->ending = HD_OTF2_GOES_ON;
        else if (type == END_OF_FILE && rest.size == 2 && rest.data[1] == END_OF_BUFFER)
            framing->ending = HD_OTF2_WHOLE;
        else if (type <= CHUNK_HEADER && rest.size > 2 &&
                 memcmp(rest.data, rest.data + 1, rest.size - 1) !=
                     0) // Or it is cut in its padding.
            framing->ending = HD_OTF2_DAMAGED;
        if (type <= CHUNK_HEADER || rest.size < 2)
            return;
        const uint64_t size = size_of_record(rest, holds_events, is_swapped);
        if (size > rest.size)
            return;
        const char *fields = fields_before_count(type, layout.content);
        if (fields && !has_room_for_list((struct hd_bytes){rest.data, size}, fields, is_swapped)) {
            framing->ending = HD_OTF2_DAMAGED;
            return;
        }
        at += size;
        if (!holds_events || (type != TIME_STAMP && type != ATTRIBUTES)) {
            framing->records++;
            framing->offset = start + at;
        }
    }
}

struct hd_otf2_framing hd_frame_otf2_file(const char *path, struct hd_otf2_layout layout)
{
    struct stat status;
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return (struct hd_otf2_framing){errno == ENOENT ? HD_OTF2_MISSING : HD_OTF2_UNREADABLE,
                                        .cause = errno};
    if (!S_ISREG(status.st_mode))
        return (struct hd_otf2_framing){HD_OTF2_UNREADABLE, .cause = EINVAL};
    struct hd_otf2_framing framing = {.ending = status.st_size ? HD_OTF2_GOES_ON : HD_OTF2_EMPTY};
    const size_t room = HD_MIN(layout.chunk_size, (uint64_t)status.st_size);
    HD_AUTO_FREE char *chunk = hd_allocate(room + 1, 1);
    for (uint64_t start = 0; chunk && framing.ending == HD_OTF2_GOES_ON;
         start += layout.chunk_size) {
        const ssize_t size = hd_read_at(fd, chunk, room, start);
        if (size < 0)
            return (struct hd_otf2_framing){HD_OTF2_UNREADABLE, errno, framing.records,
                                            framing.offset};
        hd_frame_otf2_chunk(&framing, layout, start, (struct hd_bytes){chunk, size});
    }
    return framing;
}
