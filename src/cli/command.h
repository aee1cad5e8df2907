// command.h: a command and its options, as one table that serves both parsing and --help.
#pragma once
#include "base/error.h"
#include "render/terminal.h"

enum { HD_EXIT_OK, HD_EXIT_FAILURE, HD_EXIT_WRONG_CALL, HD_EXIT_HAS_GROWN };

struct hd_option {
    const char *name;
    char letter;          // 0 if it has none.
    const char *argument; // NULL if it takes none; "[=WHAT]" if it may be left out.
    const char *help;
    /** Stores the value, which is NULL for a flag, in the command's settings. */
    bool (*take)(void *settings, const char *value, struct hd_error *error);
};

static inline bool hd_may_lack_value(const struct hd_option *option)
{
    return option->argument && option->argument[0] == '[' && option->argument[1] == '=';
}

/** Its options end with a row of zeros. */
struct hd_option_group {
    const char *title;
    const struct hd_option *options;
};

enum { HD_MOST_OPTION_GROUPS = 6 };

struct hd_command {
    const char *name, *summary;
    const char *usage, *description;
    struct hd_option_group groups[HD_MOST_OPTION_GROUPS];
    void (*list_choices)(const struct hd_terminal *terminal); // May be NULL.
    const char *examples;                                     // Lines.
    bool ends_at_operand; // What follows the first operand belongs to another program.
    int (*run)(int argc, char **argv);
};

extern const struct hd_command hd_record_command, hd_report_command, hd_view_command,
    hd_export_command, hd_query_command, hd_diff_command, hd_check_command, hd_flags_command,
    hd_doctor_command;

/** Returns the operands, which end with NULL. Or returns NULL with the status to exit with. */
char **hd_parse_options(const struct hd_command *command, int argc, char **argv, void *settings,
                        int *status);
/** Says what is wrong and where help is. Returns HD_EXIT_WRONG_CALL. */
int hd_wrong_call(const struct hd_command *command, const char *format, ...) HD_PRINTF(2, 3);

/**
 * The index of `name` in a table whose rows, `stride` bytes each, start with their names and end
 * with a NULL one. Otherwise -1, and `error` lists the names.
 */
int hd_find_choice(const char *what, const char *name, const void *table, size_t stride,
                   struct hd_error *error);

void hd_print_help(const struct hd_command *command);
void hd_print_help_title(const struct hd_terminal *terminal, const char *title);
void hd_print_help_entry(const struct hd_terminal *terminal, const char *term, const char *text);
/** Standard output, at a width that suits help text in a pipe too. */
struct hd_terminal hd_help_terminal(void);
