#include "store/run.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/shares.h"
#include "store/source.h"

#include <stdarg.h>
#include <stdio.h>

bool hd_run_init(struct hd_run *run)
{
    *run = (struct hd_run){0};
    return HD_SET_INIT(run->modules) && HD_SET_INIT(run->functions) &&
           HD_DICT_INIT(run->locations, first_frame) && HD_SET_INIT(run->paths) &&
           HD_SET_INIT(run->metrics) && HD_DICT_INIT(run->metadata, value) &&
           HD_DICT_INIT(run->problems, offset) &&
           HD_PUSH(run->tracks, (struct hd_track){.kind = UINT32_MAX}) &&
           HD_PUSH(run->frames, (struct hd_frame){0});
}

void hd_run_deinit(struct hd_run *run)
{
    HD_EACH(source, run->sources)
        hd_source_destroy(*source);
    HD_EACH(clock, run->clocks)
        free(clock->leaps.at);
    HD_EACH(spool, run->spools)
        hd_close_at(spool);
    free(run->spools.at);
    hd_shares_destroy(run->shares);
    hd_drop_spare_unpacker(run);
    free(run->clocks.at);
    free(run->members.at);
    free(run->sources.at);
    free(run->frames.at);
    free(run->tracks.at);
    free(run->path_flags.at);
    free(run->snapshots.at);
    hd_interner_deinit(&run->strings);
    hd_interner_deinit(&run->label_sets);
    struct hd_dict *dicts[] = {&run->modules.dict, &run->functions.dict, &run->locations.dict,
                               &run->paths.dict,   &run->metrics.dict,   &run->metadata.dict,
                               &run->problems.dict};
    for (size_t i = 0; i < HD_COUNT(dicts); i++)
        hd_dict_deinit(dicts[i]);
}

void hd_run_count_problem(struct hd_run *run, struct hd_problem problem)
{
    struct hd_problem *known = hd_dict_entry(&run->problems.dict, &problem);
    if (known->count)
        known->count = hd_add(known->count, problem.count);
    else
        *known = problem;
}

void hd_run_problem(struct hd_run *run, const char *kind, enum hd_severity severity,
                    const char *file, int64_t offset, const char *format, ...)
{
    char message[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct hd_problem problem = {
        .severity = severity, .offset = offset, .time = HD_NO_TIME, .count = 1};
    problem.kind = hd_intern(&run->strings, hd_bytes_of(kind));
    problem.message = hd_intern(&run->strings, hd_bytes_of(message));
    problem.file = hd_intern(&run->strings, hd_bytes_of(file));
    hd_run_count_problem(run, problem);
}

void hd_run_copy_problems(struct hd_run *run, const struct hd_run *other)
{
    for (size_t id = 1; id < other->problems.count; id++) {
        struct hd_problem problem = other->problems.at[id];
        uint32_t *texts[] = {&problem.kind, &problem.message, &problem.file};
        for (size_t i = 0; i < HD_COUNT(texts); i++)
            *texts[i] = hd_intern(&run->strings, hd_interned(&other->strings, *texts[i]));
        hd_run_count_problem(run, problem);
    }
}

bool hd_run_has_errors(const struct hd_run *run)
{
    for (size_t id = 1; id < run->problems.count; id++)
        if (run->problems.at[id].severity == HD_ERROR)
            return true;
    return false;
}

const struct hd_problem *hd_run_find_problem(const struct hd_run *run, const char *kind)
{
    for (size_t id = 1; id < run->problems.count; id++)
        if (strcmp(hd_run_text(run, run->problems.at[id].kind), kind) == 0)
            return &run->problems.at[id];
    return NULL;
}

void hd_run_flag_path(struct hd_run *run, uint32_t path, unsigned flags)
{
    while (run->path_flags.count <= path)
        if (!HD_PUSH(run->path_flags, 0))
            return;
    run->path_flags.at[path] |= flags;
}

uint32_t hd_run_track_of_kind(const struct hd_run *run, uint32_t track, enum hd_track_kind kind)
{
    while (track && run->tracks.at[track].kind != kind)
        track = run->tracks.at[track].parent;
    return track;
}

uint32_t hd_worker_of(const struct hd_run *run, uint32_t track)
{
    const struct hd_track *tracks = run->tracks.at;
    if (tracks[track].kind != HD_TRACK_PROCESSOR)
        return tracks[track].kind == HD_TRACK_THREAD ? track : 0;
    return tracks[tracks[track].parent].kind == HD_TRACK_PROCESSOR ? tracks[track].parent : track;
}

int64_t hd_rank_of(const struct hd_run *run, uint32_t track)
{
    return run->tracks.at[hd_run_track_of_kind(run, track, HD_TRACK_RANK)].number;
}

bool hd_is_one_job(const struct hd_run *run)
{
    HD_EACH(source, run->sources)
        if ((*source)->job != run->sources.at[0]->job)
            return false;
    return true;
}

uint32_t hd_run_find_metric(const struct hd_run *run, const char *name)
{
    // A program's counter may be called "time" too; it does not take the name from ours.
    uint32_t found = 0;
    for (uint32_t id = 1; id < run->metrics.count; id++)
        if (strcmp(hd_run_text(run, run->metrics.at[id].name), name) == 0 &&
            (!found || hd_has_readings(run->metrics.at[found].kind)))
            found = id;
    return found;
}

void hd_run_set_metadata(struct hd_run *run, uint32_t key, uint32_t value)
{
    static const char *const of_each[] = {"rank", "host", "cpu_list", "cpu_model", "kernel"};
    struct hd_metadata *entry = hd_dict_entry(&run->metadata.dict, &key);
    for (size_t i = 0;
         entry->value && entry->value != value && run->sources.count && i < HD_COUNT(of_each); i++)
        if (strcmp(hd_run_text(run, key), of_each[i]) == 0)
            value = hd_intern(&run->strings, hd_bytes_of("[several]"));
    entry->value = value;
}

const char *hd_run_metadata(const struct hd_run *run, const char *key)
{
    const uint32_t string = hd_interner_find(&run->strings, hd_bytes_of(key));
    const uint32_t id = string ? hd_dict_find(&run->metadata.dict, &string) : 0;
    return id ? hd_run_text(run, run->metadata.at[id].value) : NULL;
}

struct hd_run_size hd_run_measure(const struct hd_run *run)
{
    struct hd_run_size size = {0};
    HD_AUTO_DICT HD_DICT(int64_t) ranks;
    if (!HD_SET_INIT(ranks))
        return size;
    HD_EACH(track, run->tracks) {
        if (track->kind == HD_TRACK_RANK && track->number != HD_NO_RANK)
            hd_dict_put(&ranks.dict, &track->number);
        size.processes += track->kind == HD_TRACK_PROCESS;
        const uint32_t id = track - run->tracks.at;
        size.threads += id && hd_worker_of(run, id) == id;
        size.processors += track->kind == HD_TRACK_PROCESSOR && hd_worker_of(run, id) == id;
    }
    size.ranks = (int64_t)ranks.count - 1;
    return size;
}
