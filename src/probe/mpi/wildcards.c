#include "probe/mpi/wildcards.h"

enum { PLACES = 1 << 12 };
/** Two wildcards have met at this place, which from now on stands for all its handles. */
#define SHARED UINTPTR_MAX

bool hd_has_posted_wildcard;
static hd_word wildcards[PLACES];

static hd_word *place_of(hd_word request)
{
    return &wildcards[hd_place_of_handle(request, PLACES)];
}

void hd_note_request(hd_word request, bool is_wildcard)
{
    hd_word *place = place_of(request);
    if (is_wildcard == (HD_LOAD(*place) == request))
        return;
    if (!is_wildcard)
        __sync_bool_compare_and_swap(place, request, 0);
    else if (!__sync_bool_compare_and_swap(place, 0, request))
        HD_STORE(*place, SHARED);
    if (is_wildcard)
        HD_STORE(hd_has_posted_wildcard, true);
}

bool hd_may_hold_wildcard(const hd_word *requests, int count)
{
    for (int i = 0; i < count; i++) {
        const hd_word known = HD_LOAD(*place_of(requests[i]));
        if (known == requests[i] || known == SHARED)
            return true;
    }
    return false;
}
