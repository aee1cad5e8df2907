#include "base/file.h"
#include "base/spelling.h"
#include "cli/help.h"
#include "cli/output.h"

#include <getopt.h>
#include <stdarg.h>

enum { MOST_OPTIONS = 64, FIRST_INDEX = 256 };

struct parser {
    struct hd_option options[MOST_OPTIONS];
    struct option long_options[MOST_OPTIONS + 2];
    char letters[2 * MOST_OPTIONS + 4];
    size_t count;
};

int hd_wrong_call(const struct hd_command *command, const char *format, ...)
{
    char message[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hd_say("%s", message);
    if (!hd_is_silent())
        fprintf(stderr, "Try 'heddle %s%s--help'.\n", command ? command->name : "",
                command ? " " : "");
    return HD_EXIT_WRONG_CALL;
}

int hd_find_choice(const char *what, const char *name, const void *table, size_t stride,
                   struct hd_error *error)
{
    HD_AUTO_BUFFER struct hd_buffer names = {0};
    const char *known;
    for (int i = 0; (known = *(const char *const *)((const char *)table + i * stride)); i++) {
        if (strcmp(known, name) == 0)
            return i;
        hd_buffer_print(&names, "%s%s", i ? ", " : "", known);
    }
    hd_fail(error, HD_WRONG_CALL, "there is no %s '%.100s'; choose from %s", what, name,
            hd_buffer_text(&names));
    return -1;
}

static void prepare(struct parser *parser, const struct hd_command *command)
{
    char *letter = stpcpy(parser->letters, command->ends_at_operand ? "+:h" : ":h");
    for (size_t group = 0; group < HD_MOST_OPTION_GROUPS; group++) {
        for (const struct hd_option *option = command->groups[group].options;
             option && option->name; option++) {
            parser->long_options[parser->count] =
                (struct option){option->name,
                                !option->argument           ? no_argument
                                : hd_may_lack_value(option) ? optional_argument
                                                            : required_argument,
                                NULL, FIRST_INDEX + (int)parser->count};
            parser->options[parser->count++] = *option;
            if (option->letter)
                *letter++ = option->letter;
            if (option->letter && option->argument)
                *letter++ = ':';
        }
    }
    parser->long_options[parser->count] = (struct option){"help", no_argument, NULL, 'h'};
}

static const struct hd_option *option_for(const struct parser *parser, int code)
{
    for (size_t i = 0; code && i < parser->count; i++)
        if (code == FIRST_INDEX + (int)i || code == parser->options[i].letter)
            return &parser->options[i];
    return NULL;
}

static int complain(const struct parser *parser, const struct hd_command *command, const char *word)
{
    const struct hd_option *option = option_for(parser, optopt);
    if (option && option->argument)
        return hd_wrong_call(command, "--%s needs a value: %.*s", option->name,
                             hd_argument_length(option), option->argument);
    if (option)
        return hd_wrong_call(command, "--%s takes no value", option->name);
    if (optopt)
        return hd_wrong_call(command, "%s has no option '-%c'", command->name, optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    for (size_t i = 0; i < parser->count; i++)
        if (hd_is_near(name + 2, parser->options[i].name) ||
            hd_starts_with(parser->options[i].name, name + 2))
            return hd_wrong_call(command, "%s has no option '%s'; did you mean --%s?",
                                 command->name, name, parser->options[i].name);
    return hd_wrong_call(command, "%s has no option '%s'", command->name, name);
}

char **hd_parse_options(const struct hd_command *command, int argc, char **argv, void *settings,
                        int *status)
{
    struct parser parser = {0};
    prepare(&parser, command);
    opterr = 0;
    for (int code;
         (code = getopt_long(argc, argv, parser.letters, parser.long_options, NULL)) != -1;) {
        const struct hd_option *option = option_for(&parser, code);
        struct hd_error error = {0};
        if (code == 'h') {
            hd_print_help(&hd_terminal_style, command);
            *status = hd_finish_output();
        } else if (!option) {
            *status = complain(&parser, command, argv[optind - 1]);
        } else if (!option->take(settings, optarg, &error)) {
            *status = hd_wrong_call(command, "%s", error.cause);
        } else {
            continue;
        }
        return NULL;
    }
    return argv + optind;
}
