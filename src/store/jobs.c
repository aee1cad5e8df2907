// Which files belong to one job, and which ranks that lacks.
#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "base/units.h"
#include "store/folder.h"
#include "store/inputs.h"

enum { MOST_CLAUSES = 12 };

/** What a source says of its place, by its header or by MPI. */
struct claim {
    uint32_t rank, ranks;
    bool has_member, has_several;
    uint32_t size; // If it is the first of a job: how many sources that has.
};

static struct claim *claims_of(struct hd_run *run)
{
    struct claim *claims = hd_allocate(run->sources.count, sizeof *claims);
    for (size_t i = 0; claims && i < run->sources.count; i++)
        claims[i] = (struct claim){.rank = run->sources.at[i]->header.rank,
                                   .ranks = run->sources.at[i]->header.ranks};
    HD_EACH(member, run->members) {
        if (!claims)
            break;
        const uint32_t source = run->tracks.at[member->process].source;
        struct claim *claim = &claims[source];
        if (run->sources.at[source]->header.ranks <= 1) {
            claim->has_several |= claim->has_member && claim->rank != member->rank;
            claim->rank = member->rank;
            claim->ranks = HD_MAX(claim->ranks, member->ranks);
        }
        claim->has_member = true;
    }
    return claims;
}

/** A file's first track holds what has not got a rank from MPI. */
static void number_first_tracks(struct hd_run *run, const struct claim *claims)
{
    for (struct hd_track *track = run->tracks.at + 1; track < run->tracks.at + run->tracks.count;
         track++) {
        const struct claim *claim = &claims[track->source];
        if (track->kind == HD_TRACK_RANK && claim->has_member &&
            (track == run->tracks.at + 1 || track[-1].source != track->source))
            track->number = claim->has_several ? HD_NO_RANK : (int64_t)claim->rank;
    }
}

/** Ranks that have talked have run at the same time. A launcher may give a job's key twice. */
static bool ran_apart(const struct hd_source *one, const struct hd_source *other)
{
    return one->clock_identity && one->clock_identity == other->clock_identity && one->has_end &&
           other->has_end &&
           (hd_add(one->clock_start, one->duration) < other->clock_start ||
            hd_add(other->clock_start, other->duration) < one->clock_start);
}

static void assign_jobs(struct hd_run *run, struct claim *claims, const hd_input_files *files)
{
    struct latest_job {
        uint64_t key;
        uint32_t first_plus_one;
    };
    struct place {
        uint32_t job, rank;
    };
    HD_AUTO_DICT HD_DICT(struct latest_job) latest = {0};
    HD_AUTO_DICT HD_DICT(struct place) taken = {0};
    if (!HD_DICT_INIT(latest, first_plus_one) || !HD_SET_INIT(taken))
        return;
    for (uint32_t i = 0; i < run->sources.count; i++) {
        struct hd_source *source = run->sources.at[i];
        struct latest_job *known = hd_dict_entry(&latest.dict, &source->header.job);
        const uint32_t first = known->first_plus_one - 1;
        const bool joins = known->first_plus_one && claims[i].ranks != 1 &&
                           claims[first].ranks != 1 && !claims[i].has_several &&
                           !claims[first].has_several &&
                           !hd_dict_find(&taken.dict, &(struct place){first, claims[i].rank}) &&
                           !(claims[i].has_member && claims[first].has_member &&
                             ran_apart(source, run->sources.at[first]));
        source->job = joins ? first : i;
        // A copy of one file must not take the rest of its folder with it.
        if (!joins &&
            (!known->first_plus_one || claims[first].ranks == 1 ||
             files->at[source->file].folder != files->at[run->sources.at[first]->file].folder))
            known->first_plus_one = i + 1;
        hd_dict_put(&taken.dict, &(struct place){source->job, claims[i].rank});
        claims[source->job].size += source->header.version != 0;
    }
}

/** Of the sources of one folder: the job with the most files, or else the newest. */
static uint32_t main_job(const struct hd_run *run, const struct claim *claims, size_t first,
                         size_t end)
{
    struct hd_source *const *sources = run->sources.at;
    uint32_t best = sources[first]->job;
    for (size_t i = first; i < end; i++) {
        const uint32_t job = sources[i]->job;
        if (claims[job].size != claims[best].size
                ? claims[job].size > claims[best].size
                : sources[job]->header.start_realtime > sources[best]->header.start_realtime)
            best = job;
    }
    return best;
}

