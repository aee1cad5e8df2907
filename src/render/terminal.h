// terminal.h: writing for people: widths, colours, and text that stays text.
#pragma once
#include "base/buffer.h"

#include <stdio.h>

struct hd_terminal {
    FILE *out;
    int width; // Of the terminal, or 0 in a pipe, where nothing is cut or wrapped.
    bool has_colour, has_unicode;
};

enum hd_style { HD_PLAIN, HD_BOLD, HD_FAINT, HD_RED, HD_YELLOW, HD_GREEN, HD_CYAN };

/** Colour only on a terminal, and not with NO_COLOR. COLUMNS sets the width, in a pipe too. */
struct hd_terminal hd_terminal_for(FILE *out);

/** Applies until the next call. */
void hd_set_style(const struct hd_terminal *terminal, enum hd_style style);

/** The columns that hd_put_text() would take. */
int hd_text_width(const char *text);
/** Spells out control characters and invalid bytes, so that no name can steer the terminal. */
void hd_put_text(const struct hd_terminal *terminal, const char *text);
/** The same, with the middle left out if it is wider than `width`. Returns the columns taken. */
int hd_put_fitted(const struct hd_terminal *terminal, const char *text, int width);
/** The same, broken at spaces, for a cursor at column `column`. Later lines start at `indent`. */
void hd_put_wrapped(const struct hd_terminal *terminal, const char *text, int column, int indent);
void hd_put_spaces(const struct hd_terminal *terminal, int count);
/** Fills `width` columns with a bar for a fraction from 0 to 1. */
void hd_put_bar(const struct hd_terminal *terminal, double fraction, int width);
