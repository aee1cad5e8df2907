#include "collect/perf_counters.h"

#include "base/counter_names.h"
#include "base/file.h"
#include "base/units.h"
#include "collect/cpu_lists.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LARGEST_RING = 2 << 20,
    SMALLEST_RING = 64 << 10,
    ALL_RINGS = 32 << 20,
    FAULTS_FOR_A_STACK = 61, // A prime, so that it keeps no step with a loop.
    DEFAULT_HZ = 1000,
};

static enum hd_counting way_for(uint32_t type, uint64_t config)
{
    switch (type == PERF_TYPE_SOFTWARE ? config : PERF_COUNT_SW_CPU_CLOCK) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK: return HD_COUNTS_BY_SAMPLES;
    case PERF_COUNT_SW_CONTEXT_SWITCHES: return HD_COUNTS_SWITCHES;
    case PERF_COUNT_SW_CPU_MIGRATIONS: return HD_COUNTS_MIGRATIONS;
    default: return HD_COUNTS_FAULTS;
    }
}

bool hd_counts_switches(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct hd_counter_name *known = hd_find_counter_name(names[i]);
        if (known && way_for(known->type, known->config) >= HD_COUNTS_SWITCHES)
            return true;
    }
    return false;
}

static struct perf_event_attr counting_event(void)
{
    struct perf_event_attr event = hd_plain_event(PERF_COUNT_SW_DUMMY);
    event.sample_type |= PERF_SAMPLE_ID;
    event.inherit = event.enable_on_exec = 1;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return event;
}

/** The descriptor of the ring for the counters of the CPU that has that one for samples; or -1. */
static int ring_beside(struct hd_perf *perf, size_t samples, int pid)
{
    const int cpu = perf->rings.at[samples].cpu;
    HD_EACH(ring, perf->rings)
        if (ring->holds_counts && ring->cpu == cpu)
            return ring->fd;
    size_t size = HD_MAX(HD_MIN(LARGEST_RING, perf->rings.at[samples].size), SMALLEST_RING);
    while (size > SMALLEST_RING && size * perf->cpus > ALL_RINGS)
        size /= 2;
    for (; size >= SMALLEST_RING; size /= 2) {
        struct perf_event_attr event = counting_event();
        event.watermark = 1;
        event.wakeup_watermark = size / 4;
        const int fd = hd_open_event(&event, pid, cpu);
        if (fd >= 0 && hd_perf_add_ring(perf, fd, cpu, size)) {
            perf->rings.at[perf->rings.count - 1].holds_counts = true;
            return fd;
        }
    }
    errno = ENOMEM;
    return -1;
}

/** Returns its descriptor, or -1 with errno. */
static int open_into(struct hd_map *ids, struct hd_counter *counter, struct perf_event_attr event,
                     struct hd_perf *perf, size_t samples, int pid)
{
    const int cpu = perf->rings.at[samples].cpu;
    event.exclude_kernel = 0;
    int fd = hd_open_event(&event, pid, cpu);
    event.exclude_kernel = 1;
    if (fd < 0 && errno == EACCES)
        fd = hd_open_event(&event, pid, cpu);
    const int ring = fd < 0 ? -1 : ring_beside(perf, samples, pid);
    uint64_t id;
    if (ring < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 || !hd_map_set(ids, id, counter))
        hd_close_at(&fd);
    return fd;
}

