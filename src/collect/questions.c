// Answers the probe's questions: which code to trace or to patch, and where a frame lies.
#include "base/file.h"
#include "collect/patching/patching.h"
#include "symbols/demangle.h"

static bool any_matches(const hd_pattern_list *patterns, const char *name)
{
    HD_EACH(pattern, *patterns)
        if (name && hd_pattern_matches(pattern, name))
            return true;
    return false;
}

bool hd_symbol_is_chosen(const struct hd_record_options *options, const char *symbol)
{
    if (!options->traced.count && !options->skipped.count)
        return true;
    HD_EACH(trigger, options->triggers)
        if (symbol && hd_symbol_is_named(symbol, trigger->name))
            return true;
    HD_AUTO_FREE char *name = symbol ? hd_display_name(symbol) : NULL;
    return (!options->traced.count || any_matches(&options->traced, name)) &&
           !any_matches(&options->skipped, name);
}

bool hd_symbol_is_skipped(const struct hd_record_options *options, const char *symbol)
{
    HD_AUTO_FREE char *name = options->skipped.count ? hd_display_name(symbol) : NULL;
    return any_matches(&options->skipped, name);
}

bool hd_file_is_chosen(const struct hd_record_options *options, const char *path)
{
    return !options->traced_files.count || any_matches(&options->traced_files, hd_base_name(path));
}

/** `page` is in the binary's own numbering. */
static void choose_functions(const struct hd_record_options *options, struct hd_binary *binary,
                             uint64_t page, uint64_t *bits)
{
    const struct hd_symbol_table *table = &hd_functions_of(binary)->table;
    const struct hd_symbol *symbols = table->symbols.at;
    const size_t below = hd_count_at_most(symbols, table->symbols.count, sizeof *symbols, page);
    for (size_t i = below - (below > 0);
         i < table->symbols.count && symbols[i].start < page + HD_CODE_PAGE; i++) {
        const bool is_chosen = hd_symbol_is_chosen(options, symbols[i].name);
        const uint64_t end = HD_MIN(symbols[i].start + symbols[i].size, page + HD_CODE_PAGE);
        for (uint64_t address = HD_MAX(symbols[i].start, page); address < end; address++) {
            uint64_t *word = &bits[(address - page) / 64];
            const uint64_t bit = UINT64_C(1) << (address - page) % 64;
            *word = is_chosen ? *word | bit : *word & ~bit;
        }
    }
}

static void answer_page(struct hd_collector *collector, struct hd_thread *thread, uint64_t page,
                        uint64_t own_code, uint64_t unloads)
{
    const struct hd_record_options *options = collector->options;
    struct hd_process *process = thread->process;
    if (!hd_uses_perf(collector) && !process->pid_is_ours)
        hd_read_proven_mappings(collector, process, own_code);
    else if (collector->may_lack_mappings &&
             (unloads != process->unloads_at_question || !hd_space_find(&process->space, page)))
        hd_read_mappings(collector, process, true);
    process->unloads_at_question = unloads;

    struct hd_ring *ring = thread->ring->reader.ring;
    const struct hd_mapping *mapping = hd_space_find(&process->space, page);
    struct hd_binary *binary = mapping ? mapping->binary : NULL;
    const bool is_chosen = hd_file_is_chosen(options, binary ? binary->path : "");
    memset(ring->answer, options->traced.count || !is_chosen ? 0 : 0xff, sizeof ring->answer);
    if (binary && is_chosen && (options->traced.count || options->skipped.count))
        choose_functions(options, binary, page - mapping->shift, ring->answer);
}

static void learn_of_new_file(struct hd_collector *collector, struct hd_process *process,
                              uint64_t own_code)
{
    if (!hd_uses_perf(collector) && !process->pid_is_ours)
        hd_read_proven_mappings(collector, process, own_code);
    else if (collector->may_lack_mappings) // It may lie where another did.
        hd_read_mappings(collector, process, true);
}

void hd_answer_question(struct hd_collector *collector, struct hd_used_ring *used, int64_t horizon)
{
    struct hd_ring *ring = used->reader.ring;
    const uint64_t asked = HD_LOAD(ring->asked);
    const struct hd_question question = ring->question;
    // The mappings must be known up to its time.
    if (asked == ring->answered ||
        hd_time_of(&collector->timebase.scale, question.ticks) >= horizon)
        return;
    const uint64_t *words = question.words;
    if (question.kind == HD_ASK_PAGE) {
        answer_page(collector, used->thread, words[0], words[1], words[2]);
    } else if (question.kind == HD_ASK_PATCHES || question.kind == HD_TELL_PATCHED) {
        if (question.kind == HD_ASK_PATCHES)
            learn_of_new_file(collector, used->thread->process, words[1]);
        hd_answer_patches(collector, used->thread, &question);
    } else {
        const struct hd_code code = hd_code_in(collector, used->thread->process, words[0] - 1);
        ring->answer[0] = hd_frame_by_table(&code, words[1], words[2]);
    }
    HD_STORE(ring->answered, asked);
}
