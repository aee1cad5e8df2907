// Opens the events, settling for less wherever the machine allows less.
#include "base/clock.h"
#include "base/file.h"
#include "collect/perf.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_STACK = 65528, // The kernel's limit.
    SMALLEST_RING = 32 << 10,
    FREE_RING = 512 << 10, // What each user may lock for each CPU, by default.
    ALL_RINGS = 32 << 20,
    ALL_RINGS_OF_RANK = 8 << 20, // A node may hold a collector for each of its CPUs.
    CPU_TIME_RING = 16 << 10,
    // A sample takes its whole stack size in the ring, however little is filled.
    MILLISECONDS_WANTED = 32,
    MILLISECONDS_NEEDED = 16,
};

/** Among the attributes' flags. Headers before Linux 4.3, 5.12 and 5.13 have no names for them. */
enum { SWITCHES_BIT = 26, BUILD_ID_BIT = 34, REMOVE_ON_EXEC_BIT = 36 };

static void set_flag(struct perf_event_attr *event, unsigned bit)
{
    unsigned char *flags = (unsigned char *)event + offsetof(struct perf_event_attr, read_format) +
                           sizeof event->read_format;
    flags[bit / 8] |= 1 << bit % 8;
}

int hd_open_event(struct perf_event_attr *attributes, int pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr hd_plain_event(uint64_t kind)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = kind,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct perf_event_attr sampling_event(const struct hd_perf *perf, size_t ring_size)
{
    struct perf_event_attr event =
        hd_plain_event(perf->period ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY);
    event.inherit = event.enable_on_exec = 1;
    event.task = event.comm = event.comm_exec = event.mmap = event.mmap2 = 1;
    event.exclude_kernel = !perf->sees_kernel;
    event.watermark = 1;
    event.wakeup_watermark = ring_size / 2; // Waking us costs the program.
    if (perf->period) {
        event.sample_period = perf->period;
        event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        event.sample_regs_user = HD_PERF_REGISTER_MASK;
        event.sample_stack_user =
            ring_size < perf->ring_size ? HD_SMALLEST_STACK : perf->stack_size;
    }
    if (perf->tells_switches)
        set_flag(&event, SWITCHES_BIT);
    if (perf->tells_build_ids)
        set_flag(&event, BUILD_ID_BIT);
    return event;
}

bool hd_perf_add_ring(struct hd_perf *perf, int fd, int cpu, size_t size)
{
    const size_t page = sysconf(_SC_PAGESIZE);
    size = HD_MAX(size, page);
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED &&
        HD_PUSH(perf->rings,
                (struct hd_perf_ring){.fd = fd, .cpu = cpu, .page = memory, .size = size}))
        return true;
    if (memory != MAP_FAILED)
        munmap(memory, page + size);
    hd_close_at(&fd);
    return false;
}

static void close_rings(struct hd_perf *perf)
{
    HD_EACH(ring, perf->rings) {
        munmap(ring->page, sysconf(_SC_PAGESIZE) + ring->size);
        close(ring->fd);
        hd_buffer_deinit(&ring->rescued);
    }
    perf->rings.count = 0;
}

void hd_perf_close(struct hd_perf *perf)
{
    close_rings(perf);
    HD_EACH(fd, perf->joined_fds)
        close(*fd);
    free(perf->joined_fds.at);
    if (perf->odd_fd_plus_one)
        close(perf->odd_fd_plus_one - 1);
    free(perf->rings.at);
    free(perf->wrapped);
    *perf = (struct hd_perf){0};
}

