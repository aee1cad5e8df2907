// Lets a forked child go on within the regions and labels that its parent had.
//
// Safety does not rest on these handlers: where fork bypasses them, the kernel wipes hd_wiped.
#include "probe/state.h"

#include <sys/prctl.h>

void hd_admit_reader(const struct hd_control *control)
{
    HD_KEEP_ERRNO;
    if (control && control->reader)
        syscall(SYS_prctl, PR_SET_PTRACER, control->reader, 0, 0, 0);
}

static void before_fork(void)
{
    // Any thread of a process that has made events may be paused, even one without a ring.
    hd_thread.fork_ticks =
        hd_wiped && HD_LOAD(hd_wiped->image) ? hd_post(HD_EVENT_FORK, NULL, 0) : 0;
}

static void in_parent(void) { hd_thread.fork_ticks = 0; }

static void in_child(void)
{
    if (!hd_wiped)
        return;
    hd_admit_reader(heddle_probe_control());
    // An earlier handler may have begun a region already, and so claimed a ring.
    if (hd_thread_has_claimed() && *hd_thread.checkpoint &&
        hd_thread.ring->pid == syscall(SYS_getpid))
        return;
    hd_forget_parent_rings();
    struct hd_control *control = heddle_probe_control();
    if (control && hd_thread.fork_ticks)
        hd_own_ring(control);
    hd_thread.fork_ticks = 0;
}

void hd_register_fork_handlers(void) { pthread_atfork(before_fork, in_parent, in_child); }
