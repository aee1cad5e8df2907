#include "cli/help.h"

enum { TERM_WIDTH = 26, PIPE_WIDTH = 80, WIDEST = 100 };

static struct hd_terminal terminal;

static void put_wrapped(const char *text, int column, int indent)
{
    hd_put_wrapped(&terminal, text, column, indent);
    putchar('\n');
}

static void put_heading(const struct hd_command *command)
{
    terminal = hd_terminal_for(stdout);
    terminal.width = terminal.width ? HD_MIN(terminal.width, WIDEST) : PIPE_WIDTH;
    if (!command) {
        puts("Usage: heddle COMMAND [options]\n\nA " HD_TAGLINE ".");
        return;
    }
    printf("Usage: heddle %s%s%s\n\n", command->name, *command->usage ? " " : "", command->usage);
    put_wrapped(command->description, 0, 0);
}

static void put_title(const char *title)
{
    hd_set_style(&terminal, HD_BOLD);
    printf("\n%s:", title);
    hd_set_style(&terminal, HD_PLAIN);
    putchar('\n');
}

static void put_entry(const char *term, const char *text)
{
    put_wrapped(text, printf("  %-*s ", TERM_WIDTH - 3, term), TERM_WIDTH);
}

static void put_paragraph(const char *text) { put_wrapped(text, printf("  "), 2); }

static void put_lines(const char *lines) { fputs(lines, stdout); }

static void put_ending(const struct hd_command *command)
{
    if (!command)
        puts("\n'heddle COMMAND --help' tells more, and 'heddle --version' what is built in.");
}

const struct hd_help_style hd_terminal_style = {put_heading,   put_title, put_entry,
                                                put_paragraph, put_lines, put_ending};