static bool explain_refusal(int cause, struct hd_error *error)
{
    int64_t level = 0;
    const bool has_level = hd_read_number("/proc/sys/kernel/perf_event_paranoid", &level);
    if (cause == EACCES && level > 2)
        return hd_fail(error, HD_SYSTEM,
                       "perf_event is denied: kernel.perf_event_paranoid is %d "
                       "(`sysctl kernel.perf_event_paranoid=2` would allow it)",
                       (int)level);
    if (cause == EACCES)
        return hd_fail(error, HD_SYSTEM,
                       "perf_event is denied, by kernel.perf_event_paranoid (2 or less allows it) "
                       "or by a security policy");
    if (cause == EPERM || (cause == ENOSYS && has_level))
        return hd_fail(error, HD_SYSTEM,
                       "perf_event is denied by a seccomp filter, as containers have by default "
                       "(with Docker or Podman, --cap-add PERFMON allows it)");
    if (cause == ENOSYS || cause == ENOENT)
        return hd_fail(error, HD_SYSTEM, "this kernel has no perf_event");
    if (cause == EINVAL || cause == E2BIG)
        return hd_fail(error, HD_SYSTEM,
                       "this kernel's perf_event is too old (Linux 4.1 has all that is needed)");
    return hd_fail(error, HD_SYSTEM, "perf_event cannot be opened: %s", strerror(cause));
}

static int open_on_cpu(struct hd_perf *perf, int pid, int cpu, size_t ring_size)
{
    for (;;) {
        struct perf_event_attr event = sampling_event(perf, ring_size);
        const int fd = hd_open_event(&event, pid, cpu);
        if (fd < 0 && errno == EINVAL && perf->tells_build_ids)
            perf->tells_build_ids = false;
        else if (fd < 0 && errno == EINVAL && perf->tells_switches)
            perf->tells_switches = false;
        else if (fd < 0 && errno == EACCES && perf->sees_kernel)
            perf->sees_kernel = false;
        else
            return fd;
    }
}

enum outcome { OPENED, NO_LOCKED_MEMORY, REFUSED };

/**
 * An inherited event cannot be mapped unless it is tied to one CPU, so each CPU gets its own. Those
 * that are not `likely` get small rings, in case the program moves there.
 */
static enum outcome open_all_cpus(struct hd_perf *perf, int pid, long cpus, const cpu_set_t *likely,
                                  struct hd_error *error)
{
    for (int cpu = 0; cpu < cpus; cpu++) {
        const size_t size = !likely || CPU_ISSET(cpu, likely) ? perf->ring_size : SMALLEST_RING;
        const int fd = open_on_cpu(perf, pid, cpu, size);
        if (fd < 0 && errno == ENODEV) // Offline.
            continue;
        if (fd < 0) {
            explain_refusal(errno, error);
            return REFUSED;
        }
        if (!hd_perf_add_ring(perf, fd, cpu, size))
            return NO_LOCKED_MEMORY;
    }
    return perf->rings.count || explain_refusal(ENODEV, error) ? OPENED : REFUSED;
}

/**
 * Has each thread report, as it ends, its whole time on each CPU. Those records are written from
 * any CPU, which a ring of samples is not safe against, so they get their own. We can do without.
 */
static void open_cpu_times(struct hd_perf *perf, int pid, long cpus)
{
    // At a switch the kernel may swap the events of two tasks that have the same. Only inherited
    // ones report, so the launcher gets one more, and the program never ends up with the originals.
    struct perf_event_attr odd_one = hd_plain_event(PERF_COUNT_SW_DUMMY);
    perf->odd_fd_plus_one = hd_open_event(&odd_one, pid, -1) + 1;
    struct perf_event_attr counter = hd_plain_event(PERF_COUNT_SW_TASK_CLOCK);
    counter.inherit = counter.inherit_stat = counter.enable_on_exec = 1;
    for (int cpu = 0; cpu < cpus; cpu++) {
        const int fd = hd_open_event(&counter, pid, cpu);
        if (fd >= 0 && !hd_perf_add_ring(perf, fd, cpu, CPU_TIME_RING))
            return;
    }
}

static size_t wanted_ring_size(int hz, long cpus, bool shares_node)
{
    size_t size = FREE_RING;
    while (shares_node && size > SMALLEST_RING && size * cpus > ALL_RINGS_OF_RANK)
        size /= 2;
    while (size < (size_t)hz * LARGEST_STACK / 1000 * MILLISECONDS_WANTED &&
           size * 2 * cpus <= (shares_node ? ALL_RINGS_OF_RANK : ALL_RINGS))
        size *= 2;
    return size;
}

