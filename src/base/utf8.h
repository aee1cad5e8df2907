// utf8.h: decoding of text that may not be valid.
#pragma once
#include <stdint.h>

enum { HD_INVALID_CHARACTER = -1 };
#define HD_REPLACEMENT_TEXT "\xef\xbf\xbd"

/**
 * Decodes one character of NUL-terminated text and steps over it. A byte that starts no valid
 * sequence is stepped over alone, and yields HD_INVALID_CHARACTER.
 */
int32_t hd_utf8_next(const char **text);
