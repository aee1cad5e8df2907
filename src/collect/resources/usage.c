// Each process's resident memory and use of CPUs over time, and where it may run.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "collect/cpu_lists.h"
#include "collect/resources/resources.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define PERIOD (100 * HD_MILLISECOND)
enum { MOST_AT_ONCE = 64 }; // With more processes they take turns.

static void put_reading(struct hd_collector *collector, const struct hd_process *process,
                        int64_t time, const char *name, const char *unit, double value)
{
    const struct hd_context context = {
        hd_builder_metric(collector->builder, hd_bytes_of(name), unit, HD_METRIC_GAUGE),
        .track = process->track};
    hd_builder_reading(collector->builder, time, context, value);
}

static void describe_place(struct hd_collector *collector, struct hd_process *process)
{
    cpu_set_t cpus;
    if (sched_getaffinity(process->pid, sizeof cpus, &cpus) != 0 ||
        CPU_EQUAL(&cpus, &process->usage.cpus))
        return;
    process->usage.cpus = cpus;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    HD_AUTO_BUFFER struct hd_buffer place = {0};
    hd_buffer_print(&place, "%s:", host);
    hd_print_cpu_list(&place, &cpus);
    hd_builder_describe_track(collector->builder, process->track, hd_buffer_text(&place),
                              CPU_COUNT(&cpus));
}

static void measure(struct hd_collector *collector, struct hd_process *process, int64_t time,
                    struct hd_buffer *text)
{
    struct hd_process_usage *usage = &process->usage;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/statm", process->pid);
    struct hd_bytes rest = hd_read_file(path, text) ? hd_buffer_bytes(text) : hd_bytes_of("");
    uint64_t pages = 0;
    hd_take_word(&rest);
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return;
    const int64_t now = hd_now() - collector->timebase.origin, cpu_time = hd_nanoseconds(used);
    if (hd_take_number(&rest, 10, &pages) && pages && hd_is_recorded(collector, process))
        put_reading(collector, process, time, HD_RESIDENT_GAUGE, "bytes",
                    (double)pages * getpagesize());
    if (now > usage->measured_at && hd_is_recorded(collector, process))
        put_reading(collector, process, time, HD_BUSY_GAUGE, "CPUs",
                    round(100 * (double)HD_MAX(cpu_time - usage->cpu_time, 0) /
                          (double)(now - usage->measured_at)) /
                        100);
    usage->measured_at = now;
    usage->cpu_time = cpu_time;
    describe_place(collector, process);
}

void hd_measure_usage(struct hd_collector *collector, int64_t time)
{
    // Sooner at first, so that a short run has some too.
    if (time < collector->resources.next_measurement)
        return;
    collector->resources.next_measurement = time + HD_MIN(HD_MAX(time, 5 * HD_MILLISECOND), PERIOD);
    const uint32_t turns = collector->followed.process_by_pid.count / MOST_AT_ONCE + 1,
                   turn = collector->resources.measurements++;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        const struct hd_thread *living = process->threads;
        while (living && living->has_ended)
            living = living->next;
        if (living && (process->track + turn) % turns == 0 &&
            time - process->usage.measured_at > 4 * HD_MILLISECOND &&
            (hd_uses_perf(collector) || process->pid_is_ours))
            measure(collector, process, time, &text);
    }
}