static uint32_t stack_size_for(size_t ring_size, int hz)
{
    const size_t samples = HD_MAX((size_t)hz * MILLISECONDS_NEEDED / 1000, 4),
                 size = ring_size / samples / 8 * 8;
    return size > LARGEST_STACK ? LARGEST_STACK : HD_MAX(size, HD_SMALLEST_STACK);
}

bool hd_perf_open(struct hd_perf *perf, int pid, int hz, bool shares_node, bool wants_switches,
                  struct hd_error *error)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    cpu_set_t bound;
    const cpu_set_t *likely =
        shares_node && sched_getaffinity(0, sizeof bound, &bound) == 0 ? &bound : NULL;
    *perf = (struct hd_perf){.period = hz ? HD_SECOND / hz : 0,
                             .sees_kernel = hz > 0,
                             .tells_switches = wants_switches,
                             .tells_build_ids = true,
                             .wrapped = hd_allocate(1, UINT16_MAX + 1)};
    enum outcome outcome = perf->wrapped || hd_check_memory(error) ? NO_LOCKED_MEMORY : REFUSED;
    for (size_t size = wanted_ring_size(hz, likely ? CPU_COUNT(likely) : cpus, shares_node);
         outcome == NO_LOCKED_MEMORY && size >= SMALLEST_RING; size /= 2) {
        perf->short_of_memory = perf->ring_size != 0;
        close_rings(perf);
        perf->ring_size = size;
        perf->stack_size = stack_size_for(size, hz);
        outcome = open_all_cpus(perf, pid, cpus, likely, error);
    }
    if (outcome == OPENED) {
        perf->cpus = perf->rings.count;
        if (hz)
            open_cpu_times(perf, pid, cpus);
        return true;
    }
    hd_perf_close(perf);
    return hd_fail(error, HD_SYSTEM,
                   "there is no locked memory left for perf_event (raise `ulimit -l` or "
                   "kernel.perf_event_mlock_kb)");
}

/** The last descriptors are left for reading the program's files. */
static int join_ring(struct hd_perf *perf, const struct hd_perf_ring *ring, int tid)
{
    enum { SPARE_DESCRIPTORS = 64 };
    HD_AUTO_CLOSE int fd = open_on_cpu(perf, tid, ring->cpu, ring->size);
    if (fd >= 0 && fd >= sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS)
        return EMFILE;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return errno == ESRCH ? 0 : errno; // It may have ended.
    if (!HD_PUSH(perf->joined_fds, fd))
        return ENOMEM;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    fd = -1;
    return 0;
}

int hd_perf_join(struct hd_perf *perf, int tid, bool is_first)
{
    int failure = 0;
    HD_EACH(ring, perf->rings) {
        if (is_first)
            ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
        else if (hd_perf_holds_samples(perf, ring))
            failure = join_ring(perf, ring, tid) ?: failure;
    }
    return failure;
}

int hd_perf_break_at(const struct hd_perf_ring *ring, int tid, uint64_t address)
{
    struct perf_event_attr event = hd_plain_event(0);
    event.type = PERF_TYPE_BREAKPOINT;
    event.bp_type = HW_BREAKPOINT_X;
    event.bp_addr = address;
    event.bp_len = HD_PERF_BREAKPOINT_LENGTH;
    event.sample_type |= PERF_SAMPLE_ADDR;
    event.sample_period = event.inherit = 1;
    event.disabled = 0;
    struct perf_event_attr until_exec = event;
    set_flag(&until_exec, REMOVE_ON_EXEC_BIT);
    int fd = hd_open_event(&until_exec, tid, ring->cpu);
    if (fd < 0 && errno == EINVAL)
        fd = hd_open_event(&event, tid, ring->cpu);
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        hd_close_at(&fd);
    return fd;
}
