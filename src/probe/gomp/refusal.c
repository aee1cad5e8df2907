// Tells the collector why the process has stayed on libgomp.
#include "probe/probe.h"
#include "probe/swap/swap.h"

__attribute__((constructor)) static void tell_refusal(void)
{
    HD_KEEP_ERRNO;
    const char *text = heddle_swap_refusal();
    if (*text)
        hd_post(HD_EVENT_NO_TASKS, text, hd_length_of(text));
}
