// Which files and functions are patched.
#include "base/file.h"
#include "collect/patching/patching.h"
#include "patch/plan.h"

#include <inttypes.h>
#include <stdio.h>

struct choice {
    struct hd_collector *collector;
    struct hd_binary *binary;
    bool is_c_library;
    int64_t left_alone;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !hd_starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

bool hd_is_c_library(const struct hd_binary *binary)
{
    static const char *const names[] = {"libc.so", "libc-2.", "libpthread", NULL};
    return starts_with_any(hd_base_name(binary->path), names);
}

/** These run where a thread has no storage yet, or go by the addresses of their own code. */
static bool is_untouchable(const struct hd_binary *binary)
{
    static const char *const names[] = {"ld-",       "libasan",     "libtsan",    "liblsan",
                                        "libhwasan", "libclang_rt", "vgpreload_", NULL};
    return binary->is_probe || binary->fault || binary->image.size ||
           starts_with_any(hd_base_name(binary->path), names);
}

static bool has_hooks(struct hd_binary *binary)
{
    if (!binary->knows_hooks)
        binary->has_hooks = !is_untouchable(binary) && hd_elf_has_hooks(binary->code.file.elf);
    binary->knows_hooks = true;
    return binary->has_hooks;
}

bool hd_wants_patches(const struct hd_collector *collector, const struct hd_process *process,
                      struct hd_binary *binary, bool is_program)
{
    const struct hd_record_options *options = collector->options;
    if (is_untouchable(binary) || has_hooks(binary) || !hd_file_is_chosen(options, binary->path))
        return false;
    if (options->traced_files.count)
        return true;
    // Whoever has built a part with hooks has chosen that. One that is loaded later is traced too.
    HD_EACH(mapping, process->space.mappings)
        if (!process->space.stub_areas.count && mapping->binary && has_hooks(mapping->binary))
            return false;
    return is_program || options->traced.count;
}

static void leave_alone(void *state, uint64_t start, enum hd_unpatched_cause cause)
{
    struct choice *choice = state;
    struct hd_builder *builder = choice->collector->builder;
    const uint32_t location = hd_namer_locate(choice->collector->namer, choice->binary,
                                              hd_site_at(choice->binary, start));
    hd_builder_flag_path(builder, hd_builder_path(builder, 0, location), cause * HD_PATH_UNPATCHED);
    choice->left_alone++;
}

static bool is_public(const struct choice *choice, uint64_t start, const char *symbol)
{
    const struct hd_symbol_table *table = &choice->binary->functions.table;
    const size_t count =
        hd_count_at_most(table->symbols.at, table->symbols.count, sizeof(struct hd_symbol), start);
    return symbol && count && table->symbols.at[count - 1].is_exported &&
           (*symbol != '_' || strstr(symbol, "_chk"));
}

/** The hooks call the first, and the rest return twice, elsewhere, or in another thread. */
static bool is_delicate(const char *symbol)
{
    static const char *const names[] = {"syscall",    "__errno_location", "clone",   "clone3",
                                        "vfork",      "setjmp",           "longjmp", "getcontext",
                                        "setcontext", "swapcontext"};
    for (size_t i = 0; symbol && i < HD_COUNT(names); i++)
        if (hd_starts_with(symbol, names[i]) && strchr("@", symbol[strlen(names[i])]))
            return true;
    return false;
}

/** clang links their runtimes in. The search for leaks runs on another thread's storage and ring.
 */
static bool is_sanitizers(const char *symbol)
{
    static const char *const names[] = {"__sanitizer", "__asan", "__hwasan", "__lsan",
                                        "__msan",      "__tsan", "__ubsan",  NULL};
    if (hd_starts_with(symbol, "_Z")) // Its namespace comes first.
        symbol += 2 + strspn(symbol + 2, "ZNK0123456789");
    return starts_with_any(symbol, names);
}

static enum hd_wish wish_for(void *state, uint64_t start, const char *symbol)
{
    struct choice *choice = state;
    const struct hd_record_options *options = choice->collector->options;
    if (symbol && is_sanitizers(symbol))
        return HD_WISH_UNTOUCHED;
    char nameless[300];
    if (!symbol)
        snprintf(nameless, sizeof nameless, "%.255s+0x%" PRIx64, hd_base_name(choice->binary->path),
                 start);
    const bool is_chosen = hd_symbol_is_chosen(options, symbol ? symbol : nameless);
    if (choice->is_c_library && is_delicate(symbol)) {
        if (is_chosen)
            leave_alone(choice, start, HD_UNPATCHED_DELICATE);
        return HD_WISH_UNTOUCHED;
    }
    // Its inner functions run while threads and processes are half made.
    if (choice->is_c_library && !is_public(choice, start, symbol))
        return HD_WISH_NOTHING;
    return is_chosen                                                   ? HD_WISH_TRACED
           : hd_symbol_is_skipped(options, symbol ? symbol : nameless) ? HD_WISH_UNTOUCHED
                                                                       : HD_WISH_NOTHING;
}

static void name(void *state, uint64_t start, const char *symbol)
{
    const struct choice *choice = state;
    hd_namer_alias(choice->collector->namer, choice->binary, hd_site_at(choice->binary, start),
                   symbol);
}

/** The file's symbols, but one that is chosen stands for others at its address that are not. */
static void prefer_chosen_aliases(struct choice *choice, struct hd_symbol_table *table)
{
    const struct hd_record_options *options = choice->collector->options;
    HD_EACH(symbol, hd_functions_of(choice->binary)->table.symbols)
        HD_PUSH(table->symbols, *symbol);
    struct hd_symbol_table all = {0};
    if (options->traced.count)
        hd_symbol_table_add(&all, choice->binary->code.file.elf);
    HD_EACH(alias, all.symbols) {
        const size_t count =
            hd_count_at_most(table->symbols.at, table->symbols.count, sizeof *alias, alias->start);
        struct hd_symbol *usual = count ? &table->symbols.at[count - 1] : NULL;
        if (!usual || !alias->is_exported || usual->start != alias->start ||
            strcmp(usual->name, alias->name) == 0 || hd_symbol_is_chosen(options, usual->name) ||
            hd_symbol_is_skipped(options, usual->name) || is_delicate(usual->name) ||
            !hd_symbol_is_chosen(options, alias->name))
            continue;
        usual->name = alias->name;
        name(choice, alias->start, alias->name);
    }
    free(all.symbols.at);
}

static void beat(void *state)
{
    struct hd_collector *collector = ((struct choice *)state)->collector;
    hd_rings_beat(&collector->rings);
    hd_perf_rescue(&collector->perf);
}

static void describe(const struct choice *choice)
{
    struct hd_collector *collector = choice->collector;
    const struct hd_binary *binary = choice->binary;
    const size_t patched = binary->stubs->functions.count;
    size_t bounded = 0;
    HD_EACH(function, binary->stubs->functions)
        bounded += function->has_unseen_exit;
    HD_AUTO_FREE char *key = hd_format(HD_PATCHED_PREFIX "%s", binary->path);
    HD_AUTO_FREE char *value = hd_format("%zu of %zu functions; %zu with an exit that is not seen",
                                         patched, patched + choice->left_alone, bounded);
    if (key && value && (patched || choice->left_alone))
        hd_builder_metadata(collector->builder, hd_bytes_of(key), hd_bytes_of(value));
    if (choice->left_alone)
        hd_builder_problem(collector->builder, "unpatched", HD_NOTE, collector->now,
                           choice->left_alone,
                           "a chosen function was not safe to patch, and its time goes to its "
                           "callers; --view patches lists each");
}

const struct hd_stubs *hd_plan_for(struct hd_collector *collector, struct hd_binary *binary)
{
    if (binary->stubs || !(binary->stubs = hd_allocate(1, sizeof *binary->stubs)))
        return binary->stubs && binary->stubs->order ? binary->stubs : NULL;
    struct hd_stubs *stubs = binary->stubs;
    struct choice choice = {collector, binary, hd_is_c_library(binary), 0};
    struct hd_symbol_table symbols = {0};
    prefer_chosen_aliases(&choice, &symbols);
    struct hd_planner planner = {.code = &binary->code,
                                 .symbols = &symbols,
                                 .next_number = collector->calls->numbers_given + 1,
                                 .state = &choice,
                                 .wish_for = wish_for,
                                 .name = name,
                                 .leave_alone = leave_alone,
                                 .beat = beat};
    HD_AUTO_BUFFER struct hd_buffer order = {0};
    const char *fault = hd_plan_patches(&planner, stubs, &order);
    free(symbols.symbols.at);
    collector->calls->numbers_given = planner.next_number - 1;
    if (!fault && order.count && !(stubs->order = hd_create_segment(order.count, &stubs->segment)))
        fault = "there is no System V shared memory left (see kernel.shmmni and kernel.shmmax)";
    if (stubs->order)
        memcpy(stubs->order, order.at, order.count);
    if (fault) {
        stubs->functions.count = 0;
        hd_note_unpatched_file(collector, binary, fault);
    } else {
        describe(&choice);
    }
    hd_elf_release_pages(binary->code.file.elf);
    return stubs->order ? stubs : NULL;
}

/** A probe that stands in front of a function only passes the program's call on. */
static bool is_for_itself(struct hd_binary *caller, const struct hd_entry *entry)
{
    if (!caller || !caller->is_probe || caller->is_overhead || !hd_is_c_library(entry->hook.binary))
        return false;
    const char *symbol = hd_symbol_in(entry->hook.binary, entry->patched->start);
    HD_AUTO_FREE char *plain = symbol ? hd_copy_text(symbol, strcspn(symbol, "@")) : NULL;
    return !plain || !hd_defines(hd_functions_of(caller), plain);
}

bool hd_is_own_call(const struct hd_entry *entry)
{
    struct hd_thread *thread = entry->thread;
    const struct hd_code caller =
        hd_code_at(&thread->process->space, entry->call.return_address - 1);
    if (thread->own_call - entry->call.frame - 1 < HD_LARGEST_STACK_COPY &&
        !caller.site.rule.is_signal_frame && hd_is_c_library(entry->hook.binary))
        return true;
    const bool is_own = is_for_itself(caller.binary, entry);
    thread->own_call = is_own && !entry->patched->has_unseen_exit ? entry->call.frame : 0;
    return is_own;
}
