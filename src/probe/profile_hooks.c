// The hooks of -finstrument-functions. They are ordinary calls, and so can be C on any CPU.
#include "probe/calls.h"
#include "probe/cpu.h"
#include "wire/ticks.h"

// Unlike the rest of a static copy they are exported: a program's libraries call them too.
__attribute__((visibility("default"))) hd_profile_hook __cyg_profile_func_enter,
    __cyg_profile_func_exit;

enum { PREFETCHED_SLOTS = 32 };

static inline bool is_traced(const void *function)
{
    int mode = HD_LOAD(hd_call_mode);
    if (__builtin_expect(mode == HD_CALLS_ALL, 1))
        return true;
    if (mode == HD_CALLS_UNDECIDED)
        mode = hd_decide_call_mode();
    return mode == HD_CALLS_ALL || (mode == HD_CALLS_CHOSEN && hd_is_chosen((uintptr_t)function));
}

static inline void finish(struct hd_ring *ring, uint64_t position, enum hd_event_kind kind,
                          uint64_t trail, uintptr_t stack_pointer)
{
    struct hd_slot *slot = hd_ring_slot(ring, position);
    ring->call_trail = trail;
    HD_STORE(slot->header, hd_event_header(hd_lap_tag(position), kind, stack_pointer));
    __builtin_prefetch(slot + PREFETCHED_SLOTS, 1);
}

/** Apart, since a hook that let the address of a local variable out could not end in a jump. */
static __attribute__((noinline)) void post_slowly(uint64_t hook, uint64_t return_address,
                                                  uint64_t function, uint64_t frame_pointer,
                                                  uintptr_t stack_pointer)
{
    hd_post_entry(&(struct hd_call){hook, return_address, function, frame_pointer}, stack_pointer);
}

static inline void post_entry(struct hd_call call, uintptr_t stack_pointer)
{
    struct hd_ring *ring = hd_ring_with_room(1);
    if (__builtin_expect(!ring || !hd_caller_is_known(ring, call.return_address, stack_pointer),
                         0)) {
        post_slowly(call.hook, call.return_address, call.function, call.frame_pointer,
                    stack_pointer);
        return;
    }
    const uint64_t ticks = hd_cpu_ticks();
    const uint64_t position = hd_advance_head(&ring->head, hd_slots_for(sizeof call));
    struct hd_slot *slot = hd_begin_event(ring, position, hd_slots_for(sizeof call));
    slot->ticks = ticks;
    slot->size = sizeof call;
    slot->split = 0;
    // Word by word: a CPU is slow to join what it has just stored in parts.
    volatile struct hd_call *data = (struct hd_call *)hd_slot_data(slot);
    data->hook = call.hook;
    data->return_address = call.return_address;
    data->function = call.function;
    data->frame_pointer = call.frame_pointer;
    finish(ring, position, HD_EVENT_CALL, hd_entry_trail(call.hook, stack_pointer), stack_pointer);
}

static inline void post_exit(uint64_t hook, uint64_t halves, uintptr_t stack_pointer)
{
    struct hd_ring *ring = hd_ring_with_room(1);
    if (__builtin_expect(!ring, 0)) {
        hd_post_two_words(HD_EVENT_RETURN, hook, halves, stack_pointer);
        return;
    }
    const uint64_t ticks = hd_cpu_ticks(), position = hd_advance_head(&ring->head, 1);
    struct hd_slot *slot = hd_ring_slot(ring, position);
    slot->ticks = ticks;
    slot->name[0] = hook;
    slot->name[1] = halves;
    finish(ring, position, HD_EVENT_RETURN, stack_pointer, stack_pointer);
}

#define CALLER_FRAME_POINTER (*(const uint64_t *)__builtin_frame_address(0))

// Each ends in a jump, so that the next hook sees the same caller and stack.

void __cyg_profile_func_enter(void *function, void *return_address)
{
    if (is_traced(function))
        post_entry((struct hd_call){(uintptr_t)__builtin_return_address(0),
                                    (uintptr_t)return_address, (uintptr_t)function,
                                    CALLER_FRAME_POINTER},
                   (uintptr_t)__builtin_dwarf_cfa());
    if (__builtin_expect(hd_next_hooks.profile_enter != NULL, 0))
        hd_next_hooks.profile_enter(function, return_address);
}

void __cyg_profile_func_exit(void *function, void *return_address)
{
    const void *hook = __builtin_return_address(0);
    if (is_traced(function))
        post_exit(hook == return_address ? 0 : (uintptr_t)hook,
                  (uint32_t)(uintptr_t)function | CALLER_FRAME_POINTER << 32,
                  (uintptr_t)__builtin_dwarf_cfa());
    if (__builtin_expect(hd_next_hooks.profile_exit != NULL, 0))
        hd_next_hooks.profile_exit(function, return_address);
}
