#include "base/file.h"
#include "base/process.h"
#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "collect/program.h"
#include "symbols/function_list.h"

#include <unistd.h>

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
    bool only_compile, only_link, is_static;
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

static bool take_static(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->is_static = true;
}

/** Returns the compiler's exit status. */
static int try_way(const char *compiler, const struct way *way)
{
    // It may be several words, as in "ccache gcc".
    HD_AUTO_FREE char *words = hd_format("%s", compiler);
    HD_AUTO_VECTOR HD_VECTOR(const char *) command = {0};
    const char *const ours[] = {"-###",        "-c",          "-x",          "c", "/dev/null",
                                way->flags[0], way->flags[1], way->flags[2], NULL};
    const char *separators = access(compiler, X_OK) == 0 ? "" : " ";
    char *rest = words;
    for (const char *word; rest && (word = strtok_r(NULL, separators, &rest));)
        HD_PUSH(command, word);
    for (size_t i = 0; i < HD_COUNT(ours); i++)
        HD_PUSH(command, ours[i]);
    HD_AUTO_BUFFER struct hd_buffer ignored = {0};
    return hd_memory_failed() ? -1 : hd_run_quietly(command.at, &ignored);
}

static void add_word(struct hd_buffer *line, const char *before, const char *folder,
                     const char *after)
{
    HD_AUTO_FREE char *word = hd_format("%s%s%s", before, folder, after);
    hd_append_shell_word(line, word ? word : "");
}

/** They may stand before the sources, as well as after. */
static bool add_link_flags(struct hd_buffer *line, const struct way *way, bool is_static,
                           struct hd_error *error)
{
    HD_AUTO_FREE char *folder = hd_find_probes(error);
    if (!folder)
        return false;
    if (is_static) {
        add_word(line, "-Wl,-u,", way->needs_library ? HD_EXIT_HOOK : HD_PROFILE_HOOK, "");
        add_word(line, "-Wl,", folder, "/libheddle.a");
    } else if (way->needs_library) {
        add_word(line, "-L", folder, "");
        add_word(line, "-Wl,-rpath,", folder, "");
        add_word(line, "-Wl,", folder, "/heddle/early-binding.o");
        // With other linkers than GNU's, lazy binding would lose r10 and r11 at the first exit.
        hd_buffer_print(line, " -Wl,-z,now,--push-state,--no-as-needed -lheddle -Wl,--pop-state");
    }
    return hd_check_memory(error);
}

static int print_julia_folder(void)
{
    HD_AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    HD_AUTO_FREE char *expected = program
                                      ? hd_format("%.*s../share/heddle/julia",
                                                  (int)(hd_base_name(program) - program), program)
                                      : NULL;
    HD_AUTO_FREE char *folder = expected ? realpath(expected, NULL) : NULL;
    if (!folder) {
        hd_say("heddle is not installed whole: share/heddle/julia is missing");
        return HD_EXIT_FAILURE;
    }
    puts(folder);
    return hd_finish_output();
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
    if (*operands && strcmp(*operands, "julia") == 0)
        return print_julia_folder();
    const char *usual = getenv("CC"), *compiler = *operands         ? *operands
                                                  : usual && *usual ? usual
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
    if ((both || settings.only_link) && !add_link_flags(&line, way, settings.is_static, &error))
        return hd_say_error(&error);
    puts(hd_buffer_text(&line));
    return hd_finish_output();
}

static const struct hd_option options[] = {
    {"compile", 0, NULL, "print only those for compiling", take_compile},
    {"link", 0, NULL, "print only those for linking; there may be none", take_link},
    {"static", 0, NULL, "print those for a program that is linked with -static or -static-pie",
     take_static},
    {0},
};

const struct hd_command hd_flags_command = {
    .name = "flags",
    .summary = "print the compiler flags for tracing calls",
    .usage = "[options] [COMPILER]",
    .description = "Asks a compiler (by default $CC, or cc) which hooks it can put on calls, and "
                   "prints the flags for the cheapest. "
                   "`heddle record --calls` then traces all code that was built with them. Without "
                   "heddle the program runs as before, a few nanoseconds slower for each call. For "
                   "`julia` it prints the folder of the module Heddle, for LOAD_PATH.",
    .groups = {{"Options", options}},
    .examples = "  heddle flags clang++\n"
                "  gcc -O2 -g $(heddle flags gcc) app.c -o app\n"
                "  make CXXFLAGS=\"-O2 $(heddle flags --compile mpicxx)\" LDFLAGS=\"$(heddle flags "
                "--link mpicxx)\"\n",
    .run = run_flags,
};
