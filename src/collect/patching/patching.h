// patching.h: tracing calls in code that has no hooks.
//
// The probe asks about each file as it is loaded. The collector chooses its functions, has patch/
// make an order, and gives that to every process that loads the file.
#pragma once
#include "collect/calls.h"

// choice.c
bool hd_is_c_library(const struct hd_binary *binary);
/** Whether the options ask for any function of a file in this process. */
bool hd_wants_patches(const struct hd_collector *collector, const struct hd_process *process,
                      struct hd_binary *binary, bool is_program);
/** Makes `binary->stubs`, once, and tells the run what it has left alone. NULL without an order. */
const struct hd_stubs *hd_plan_for(struct hd_collector *collector, struct hd_binary *binary);
/** Whether an entry is a probe's own call of the C library, or lies within one. */
bool hd_is_own_call(const struct hd_entry *entry);

// orders.c
void hd_note_unpatched_file(struct hd_collector *collector, const struct hd_binary *binary,
                            const char *cause);
void hd_answer_patches(struct hd_collector *collector, struct hd_thread *thread,
                       const struct hd_question *question);
/** Notes where a file's stubs lie, or why it has none. */
void hd_note_patched(struct hd_collector *collector, struct hd_process *process,
                     struct hd_mapping mapping, uint64_t stubs, enum hd_patch_outcome outcome);

// muting.c
/** For a call that has just begun, and took no shortcut. */
void hd_note_patched_call(struct hd_collector *collector, struct hd_lane *lane,
                          const struct hd_patched_function *function);
/** Has the stubs of muted functions jump past their hooks, or no longer, if we may write to them.
 */
void hd_set_switches(const struct hd_collector *collector, const struct hd_process *process,
                     bool skips);
/** After each pass. */
void hd_tend_muting(struct hd_collector *collector, int64_t time);
