// Finds the collector's control segment, once for each process image.
#include "probe/state.h"
#include "wire/hosting.h"
#include "wire/ticks.h"

#include <heddle.h>
#include <stdlib.h>
#include <sys/shm.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

// A call may come from another library's constructor, before ours has run, so the answer starts
// as "maybe".
int heddle_recording_ = 1;

struct hd_wiped *hd_wiped;
uint64_t hd_program_began;
static struct hd_control *attached;
static bool nobody_records;
bool hd_awaits_start;

static uint64_t read_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    return number;
}

static struct hd_control *attach_segment(const char *name)
{
    const int segment = (int)read_number(&name);
    if (*name++ != ':')
        return NULL;
    const uint64_t cookie = read_number(&name);
    struct hd_control *control = (struct hd_control *)syscall(SYS_shmat, segment, NULL, 0);
    if ((intptr_t)control == -1)
        return NULL;
    // The variable may have outlived its collector, and the id may be another's by now.
    if (control->cookie == cookie && control->version == HD_WIRE_VERSION)
        return control;
    if (control->cookie == cookie)
        HD_INCREASE(control->other_versions, 1);
    syscall(SYS_shmdt, control);
    return NULL;
}

/** NULL if there is no memory. */
static struct hd_wiped *make_wiped(void)
{
    struct hd_wiped *wiped = hd_map_memory(sizeof *wiped);
    if (wiped) {
        // Before Linux 4.14 this fails, and the fork handler does the wiping.
        syscall(SYS_madvise, wiped, sizeof *wiped, MADV_WIPEONFORK);
        wiped->pid = syscall(SYS_getpid);
    }
    return wiped;
}

/** Takes no lock. If threads or signal handlers race here, each does the work and one wins. */
bool hd_attach(const char *name)
{
    HD_KEEP_ERRNO;
    struct hd_control *control = name ? attach_segment(name) : NULL;
    struct hd_wiped *wiped = control ? make_wiped() : NULL;
    if (!wiped)
        return false;
    HD_SET_ONCE(hd_wiped, wiped);
    HD_SET_ONCE(hd_program_began, hd_ticks(control->uses_cpu_ticks));
    if (HD_SET_ONCE(attached, control))
        HD_INCREASE(control->programs, 1);
    else
        syscall(SYS_shmdt, control);
    __atomic_store_n(&heddle_recording_, 1, __ATOMIC_SEQ_CST);
    return true;
}

/** Threads keep pointers to all that was, so nothing is unmapped: it is zeroed, or replaced. */
bool hd_attach_anew(const char *name)
{
    struct hd_control *old = HD_LOAD(attached);
    if (!old)
        return hd_attach(name);
    struct hd_control *control = attach_segment(name);
    struct hd_wiped *wiped = control ? make_wiped() : NULL, *old_wiped = hd_wiped;
    if (!wiped)
        return false;
    control->images = HD_LOAD(old->images); // No thread's number for the image may fit.
    hd_forget_pools(old->is_visit);
    HD_STORE(hd_wiped, wiped);
    syscall(SYS_madvise, old_wiped, sizeof *old_wiped, MADV_DONTNEED);
    if (old->is_visit && syscall(SYS_shmat, (int)read_number(&name), old, SHM_REMAP) != -1)
        syscall(SYS_shmdt, control);
    else
        HD_STORE(attached, control);
    __atomic_store_n(&heddle_recording_, 1, __ATOMIC_SEQ_CST);
    return true;
}

struct hd_control *hd_attached_control(void) { return HD_LOAD(attached); }

struct hd_control *heddle_probe_control(void)
{
    // There is no environment yet while the dynamic linker calls the program's own malloc.
    if (!HD_LOAD(attached) && !HD_LOAD(nobody_records) && environ &&
        !hd_attach(getenv(HD_SEGMENT_VARIABLE))) {
        const char *wish = getenv(HD_RECORD_VARIABLE);
        HD_STORE(hd_awaits_start, wish && *wish && !(wish[0] == '0' && !wish[1]));
        HD_STORE(nobody_records, true);
    }
    struct hd_control *control = HD_LOAD(attached);
    if (control ? !HD_LOAD(control->closed) : !HD_LOAD(nobody_records) || HD_LOAD(hd_awaits_start))
        return control;
    __atomic_store_n(&heddle_recording_, 0, __ATOMIC_SEQ_CST);
    if (!control && HD_LOAD(attached)) // Another thread has just started a recording.
        HD_STORE(heddle_recording_, 1);
    return NULL;
}

__attribute__((constructor)) static void start_probe(void)
{
    HD_KEEP_ERRNO;
    if (hd_find_shared_probe())
        return;
    hd_register_fork_handlers(); // A recording may yet be started, where no lock can be taken.
    hd_admit_reader(heddle_probe_control());
    hd_await_triggers();
}
