// calls.h: what the hooks on calls share.
//
// The hooks in assembly save only the general registers around their slow path, unless the thread's
// checkpoint is zero. So the files on that path are compiled to use no others, and while it is not
// zero they call nothing in libc but syscall().
#pragma once
#include "wire/calls.h"
#include "wire/patches.h"

// Further modes, which only the probe knows.
#define HD_CALLS_UNDECIDED 3
#define HD_CALLS_DEFERRED 4 // To the shared library, by a static copy.

// A nested function has `push %r10` before its entry hook, and this after it.
#define HD_POP_STATIC_CHAIN 0x5a41

// What a hook tells its slow path.
#define HD_HOOK_EXITS 1
#define HD_HOOK_OF_STUB 2

// The layout that the assembly relies on. calls.c checks it.
#define HD_AT_CHECKPOINT 8
#define HD_AT_TRAIL 8
#define HD_AT_SLOTS 65536
#define HD_SLOT_ORDER 17
#define HD_ENTER_BITS 0x0780
#define HD_EXIT_BITS 0x0880
#define HD_PAGE_PLACES 65536

#ifndef __ASSEMBLER__
#include "probe/state.h"

typedef void hd_profile_hook(void *function, void *return_address);

struct hd_hooks {
    void (*enter)(void), (*exit)(void);
    hd_profile_hook *profile_enter, *profile_exit;
};

/** The pages of code that the collector has been asked about, by open addressing. */
struct hd_chosen_code {
    uint64_t numbers[HD_PAGE_PLACES];
    uint64_t bits[HD_PAGE_PLACES][HD_CODE_PAGE_WORDS];
};

extern int hd_call_mode;
extern uint64_t *hd_known_callers;
extern uint8_t *hd_muted;
/** Then a thread's first call, which may come deep in its stack, needs nothing of libc either. */
extern bool hd_is_visited;
extern struct hd_chosen_code *hd_chosen_code;
/**
 * The shared library's for a static copy; or those that the program has in a library of its own.
 */
extern struct hd_hooks hd_next_hooks;

/** In a static copy of the probe: the shared library's hooks, if that is loaded too. */
const struct hd_hooks *hd_find_shared_hooks(void);
/** False while ifunc resolvers may run, which is before we can touch libc or thread storage. */
bool hd_probe_is_usable(void);
/** Settles hd_call_mode if that can be done yet, and returns it. */
int hd_decide_call_mode(void);
/** Asks the collector if need be. */
bool hd_is_chosen(uintptr_t address);
void hd_forget_chosen_code(void);

/** Patches the files that have been loaded since the last call, as the collector orders. */
void hd_patch_new_code(bool follows_load);
/** Like hd_post, but without memcpy. */
bool hd_post_words(enum hd_event_kind kind, const void *words, uint32_t size);

/** With signals blocked. True once the answer lies in the ring. */
bool hd_ask(struct hd_control *control, struct hd_ring *ring, struct hd_question question);

// The slow paths. The address has been found to be chosen.
void hd_post_entry(const struct hd_call *call, uintptr_t stack_pointer);
void hd_post_with_evidence(struct hd_control *control, struct hd_ring *ring,
                           const struct hd_call *call, uintptr_t stack_pointer);
/** An event of one slot. */
void hd_post_two_words(enum hd_event_kind kind, uint64_t hook, uint64_t rest,
                       uintptr_t stack_pointer);
/** For the assembly. False if the hook is to start again, since its mode has changed. */
bool hd_slow_hook(const uint64_t *stack_pointer, uint64_t frame_pointer, unsigned kind);

static inline bool hd_caller_is_known(const struct hd_ring *ring, uint64_t return_address,
                                      uintptr_t stack_pointer)
{
    const uint64_t *known = hd_known_callers;
    if (__builtin_expect(known[hd_return_address_place(return_address)] == return_address, 1))
        return true;
    const uint64_t signature = hd_call_signature(ring->call_trail, stack_pointer, return_address);
    return known[hd_signature_place(signature)] == signature;
}
#endif
