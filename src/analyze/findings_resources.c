// Findings about time off the CPU, the heap, and input and output.
#include "analyze/findings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

enum { NOTABLE_PERCENT = 10 };

static bool is_system(const struct hd_run *run, uint32_t module)
{
    static const char *const names[] = {"libc.so", "libc-",       "libpthread", "libstdc++",
                                        "libc++",  "libgfortran", "ld-linux",   "libheddle"};
    const char *name = hd_base_name(hd_run_text(run, run->modules.at[module].path));
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (hd_starts_with(name, names[i]))
            return true;
    return false;
}

/** The name of the innermost real function outside the system's libraries; or 0. */
static uint32_t own_function(const struct hd_run *run, uint32_t path)
{
    for (; path; path = run->paths.at[path].parent) {
        const uint32_t location = run->paths.at[path].location;
        const struct hd_function *function =
            &run->functions.at[hd_run_frames(run, location).at->function];
        if (function->kind == HD_FUNCTION_CODE &&
            !is_system(run, run->locations.at[location].module) &&
            strcmp(hd_run_text(run, function->name), "_start") != 0)
            return function->name;
    }
    return 0;
}

/** ", 60% of it in solve"; or nothing. */
static const char *chief_place(struct hd_findings *findings, const struct hd_selection *selection,
                               const char *words)
{
    struct sum {
        uint32_t name, end_of_key;
        int64_t amount;
    };
    HD_AUTO_DICT HD_DICT(struct sum) sums = {0};
    if (!HD_DICT_INIT(sums, end_of_key))
        return "";
    struct sum largest = {0};
    for (size_t id = 1; id < selection->rows.count; id++) {
        struct sum *sum = hd_dict_entry(
            &sums.dict, &(uint32_t){own_function(selection->run, selection->rows.at[id].item)});
        sum->amount = hd_add(sum->amount, selection->rows.at[id].amount.value);
    }
    HD_EACH(sum, sums)
        largest = sum->name && sum->amount > largest.amount ? *sum : largest;
    const double percent = hd_percent(largest.amount, selection->total);
    return percent < NOTABLE_PERCENT
               ? ""
               : hd_table_format(findings->table, ", %.0f%% %s %s", percent, words,
                                 hd_run_text(selection->run, largest.name));
}

static bool select_metric(struct hd_selection *selection, struct hd_run *run,
                          struct hd_query *query, const char *metric, enum hd_selection_items items,
                          struct hd_error *error)
{
    query->metric = metric;
    return hd_select(selection, run, query, items, error);
}

static const struct hd_selected *busiest_of(const struct hd_selection *tracks)
{
    const struct hd_selected *busiest = tracks->rows.at;
    for (size_t id = 1; id < tracks->rows.count; id++)
        if (tracks->run->tracks.at[tracks->rows.at[id].item].kind == HD_TRACK_THREAD &&
            tracks->rows.at[id].amount.value >= busiest->amount.value)
            busiest = &tracks->rows.at[id];
    return busiest;
}

/** Of the busiest thread alone: helpers that sleep all the time would drown it. */
static bool find_blocked(struct hd_findings *findings, struct hd_run *run, struct hd_query query,
                         const struct hd_selection *cpu, struct hd_error *error)
{
    const struct hd_track *thread = &run->tracks.at[busiest_of(cpu)->item];
    const char *tid = hd_table_format(findings->table, "%lld", (long long)thread->number);
    if (busiest_of(cpu)->item) {
        query.threads.at = &tid;
        query.threads.count = 1;
    }
    HD_AUTO_SELECTION struct hd_selection blocked;
    if (!select_metric(&blocked, run, &query, HD_BLOCKED_METRIC, HD_SELECT_PATHS, error))
        return false;
    if (hd_percent(blocked.total, run->duration) >= NOTABLE_PERCENT)
        hd_add_finding(
            findings, "blocked", blocked.total, "%s blocked for %s%s. --metric blocked shows all.",
            busiest_of(cpu)->item
                ? hd_table_format(findings->table, "The busiest thread, %s (%s), was", tid,
                                  hd_run_text(run, thread->name))
                : "Threads were",
            hd_time_text(blocked.total).text, chief_place(findings, &blocked, "of it in"));
    return true;
}

static bool find_off_cpu(struct hd_findings *findings, struct hd_run *run, struct hd_query query,
                         struct hd_error *error)
{
    HD_AUTO_SELECTION struct hd_selection cpu = {0};
    HD_AUTO_SELECTION struct hd_selection preempted = {0};
    if (!select_metric(&cpu, run, &query, HD_CPU_METRIC, HD_SELECT_TRACKS, error) ||
        !select_metric(&preempted, run, &query, HD_PREEMPTED_METRIC, HD_SELECT_TRACKS, error) ||
        !find_blocked(findings, run, query, &cpu, error))
        return false;
    if (hd_percent(preempted.total, cpu.total) < 2 * NOTABLE_PERCENT ||
        preempted.total < 20 * HD_MILLISECOND)
        return true;
    int64_t waiting = 0, cpus = 0;
    for (size_t id = 1; id < preempted.rows.count; id++)
        waiting += hd_percent(preempted.rows.at[id].amount.value,
                              busiest_of(&preempted)->amount.value) >= NOTABLE_PERCENT;
    if (run->sources.count == 1 &&
        hd_parse_integer(hd_run_metadata(run, "cpus") ?: "", 1, INT32_MAX, &cpus) && waiting > cpus)
        hd_add_finding(findings, "oversubscribed", preempted.total,
                       "There are too many threads for the cores: %s took turns on %s, and were "
                       "ready but preempted for %s.",
                       hd_plural(waiting, "thread", "threads").text,
                       hd_plural(cpus, "CPU", "CPUs").text, hd_time_text(preempted.total).text);
    else
        hd_add_finding(
            findings, "preempted", preempted.total,
            "Threads were ready but preempted for %s, against %s on a CPU: they share cores with "
            "each other, or with other programs. --view usage shows where each process may run.",
            hd_time_text(preempted.total).text, hd_time_text(cpu.total).text);
    return true;
}

