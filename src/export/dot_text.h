// dot_text.h: writes a picture in Graphviz's language.
#pragma once
#include "export/picture.h"

#include <stdio.h>

/** `caption` is lines, and ends with NULL. */
void hd_write_dot(const struct hd_picture *picture, const char *const *caption, FILE *out);
