#include "store/clocks.h"

#include "base/clock.h"
#include "store/comm_graph.h"
#include "store/source.h"

static int64_t within_limits(int64_t time) { return HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME); }

int64_t hd_corrected(const struct hd_clock *clock, int64_t time)
{
    time = within_limits(time);
    const size_t leaps =
        hd_count_at_most(clock->leaps.at, clock->leaps.count, sizeof *clock->leaps.at, time);
    const int64_t leap = leaps ? hd_leap_left(clock->leaps.at[leaps - 1], time) : 0;
    return within_limits(
        hd_add(time + (int64_t)(clock->drift * (double)time), hd_add(clock->offset, leap)));
}

int64_t hd_run_time(const struct hd_run *run, const struct hd_source *source, int64_t time)
{
    time = hd_add(time, source->shift);
    return run->clocks_are_aligned ? hd_corrected(&run->clocks.at[source->clock], time)
                                   : within_limits(time);
}

/** The source's first time that is not before this one of the run. */
static int64_t own_time(const struct hd_run *run, const struct hd_source *source, int64_t time)
{
    if (time <= 0 || time > HD_LATEST_TIME)
        return time;
    int64_t low = 0, high = HD_LATEST_TIME;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (hd_run_time(run, source, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct hd_range hd_own_range(const struct hd_run *run, const struct hd_source *source,
                             struct hd_range range)
{
    return (struct hd_range){own_time(run, source, range.start), own_time(run, source, range.end)};
}

typedef int64_t time_change(const struct hd_run *run, const struct hd_source *source, int64_t time);

static void change(const struct hd_run *run, time_change *how, uint32_t track, int64_t *time)
{
    if (track && *time != HD_NO_TIME)
        *time = how(run, run->sources.at[run->tracks.at[track].source], *time);
}

static void change_times(struct hd_run *run, time_change *how)
{
    for (uint32_t id = 1; id < run->tracks.count; id++) {
        change(run, how, id, &run->tracks.at[id].begin);
        change(run, how, id, &run->tracks.at[id].end);
    }
    HD_EACH(member, run->members) {
        int64_t *times[] = {&member->arrived, &member->started, &member->finishing,
                            &member->finished};
        for (size_t i = 0; i < HD_COUNT(times); i++)
            change(run, how, member->process, times[i]);
    }
    struct hd_snapshot *snapshot = run->snapshots.at;
    run->duration = 0;
    HD_EACH(entry, run->sources) {
        const struct hd_source *source = *entry;
        for (size_t i = 0; i < source->snapshots; i++, snapshot++) {
            snapshot->start = how(run, source, snapshot->start);
            snapshot->time = how(run, source, snapshot->time);
        }
        run->duration = HD_MAX(run->duration, hd_run_time(run, source, source->duration));
    }
}

static int64_t correct(const struct hd_run *run, const struct hd_source *source, int64_t time)
{
    return hd_corrected(&run->clocks.at[source->clock], time);
}

void hd_correct_run(struct hd_run *run)
{
    run->clocks_are_aligned = true;
    change_times(run, correct);
}

/** The first file on a clock, which the others are placed by. */
struct host {
    uint64_t job, identity;
    const struct hd_source *first;
    int64_t start; // Of that file, on the job's scale.
};

struct job {
    const struct hd_member *first; // The first to have called MPI_Init.
    int64_t arrived, started;      // Its call, on the job's scale.
    int64_t earliest;
};

static int64_t minus(int64_t a, int64_t b) { return hd_add(a, -HD_MAX(b, -INT64_MAX)); }

/** By the time of day, unless that puts its MPI_Init apart from the others': those overlap. */
static int64_t start_of_host(const struct hd_source *source, const struct hd_member *member,
                             struct job *job)
{
    const int64_t start = source->header.start_realtime;
    if (!member || source->clock_is_set)
        return start;
    const int64_t arrived = hd_add(start, member->arrived),
                  started = hd_add(start, member->started);
    if (!job->first)
        *job = (struct job){member, arrived, started, job->earliest};
    return arrived <= job->started && started >= job->arrived
               ? start
               : minus(job->started, member->started);
}

static void place_problems(struct hd_run *run)
{
    HD_AUTO_FREE int64_t *by_file = hd_allocate(run->strings.items.count + 1, sizeof *by_file);
    if (!by_file)
        return;
    HD_EACH(source, run->sources)
        by_file[hd_interner_find(&run->strings, hd_bytes_of((*source)->path))] = (*source)->shift;
    HD_EACH(problem, run->problems)
        if (problem->file && problem->time != HD_NO_TIME)
            problem->time = within_limits(hd_add(problem->time, by_file[problem->file]));
}

void hd_place_sources(struct hd_run *run)
{
    HD_AUTO_DICT HD_DICT(struct host) hosts;
    HD_AUTO_FREE struct job *jobs = hd_allocate(run->sources.count, sizeof *jobs);
    HD_AUTO_FREE uint32_t *first_members = hd_allocate(run->sources.count, sizeof *first_members);
    if (!HD_DICT_INIT(hosts, first) || !jobs || !first_members)
        return;
    for (size_t i = run->members.count; i > 0; i--)
        first_members[run->tracks.at[run->members.at[i - 1].process].source] = i;
    for (size_t i = 0; i < run->sources.count; i++)
        jobs[i].earliest = INT64_MAX;
    bool has_drift = false;
    for (size_t i = 0; i < run->sources.count && !hd_memory_failed(); i++) {
        struct hd_source *source = run->sources.at[i];
        struct job *job = &jobs[source->job];
        const uint64_t key[] = {source->job, source->clock_identity ? source->clock_identity : i};
        struct host *host = hd_dict_entry(&hosts.dict, key);
        if (!host->first) {
            host->first = source;
            host->start = start_of_host(
                source, first_members[i] ? &run->members.at[first_members[i] - 1] : NULL, job);
            HD_PUSH(run->clocks,
                    (struct hd_clock){.job = source->job, .drift = source->clock_drift});
            has_drift |= source->clock_drift != 0;
        }
        source->clock = HD_MAX(host - hosts.at, 1) - 1;
        source->shift = hd_add(host->start, minus(source->clock_start, host->first->clock_start));
        if (host->start) // Or its header is lost, and it starts with the job.
            job->earliest = HD_MIN(job->earliest, source->shift);
    }
    HD_EACH(source, run->sources)
        (*source)->shift = within_limits(minus((*source)->shift, jobs[(*source)->job].earliest));
    change_times(run, hd_run_time);
    place_problems(run);
    if (has_drift && !hd_has_comm_steps(run) && !hd_memory_failed()) // Or it comes with the rest.
        hd_correct_run(run);
}
