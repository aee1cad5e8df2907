// What was wrong with an archive, in words.
#include "base/file.h"
#include "base/units.h"
#include "import/otf2/archive.h"
#include "store/run.h"

static bool is_whole(const struct hd_otf2_file *file)
{
    return file->framing.ending == HD_OTF2_WHOLE && !file->refusal;
}

/** `holds` is what one of its records is, and `loss` what follows if it is not whole. */
static void report_file(struct hd_run *notes, const char *path, const struct hd_otf2_file *file,
                        const char *holds, const char *loss)
{
    const struct hd_otf2_framing *framing = &file->framing;
    const struct hd_short_text count =
        hd_count_text((int64_t)(file->refusal ? file->taken : framing->records));
    if (file->refusal)
        hd_run_problem(notes, "corrupt", HD_ERROR, path, HD_NO_OFFSET,
                       "libotf2 gives up after %s of the file's %s (%s)%s", count.text, holds,
                       file->refusal, loss);
    else if (framing->ending == HD_OTF2_MISSING)
        hd_run_problem(notes, "missing", HD_ERROR, path, HD_NO_OFFSET,
                       "the file of %s is missing%s", holds, loss);
    else if (framing->ending == HD_OTF2_EMPTY)
        hd_run_problem(notes, "empty", HD_ERROR, path, 0, "the file of %s is empty%s", holds, loss);
    else if (framing->ending == HD_OTF2_UNREADABLE)
        hd_run_problem(notes, "unreadable", HD_ERROR, path, HD_NO_OFFSET,
                       "the file of %s cannot be read (%s)%s", holds, strerror(framing->cause),
                       loss);
    else if (framing->ending == HD_OTF2_CUT || framing->ending == HD_OTF2_DAMAGED)
        hd_run_problem(
            notes, framing->ending == HD_OTF2_CUT ? "truncated" : "corrupt", HD_ERROR, path,
            (int64_t)framing->offset, "the file is %s after %s of its %s, which are read%s",
            framing->ending == HD_OTF2_CUT ? "cut short" : "damaged", count.text, holds, loss);
}

static void report_flaws(struct hd_run *notes, const char *path, const int64_t *counts)
{
    static const struct {
        const char *kind, *message;
    } flaws[HD_OTF2_FLAW_COUNT] = {
        [HD_OTF2_BACKWARDS] = {"bad_time", "time runs backwards, which only damage can cause; the "
                                           "event was moved to the time of the one before"},
        [HD_OTF2_UNDEFINED] = {"dangling", "an event names a region or a metric that is not "
                                           "defined, and that goes by its number"},
        [HD_OTF2_NO_PEER] = {"dangling", "a message or a collective names a communicator or a rank "
                                         "that is not defined, and is not counted"},
        [HD_OTF2_NEVER_RECEIVED] = {"dangling",
                                    "the archive does not say how a receive that was posted has "
                                    "ended, so its message may count as unmatched"},
        [HD_OTF2_CROSSED] = {"crossed_end",
                             "a region is left before one within it, which goes on without it"},
        [HD_OTF2_NEVER_ENTERED] = {"surplus_end", "a region is left that is not open"},
        [HD_OTF2_NEVER_LEFT] =
            {"missing_end",
             "a region is never left, and counts up to the last event of its thread"},
        [HD_OTF2_END_LOST] = {"missing_end", "a region is never left though the one around it is; "
                                             "it counts as a visit of no length"},
        [HD_OTF2_UNKNOWN_TASK] = {"unknown_task",
                                  "a task runs whose creation is not in the archive"},
        [HD_OTF2_PAUSED] = {"paused", "the recording was switched off; what happened meanwhile "
                                      "counts for the regions that were open"},
        [HD_OTF2_NOT_SHOWN] = {"ignored",
                               "an event is of a kind that heddle does not show, such as a "
                               "parameter, a sample, a lock, file I/O or one-sided communication"},
    };
    for (size_t i = 0; i < HD_OTF2_FLAW_COUNT; i++)
        if (counts[i])
            hd_run_count_problem(
                notes,
                (struct hd_problem){hd_intern(&notes->strings, hd_bytes_of(flaws[i].kind)),
                                    hd_intern(&notes->strings, hd_bytes_of(flaws[i].message)),
                                    hd_intern(&notes->strings, hd_bytes_of(path)),
                                    i == HD_OTF2_BACKWARDS ? HD_ERROR : HD_NOTE, HD_NO_OFFSET,
                                    HD_NO_TIME, counts[i]});
}

