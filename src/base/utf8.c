#include "base/utf8.h"

int32_t hd_utf8_next(const char **text)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return HD_INVALID_CHARACTER;
    const int extra = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    int32_t character = bytes[0] & (0x3f >> extra);
    for (int i = 1; i <= extra; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return HD_INVALID_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < least[extra] || character > 0x10ffff ||
        (character >= 0xd800 && character < 0xe000))
        return HD_INVALID_CHARACTER;
    *text += extra;
    return character;
}

struct hd_bytes hd_valid_text(const char *text, struct hd_buffer *room)
{
    const char *valid = text;
    room->count = 0;
    for (const char *start; *(start = text);) {
        if (hd_utf8_next(&text) == HD_INVALID_CHARACTER) {
            hd_buffer_append(room, valid, start - valid);
            hd_buffer_print(room, HD_REPLACEMENT_TEXT);
            valid = text;
        }
    }
    if (!room->count)
        return (struct hd_bytes){valid, text - valid};
    hd_buffer_append(room, valid, text - valid);
    return hd_bytes_of(hd_buffer_text(room));
}
