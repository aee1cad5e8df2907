// Answers the probe's questions about patches.
#include "collect/patching/patching.h"

void hd_note_unpatched_file(struct hd_collector *collector, const struct hd_binary *binary,
                            const char *cause)
{
    hd_builder_problem(collector->builder, "unpatched_file", HD_NOTE, collector->now, 1,
                       "calls in %s were not traced, because %s", binary->path, cause);
}

void hd_note_patched(struct hd_collector *collector, struct hd_process *process,
                     struct hd_mapping mapping, uint64_t stubs, enum hd_patch_outcome outcome)
{
    static const char *const causes[HD_PATCH_OUTCOME_COUNT] = {
        [HD_PATCH_NO_ROOM] = "no memory could be had within 2 GiB of it",
        [HD_PATCH_FORBIDDEN] = "the system forbids changing code (SELinux's execmem, or "
                               "MemoryDenyWriteExecute)",
        [HD_PATCH_OTHER_CODE] = "its code in memory is not that of the file; a debugger or another "
                                "tracer may have changed it",
        [HD_PATCH_SHADOW_STACK] = "the process has a hardware shadow stack"};
    struct hd_binary *binary = mapping.binary;
    if (outcome == HD_PATCHED)
        hd_space_add_stubs(&process->space,
                           (struct hd_stub_area){stubs, stubs + binary->stubs->order->stubs_size,
                                                 mapping.shift, binary});
    else
        hd_note_unpatched_file(collector, binary, causes[outcome]);
    hd_set_switches(collector, process, true);
    hd_revise_breakpoints(collector, process);
}

static uint64_t order_for(struct hd_collector *collector, struct hd_process *process,
                          struct hd_binary *binary, uint64_t circumstances)
{
    if (!hd_wants_patches(collector, process, binary, circumstances & HD_IS_PROGRAM))
        return 0;
    // A library that calls __gmon_start__ does so before any other of its code runs.
    const bool is_idle =
        circumstances & HD_IS_ALONE || (circumstances & HD_FOLLOWS_LOAD &&
                                        hd_elf_imports(binary->code.file.elf, "__gmon_start__"));
    const struct hd_stubs *stubs = hd_plan_for(collector, binary);
    if (stubs && !is_idle)
        hd_note_unpatched_file(collector, binary,
                               "it was loaded unseen, and other threads may have been running it");
    return stubs && is_idle ? stubs->segment + 1 : 0;
}

void hd_answer_patches(struct hd_collector *collector, struct hd_thread *thread,
                       const struct hd_question *question)
{
    struct hd_process *process = thread->process;
    const uint64_t *words = question->words;
    const struct hd_mapping *mapping = hd_space_find(&process->space, words[0]);
    uint64_t *answer = thread->ring->reader.ring->answer;
    *answer = 0;
    if (!mapping || !mapping->binary || !collector->rings.control->patches_code)
        return;
    if (question->kind == HD_ASK_PATCHES)
        *answer = order_for(collector, process, mapping->binary, words[2]);
    else if (mapping->binary->stubs && mapping->binary->stubs->order &&
             words[2] < HD_PATCH_OUTCOME_COUNT)
        hd_note_patched(collector, process, *mapping, words[1], words[2]);
}
