#include "collect/preflight.h"

#include "base/file.h"
#include "base/spelling.h"
#include "collect/calls.h"
#include "collect/program_files.h"
#include "symbols/demangle.h"

#include <stdio.h>

enum { MOST_NEAR_NAMES = 5 };

struct inspection {
    const struct hd_record_options *options;
    struct hd_program_files files;
    const char *program;
    bool has_hooked_file;
    struct hd_error *error;
};

static bool has_hooks(const struct inspection *inspection, const struct hd_program_file *file)
{
    Elf *elf = file->file.elf;
    // A program has the hooks in it if it is linked with libheddle.a.
    return hd_elf_imports(elf, HD_EXIT_HOOK) || hd_elf_imports(elf, HD_PROFILE_HOOK) ||
           (file == inspection->files.all.at &&
            hd_defines(&file->functions, "hd_decide_call_mode"));
}

static bool can_trace(const struct inspection *inspection, const struct hd_program_file *file)
{
    const struct hd_record_options *options = inspection->options;
    const bool is_patched = hd_may_patch(options) && !inspection->files.is_static &&
                            !hd_elf_has_hooks(file->file.elf) &&
                            (options->traced_files.count ||
                             (!inspection->has_hooked_file &&
                              (options->traced.count || file == inspection->files.all.at)));
    HD_AUTO_FREE char *path = realpath(file->path, NULL);
    return hd_file_is_chosen(options, path ? path : file->path) &&
           (is_patched || has_hooks(inspection, file));
}

/** Without namespaces, template arguments and parameters. */
static const char *last_word(char *name)
{
    const char *anonymous = "(anonymous namespace)::";
    name += hd_starts_with(name, anonymous) ? strlen(anonymous) : 0;
    name[strcspn(name, "(<")] = '\0';
    char *word = name + strlen(name);
    while (word > name && !strchr(": ", word[-1]))
        word--;
    return word;
}

/** 0 if it is not near at all. */
static int nearness(const char *typed, const char *name)
{
    HD_AUTO_FREE char *typed_copy = hd_format("%s", typed);
    HD_AUTO_FREE char *name_copy = hd_format("%s", name);
    if (!typed_copy || !name_copy)
        return 0;
    const char *wanted = last_word(typed_copy), *word = last_word(name_copy);
    return strcasecmp(wanted, word) == 0 ? 3
           : hd_is_near(wanted, word)    ? 2
                                         : strlen(wanted) > 2 && strcasestr(name, wanted);
}

struct near_name {
    char *name;
    int score;
};

/** Takes `candidate.name` over. `best` is in falling order. */
static void consider(struct near_name best[MOST_NEAR_NAMES], struct near_name candidate)
{
    for (size_t i = 0; i < MOST_NEAR_NAMES && candidate.name; i++) {
        if (best[i].name && strcmp(best[i].name, candidate.name) == 0)
            break;
        if (candidate.score > best[i].score) {
            const struct near_name lesser = best[i];
            best[i] = candidate;
            candidate = lesser;
        }
    }
    free(candidate.name);
}

static void append_near_names(struct hd_buffer *text, const struct inspection *inspection,
                              const char *typed, bool must_be_traced)
{
    struct near_name best[MOST_NEAR_NAMES] = {0};
    HD_EACH(file, inspection->files.all) {
        if (must_be_traced && !can_trace(inspection, file))
            continue;
        HD_EACH(symbol, file->functions.table.symbols) {
            char *name = hd_display_name(symbol->name);
            const int score = name ? nearness(typed, name) : 0;
            // What the user has written is likelier to be meant than what lies in libc.
            consider(best,
                     (struct near_name){name, score && file == inspection->files.all.at ? score + 2
                                                                                        : score});
        }
    }
    for (size_t i = 0; i < MOST_NEAR_NAMES && best[i].name; i++) {
        hd_buffer_print(text, "%s%.100s", i ? ", " : " Near names: ", best[i].name);
        free(best[i].name);
    }
    hd_buffer_print(text, "%s", best[0].score ? "." : " No name is near it.");
}