/** Returns 0, or an errno; EBADF for a name that is unknown. */
static int open_on_cpu(struct hd_counters *counters, struct hd_counter *counter,
                       struct hd_perf *perf, size_t samples, int pid, int hz)
{
    struct perf_event_attr event = counting_event();
    if (!hd_describe_counter(counter->name, perf->rings.at[samples].cpu, &event))
        return EBADF;
    const enum hd_counting way = way_for(event.type, event.config);
    event.sample_type |= PERF_SAMPLE_REGS_USER;
    event.sample_regs_user = HD_PERF_REGISTER_MASK;
    struct perf_event_attr with_stack = event;
    with_stack.sample_type |= PERF_SAMPLE_STACK_USER;
    with_stack.sample_stack_user = HD_MIN(perf->stack_size, 2 * HD_SMALLEST_STACK);
    with_stack.sample_period = FAULTS_FOR_A_STACK;
    event.sample_period = 1;
    event.sample_regs_user = HD_PERF_PLACE_MASK;
    if (way == HD_COUNTS_BY_SAMPLES) {
        event = with_stack;
        event.sample_type |= PERF_SAMPLE_PERIOD;
        event.freq = 1;
        // The kernel refuses more, and lowers its limit when interrupts are slow.
        int64_t most = INT64_MAX;
        hd_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &most);
        event.sample_freq = HD_MIN(hz ? hz : DEFAULT_HZ, most);
    }
    if (way >= HD_COUNTS_SWITCHES && !perf->tells_switches)
        return EINVAL;
    const int fd = way >= HD_COUNTS_SWITCHES
                       ? 0
                       : open_into(&counters->by_id, counter, event, perf, samples, pid);
    if (fd < 0)
        return errno;
    counter->way = way;
    if (way < HD_COUNTS_SWITCHES)
        HD_PUSH(counter->fds, fd);
    if (way == HD_COUNTS_FAULTS)
        HD_PUSH(counter->stack_fds,
                open_into(&counters->by_stack_id, counter, with_stack, perf, samples, pid));
    return 0;
}

static const char *cause_of(int failure)
{
    switch (failure) {
    case EBADF:
        return "no counter has that name here (`heddle record --help` lists the usual ones; rNNNN "
               "is a raw event)";
    case ENOENT:
    case EOPNOTSUPP:
    case ENODEV:
    case EINVAL: return "the CPU, its kernel or its virtual machine does not offer it";
    case EACCES:
    case EPERM: return "kernel.perf_event_paranoid or a security policy denies it";
    case ENOMEM: return "there is no locked memory for it (raise `ulimit -l`)";
    default: return strerror(failure);
    }
}

void hd_open_counters(struct hd_counters *counters, const char *const *names, size_t count,
                      struct hd_perf *perf, int pid, int hz, const char *refusal)
{
    counters->count = count;
    for (struct hd_counter *counter = counters->at; counter < counters->at + count; counter++) {
        counter->name = names[counter - counters->at];
        const struct hd_counter_name *known = hd_find_counter_name(counter->name);
        counter->unit = known && hd_ends_with(known->name, "-clock") ? "ns" : "count";
        cpu_set_t lacking;
        CPU_ZERO(&lacking);
        int failure = 0;
        for (size_t samples = 0; samples < perf->cpus; samples++) {
            const int outcome = open_on_cpu(counters, counter, perf, samples, pid, hz);
            failure = outcome ? outcome : failure;
            if (outcome)
                CPU_SET(perf->rings.at[samples].cpu, &lacking);
        }
        HD_AUTO_BUFFER struct hd_buffer cpus = {0};
        hd_print_cpu_list(&cpus, &lacking);
        if (failure || !perf->cpus)
            snprintf(counter->fault, sizeof counter->fault, "%s%.40s: %.240s",
                     counter->way ? " on CPUs " : "", counter->way ? hd_buffer_text(&cpus) : "",
                     failure ? cause_of(failure) : refusal);
    }
}

struct hd_counter_total hd_read_counter(const struct hd_counter *counter)
{
    int64_t value = 0, enabled = 0, running = 0;
    HD_EACH(fd, counter->fds) {
        int64_t words[3];
        if (read(*fd, words, sizeof words) != sizeof words)
            continue;
        value += words[0];
        enabled = HD_MAX(enabled, words[1]); // It is enabled on all CPUs, and runs on one.
        running += words[2];
    }
    return (struct hd_counter_total){value, enabled ? hd_ratio(running, enabled) : 1};
}

void hd_close_counters(struct hd_counters *counters)
{
    for (struct hd_counter *counter = counters->at; counter < counters->at + counters->count;
         counter++) {
        HD_EACH(fd, counter->fds)
            hd_close_at(fd);
        HD_EACH(fd, counter->stack_fds)
            hd_close_at(fd);
        free(counter->fds.at);
        free(counter->stack_fds.at);
    }
    hd_map_deinit(&counters->by_id);
    hd_map_deinit(&counters->by_stack_id);
}
