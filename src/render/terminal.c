#include "render/terminal.h"

#include "base/launcher.h"
#include "base/units.h"
#include "base/utf8.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { NARROWEST = 20, USUAL_WIDTH = 80 };

struct hd_terminal hd_terminal_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM"),
               *columns = getenv("COLUMNS");
    const bool is_terminal = isatty(fileno(out));
    struct winsize size = {0};
    int64_t width = 0;
    if ((!columns || !hd_parse_integer(columns, 1, 10000, &width)) && is_terminal)
        width =
            ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH;
    // A launcher gives its ranks a terminal even if its own output goes to a file.
    return (struct hd_terminal){
        .out = out,
        .width = width ? (int)HD_MAX(width, NARROWEST) : 0,
        .has_colour = is_terminal && !hd_find_placement().has_rank && !(no_colour && *no_colour) &&
                      !(kind && strcmp(kind, "dumb") == 0),
        .has_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
    };
}

void hd_set_style(const struct hd_terminal *terminal, enum hd_style style)
{
    static const char *const codes[] = {
        [HD_PLAIN] = "0",     [HD_BOLD] = "0;1",   [HD_FAINT] = "0;2", [HD_RED] = "0;1;31",
        [HD_YELLOW] = "0;33", [HD_GREEN] = "0;32", [HD_CYAN] = "0;36"};
    if (terminal->has_colour)
        fprintf(terminal->out, "\033[%sm", codes[style]);
}

/** One character as it is shown. */
struct glyph {
    char bytes[12];
    int width;
};

static bool is_control(int32_t character)
{
    // With those that turn the direction of what follows, and so would scramble a row.
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static struct glyph next_glyph(const char **text)
{
    const char *start = *text;
    const int32_t character = hd_utf8_next(text);
    struct glyph glyph = {.width = 1};
    if (character > 0xff && is_control(character)) {
        glyph.width = snprintf(glyph.bytes, sizeof glyph.bytes, "\\u%04x", (unsigned)character);
    } else if (is_control(character)) {
        glyph.width = snprintf(glyph.bytes, sizeof glyph.bytes, "\\x%02x",
                               character < 0 ? (uint8_t)*start : (unsigned)character);
    } else {
        memcpy(glyph.bytes, start, *text - start);
        const int width = character < 0x80 ? 1 : wcwidth(character);
        glyph.width = width < 0 ? 1 : width;
    }
    return glyph;
}

int hd_text_width(const char *text)
{
    int width = 0;
    while (*text)
        width += next_glyph(&text).width;
    return width;
}

void hd_put_text(const struct hd_terminal *terminal, const char *text)
{
    while (*text)
        fputs(next_glyph(&text).bytes, terminal->out);
}

int hd_put_fitted(const struct hd_terminal *terminal, const char *text, int width)
{
    const int whole = hd_text_width(text), dots = terminal->has_unicode ? 1 : 2;
    if (whole <= width) {
        hd_put_text(terminal, text);
        return whole;
    }
    const int room = HD_MAX(width - dots, 0), head = room / 3; // The end tells most.
    int taken = dots;
    bool has_dots = false;
    for (int passed = 0; *text;) {
        const struct glyph glyph = next_glyph(&text);
        const bool shown = passed + glyph.width <= head || whole - passed <= room - head;
        passed += glyph.width;
        if (shown) {
            fputs(glyph.bytes, terminal->out);
            taken += glyph.width;
        } else if (!has_dots) {
            fputs(terminal->has_unicode ? "…" : "..", terminal->out);
            has_dots = true;
        }
    }
    return taken;
}

void hd_put_wrapped(const struct hd_terminal *terminal, const char *text, int column, int indent)
{
    if (!terminal->width) {
        hd_put_text(terminal, text);
        return;
    }
    for (bool first = true; *(text += strspn(text, " ")); first = false) {
        HD_AUTO_FREE char *word = hd_copy_text(text, strcspn(text, " "));
        if (!word)
            return;
        text += strlen(word);
        if (column > indent && column + !first + hd_text_width(word) > terminal->width) {
            fputc('\n', terminal->out);
            hd_put_spaces(terminal, column = indent);
        } else if (!first) {
            hd_put_spaces(terminal, 1);
            column++;
        }
        // A path or a name is of no use in part, so a word that is too long is left to run over.
        hd_put_text(terminal, word);
        column += hd_text_width(word);
    }
}

void hd_put_spaces(const struct hd_terminal *terminal, int count)
{
    fprintf(terminal->out, "%*s", HD_MAX(count, 0), "");
}

void hd_put_bar(const struct hd_terminal *terminal, double fraction, int width)
{
    static const char *const parts[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int eighths = fraction > 0 ? (int)(HD_MIN(fraction, 1) * width * 8 + 0.5) : 0;
    for (int i = 0; i < width; i++, eighths -= 8)
        fputs(terminal->has_unicode ? parts[eighths < 0 ? 0 : HD_MIN(eighths, 8)]
              : eighths >= 4        ? "#"
                                    : " ",
              terminal->out);
}
