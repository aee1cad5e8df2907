// Starts sampling in each process, and keeps the collector's picture of its mappings true.
//
// Without perf_event the collector reads /proc/PID/maps, which says nothing of the past. So the
// process waits for that reading wherever code that may have been sampled is about to vanish.
#include "probe/timer/timer.h"

extern void *__libc_stack_end;

bool hd_timer_running;
uint32_t hd_unloads;

static void have_maps_read(void)
{
    HD_STORE(hd_has_new_samples, false);
    const uint64_t own_code = (uintptr_t)have_maps_read;
    if (hd_post(HD_EVENT_MAPS, &own_code, sizeof own_code))
        heddle_probe_drain();
}

static void in_forked_child(void)
{
    HD_KEEP_ERRNO;
    hd_note_own_pid();
    hd_post_thread_state();
    if (hd_sampled) {
        hd_sampled->timer = -1; // Timers are not inherited.
        hd_start_timer(hd_sampled);
    }
}

static void start(void)
{
    HD_KEEP_ERRNO;
    const struct hd_control *control = heddle_probe_control();
    if (!control || !control->timer_period || !hd_prepare_threads() || !hd_install_handler())
        return;
    hd_timer_running = true;
    hd_adopt_handlers();
    pthread_atfork(NULL, NULL, in_forked_child);
    have_maps_read();
    hd_begin_thread(hd_sampled_thread_create(), (uintptr_t)__libc_stack_end + sizeof(void *));
}

__attribute__((constructor)) void hd_start_sampling(void)
{
    static bool has_begun;
    if (__atomic_exchange_n(&has_begun, true, __ATOMIC_SEQ_CST))
        return;
    heddle_probe_hide_calls(true);
    start();
    heddle_probe_hide_calls(false);
}

__attribute__((destructor)) static void before_exit(void)
{
    if (!hd_timer_running)
        return;
    HD_KEEP_ERRNO;
    hd_post_thread_state();
    have_maps_read();
}

// Unlike dlopen and dlsym, dlclose does not care who calls it.
HD_EXPORT int dlclose(void *handle)
{
    if (HD_LOAD(hd_has_new_samples))
        have_maps_read();
    const int result = HD_NEXT(dlclose)(handle);
    HD_INCREASE(hd_unloads, 1);
    return result;
}
