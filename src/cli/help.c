#include "cli/command.h"

enum { TERM_WIDTH = 26, PIPE_WIDTH = 80, WIDEST = 100 };

struct hd_terminal hd_help_terminal(void)
{
    struct hd_terminal terminal = hd_terminal_for(stdout);
    terminal.width = terminal.width ? HD_MIN(terminal.width, WIDEST) : PIPE_WIDTH;
    return terminal;
}

void hd_print_help_title(const struct hd_terminal *terminal, const char *title)
{
    hd_set_style(terminal, HD_BOLD);
    fprintf(terminal->out, "\n%s:", title);
    hd_set_style(terminal, HD_PLAIN);
    fputc('\n', terminal->out);
}

void hd_print_help_entry(const struct hd_terminal *terminal, const char *term, const char *text)
{
    const int column = fprintf(terminal->out, "  %-*s ", TERM_WIDTH - 3, term);
    hd_put_wrapped(terminal, text, column, TERM_WIDTH);
    fputc('\n', terminal->out);
}

static void print_options(const struct hd_terminal *terminal, const struct hd_option_group *group)
{
    hd_print_help_title(terminal, group->title);
    for (const struct hd_option *option = group->options; option->name; option++) {
        char term[80], letter[5] = "";
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c, ", option->letter);
        snprintf(term, sizeof term, "%s--%s%s%s", letter, option->name,
                 hd_may_lack_value(option) ? "" : " ", option->argument ? option->argument : "");
        hd_print_help_entry(terminal, term, option->help);
    }
}

void hd_print_help(const struct hd_command *command)
{
    const struct hd_terminal terminal = hd_help_terminal();
    printf("Usage: heddle %s%s%s\n\n", command->name, *command->usage ? " " : "", command->usage);
    hd_put_wrapped(&terminal, command->description, 0, 0);
    putchar('\n');
    for (size_t i = 0; i < HD_MOST_OPTION_GROUPS && command->groups[i].options; i++)
        print_options(&terminal, &command->groups[i]);
    if (command->list_choices)
        command->list_choices(&terminal);
    hd_print_help_title(&terminal, "Examples");
    fputs(command->examples, stdout);
}