static bool find_heap(struct hd_findings *findings, struct hd_run *run, struct hd_query query,
                      struct hd_error *error)
{
    static const char *const metrics[] = {HD_PEAK_BYTES_METRIC, HD_LEAKED_BYTES_METRIC,
                                          HD_ALLOC_COUNT_METRIC};
    const char *about = hd_run_metadata(run, "heap_sample") ? "about " : "",
               *parts[HD_COUNT(metrics)];
    for (size_t i = 0; i < HD_COUNT(metrics); i++) {
        HD_AUTO_SELECTION struct hd_selection blocks;
        if (!select_metric(&blocks, run, &query, metrics[i], HD_SELECT_PATHS, error))
            return false;
        parts[i] = hd_table_format(
            findings->table, "%s%s%s", about, hd_quantity_text(blocks.total, blocks.unit).text,
            chief_place(findings, &blocks, i < 2 ? "of it from" : "of them in"));
    }
    if (!query.range.start) // Later, the first two would only be changes.
        hd_add_finding(findings, "heap", 0,
                       "Held at the heap's peak: %s. Not freed: %s. Allocations: %s.", parts[0],
                       parts[1], parts[2]);
    return true;
}

static bool find_io(struct hd_findings *findings, struct hd_run *run, const struct hd_query *query,
                    struct hd_error *error)
{
    HD_AUTO_TABLE struct hd_table files = {0};
    if (!hd_view_io(run, query, &files, error))
        return false;
    if (!hd_table_rows(&files))
        return true;
    hd_add_finding(findings, "io", files.total,
                   "Input and output took %s, %.0f%% of it for %s: %s read in %s, and %s written "
                   "in %s. --view io shows all.",
                   hd_time_text(files.total).text,
                   hd_percent(hd_table_cell(&files, 0, "total").number, files.total),
                   hd_table_cell(&files, 0, "file").text,
                   hd_size_text(hd_table_cell(&files, 0, "read_bytes").number).text,
                   hd_plural(hd_table_cell(&files, 0, "reads").number, "call", "calls").text,
                   hd_size_text(hd_table_cell(&files, 0, "write_bytes").number).text,
                   hd_plural(hd_table_cell(&files, 0, "writes").number, "call", "calls").text);
    return true;
}

/** A process's class is its host and its CPUs, and its capacity their number. */
static void find_shared_cores(struct hd_findings *findings, const struct hd_run *run)
{
    struct place {
        uint32_t class, cpus;
        int64_t ranks, first, last;
    };
    HD_AUTO_DICT HD_DICT(struct place) places = {0};
    if (!HD_DICT_INIT(places, ranks))
        return;
    struct place worst = {0};
    int64_t crowded = 0;
    for (uint32_t id = 1; id < run->tracks.count; id++) {
        const struct hd_track *track = &run->tracks.at[id];
        const int64_t rank = track->kind == HD_TRACK_PROCESS && track->class && track->capacity
                                 ? hd_rank_of(run, id)
                                 : HD_NO_RANK;
        struct place *place =
            rank == HD_NO_RANK
                ? NULL
                : hd_dict_entry(&places.dict, (uint32_t[]){track->class, track->capacity});
        if (!place || (place->ranks && place->last == rank))
            continue;
        place->first = place->ranks++ ? place->first : rank;
        place->last = rank;
        crowded += place->ranks == (int64_t)place->cpus + 1;
        worst =
            place->ranks > place->cpus && (place->class == worst.class ||
                                           place->ranks - place->cpus > worst.ranks - worst.cpus)
                ? *place
                : worst;
    }
    const char *host = hd_run_text(run, worst.class), *list = strrchr(host, ':');
    if (list && hd_is_one_job(run))
        hd_add_finding(findings, "shared_cores", 0,
                       "%s, among them %lld and %lld, are bound to the same %s (%s) of %.*s, and "
                       "so take turns%s. Check the launcher's binding.",
                       hd_plural(worst.ranks, "rank", "ranks").text,
                       (long long)HD_MIN(worst.first, worst.last),
                       (long long)HD_MAX(worst.first, worst.last),
                       worst.cpus > 1 ? hd_plural(worst.cpus, "CPU", "CPUs").text : "CPU", list + 1,
                       (int)(list - host), host, crowded > 1 ? ", as do others elsewhere" : "");
}

bool hd_find_resource_limits(struct hd_findings *findings, struct hd_run *run,
                             const struct hd_query *query, struct hd_error *error)
{
    find_shared_cores(findings, run);
    return hd_run_metadata(run, "format") ||
           ((!hd_has_off_cpu(run) || find_off_cpu(findings, run, *query, error)) &&
            (!hd_run_find_metric(run, HD_ALLOC_COUNT_METRIC) ||
             find_heap(findings, run, *query, error)) &&
            (!hd_run_find_metric(run, HD_IO_TIME_METRIC) || find_io(findings, run, query, error)));
}
