// The tables, and the rows of those that come from a run's definitions.
#include "export/sql/relations.h"

#include "base/json_text.h"

#include "analyze/views.h"

const struct hd_relation_schema hd_relations[HD_RELATION_COUNT] = {
    [HD_SQL_TRACKS] = {"tracks",
                       "id INTEGER PRIMARY KEY, parent INTEGER, kind TEXT, name TEXT, rank "
                       "INTEGER, pid INTEGER, tid INTEGER, start INTEGER, duration INTEGER"},
    [HD_SQL_FRAMES] = {"frames", "id INTEGER PRIMARY KEY, parent INTEGER, name TEXT, kind TEXT, "
                                 "module TEXT, file TEXT, line INTEGER, inlined INTEGER"},
    [HD_SQL_SPANS] =
        {"spans",
         "id INTEGER PRIMARY KEY, parent INTEGER, track INTEGER, name TEXT, kind TEXT, start "
         "INTEGER, duration INTEGER, depth INTEGER, continued INTEGER, frame INTEGER, labels TEXT"},
    [HD_SQL_SAMPLES] = {"samples",
                        "track INTEGER, time INTEGER, metric TEXT, value INTEGER, name TEXT, frame "
                        "INTEGER, region TEXT, task TEXT, span_frame INTEGER, labels TEXT"},
    [HD_SQL_MARKS] = {"marks",
                      "track INTEGER, time INTEGER, name TEXT, frame INTEGER, labels TEXT"},
    [HD_SQL_COUNTERS] =
        {"counters",
         "track INTEGER, time INTEGER, name TEXT, value REAL, span_frame INTEGER, labels TEXT"},
    [HD_SQL_TOTALS] = {"totals",
                       "track INTEGER, metric TEXT, value INTEGER, count INTEGER, name TEXT, frame "
                       "INTEGER, region TEXT, task TEXT, span_frame INTEGER, labels TEXT"},
    [HD_SQL_TASKS] = {"tasks", "id INTEGER PRIMARY KEY, parent INTEGER, name TEXT, file TEXT, line "
                               "INTEGER, track INTEGER, created INTEGER, start INTEGER, duration "
                               "INTEGER, total INTEGER, critical INTEGER, ended INTEGER"},
    [HD_SQL_EDGES] = {"edges",
                      "source INTEGER, target INTEGER, kind TEXT, dependence TEXT, variable TEXT"},
    [HD_SQL_PIECES] = {"pieces", "task INTEGER, track INTEGER, name TEXT, start INTEGER, duration "
                                 "INTEGER, critical INTEGER"},
    [HD_SQL_WAITS] =
        {"waits",
         "task INTEGER, track INTEGER, name TEXT, kind TEXT, start INTEGER, duration INTEGER"},
    [HD_SQL_MESSAGES] = {"messages", "source INTEGER, target INTEGER, tag INTEGER, bytes INTEGER, "
                                     "sent INTEGER, received INTEGER"},
    [HD_SQL_ACTIVITIES] =
        {"activities",
         "kind TEXT, name TEXT, track INTEGER, operation INTEGER, sent INTEGER, created INTEGER, "
         "released INTEGER, ready INTEGER, start INTEGER, duration INTEGER, waited INTEGER, cause "
         "TEXT, sender INTEGER, bytes INTEGER, repeated INTEGER, labels TEXT"},
    [HD_SQL_OFF_CPU] = {"off_cpu",
                        "track INTEGER, start INTEGER, duration INTEGER, state TEXT, name TEXT, "
                        "frame INTEGER, region TEXT, task TEXT, span_frame INTEGER, labels TEXT"},
    [HD_SQL_USAGE] = {"usage", "track INTEGER, time INTEGER, name TEXT, value REAL"},
    [HD_SQL_PROBLEMS] = {"problems", "kind TEXT, severity TEXT, file TEXT, offset INTEGER, time "
                                     "INTEGER, count INTEGER, message TEXT"},
    [HD_SQL_METADATA] = {"metadata", "key TEXT, value TEXT"},
};

/** Frames are numbered as their paths are. Reading a damaged file may add paths at any time. */
static char *labels_as_json(const struct hd_run *run, uint32_t set)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const struct hd_labels labels = hd_run_labels(run, set);
    for (size_t i = 0; out && i < labels.count; i++) {
        if (hd_label_form(labels, i) == HD_ONE_OF_SEVERAL)
            continue;
        fputc(i ? ',' : '{', out);
        hd_put_json_string(out, hd_run_text(run, labels.at[i].key));
        fputc(':', out);
        hd_put_json_string(out, hd_run_text(run, labels.at[i].value));
    }
    if (out)
        fputs(labels.count ? "}" : "{}", out);
    if (!out || fclose(out) != 0)
        hd_memory_note_failure();
    return text;
}

