// json_text.h: text and reals as JSON has them.
#pragma once
#include <stdio.h>

/** Quoted, with invalid bytes replaced and control characters escaped; NULL is null. */
void hd_put_json_string(FILE *out, const char *text);
/** With as few digits as give it back exactly; an infinity or a NaN is null. */
void hd_put_json_real(FILE *out, double real);
/** With as few digits as give it back. */
void hd_print_real(char *text, size_t size, double real);
