// Keeps the collector in step as libraries come and go, where that matters.
#include "probe/calls.h"
#include "probe/next.h"

HD_EXPORT void __gmon_start__(void);
#pragma weak heddle_probe_library_loaded
#pragma weak heddle_probe_code_changed

// Each library calls this before its constructors, which spares us wrapping dlopen.
void __gmon_start__(void)
{
    heddle_probe_hide_calls(true);
    if (heddle_probe_code_changed)
        heddle_probe_code_changed();
    if (heddle_probe_library_loaded)
        heddle_probe_library_loaded();
    hd_patch_new_code(true);
    hd_await_triggers();
    heddle_probe_hide_calls(false);
}

// Unlike dlopen and dlsym, dlclose does not care who calls it.
HD_EXPORT int dlclose(void *handle)
{
    const bool knows_pages = HD_LOAD(hd_call_mode) == HD_CALLS_CHOSEN;
    if (knows_pages) // Without perf_event the collector can name only what is still mapped.
        heddle_probe_drain();
    const int result = HD_NEXT(dlclose)(handle);
    if (knows_pages)
        hd_forget_chosen_code();
    if (heddle_probe_code_changed)
        heddle_probe_code_changed();
    return result;
}
