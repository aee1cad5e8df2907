// Notes each longjmp: it may leave calls, or an event that a signal interrupted, unfinished.
//
// A stub calls each of these, and then jumps to the function that it returns.
#include "probe/next.h"
#include "probe/state.h"

static void note_jump(void)
{
    if (!HD_LOAD(hd_wiped) || !hd_thread_has_claimed() || !hd_thread_has_ring())
        return;
    struct hd_ring *ring = hd_thread.ring;
    ring->call_trail = HD_TRAIL_OF_JUMP;
    HD_STORE(ring->head_at_jump, ring->head);
}

// The look-up is done ahead, since many jumps come from signal handlers.
#define WRAP(name)                                             \
    static void *next_##name;                                  \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        hd_find_next(&next_##name, #name);                     \
    }                                                          \
    void *hd_before_##name(void);                              \
    void *hd_before_##name(void)                               \
    {                                                          \
        note_jump();                                           \
        return hd_find_next(&next_##name, #name);              \
    }

WRAP(longjmp)
WRAP(_longjmp)
WRAP(siglongjmp)
WRAP(__longjmp_chk)
