#include "cli/help.h"

static void print_options(const struct hd_help_style *style, const struct hd_option_group *group)
{
    style->title(group->title);
    for (const struct hd_option *option = group->options; option->name; option++) {
        char term[80], letter[5] = "";
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c, ", option->letter);
        snprintf(term, sizeof term, "%s--%s%s%.*s", letter, option->name,
                 option->argument && !hd_may_lack_value(option) ? " " : "",
                 hd_argument_length(option), option->argument ? option->argument : "");
        style->entry(term, option->help);
    }
}

static void print_choices(const struct hd_help_style *style, const struct hd_choices *choices)
{
    HD_AUTO_BUFFER struct hd_buffer description = {0}, names = {0};
    style->title(choices->title);
    const char *name;
    for (size_t i = 0; (name = choices->name(i, &description)); i++, description.count = 0) {
        if (description.count)
            style->entry(name, hd_buffer_text(&description));
        else
            hd_buffer_print(&names, "%s, ", name);
    }
    if (names.count) {
        hd_buffer_print(&names, "%s", choices->others);
        style->paragraph(hd_buffer_text(&names));
    }
}

static void print_overview(const struct hd_help_style *style)
{
    style->title("Commands");
    for (const struct hd_command *const *command = hd_commands; *command; command++)
        style->entry((*command)->name, (*command)->summary);
    style->title("Example");
    style->lines("  heddle record -- ./app input.dat\n  heddle report\n");
}

static void print_command(const struct hd_help_style *style, const struct hd_command *command)
{
    for (size_t i = 0; i < HD_MOST_OPTION_GROUPS && command->groups[i].options; i++)
        print_options(style, &command->groups[i]);
    if (command->choices)
        print_choices(style, command->choices);
    style->title("Examples");
    style->lines(command->examples);
}

void hd_print_help(const struct hd_help_style *style, const struct hd_command *command)
{
    style->heading(command);
    if (command)
        print_command(style, command);
    else
        print_overview(style);
    style->ending(command);
}
