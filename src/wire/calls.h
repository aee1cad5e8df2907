// calls.h: what the hooks on calls and the collector agree on.
//
// A frame is known by its place on the stack, so hooks keep no stack of their own. That is enough
// wherever a traced function calls another. An entry from other code may be a callback, a signal
// handler or a new fiber, and so carries a copy of the stack for the collector to unwind. It does
// so only once: the same entry after the same event has the same signature, and the same answer.
#pragma once

// Macros, since the hooks in assembly need them too.
#define HD_CALLS_OFF 0
#define HD_CALLS_ALL 1
#define HD_CALLS_CHOSEN 2 // The probe asks, for each page of code, which bytes of it to trace.
#define HD_CALL_MIX 0x61c88647
#define HD_SIGNATURE_SHIFT 24
#define HD_CODE_PAGE_ORDER 12

#ifndef __ASSEMBLER__
#include <stdint.h>

enum {
    HD_KNOWN_CALLERS = 1 << 16,
    HD_CODE_PAGE = 1 << HD_CODE_PAGE_ORDER,
    HD_CODE_PAGE_WORDS = HD_CODE_PAGE / 64, // A bit for each byte.
};

/**
 * With gcc's __fentry__ and __return__, the event's stack pointer is the hook's own: two return
 * addresses below the function's frame address. With -finstrument-functions it is the function's.
 */
struct hd_call {
    uint64_t hook; // Where the hook returns to.
    uint64_t return_address;
    uint64_t function; // 0 from __fentry__.
    uint64_t frame_pointer;
};

/** The exit of -finstrument-functions. To fit one slot, it has only the low halves of two words. */
struct hd_return {
    uint64_t hook; // 0 if the function jumped to the hook, with its frame gone.
    uint32_t function, frame_pointer;
};

/** The registers to unwind from: the function's own, or those that its signal interrupted. */
struct hd_evidence {
    uint64_t program_counter, stack_pointer, frame_pointer;
    uint64_t copied_from;
    uint64_t handler_frame; // For a signal handler: what the probe took for its frame address.
    uint64_t follows_jump;
};

enum hd_question_kind {
    // A page of code; an address in the probe, to prove the pid; the libraries unloaded so far.
    // The answer has a bit for each byte that is traced.
    HD_ASK_PAGE,
    // A hook's return address, stack pointer and frame pointer. The answer is the frame address.
    HD_ASK_FRAME,
    // An address in a loaded file's code; one in the probe; the circumstances. The answer is the
    // segment of an order plus one, or 0. See wire/patches.h.
    HD_ASK_PATCHES,
    // The same address; where its stubs lie; the outcome. There is no answer.
    HD_TELL_PATCHED,
};

struct hd_question {
    uint64_t kind, ticks;
    uint64_t words[3];
};

/** After a longjmp, what came before tells nothing. No signature is kept for it. */
#define HD_TRAIL_OF_JUMP 1

/** What an entry leaves behind for the signature of the next. An exit leaves its stack pointer. */
static inline uint64_t hd_entry_trail(uint64_t hook, uint64_t stack_pointer)
{
    return hook * 8 + stack_pointer;
}

static inline uint64_t hd_call_signature(uint64_t trail, uint64_t stack_pointer,
                                         uint64_t return_address)
{
    return ((trail * HD_CALL_MIX + stack_pointer) * HD_CALL_MIX + return_address) * HD_CALL_MIX;
}

// Places among the known callers.
static inline uint16_t hd_return_address_place(uint64_t address) { return address; }
static inline uint16_t hd_signature_place(uint64_t signature)
{
    return signature >> HD_SIGNATURE_SHIFT;
}
#endif
