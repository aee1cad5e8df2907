// Entries from unknown callers, and the copy of the stack that goes with them.
//
// The steps are not inlined, so that the stack holds the frame of only one at a time.
#include "probe/calls.h"
#include "probe/cpu.h"
#include "probe/stack_copy.h"
#include "wire/ticks.h"

#include <signal.h>

enum {
    ABOVE_STACK_TOP = 64, // For the frames of libc above a first thread's __libc_stack_end.
    SMALL_FRAME = 4096,
    HANDLER_COPY = 8192,   // Signals may come thick and fast.
    SAVED_REGISTERS = 256, // At most so much lies below a frame's address.
};

/** Only where return addresses are pushed. An old copy of the address may hide a large frame. */
static bool has_large_frame(const struct hd_call *call, uintptr_t stack_pointer)
{
    if (!call->function || hd_prologue_is_large(call->function, call->hook))
        return call->function != 0;
    const uint64_t *word = (const uint64_t *)stack_pointer,
                   *end = word + SMALL_FRAME / sizeof *word;
    while (word < end && *word != call->return_address)
        word++;
    return word == end;
}

static __attribute__((noinline)) bool is_signal_handler(const struct hd_call *call)
{
    static uint64_t known_return;
    uint64_t code[2] = {0};
    if (call->return_address == HD_LOAD(known_return))
        return call->return_address != 0;
    hd_copy_stack((char *)code, call->return_address, sizeof code, false);
    if (hd_is_signal_return(code))
        HD_STORE(known_return, call->return_address);
    return hd_is_signal_return(code);
}

/** A handler's own stack tells nothing, so the one that it interrupted is taken. */
static void look_through_signal(const struct hd_call *call, uintptr_t stack_pointer,
                                struct hd_evidence *evidence)
{
    // It stops at the kernel's frame at the latest, and passes over old copies of the address.
    // A stub leaves the first word as it was.
    const uint64_t *word = (const uint64_t *)stack_pointer + !call->function;
    const mcontext_t *interrupted;
    for (;; word++) {
        interrupted = &((const ucontext_t *)(word + 1))->uc_mcontext;
        if (*word == call->return_address &&
            (!call->function || hd_is_saved_at(interrupted, (uintptr_t)word)))
            break;
        if ((uintptr_t)word - stack_pointer > HD_LARGEST_STACK_COPY)
            return;
    }
    evidence->program_counter = hd_program_counter_of(interrupted);
    evidence->stack_pointer = evidence->copied_from = hd_stack_pointer_of(interrupted);
    evidence->frame_pointer = hd_frame_pointer_of(interrupted);
    evidence->handler_frame = (uintptr_t)(word + 1);
}

/** The copy is not to be spent on the function's own frame. */
static __attribute__((noinline)) void pass_over_frame(struct hd_control *control,
                                                      struct hd_ring *ring,
                                                      const struct hd_call *call,
                                                      struct hd_evidence *evidence)
{
    const uintptr_t stack_pointer = evidence->copied_from;
    const struct hd_question question = {
        HD_ASK_FRAME, 0, {call->hook, stack_pointer, call->frame_pointer}};
    if (hd_ask(control, ring, question) && ring->answer[0] > stack_pointer + SAVED_REGISTERS)
        evidence->copied_from = ring->answer[0] - SAVED_REGISTERS;
}

static bool is_on_own_stack(const struct hd_ring *ring, const struct hd_evidence *evidence)
{
    return ring->stack_top + ABOVE_STACK_TOP - evidence->copied_from - 1 < HD_LARGEST_STACK_COPY;
}

static uint32_t size_of_copy(const struct hd_ring *ring, const struct hd_evidence *evidence)
{
    const uint64_t own_size = ring->stack_top + ABOVE_STACK_TOP - evidence->copied_from;
    const uint32_t most =
        evidence->handler_frame && !evidence->follows_jump ? HANDLER_COPY : HD_LARGEST_STACK_COPY;
    return is_on_own_stack(ring, evidence) && own_size < most ? own_size : most;
}

static __attribute__((noinline)) void fill_event(const struct hd_ring *ring, struct hd_slot *slot,
                                                 const struct hd_call *call,
                                                 const struct hd_evidence *evidence)
{
    char *data = hd_slot_data(slot);
    hd_copy_plainly(data, (uintptr_t)call, sizeof *call);
    hd_copy_plainly(data + sizeof *call, (uintptr_t)evidence, sizeof *evidence);
    slot->split = hd_copy_stack(data + sizeof *call + sizeof *evidence, evidence->copied_from,
                                size_of_copy(ring, evidence), is_on_own_stack(ring, evidence));
}

void hd_post_with_evidence(struct hd_control *control, struct hd_ring *ring,
                           const struct hd_call *call, uintptr_t stack_pointer)
{
    HD_KEEP_ERRNO;
    // A handler that jumped away from so long an event would leave it unfinished.
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX);
    const uint64_t began = hd_ticks(control->uses_cpu_ticks);
    const uint64_t signature =
        hd_call_signature(ring->call_trail, stack_pointer, call->return_address);
    struct hd_evidence evidence = {.program_counter = call->hook - 1,
                                   .stack_pointer =
                                       stack_pointer + (call->function ? 0 : sizeof(uint64_t)),
                                   .frame_pointer = call->frame_pointer,
                                   .copied_from = stack_pointer,
                                   .follows_jump = ring->call_trail == HD_TRAIL_OF_JUMP};
    if (HD_RETURN_IS_PUSHED && is_signal_handler(call))
        look_through_signal(call, stack_pointer, &evidence);
    else if (HD_RETURN_IS_PUSHED && has_large_frame(call, stack_pointer))
        pass_over_frame(control, ring, call, &evidence);
    const struct hd_reservation reservation = heddle_probe_reserve(
        HD_EVENT_CALL, sizeof *call + sizeof evidence + size_of_copy(ring, &evidence));
    if (reservation.slot) {
        fill_event(ring, reservation.slot, call, &evidence);
        ring->call_trail = hd_entry_trail(call->hook, stack_pointer);
        hd_commit(reservation, (const void *)stack_pointer);
        if (!evidence.handler_frame && !evidence.follows_jump) // Those may come from anywhere.
            hd_known_callers[hd_signature_place(signature)] = signature;
        hd_post_words(HD_EVENT_STALL, &began, sizeof began);
    }
    hd_change_signal_mask(SIG_SETMASK, mask);
}