struct hd_cell hd_labels_cell(struct hd_rows *rows, uint32_t set)
{
    while (rows->labels.count <= set)
        if (!HD_PUSH(rows->labels, NULL))
            return HD_NULL_CELL;
    if (set && !rows->labels.at[set])
        rows->labels.at[set] = labels_as_json(rows->run, set);
    return hd_text_cell(rows->labels.at[set]);
}

struct hd_cell hd_frame_cell(struct hd_rows *rows, uint32_t path)
{
    const struct hd_run *run = rows->run;
    hd_id_vector *known = &rows->frame_of_path;
    while (known->count <= path) {
        const uint32_t last =
            known->count ? known->at[known->count - 1] +
                               hd_run_frames(run, run->paths.at[known->count].location).count
                         : 0;
        if (!HD_PUSH(*known, last))
            return HD_NULL_CELL;
    }
    return hd_id_cell(known->at[path]);
}

static void put_frames(struct hd_rows *rows)
{
    const struct hd_run *run = rows->run;
    for (uint32_t path = 1; rows->is_wanted[HD_SQL_FRAMES] && path < run->paths.count; path++) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
        const int64_t first = hd_frame_cell(rows, path - 1).number + 1;
        for (size_t i = 0; i < frames.count; i++) {
            const struct hd_function *function = &run->functions.at[frames.at[i].function];
            HD_PUT_ROW(rows, HD_SQL_FRAMES, hd_number_cell(first + (int64_t)i),
                       i ? hd_number_cell(first + (int64_t)i - 1)
                         : hd_frame_cell(rows, run->paths.at[path].parent),
                       hd_text_cell(hd_run_text(run, function->name)),
                       hd_text_cell(hd_function_kind_name(function->kind)),
                       hd_string_cell(run, run->modules.at[function->module].path),
                       hd_string_cell(run, function->file), hd_id_cell(frames.at[i].line),
                       hd_number_cell(i > 0));
        }
    }
}

static void put_tracks(struct hd_rows *rows)
{
    const struct hd_run *run = rows->run;
    for (uint32_t id = 1; id < run->tracks.count; id++) {
        const struct hd_track *track = &run->tracks.at[id];
        const int64_t end = track->end == HD_NO_TIME ? run->duration : track->end;
        HD_PUT_ROW(rows, HD_SQL_TRACKS, hd_number_cell(id), hd_id_cell(track->parent),
                   hd_text_cell(hd_track_kind_name(track->kind)), hd_string_cell(run, track->name),
                   hd_track_number_cell(run, id, HD_TRACK_RANK),
                   hd_track_number_cell(run, id, HD_TRACK_PROCESS),
                   hd_track_number_cell(run, id, HD_TRACK_THREAD), hd_number_cell(track->begin),
                   hd_number_cell(HD_MAX(end - track->begin, 0)));
    }
}

bool hd_put_relations(struct hd_rows *rows, struct hd_error *error)
{
    const struct hd_run *run = rows->run;
    hd_run_align_clocks(
        rows->run); // So that a table has the same times whichever others are wanted.
    hd_put_timeline_rows(rows);
    const bool has_graphs = hd_put_task_rows(rows, error) && hd_put_message_rows(rows, error);
    hd_put_activity_rows(rows);
    put_frames(rows);
    put_tracks(rows);
    for (const struct hd_metadata *entry = run->metadata.at + 1;
         entry < run->metadata.at + run->metadata.count; entry++)
        HD_PUT_ROW(rows, HD_SQL_METADATA, hd_text_cell(hd_run_text(run, entry->key)),
                   hd_text_cell(hd_run_text(run, entry->value)));
    // Last, since reading the rest may have found more.
    for (const struct hd_problem *problem = run->problems.at + 1;
         problem < run->problems.at + run->problems.count; problem++)
        HD_PUT_ROW(rows, HD_SQL_PROBLEMS, hd_string_cell(run, problem->kind),
                   hd_text_cell(problem->severity == HD_ERROR ? "error" : "note"),
                   hd_string_cell(run, problem->file), hd_known_cell(problem->offset),
                   hd_known_cell(problem->time), hd_number_cell(problem->count),
                   hd_string_cell(run, problem->message));
    free(HD_MOVE(rows->frame_of_path.at));
    HD_EACH(text, rows->labels)
        free(*text);
    free(HD_MOVE(rows->labels.at));
    hd_filter_deinit(&rows->filter);
    return has_graphs && hd_check_memory(error);
}
