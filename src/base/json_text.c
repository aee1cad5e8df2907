#include "base/json_text.h"

#include "base/utf8.h"

#include <math.h>
#include <stdlib.h>

void hd_put_json_string(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    while (*text) {
        const char *start = text;
        const int32_t character = hd_utf8_next(&text);
        if (character == HD_INVALID_CHARACTER)
            fputs(HD_REPLACEMENT_TEXT, out);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", character);
        else if (character < ' ' || (character >= 0x7f && character < 0xa0))
            fprintf(out, "\\u%04x", (unsigned)character);
        else
            fwrite_unlocked(start, 1, text - start, out);
    }
    fputc('"', out);
}

void hd_print_real(char *text, size_t size, double real)
{
    snprintf(text, size, "%.15g", real);
    if (strtod(text, NULL) != real)
        snprintf(text, size, "%.17g", real);
}

void hd_put_json_real(FILE *out, double real)
{
    char text[32];
    hd_print_real(text, sizeof text, real);
    fputs(isfinite(real) ? text : "null", out);
}
