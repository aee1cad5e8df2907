#include "base/process.h"
#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "collect/program.h"

enum { MOST_FLAGS = 3 };

/** From the best down. */
static const struct way {
    const char *flags[MOST_FLAGS];
    bool needs_library;
} ways[] = {
    // -fprofile is -pg without gprof's start-up code, which would run a timer and write gmon.out.
    {{"-fprofile", "-mfentry", "-minstrument-return=call"}, true},
    {{"-finstrument-functions-after-inlining"}, false},
    {{"-finstrument-functions"}, false},
};

struct settings {
    bool only_compile, only_link;
};

static bool take_compile(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->only_compile = true;
}

static bool take_link(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->only_link = true;
}

/** Returns the compiler's exit status. */
static int try_way(const char *compiler, const struct way *way)
{
    const char *command[] = {compiler,    "-###",        "-c",          "-x",          "c",
                             "/dev/null", way->flags[0], way->flags[1], way->flags[2], NULL};
    HD_AUTO_BUFFER struct hd_buffer ignored = {0};
    return hd_run_quietly(command, &ignored);
}

static bool add_link_flags(struct hd_buffer *line, struct hd_error *error)
{
    HD_AUTO_FREE char *folder = hd_find_probes(error);
    if (!folder)
        return false;
    HD_AUTO_FREE char *search = hd_format("-L%s", folder);
    HD_AUTO_FREE char *run_path = hd_format("-Wl,-rpath,%s", folder);
    // Lazy binding would lose r10 and r11 at the first exit. The rest lets it come before the
    // sources.
    const char *const words[] = {search, run_path, "-Wl,-z,now,--push-state,--no-as-needed",
                                 "-lheddle", "-Wl,--pop-state"};
    for (size_t i = 0; search && run_path && i < HD_COUNT(words); i++)
        hd_append_shell_word(line, words[i]);
    return hd_check_memory(error);
}

static int run_flags(int argc, char **argv)
{
    struct settings settings = {0};
    int status;
    char **operands = hd_parse_options(&hd_flags_command, argc, argv, &settings, &status);
    if (!operands)
        return status;
    if (operands[0] && operands[1])
        return hd_wrong_call(&hd_flags_command, "flags takes one compiler");
    const char *usual = getenv("CC"), *compiler = *operands ? *operands
                                                  : usual && *usual && !strchr(usual, ' ') ? usual
                                                                                           : "cc";
    const struct way *way = ways;
    while (way < ways + HD_COUNT(ways) && (status = try_way(compiler, way)) != 0)
        way++;
    if (status) {
        hd_say(status < 0 || status == HD_EXIT_NOT_FOUND
                   ? "cannot run the compiler '%s'"
                   : "'%s' takes none of the flags that add hooks; gcc and clang do",
               compiler);
        return HD_EXIT_FAILURE;
    }
    HD_AUTO_BUFFER struct hd_buffer line = {0};
    struct hd_error error = {0};
    const bool both = settings.only_compile == settings.only_link;
    for (size_t i = 0; (both || settings.only_compile) && i < MOST_FLAGS && way->flags[i]; i++)
        hd_append_shell_word(&line, way->flags[i]);
    if ((both || settings.only_link) && way->needs_library && !add_link_flags(&line, &error))
        return hd_say_error(&error);
    puts(hd_buffer_text(&line));
    return hd_finish_output();
}

static const struct hd_option options[] = {
    {"compile", 0, NULL, "print only those for compiling", take_compile},
    {"link", 0, NULL, "print only those for linking; there may be none", take_link},
    {0},
};

const struct hd_command hd_flags_command = {
    .name = "flags",
    .summary = "print the compiler flags for tracing calls",
    .usage = "[options] [COMPILER]",
    .description = "Asks a compiler (by default $CC, or cc) which hooks it can put on calls, and "
                   "prints the flags for the cheapest. "
                   "`heddle record --calls` then traces all code that was built with them. Without "
                   "heddle the program runs as before, a few nanoseconds slower for each call.",
    .groups = {{"Options", options}},
    .examples = "  gcc -O2 -g $(heddle flags gcc) app.c -o app\n"
                "  make CXXFLAGS=\"-O2 $(heddle flags --compile mpicxx)\" LDFLAGS=\"$(heddle flags "
                "--link mpicxx)\"\n",
    .run = run_flags,
};
