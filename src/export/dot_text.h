// dot_text.h: writes a picture in Graphviz's language.
#pragma once
#include "export/picture.h"

#include <stdio.h>

/** `caption` is lines, and ends with NULL. */
void hd_write_dot(const struct hd_picture *picture, const char *const *caption, FILE *out);
/** For within quotes. The middle of a text of more characters is left out. */
void hd_put_dot_text(FILE *out, const char *text, size_t longest);
