// command.h: a command and its options, as one table that serves parsing, --help, the manual
// pages and completion in shells.
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "render/terminal.h"

enum { HD_EXIT_OK, HD_EXIT_FAILURE, HD_EXIT_WRONG_CALL, HD_EXIT_HAS_GROWN };

struct hd_option {
    const char *name;
    char letter; // 0 if it has none.
    // NULL if it takes none; "[=WHAT]" if it may be left out. After a space may come values that a
    // shell is to offer, as in "FORMAT text|csv".
    const char *argument;
    const char *help;
    /** Stores the value, which is NULL for a flag, in the command's settings. */
    bool (*take)(void *settings, const char *value, struct hd_error *error);
};

static inline bool hd_may_lack_value(const struct hd_option *option)
{
    return option->argument && option->argument[0] == '[' && option->argument[1] == '=';
}

/** The length of the argument's name, for "%.*s". */
static inline int hd_argument_length(const struct hd_option *option)
{
    return option->argument ? (int)strcspn(option->argument, " ") : 0;
}

/** Its options end with a row of zeros. */
struct hd_option_group {
    const char *title;
    const struct hd_option *options;
};

/** A list that is kept elsewhere, such as that of the views. */
struct hd_choices {
    const char *title;
    const char *option; // The one whose values they are, or NULL.
    /** NULL after the last. Either all have a description to add, or none has. */
    const char *(*name)(size_t index, struct hd_buffer *description);
    const char *others; // Ends a list that has no descriptions.
};

enum { HD_MOST_OPTION_GROUPS = 6 };

struct hd_command {
    const char *name, *summary;
    const char *usage, *description;
    struct hd_option_group groups[HD_MOST_OPTION_GROUPS];
    const struct hd_choices *choices; // May be NULL.
    const char *examples;             // Lines.
    bool ends_at_operand;             // What follows the first operand belongs to another program.
    int (*run)(int argc, char **argv);
};

extern const struct hd_command hd_record_command, hd_report_command, hd_view_command,
    hd_export_command, hd_query_command, hd_diff_command, hd_check_command, hd_flags_command,
    hd_doctor_command;
/** All of them, and then NULL. */
extern const struct hd_command *const hd_commands[];

/** NULL if there is none of that name. */
const struct hd_command *hd_find_command(const char *name);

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
