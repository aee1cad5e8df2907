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
/** With the replacement in the place of each such byte. */
void hd_append_valid_text(struct hd_buffer *buffer, const char *text);
