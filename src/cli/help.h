// help.h: what the table of commands tells a user.
#pragma once
#include "cli/command.h"

/** How the parts of a page are written to stdout. */
struct hd_help_style {
    void (*heading)(const struct hd_command *command); // NULL for the overview.
    void (*title)(const char *title);
    void (*entry)(const char *term, const char *text);
    void (*paragraph)(const char *text);
    void (*lines)(const char *lines);
    void (*ending)(const struct hd_command *command);
};

/** For --help, and for man. */
extern const struct hd_help_style hd_terminal_style, hd_manual_style;

#define HD_TAGLINE "profiler and tracer for parallel programs"

/** Without a command, the overview. */
void hd_print_help(const struct hd_help_style *style, const struct hd_command *command);

/**
 * `words` are those after "heddle", up to the cursor. Prints what the last may become, one on a
 * line, with a tab before any description; or nothing, where a shell is to offer files.
 */
void hd_print_completions(char **words, int count);
