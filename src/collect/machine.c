#include "collect/machine.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/running.h"
#include "base/units.h"
#include "collect/libomp.h"
#include "collect/perf_counters.h"
#include "collect/program.h"
#include "collect/rings.h"
#include "collect/timebase.h"
#include "stacks/live_memory.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct checks {
    struct hd_machine_check *at;
    size_t count;
};

static HD_PRINTF(5, 6) void add(struct checks *checks, const char *subject, enum hd_verdict verdict,
                                const char *remedy, const char *format, ...)
{
    struct hd_machine_check *check = &checks->at[checks->count++];
    *check = (struct hd_machine_check){
        .subject = subject, .verdict = verdict, .remedy = verdict == HD_WORKS ? NULL : remedy};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
}

static void check_counters(struct checks *checks)
{
    struct perf_event_attr event = {
        .size = sizeof event, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1};
    const int cpu = sched_getcpu();
    HD_AUTO_CLOSE int fd =
        hd_describe_counter("instructions", cpu, &event) ? hd_open_event(&event, 0, cpu) : -1;
    add(checks, "counters", fd >= 0 ? HD_WORKS : HD_LIMITED,
        "A virtual machine must pass the CPU's counters through.", "%s",
        fd >= 0 ? "--counters has the CPU's and the kernel's"
                : "--counters has only the kernel's, such as page-faults");
}

static void check_perf(struct checks *checks)
{
    struct hd_perf perf;
    struct hd_error error = {0};
    if (!hd_perf_open(&perf, getpid(), HD_DEFAULT_HZ, false, false, &error)) {
        add(checks, "perf_event", HD_LIMITED, "`heddle record` samples from a timer instead.", "%s",
            error.cause);
        return;
    }
    add(checks, "perf_event", HD_WORKS, NULL, "samples CPU time; no hardware counters are needed");
    add(checks, "kernel time", perf.sees_kernel ? HD_WORKS : HD_LIMITED,
        "`sysctl kernel.perf_event_paranoid=1` lets users sample it.", "%s",
        perf.sees_kernel ? "is sampled, and charged to its callers"
                         : "cannot be sampled, and is shown as [unsampled]");
    add(checks, "locked memory", perf.short_of_memory ? HD_LIMITED : HD_WORKS,
        "Raise `ulimit -l` or kernel.perf_event_mlock_kb for deeper stacks.",
        "rings of %s for each CPU; samples copy %s of stack",
        hd_size_text((int64_t)perf.ring_size).text, hd_size_text(perf.stack_size).text);
    HD_AUTO_CLOSE int breakpoint = hd_perf_break_at(perf.rings.at, 0, (uintptr_t)abort);
    add(checks, "breakpoints", breakpoint >= 0 ? HD_WORKS : HD_LIMITED,
        "--trigger then needs --calls.", "%s",
        breakpoint >= 0 ? "--trigger needs no special build"
                        : "the CPU's breakpoints cannot be had");
    hd_perf_close(&perf);
    check_counters(checks);
}

static void check_live_stacks(struct checks *checks)
{
    struct hd_live_memory live = {.tid = fork()};
    while (!live.tid)
        pause();
    const bool can_read = live.tid > 0 && hd_read_live(&live, (uintptr_t)&live, sizeof live);
    if (live.tid > 0 && kill(live.tid, SIGKILL) == 0)
        waitpid(live.tid, NULL, 0);
    free(live.bytes.at);
    add(checks, "live stacks", can_read ? HD_WORKS : HD_LIMITED,
        "They need process_vm_readv, and kernel.yama.ptrace_scope of at most 1.", "%s",
        can_read ? "those of blocked threads, and very deep ones, can be read"
                 : "those of blocked threads, and very deep ones, cannot be read");
}

static void check_patching(struct checks *checks)
{
    add(checks, "patching", hd_can_decode() ? HD_WORKS : HD_LIMITED,
        "It needs x86-64, and a build with Zydis (Debian: libzydis-dev).", "%s",
        hd_can_decode() ? "--calls needs no special build"
                        : "--calls needs the hooks of `heddle flags`");
    const int64_t scope = hd_ptrace_scope();
    const bool may_attach = scope == 0 || (scope < 3 && !geteuid());
    add(checks, "attaching", may_attach ? HD_WORKS : HD_LIMITED,
        "`sysctl kernel.yama.ptrace_scope=0` allows it.", "%s",
        may_attach ? "kernel.yama.ptrace_scope lets --pid trace calls, and read blocked stacks"
                   : "--pid can sample, but neither trace calls nor read blocked stacks");
}

