// utf8.h: decoding of text that may not be valid.
#pragma once
#include "base/buffer.h"

enum { HD_INVALID_CHARACTER = -1 };
#define HD_REPLACEMENT_TEXT "\xef\xbf\xbd"

/**
 * Decodes one character of NUL-terminated text and steps over it. A byte that starts no valid
 * sequence is stepped over alone, and yields HD_INVALID_CHARACTER.
 */
int32_t hd_utf8_next(const char **text);
/** The text itself, or a copy in `room` with the replacement for each such byte. */
struct hd_bytes hd_valid_text(const char *text, struct hd_buffer *room);