static bool complain(const struct inspection *inspection, struct hd_buffer *text)
{
    if (!inspection->files.may_bring_more)
        return hd_fail(inspection->error, HD_SYSTEM, "%s", hd_buffer_text(text));
    hd_buffer_print(text, " Recording all the same, since it may come later.");
    inspection->options->notify(hd_buffer_text(text));
    return true;
}

/** The list of functions has only one name for each. */
static bool matches_alias(const struct hd_program_file *file, const struct hd_pattern *pattern)
{
    struct hd_symbol_table all = {0};
    if (!hd_elf_has_hooks(file->file.elf))
        hd_symbol_table_add(&all, file->file.elf);
    bool matches = false;
    HD_EACH(symbol, all.symbols)
        matches = matches || (symbol->is_exported && !hd_is_mangled(symbol->name) &&
                              hd_pattern_matches(pattern, symbol->name));
    free(all.symbols.at);
    return matches;
}

static bool matches_any_function(const struct inspection *inspection,
                                 const struct hd_pattern *pattern)
{
    HD_EACH(file, inspection->files.all) {
        if (!can_trace(inspection, file))
            continue;
        for (size_t i = file->functions.table.symbols.count; i-- > 0;) {
            HD_AUTO_FREE char *name = hd_display_name(file->functions.table.symbols.at[i].name);
            if (name && hd_pattern_matches(pattern, name))
                return true;
        }
        if (matches_alias(file, pattern))
            return true;
    }
    return false;
}

/** As in "xz+0x4a10". */
static bool is_for_nameless(const struct hd_pattern *pattern)
{
    return strstr(pattern->text, "+0x");
}

static void warn_of_idle_patterns(const struct inspection *inspection,
                                  const hd_pattern_list *patterns)
{
    HD_EACH(pattern, *patterns) {
        if (is_for_nameless(pattern) || matches_any_function(inspection, pattern))
            continue;
        HD_AUTO_BUFFER struct hd_buffer text = {0};
        hd_buffer_print(&text,
                        "'%.100s' matches no function that can be traced in '%s' or its libraries.",
                        pattern->text, inspection->program);
        append_near_names(&text, inspection, pattern->text, true);
        inspection->options->notify(hd_buffer_text(&text));
    }
}

static void explain_lack_of_hooks(const struct inspection *inspection, struct hd_buffer *text)
{
    const struct hd_record_options *options = inspection->options;
    bool lacks_exits = false;
    HD_EACH(file, inspection->files.all)
        lacks_exits |= hd_elf_imports(file->file.elf, HD_ENTRY_HOOK) ||
                       hd_elf_imports(file->file.elf, "mcount");
    hd_buffer_print(text,
                    "'%s' and its libraries have %s%s. Build it with the flags that `heddle "
                    "flags%s` prints; or leave out --calls, and it is sampled as it is.",
                    inspection->program,
                    lacks_exits ? "hooks on entries, but none on exits"
                    : hd_defines(&inspection->files.all.at[0].functions, HD_PROFILE_HOOK)
                        ? "hooks that do not lead to heddle"
                        : "no hooks",
                    inspection->files.is_static ? ", and a static program cannot be patched"
                    : options->skips_patches    ? ", and --no-patch is given"
                    : hd_can_decode()           ? ""
                                      : ", and patching needs x86-64 and a heddle built with Zydis",
                    inspection->files.is_static ? " --static" : "");
}

static bool has_chosen_function(const struct hd_record_options *options,
                                const struct hd_program_file *file)
{
    bool is_chosen = hd_symbol_is_chosen(options, NULL) && !file->functions.table.has_locals;
    HD_EACH(pattern, options->traced)
        is_chosen = is_chosen || is_for_nameless(pattern) ||
                    (!options->skipped.count && matches_alias(file, pattern));
    for (size_t i = 0; !is_chosen && i < file->functions.table.symbols.count; i++)
        is_chosen = hd_symbol_is_chosen(options, file->functions.table.symbols.at[i].name);
    return is_chosen;
}

