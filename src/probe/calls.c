// The slow paths of the hooks on calls.
#include "probe/calls.h"

#include "probe/stack_copy.h"

_Static_assert(offsetof(struct hd_thread_probe, checkpoint) == HD_AT_CHECKPOINT &&
                   offsetof(struct hd_ring, call_trail) == HD_AT_TRAIL &&
                   offsetof(struct hd_ring, slots) == HD_AT_SLOTS &&
                   HD_RING_ORDER == HD_SLOT_ORDER &&
                   (HD_EVENT_ENTER << 8 | HD_TAG_BIT) == HD_ENTER_BITS &&
                   (HD_EVENT_EXIT << 8 | HD_TAG_BIT) == HD_EXIT_BITS,
               "the hooks in assembly have another layout");

int hd_call_mode = HD_CALLS_UNDECIDED;
uint64_t *hd_known_callers;
uint8_t *hd_muted;
bool hd_is_visited;
struct hd_hooks hd_next_hooks;

static int mode_for(struct hd_control *control)
{
    if (control->call_mode == HD_CALLS_CHOSEN && !HD_LOAD(hd_chosen_code)) {
        struct hd_chosen_code *code = hd_map_memory(sizeof *code);
        if (!code) {
            HD_INCREASE(control->lost_without_ring, 1);
            return HD_CALLS_OFF;
        }
        HD_SET_ONCE(hd_chosen_code, code);
    }
    hd_known_callers = control->known_callers;
    hd_muted = control->muted;
    hd_is_visited = control->is_visit;
    return control->call_mode <= HD_CALLS_CHOSEN ? (int)control->call_mode : HD_CALLS_OFF;
}

/** Apart, so that nothing of it is begun before the probe is usable. */
static __attribute__((noinline)) void decide(void)
{
    // The program's own getenv or malloc may be traced, and we call them as we attach.
    static HD_THREAD_LOCAL bool is_deciding;
    if (is_deciding)
        return;
    HD_KEEP_ERRNO;
    HD_STORE(is_deciding, true);
    const struct hd_hooks *shared = hd_find_shared_hooks();
    struct hd_control *control = shared ? NULL : heddle_probe_control();
    if (shared)
        hd_next_hooks = *shared;
    HD_STORE(hd_call_mode, shared ? HD_CALLS_DEFERRED : control ? mode_for(control) : HD_CALLS_OFF);
    HD_STORE(is_deciding, false);
}

int hd_decide_call_mode(void)
{
    if (HD_LOAD(hd_call_mode) == HD_CALLS_UNDECIDED && hd_probe_is_usable())
        decide();
    return HD_LOAD(hd_call_mode);
}

/** NULL if the event cannot be written, which has then been counted. */
static struct hd_ring *ring_for_call(struct hd_control *control)
{
    struct hd_ring *ring = control ? hd_own_ring(control) : NULL;
    if (!control)
        HD_STORE(hd_call_mode, HD_CALLS_OFF);
    else if (!ring && hd_thread.image != HD_CLAIMING) // Else the call is ours, not the program's.
        HD_INCREASE(control->lost_without_ring, 1);
    return ring;
}

void hd_post_entry(const struct hd_call *call, uintptr_t stack_pointer)
{
    struct hd_control *control = heddle_probe_control();
    struct hd_ring *ring = ring_for_call(control);
    if (!ring)
        return;
    // In a process that ran already, the first entry must show what is open above it.
    const bool follows_gap =
        ring->lost_events != ring->lost_at_last_gap || (control->is_visit && !ring->head);
    if ((follows_gap || !hd_caller_is_known(ring, call->return_address, stack_pointer)) &&
        !hd_collector_seems_dead(control)) {
        hd_post_with_evidence(control, ring, call, stack_pointer);
        return;
    }
    if (!call->function) {
        hd_post_two_words(HD_EVENT_ENTER, call->hook, call->return_address, stack_pointer);
        return;
    }
    const struct hd_reservation reservation = heddle_probe_reserve(HD_EVENT_CALL, sizeof *call);
    if (!reservation.slot)
        return;
    hd_copy_plainly(hd_slot_data(reservation.slot), (uintptr_t)call, sizeof *call);
    ring->call_trail = hd_entry_trail(call->hook, stack_pointer);
    hd_commit(reservation, (const void *)stack_pointer);
}

void hd_post_two_words(enum hd_event_kind kind, uint64_t hook, uint64_t rest,
                       uintptr_t stack_pointer)
{
    struct hd_control *control = heddle_probe_control();
    if (control && control->is_visit && !hd_thread_has_claimed()) // An exit, before any entry.
        return;
    struct hd_ring *ring = ring_for_call(control);
    const struct hd_reservation reservation =
        ring ? heddle_probe_reserve(kind, 0) : (struct hd_reservation){0};
    if (!reservation.slot)
        return;
    reservation.slot->name[0] = hook;
    reservation.slot->name[1] = rest;
    ring->call_trail = kind == HD_EVENT_ENTER ? hd_entry_trail(hook, stack_pointer) : stack_pointer;
    hd_commit(reservation, (const void *)stack_pointer);
}

static HD_THREAD_LOCAL bool hides_calls;

void heddle_probe_hide_calls(bool hides)
{
    hides_calls = hides;
    if (hides && hd_thread_has_ring())
        *hd_thread.checkpoint = 0; // The fast path does not look.
}

/** The event is as if the function had called __fentry__ or __return__ itself. */
static void post_for_stub(const uint64_t *stack_pointer, uint64_t frame_pointer, bool is_exit)
{
    const uint64_t hook = stack_pointer[2] + 1,
                   *as_if = stack_pointer + HD_STUB_PUSHED / sizeof *stack_pointer;
    if (is_exit)
        hd_post_two_words(HD_EVENT_EXIT, hook, 0, (uintptr_t)as_if);
    else
        hd_post_entry(&(struct hd_call){hook, as_if[1], 0, frame_pointer}, (uintptr_t)as_if);
}

bool hd_slow_hook(const uint64_t *stack_pointer, uint64_t frame_pointer, unsigned kind)
{
    const bool is_exit = kind & HD_HOOK_EXITS;
    if (kind & HD_HOOK_OF_STUB) {
        if (!hides_calls)
            post_for_stub(stack_pointer, frame_pointer, is_exit);
        return true;
    }
    const uint64_t hook = stack_pointer[0];
    if (HD_LOAD(hd_call_mode) == HD_CALLS_UNDECIDED)
        return hd_decide_call_mode() == HD_CALLS_UNDECIDED;
    if (HD_LOAD(hd_call_mode) == HD_CALLS_CHOSEN && !hd_is_chosen(hook))
        return true;
    stack_pointer += !is_exit && *(const uint16_t *)hook == HD_POP_STATIC_CHAIN;
    if (is_exit)
        hd_post_two_words(HD_EVENT_EXIT, hook, 0, (uintptr_t)stack_pointer);
    else
        hd_post_entry(&(struct hd_call){hook, stack_pointer[1], 0, frame_pointer},
                      (uintptr_t)stack_pointer);
    return true;
}