static void check_timer(struct checks *checks)
{
    timer_t timer;
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE},
                     &timer) != 0) {
        add(checks, "timer sampler", HD_LIMITED, "Raise `ulimit -i`.",
            "CPU timers cannot be made: %m");
        return;
    }
    timer_delete(timer);
    add(checks, "timer sampler", HD_WORKS, NULL,
        "samples dynamic programs at up to %d Hz, the kernel's tick",
        (int)(HD_SECOND / HD_MAX(tick.tv_nsec, 1)));
}

static void check_plumbing(struct checks *checks)
{
    struct hd_error probe_error = {0}, ring_error = {0};
    HD_AUTO_FREE char *probes = hd_find_probes(&probe_error);
    add(checks, "probes", probes ? HD_WORKS : HD_BROKEN,
        "Install again, or move bin/ and lib/ together.", "%s",
        probes ? probes : probe_error.cause);
    struct hd_rings rings;
    const bool has_rings = hd_rings_init(&rings, &ring_error);
    add(checks, "shared memory", has_rings ? HD_WORKS : HD_BROKEN, NULL, "%s",
        has_rings ? "System V segments can be made" : ring_error.cause);
    hd_rings_deinit(&rings);
    const bool fast = hd_cpu_ticks_usable();
    add(checks, "clock", fast ? HD_WORKS : HD_LIMITED, "Regions cost more, but are as right.", "%s",
        fast ? "events read the CPU's own counter"
             : "events use the kernel's clock, not the CPU's counter");
}

static void check_names(struct checks *checks)
{
    Dl_info libc;
    struct hd_elf_file file = {0}, debug = {0};
    HD_AUTO_FREE char *path =
        dladdr((void *)getpagesize, &libc) ? realpath(libc.dli_fname, NULL) : NULL;
    GElf_Shdr header;
    const bool has_names = path && hd_elf_open_path(&file, path) &&
                           (hd_elf_section(file.elf, ".symtab", &header) ||
                            hd_open_debug_file(&debug, file.elf, path));
    hd_elf_close(&file);
    hd_elf_close(&debug);
    add(checks, "names in libc", has_names ? HD_WORKS : HD_LIMITED,
        "Install its debug package (Debian: libc6-dbg).", "%s",
        has_names ? "its inner functions have names"
                  : "its inner functions show as libc.so.6+0x...");
    add(checks, "demangling", hd_has_rust_demangler ? HD_WORKS : HD_LIMITED,
        "Build with libiberty (Debian: libiberty-dev).", "%s",
        hd_has_rust_demangler ? "C++, Rust and Fortran" : "C++ and Fortran, but not Rust");
    add(checks, "MiniDebugInfo", hd_has_mini_debug_info ? HD_WORKS : HD_LIMITED,
        "Build with liblzma (Debian: liblzma-dev).", "%s",
        hd_has_mini_debug_info ? "the packed symbols of Fedora and RHEL are read"
                               : "the packed symbols of Fedora and RHEL are not read");
}

static void check_tasks(struct checks *checks)
{
    struct hd_error error = {0};
    HD_AUTO_FREE char *libomp = hd_find_libomp(&error);
    add(checks, "gcc's OpenMP", libomp ? HD_WORKS : HD_LIMITED, HD_HOW_TO_GET_LIBOMP ".", "%s%s",
        libomp                ? "its tasks are recorded on "
        : error.kind != HD_OK ? error.cause
                              : "its programs are sampled, but their tasks are not recorded",
        libomp ? libomp : "");
    const bool has_dot = hd_has_graphviz();
    add(checks, "Graphviz", has_dot ? HD_WORKS : HD_LIMITED, "Install it (Debian: graphviz).", "%s",
        has_dot ? "task graphs can be drawn" : "task graphs are written as DOT, but not drawn");
}

size_t hd_check_machine(struct hd_machine_check at[HD_MOST_CHECKS])
{
    struct checks checks = {at, 0};
    check_perf(&checks);
    check_timer(&checks);
    check_live_stacks(&checks);
    check_patching(&checks);
    check_plumbing(&checks);
    check_names(&checks);
    check_tasks(&checks);
    return checks.count;
}