static bool check_calls(const struct inspection *inspection)
{
    const struct hd_record_options *options = inspection->options;
    bool any_file = false, any_function = false;
    HD_EACH(file, inspection->files.all) {
        if (!any_function && can_trace(inspection, file)) {
            any_file = true;
            any_function = has_chosen_function(options, file);
        }
    }
    if (any_function) {
        warn_of_idle_patterns(inspection, &options->traced);
        warn_of_idle_patterns(inspection, &options->skipped);
        return true;
    }
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    hd_buffer_print(&text, "--calls has nothing to trace: ");
    if (any_file && options->traced.count) {
        hd_buffer_print(
            &text, "no function that can be traced in '%s' or its libraries matches '%.100s'%s.",
            inspection->program, options->traced.at[0].text,
            options->skipped.count ? " and is not skipped" : "");
        append_near_names(&text, inspection, options->traced.at[0].text, true);
        hd_buffer_print(
            &text, " The pattern is a regular expression over names; --calls alone traces all.%s",
            inspection->has_hooked_file && hd_may_patch(options)
                ? " Beside code that has hooks, only files that --calls-in names are patched."
                : "");
    } else if (any_file) {
        hd_buffer_print(&text, "--skip-calls leaves out every function of '%s'.",
                        inspection->program);
    } else if (options->traced_files.count) {
        hd_buffer_print(&text,
                        "--calls-in '%.100s' matches the file name of neither '%s' nor a library "
                        "of it that can be traced.",
                        options->traced_files.at[0].text, inspection->program);
    } else {
        explain_lack_of_hooks(inspection, &text);
    }
    return complain(inspection, &text);
}

static bool check_trigger(const struct inspection *inspection, const struct hd_trigger *trigger)
{
    bool may_be_region = false;
    HD_EACH(file, inspection->files.all) {
        may_be_region |=
            trigger->longest &&
            (hd_elf_imports(file->file.elf, "heddle_begin") ||
             (file == inspection->files.all.at && hd_defines(&file->functions, "heddle_begin")));
    }
    bool exists = false;
    HD_EACH(file, inspection->files.all)
        HD_EACH(symbol, file->functions.table.symbols)
            exists = exists || hd_symbol_is_named(symbol->name, trigger->name);
    if (may_be_region || (exists && (!trigger->longest || inspection->options->traces_calls)))
        return true;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    if (exists) {
        hd_buffer_print(&text, "--trigger-slow needs --calls to time the function '%.100s'.",
                        trigger->name);
        return complain(inspection, &text);
    }
    hd_buffer_print(&text, "the trigger '%.100s' names no function in '%s' or its libraries.",
                    trigger->name, inspection->program);
    append_near_names(&text, inspection, trigger->name, false);
    hd_buffer_print(
        &text, " Write it as reports do; %s",
        inspection->files.all.at[0].functions.table.has_locals
            ? "a function that is always inlined has no name, and heddle_snapshot() works anywhere."
            : "the program is stripped, so HEDDLE_DEBUG_PATH must lead to its debug file.");
    return complain(inspection, &text);
}

bool hd_preflight(const struct hd_record_options *options, const char *program, bool *is_static,
                  struct hd_error *error)
{
    if (!options->traces_calls && !options->triggers.count)
        return true;
    struct inspection inspection = {
        .options = options, .program = options->command[0], .error = error};
    if (program)
        hd_program_files_init(&inspection.files, program);
    else
        hd_process_files_init(&inspection.files, options->running_pid);
    HD_EACH(file, inspection.files.all)
        inspection.has_hooked_file = inspection.has_hooked_file ||
                                     (options->traces_calls && !strstr(file->path, "/libheddle") &&
                                      hd_elf_has_hooks(file->file.elf));
    *is_static = inspection.files.is_static;
    // A script says nothing of what it will run.
    bool passes = !inspection.files.all.count || !options->traces_calls || check_calls(&inspection);
    HD_EACH(trigger, options->triggers)
        passes = passes && (!inspection.files.all.count || check_trigger(&inspection, trigger));
    hd_program_files_deinit(&inspection.files);
    return passes;
}
