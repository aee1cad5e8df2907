#include "collect/run_description.h"

#include "base/clock.h"
#include "base/shell.h"
#include "base/units.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void put_text(struct hd_builder *builder, const char *key, const char *value)
{
    hd_builder_metadata(builder, hd_bytes_of(key), hd_bytes_of(value));
}

static void put_number(struct hd_builder *builder, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    put_text(builder, key, text);
}

void hd_describe_start(const struct hd_collector *collector)
{
    static const char *const samplers[] = {
        [HD_SAMPLER_PERF] = "perf", [HD_SAMPLER_TIMER] = "timer", [HD_SAMPLER_NONE] = "none"};
    struct hd_builder *builder = collector->builder;
    HD_AUTO_BUFFER struct hd_buffer command = {0};
    for (char **word = collector->options->command; *word; word++)
        hd_append_shell_word(&command, *word);
    put_text(builder, "command", hd_buffer_text(&command));
    put_text(builder, "heddle_version", HD_VERSION);
    put_text(builder, "sampler", samplers[collector->sampler]);
    put_number(builder, "hz", collector->options->hz);
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        put_number(builder, "cpus", CPU_COUNT(&cpus));

    const struct hd_perf *perf = &collector->perf;
    if (collector->sampler != HD_SAMPLER_PERF)
        return;
    put_text(builder, "samples_kernel", perf->sees_kernel ? "yes" : "no");
    put_number(builder, "sampled_stack_bytes", perf->stack_size);
    if (perf->short_of_memory)
        hd_builder_problem(builder, "small_rings", HD_NOTE, 0, 1,
                           "locked memory was short (`ulimit -l`), so the kernel's rings had %s "
                           "each, and samples %s of stack",
                           hd_size_text((int64_t)perf->ring_size).text,
                           hd_size_text(perf->stack_size).text);
}

void hd_describe_exit(struct hd_builder *builder, int wait_status, int64_t cpu_time)
{
    put_number(builder, "exit_status",
               WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    if (WIFSIGNALED(wait_status))
        put_text(builder, "exit_signal", strsignal(WTERMSIG(wait_status)));
    put_number(builder, "cpu_time", cpu_time);
}

void hd_describe_own_cost(struct hd_builder *builder)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    put_number(builder, "collector_cpu_time", hd_clock_read(CLOCK_PROCESS_CPUTIME_ID));
    put_number(builder, "collector_peak_memory", usage.ru_maxrss * 1024);
}

void hd_describe_for_program(struct hd_builder *builder, struct hd_bytes key, struct hd_bytes value)
{
    static const char *const ours[] = {"command",
                                       "heddle_version",
                                       "sampler",
                                       "hz",
                                       "cpus",
                                       "mpi",
                                       "samples_kernel",
                                       "sampled_stack_bytes",
                                       "recorded_from",
                                       "exit_status",
                                       "exit_signal",
                                       "cpu_time",
                                       "collector_cpu_time",
                                       "collector_peak_memory"};
    char renamed[64];
    for (size_t i = 0; i < HD_COUNT(ours); i++)
        if (strlen(ours[i]) == key.size && memcmp(ours[i], key.data, key.size) == 0)
            key = (struct hd_bytes){renamed,
                                    snprintf(renamed, sizeof renamed, "program_%s", ours[i])};
    hd_builder_metadata(builder, key, value);
}