static void report_locations(struct hd_run *notes, const struct hd_otf2_archive *archive)
{
    // A writer need not give locations definitions of their own.
    bool need_definitions = hd_starts_with(archive->creator, "Score-P");
    for (size_t id = 1; id < archive->locations.count; id++)
        need_definitions |= archive->locations.at[id].definitions.framing.records > 0;
    for (size_t id = 1; id < archive->locations.count; id++) {
        const struct hd_otf2_location *location = &archive->locations.at[id];
        HD_AUTO_FREE char *events = hd_otf2_path(archive, location->id, ".evt"),
                          *definitions = hd_otf2_path(archive, location->id, ".def");
        if (location->claims_events || location->events.framing.ending != HD_OTF2_MISSING ||
            archive->dialect != HD_OTF2_STANDARD)
            report_file(notes, events, &location->events, "events", "");
        if (location->events.framing.records &&
            (need_definitions || location->definitions.framing.ending != HD_OTF2_MISSING))
            report_file(notes, definitions, &location->definitions, "local definitions",
                        "; without them, the location's events may have wrong names and times");
        report_flaws(notes, events, location->flaws);
    }
}

static void report_tasks(struct hd_run *notes, const struct hd_otf2_archive *archive)
{
    int64_t flagged = 0;
    bool has_tasks = false;
    HD_EACH(process, archive->processes) {
        flagged += process->tasks_with_dependences;
        has_tasks |= process->has_tasks;
    }
    if (flagged)
        hd_run_problem(notes, "no_dependences", HD_NOTE, NULL, HD_NO_OFFSET,
                       "Otter recorded no dependences, only that %s some; so chains of work may be "
                       "longer than they seem",
                       hd_plural(flagged, "task has", "tasks have").text);
    else if (has_tasks && archive->dialect != HD_OTF2_STANDARD)
        hd_run_problem(notes, "no_dependences", HD_NOTE, NULL, HD_NO_OFFSET,
                       "Otter recorded no dependences, so tasks are ordered by their creation and "
                       "by waits alone");
    else if (has_tasks)
        hd_run_problem(notes, "no_dependences", HD_NOTE, NULL, HD_NO_OFFSET,
                       "OTF2 has no dependences between tasks, so chains of work may be longer "
                       "than they seem");
}

void hd_report_otf2_problems(struct hd_run *notes, const struct hd_otf2_archive *archive)
{
    HD_AUTO_FREE char *path = hd_format("%s.def", archive->stem);
    report_file(notes, path, &archive->definitions, "global definitions",
                "; what the rest would name goes by its number");
    if (!archive->ticks_per_second && archive->locations.count > 1)
        hd_run_problem(
            notes, "missing", HD_ERROR, path, HD_NO_OFFSET,
            "the speed of the clock is not defined; its ticks are taken for nanoseconds");
    if (archive->locations.count == 1 && is_whole(&archive->definitions))
        hd_run_problem(notes, "empty", HD_ERROR, path, HD_NO_OFFSET,
                       "the archive is empty: it defines no locations");
    if (archive->repeated_ids)
        hd_run_problem(notes, "repeated_id", HD_NOTE, path, HD_NO_OFFSET,
                       "%s an id that is taken; the first holds",
                       hd_plural(archive->repeated_ids, "definition has", "definitions have").text);
    for (size_t id = 1; id < archive->location_groups.count; id++)
        if (archive->location_groups.at[id].creator == archive->location_groups.at[id].id)
            hd_run_problem(
                notes, "cycle", HD_NOTE, path, HD_NO_OFFSET,
                "a location group names itself as its creator, and is taken to have none");
    report_locations(notes, archive);
    report_tasks(notes, archive);
}
