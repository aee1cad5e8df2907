// Which code is traced. Only the collector knows names, so it is asked, once for each page.
#include "probe/calls.h"
#include "probe/stack_copy.h"
#include "wire/ticks.h"

#include <signal.h>

/** Takes a place while its bits are filled in. */
#define BEING_FILLED UINT64_MAX

struct hd_chosen_code *hd_chosen_code;
static uint64_t unloads;
static uint32_t places_taken;

void hd_forget_chosen_code(void)
{
    struct hd_chosen_code *code = HD_LOAD(hd_chosen_code);
    HD_INCREASE(unloads, 1);
    for (size_t place = 0; code && place < HD_PAGE_PLACES; place++) {
        const uint64_t number = HD_LOAD(code->numbers[place]);
        if (number && number != BEING_FILLED &&
            __sync_bool_compare_and_swap(&code->numbers[place], number, 0))
            HD_INCREASE(places_taken, -1);
    }
}

static bool bit_at(const uint64_t *bits, uintptr_t address)
{
    return bits[address % HD_CODE_PAGE / 64] >> address % 64 & 1;
}

static void remember(uint64_t number, const uint64_t *bits)
{
    // A search ends at a free place, so there must always be some.
    if (HD_LOAD(places_taken) > HD_PAGE_PLACES / 8 * 7)
        return;
    HD_INCREASE(places_taken, 1);
    uint16_t place = number;
    while (!HD_SET_ONCE(hd_chosen_code->numbers[place], BEING_FILLED))
        place++;
    hd_copy_plainly((char *)hd_chosen_code->bits[place], (uintptr_t)bits, HD_CODE_PAGE / 8);
    HD_STORE(hd_chosen_code->numbers[place], number);
}

static __attribute__((noinline)) bool learn(uintptr_t address)
{
    HD_KEEP_ERRNO;
    struct hd_control *control = heddle_probe_control();
    struct hd_ring *ring = control ? hd_own_ring(control) : NULL;
    if (!ring)
        return true; // The event will then be counted as lost.
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX);
    const uint64_t began = hd_ticks(control->uses_cpu_ticks);
    const struct hd_question question = {
        HD_ASK_PAGE, 0, {address - address % HD_CODE_PAGE, (uintptr_t)learn, HD_LOAD(unloads)}};
    const bool is_answered =
        hd_ask(control, ring, question) && hd_post_words(HD_EVENT_STALL, &began, sizeof began);
    const bool is_chosen = is_answered && bit_at(ring->answer, address);
    if (is_answered)
        remember(address / HD_CODE_PAGE, ring->answer);
    else
        hd_count_lost(&ring->lost_events);
    hd_change_signal_mask(SIG_SETMASK, mask);
    return is_chosen;
}

bool hd_is_chosen(uintptr_t address)
{
    const struct hd_chosen_code *code = hd_chosen_code;
    for (uint16_t place = address / HD_CODE_PAGE;; place++) {
        const uint64_t number = HD_LOAD(code->numbers[place]);
        if (number == address / HD_CODE_PAGE)
            return bit_at(code->bits[place], address);
        if (!number)
            return learn(address);
    }
}
