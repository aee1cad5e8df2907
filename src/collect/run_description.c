#include "collect/run_description.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/units.h"
#include "collect/cpu_lists.h"
#include "wire/ticks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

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

/** What follows the first line of a file that starts with `key`, less its sign and its quotes. */
static void put_line(struct hd_builder *builder, const char *name, const char *path,
                     const char *key)
{
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[1024]; // The kernel would wake each CPU to write all of cpuinfo.
    const ssize_t size = read(fd, start, sizeof start);
    for (struct hd_bytes rest = {start, HD_MAX(size, 0)}; rest.size;) {
        struct hd_bytes line = hd_take_until(&rest, '\n');
        if (hd_take(&line, key)) {
            line = hd_trimmed(hd_after(hd_trimmed(line), hd_trimmed(line).size > 0));
            line.size -= hd_take(&line, "\"") && line.size;
            hd_builder_metadata(builder, hd_bytes_of(name), line);
            return;
        }
    }
}

static void describe_machine(struct hd_builder *builder)
{
    struct utsname system;
    if (uname(&system) == 0) {
        put_text(builder, "host", system.nodename);
        put_text(builder, "kernel", system.release);
        put_text(builder, "architecture", system.machine);
    }
    put_line(builder, "system", "/etc/os-release", "PRETTY_NAME");
    put_line(builder, "cpu_model", "/proc/cpuinfo", "CPU part");
    put_line(builder, "cpu_model", "/proc/cpuinfo", "model name");
    put_number(builder, "machine_cpus", sysconf(_SC_NPROCESSORS_ONLN));
    put_number(builder, "machine_memory", sysconf(_SC_PHYS_PAGES) * getpagesize());
    cpu_set_t cpus;
    HD_AUTO_BUFFER struct hd_buffer list = {0};
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
        hd_print_cpu_list(&list, &cpus);
        put_number(builder, "cpus", CPU_COUNT(&cpus));
        put_text(builder, "cpu_list", hd_buffer_text(&list));
    }
}

/** Runs get shared, so no other variable is stored. */
static void describe_job(struct hd_builder *builder, struct hd_placement placement)
{
    static const char *const jobs[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID",
                                       "COBALT_JOBID"};
    static const char *const settings[] = {
        "OMP_NUM_THREADS",     "OMP_PROC_BIND",       "OMP_PLACES",
        "OMP_SCHEDULE",        "OMP_DYNAMIC",         "OMP_WAIT_POLICY",
        "OMP_STACKSIZE",       "OMP_THREAD_LIMIT",    "OMP_MAX_ACTIVE_LEVELS",
        "GOMP_CPU_AFFINITY",   "GOMP_SPINCOUNT",      "KMP_AFFINITY",
        "KMP_BLOCKTIME",       "MKL_NUM_THREADS",     "OPENBLAS_NUM_THREADS",
        "BLIS_NUM_THREADS",    "JULIA_NUM_THREADS",   "RAYON_NUM_THREADS",
        "GOMAXPROCS",          "MALLOC_ARENA_MAX",    "SLURM_STEP_ID",
        "SLURM_JOB_NUM_NODES", "SLURM_CPUS_PER_TASK", "SLURM_JOB_PARTITION",
        "SLURM_CLUSTER_NAME"};
    for (size_t i = HD_COUNT(jobs); i-- > 0;)
        if (getenv(jobs[i]))
            put_text(builder, "job", getenv(jobs[i]));
    if (placement.has_rank)
        put_number(builder, "rank", placement.rank);
    if (placement.ranks)
        put_number(builder, "ranks", placement.ranks);
    for (size_t i = 0; i < HD_COUNT(settings); i++)
        if (getenv(settings[i]))
            put_text(builder, settings[i], getenv(settings[i]));
}

void hd_describe_library(struct hd_collector *collector, const struct hd_binary *binary)
{
    enum { MOST_LIBRARIES = 2000 };
    const size_t known = collector->libraries.items.count;
    if (*binary->path != '/' || known == MOST_LIBRARIES || hd_is_jit_dump(binary->path) ||
        hd_intern(&collector->libraries, hd_bytes_of(binary->path)) <= known)
        return;
    HD_AUTO_FREE char *key = hd_format(HD_LIBRARY_PREFIX "%s", binary->path);
    put_text(collector->builder, key, hd_build_id_text(&binary->build_id).text);
}

static int64_t cost_of_two_readings(bool uses_cpu_ticks)
{
    enum { ROUNDS = 5, PAIRS = 200 };
    int64_t least = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t began = hd_now();
        for (int i = 0; i < 2 * PAIRS; i++)
            hd_ticks(uses_cpu_ticks);
        const int64_t taken = hd_now() - began;
        least = HD_MIN(least, taken / PAIRS);
    }
    return least;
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
    if (collector->calls)
        put_number(builder, HD_CALL_COST_KEY,
                   cost_of_two_readings(collector->timebase.uses_cpu_ticks));
    if (collector->options->heap_sample)
        put_number(builder, "heap_sample", collector->options->heap_sample);
    const struct hd_record_options *options = collector->options;
    HD_AUTO_FREE char *parts =
        hd_format("regions%s%s%s%s", options->timeline_size ? " timeline" : "",
                  options->watches_heap ? " heap" : "", options->watches_io ? " io" : "",
                  options->skips_mpi ? "" : " mpi");
    if (options->attaches)
        put_number(builder, "attached_to", options->running_pid);
    else if (options->running_pid && parts)
        put_text(builder, "recorded", parts);
    char date[32];
    const time_t start = collector->start_realtime / HD_SECOND;
    strftime(date, sizeof date, "%FT%TZ", gmtime(&start));
    put_text(builder, "started", date);
    describe_machine(builder);
    describe_job(builder, collector->options->placement);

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

void hd_describe_exit(struct hd_builder *builder, const struct hd_message *ending)
{
    const int wait_status = ending->wait_status;
    put_number(builder, "exit_status",
               WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    if (WIFSIGNALED(wait_status))
        put_text(builder, "exit_signal", strsignal(WTERMSIG(wait_status)));
    put_number(builder, "cpu_time", ending->cpu_time);
    put_number(builder, "peak_resident", ending->peak_resident);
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