bool hd_sort_into_jobs(struct hd_run *run, hd_input_files *files)
{
    HD_AUTO_FREE struct claim *claims = claims_of(run);
    if (!claims)
        return false;
    number_first_tracks(run, claims);
    assign_jobs(run, claims, files);
    bool has_strangers = false;
    struct hd_source **sources = run->sources.at;
    for (size_t first = 0, end = 0; first < run->sources.count; first = end) {
        const uint32_t folder = files->at[sources[first]->file].folder;
        while (end < run->sources.count && files->at[sources[end]->file].folder == folder)
            end++;
        const uint32_t job = main_job(run, claims, first, end);
        for (size_t i = first; folder && i < end; i++) {
            if (!sources[i]->header.version) // Its header is lost, and nothing speaks against it.
                sources[i]->job = job;
            else if (sources[i]->job != job)
                has_strangers = files->at[sources[i]->file].is_stranger = true;
        }
    }
    return has_strangers;
}

enum fate { NO_FILE, EMPTY, UNREADABLE, STRANGER, CUT, RECORDING, WHOLE };

static const char *const fates[] = {
    [NO_FILE] = "file is missing",        [EMPTY] = "file is empty",
    [UNREADABLE] = "file cannot be read", [STRANGER] = "file is of another job",
    [CUT] = "file is cut short",          [RECORDING] = "still being recorded"};

static bool share_folder(const char *one, const char *other)
{
    const size_t size = hd_base_name(one) - one;
    return size == (size_t)(hd_base_name(other) - other) && memcmp(one, other, size) == 0;
}

/** A file that gave nothing is known only by its name. */
static void explain_absences(const struct hd_run *run, const struct hd_source *first,
                             uint8_t *by_rank, uint32_t ranks)
{
    HD_EACH(problem, run->problems) {
        const char *file = hd_run_text(run, problem->file), *kind = hd_run_text(run, problem->kind);
        const int64_t rank = problem->severity == HD_ERROR ? hd_rank_in_name(file) : -1;
        if (rank < 0 || rank >= ranks || !share_folder(file, first->path))
            continue;
        if (strcmp(kind, "recording") == 0)
            by_rank[rank] = RECORDING;
        else if (by_rank[rank] == NO_FILE)
            by_rank[rank] = strcmp(kind, "empty") == 0       ? EMPTY
                            : strcmp(kind, "other_job") == 0 ? STRANGER
                            : strcmp(kind, "truncated") == 0 ? CUT
                                                             : UNREADABLE;
    }
}

static void report_job(struct hd_run *run, uint32_t job, uint32_t ranks)
{
    HD_AUTO_FREE uint8_t *by_rank = hd_allocate(ranks, 1);
    if (!by_rank)
        return;
    int64_t present = 0, unnamed = 0;
    for (const struct hd_track *track = run->tracks.at + 1;
         track < run->tracks.at + run->tracks.count; track++) {
        const struct hd_source *source = run->sources.at[track->source];
        if (track->kind != HD_TRACK_RANK || source->job != job || (uint64_t)track->number >= ranks)
            continue;
        present += by_rank[track->number] == NO_FILE;
        by_rank[track->number] = source->has_end ? WHOLE : CUT;
    }
    explain_absences(run, run->sources.at[job], by_rank, ranks);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (uint32_t first = 0, end = 0, clauses = 0; first < ranks; first = end) {
        while (end < ranks && by_rank[end] == by_rank[first])
            end++;
        if (by_rank[first] == WHOLE)
            continue;
        if (++clauses > MOST_CLAUSES)
            unnamed += end - first;
        else if (end - first == 1)
            hd_buffer_print(&text, "; rank %u: %s", first, fates[by_rank[first]]);
        else
            hd_buffer_print(&text, "; ranks %u-%u: %s", first, end - 1, fates[by_rank[first]]);
    }
    if (unnamed)
        hd_buffer_print(&text, "; and %s more", hd_count_text(unnamed).text);
    if (text.count)
        hd_run_problem(run, "missing_rank", HD_ERROR, NULL, HD_NO_OFFSET, "%s of %s ranks%s",
                       hd_count_text(present).text, hd_count_text(ranks).text,
                       hd_buffer_text(&text));
}

void hd_report_missing_ranks(struct hd_run *run)
{
    HD_AUTO_FREE struct claim *claims = claims_of(run);
    for (size_t i = 0; claims && i < run->sources.count; i++) {
        struct claim *first = &claims[run->sources.at[i]->job];
        first->ranks = HD_MAX(first->ranks, claims[i].ranks);
    }
    for (uint32_t job = 0; claims && job < run->sources.count; job++) {
        if (run->sources.at[job]->job != job || claims[job].ranks <= 1)
            continue;
        run->expected_ranks = HD_MAX(run->expected_ranks, claims[job].ranks);
        if (!run->sources.at[job]->spool_plus_one) // Or its importer has known better.
            report_job(run, job, claims[job].ranks);
    }
}
