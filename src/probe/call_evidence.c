// Entries from unknown callers, and the copy of the stack that goes with them.
#include "probe/calls.h"
#include "probe/cpu.h"
#include "probe/stack_copy.h"
#include "wire/ticks.h"

#include <signal.h>

enum {
    ABOVE_STACK_TOP = 64, // For the frames of libc above a first thread's __libc_stack_end.
    SMALL_FRAME = 4096,
    SAVED_REGISTERS = 256, // At most so much lies below a frame's address.
};

/** Only where return addresses are pushed. It may stop early, at an old copy; 0 if it finds none.
 */
static uint64_t search_for_frame(const struct hd_call *call, uintptr_t stack_pointer)
{
    if (!call->function)
        return stack_pointer + 2 * sizeof(uint64_t);
    const size_t words =
        hd_prologue_is_large(call->function, call->hook) ? 0 : SMALL_FRAME / sizeof(uint64_t);
    for (const uint64_t *word = (const uint64_t *)stack_pointer, *end = word + words; word < end;
         word++)
        if (*word == call->return_address)
            return (uintptr_t)(word + 1);
    return 0;
}

static uint64_t ask_for_frame(struct hd_control *control, struct hd_ring *ring,
                              const struct hd_call *call, uintptr_t stack_pointer)
{
    const uint64_t question[] = {call->hook, stack_pointer, call->frame_pointer};
    return call->function && hd_ask(control, ring, HD_EVENT_FRAME, question) ? ring->answer[0] : 0;
}

static bool is_signal_handler(const struct hd_call *call)
{
    uint64_t code[2] = {0};
    hd_copy_stack((char *)code, call->return_address, sizeof code, false);
    return hd_is_signal_return(code);
}

/** A handler's own stack tells nothing, so the one that it interrupted is taken. */
static bool look_through_signal(uint64_t frame, struct hd_evidence *evidence)
{
    mcontext_t interrupted;
    if (!frame ||
        hd_copy_stack((char *)&interrupted, frame + offsetof(ucontext_t, uc_mcontext),
                      sizeof interrupted, true) != sizeof interrupted ||
        !hd_is_saved_at(&interrupted, frame))
        return false;
    const uint64_t stack_pointer = hd_stack_pointer_of(&interrupted);
    *evidence = (struct hd_evidence){hd_program_counter_of(&interrupted), stack_pointer,
                                     hd_frame_pointer_of(&interrupted), stack_pointer, frame};
    return true;
}

static struct hd_evidence choose_evidence(struct hd_control *control, struct hd_ring *ring,
                                          const struct hd_call *call, uintptr_t stack_pointer)
{
    struct hd_evidence evidence = {.program_counter = call->hook - 1,
                                   .stack_pointer =
                                       stack_pointer + (call->function ? 0 : sizeof(uint64_t)),
                                   .frame_pointer = call->frame_pointer,
                                   .copied_from = stack_pointer};
    if (!HD_RETURN_IS_PUSHED)
        return evidence;
    const uint64_t found = search_for_frame(call, stack_pointer);
    if (is_signal_handler(call)) {
        if (!look_through_signal(found, &evidence))
            look_through_signal(ask_for_frame(control, ring, call, stack_pointer), &evidence);
    } else if (!found) { // The copy must not be spent on the function's own frame.
        const uint64_t frame = ask_for_frame(control, ring, call, stack_pointer);
        evidence.copied_from =
            frame > stack_pointer + SAVED_REGISTERS ? frame - SAVED_REGISTERS : stack_pointer;
    }
    return evidence;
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
    const struct hd_evidence evidence = choose_evidence(control, ring, call, stack_pointer);
    const uint64_t own_size = ring->stack_top + ABOVE_STACK_TOP - evidence.copied_from;
    const bool is_own_stack = own_size - 1 < HD_LARGEST_STACK_COPY;
    const uint32_t size = is_own_stack ? own_size : HD_LARGEST_STACK_COPY;
    const struct hd_reservation reservation =
        heddle_probe_reserve(HD_EVENT_CALL, sizeof *call + sizeof evidence + size);
    if (reservation.slot) {
        char *data = hd_slot_data(reservation.slot);
        hd_copy_plainly(data, (uintptr_t)call, sizeof *call);
        hd_copy_plainly(data + sizeof *call, (uintptr_t)&evidence, sizeof evidence);
        reservation.slot->split = hd_copy_stack(data + sizeof *call + sizeof evidence,
                                                evidence.copied_from, size, is_own_stack);
        ring->call_trail = hd_call_trail(call->hook, stack_pointer);
        hd_commit(reservation, (const void *)stack_pointer);
        if (!evidence.handler_frame) // A signal may come anywhere.
            hd_known_callers[hd_signature_place(signature)] = signature;
        hd_post_words(HD_EVENT_STALL, &began, sizeof began);
    }
    hd_change_signal_mask(SIG_SETMASK, mask);
}
