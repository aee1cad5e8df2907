#include "base/bytes.h"
#include "base/file.h"
#include "cli/help.h"

/** The word at the cursor. Its first `settled` bytes stay, as "--view=" does. */
struct typed {
    const char *word;
    int settled;
};

static void offer(struct typed typed, const char *lead, struct hd_bytes name, const char *text)
{
    char candidate[200];
    snprintf(candidate, sizeof candidate, "%.*s%s%.*s", typed.settled, typed.word, lead,
             (int)name.size, (const char *)name.data);
    if (hd_starts_with(candidate, typed.word))
        printf("%s%s%s\n", candidate, *text ? "\t" : "", text);
}

static void offer_commands(struct typed typed)
{
    for (const struct hd_command *const *command = hd_commands; *command; command++)
        offer(typed, "", hd_bytes_of((*command)->name), (*command)->summary);
}

static void offer_options(struct typed typed, const struct hd_command *command)
{
    for (size_t i = 0; i < HD_MOST_OPTION_GROUPS && command->groups[i].options; i++)
        for (const struct hd_option *option = command->groups[i].options; option->name; option++)
            offer(typed, "--", hd_bytes_of(option->name), option->help);
    offer(typed, "--", hd_bytes_of("help"), "tell what this command does");
}

static void offer_choices(struct typed typed, const struct hd_choices *choices)
{
    const char *comma = strrchr(typed.word, ','), *name;
    if (comma)
        typed.settled = (int)(comma + 1 - typed.word);
    HD_AUTO_BUFFER struct hd_buffer description = {0};
    for (size_t i = 0; (name = choices->name(i, &description)); i++, description.count = 0)
        offer(typed, "", hd_bytes_of(name), hd_buffer_text(&description));
}

static void offer_values(struct typed typed, const struct hd_command *command,
                         const struct hd_option *option)
{
    const struct hd_choices *choices = command->choices;
    if (choices && choices->option && strcmp(choices->option, option->name) == 0) {
        offer_choices(typed, choices);
        return;
    }
    const char *space = strchr(option->argument, ' ');
    for (struct hd_bytes rest = hd_bytes_of(space ? space + 1 : option->argument); rest.size;) {
        const struct hd_bytes value = hd_take_until(&rest, '|');
        if (value.size && *value.data >= 'a' && *value.data <= 'z') // Capitals stand for anything.
            offer(typed, "", value, "");
    }
}

/** The option that takes a value, and that the word names with all before any "=". */
static const struct hd_option *option_with_value(const struct hd_command *command, const char *word)
{
    struct hd_bytes rest = hd_bytes_of(word), name = hd_take_until(&rest, '=');
    const bool is_long = hd_take(&name, "--");
    const int letter = !is_long && name.size == 2 && *word == '-' ? word[1] : -1;
    for (size_t i = 0; i < HD_MOST_OPTION_GROUPS && command->groups[i].options; i++)
        for (const struct hd_option *option = command->groups[i].options; option->name; option++)
            if (option->argument &&
                (is_long ? hd_is(name, option->name) : letter == option->letter))
                return option;
    return NULL;
}

static void complete_command(const struct hd_command *command, char **words, int count)
{
    const struct hd_option *awaiting = NULL;
    for (int i = 0; i < count - 1; i++) {
        if (!awaiting &&
            (strcmp(words[i], "--") == 0 || (command->ends_at_operand && *words[i] != '-')))
            return;
        const struct hd_option *option = awaiting ? NULL : option_with_value(command, words[i]);
        awaiting = option && !hd_may_lack_value(option) && !strchr(words[i], '=') ? option : NULL;
    }
    const char *word = words[count - 1], *equals = strchr(word, '=');
    const struct hd_option *joined = equals ? option_with_value(command, word) : NULL;
    if (awaiting)
        offer_values((struct typed){word, 0}, command, awaiting);
    else if (joined)
        offer_values((struct typed){word, (int)(equals + 1 - word)}, command, joined);
    else if (*word == '-')
        offer_options((struct typed){word, 0}, command);
}

void hd_print_completions(char **words, int count)
{
    const struct hd_command *command = count > 1 ? hd_find_command(words[0]) : NULL;
    if (command)
        complete_command(command, words + 1, count - 1);
    else if (count == 1 || (count == 2 && strcmp(words[0], "help") == 0))
        offer_commands((struct typed){words[count - 1], 0});
}
