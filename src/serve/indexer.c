// Builds an index, and ends its file with the tables.
#include "serve/indexer.h"

#include "analyze/graph_view.h"
#include "analyze/selection.h"
#include "base/file.h"
#include "base/json_text.h"
#include "base/text_stream.h"
#include "store/source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { DEEPEST_NOTED_STACK = 100, RARE_ONE_IN = 16 };

struct texts {
    struct hd_run *run;
    struct hd_buffer all;
    hd_id_vector places; // By string.
};

static uint32_t place_of(struct texts *texts, uint32_t string)
{
    while (texts->places.count <= string)
        if (!HD_PUSH(texts->places, 0))
            return 0;
    const struct hd_bytes text = hd_interned(&texts->run->strings, string);
    if (string && !texts->places.at[string] && texts->all.count + text.size < INT32_MAX) {
        texts->places.at[string] = texts->all.count;
        hd_buffer_append(&texts->all, text.data, text.size + 1);
    }
    return texts->places.at[string];
}

static uint32_t make_notes(struct hd_run *run, const struct hd_look_entry *look)
{
    HD_AUTO_TEXT_STREAM struct hd_text_stream notes = {0};
    if (!(look->labels | look->stack | look->marks) || !hd_text_stream_init(&notes))
        return 0;
    fprintf(notes.out,
            "{\"guessed\":%d,\"beganEarlier\":%d,\"continued\":%d,\"bounded\":%d,\"labels\":[",
            !!(look->marks & HD_IS_GUESSED), !!(look->marks & HD_BEGAN_EARLIER),
            !!(look->marks & HD_GOES_ON), !!(look->marks & HD_IS_BOUNDED));
    const struct hd_labels labels = hd_run_labels(run, look->labels);
    for (size_t i = 0; i < labels.count; i++) {
        fputs(i ? ",[" : "[", notes.out);
        hd_put_json_string(notes.out, hd_run_text(run, labels.at[i].key));
        fputc(',', notes.out);
        hd_put_json_string(notes.out, hd_run_text(run, labels.at[i].value));
        fputc(']', notes.out);
    }
    fputs("],\"stack\":[", notes.out);
    size_t depth = 0;
    for (uint32_t path = look->stack; path && depth <= DEEPEST_NOTED_STACK;
         path = run->paths.at[path].parent) {
        fputs(depth++ ? "," : "", notes.out);
        hd_put_json_string(notes.out, depth > DEEPEST_NOTED_STACK
                                          ? "…"
                                          : hd_run_text(run, hd_leaf_function(run, path)->name));
    }
    fputs("]}", notes.out);
    return hd_intern(&run->strings, hd_text_stream_bytes(&notes));
}

static void put_part(struct hd_indexer *indexer, struct hd_index_contents *contents,
                     enum hd_index_part part, const void *bytes, size_t size)
{
    contents->parts[part].offset = hd_strip_file_append(&indexer->file, bytes, size);
    contents->parts[part].size = size;
}

#define PUT_VECTOR(part, vector) \
    put_part(indexer, contents, part, (vector).at, (vector).count * sizeof *(vector).at)

static void put_looks_and_links(struct hd_indexer *indexer, struct hd_index_contents *contents)
{
    struct texts texts = {.run = indexer->run};
    HD_AUTO_VECTOR HD_VECTOR(struct hd_look) looks = {0};
    hd_buffer_append(&texts.all, "", 1);
    HD_EACH(look, indexer->looks) {
        const uint32_t notes = make_notes(indexer->run, look);
        HD_PUSH(looks, (struct hd_look){place_of(&texts, look->name), place_of(&texts, look->kind),
                                        place_of(&texts, look->file), place_of(&texts, notes),
                                        look->line, look->name_bit, look->count});
    }
    HD_EACH(link, indexer->links) {
        link->kind = place_of(&texts, link->kind);
        link->about = place_of(&texts, link->about);
        link->other_name = place_of(&texts, link->other_name);
    }
    PUT_VECTOR(HD_PART_LOOKS, looks);
    PUT_VECTOR(HD_PART_LINKS, indexer->links);
    PUT_VECTOR(HD_PART_TEXTS, texts.all);
    hd_buffer_deinit(&texts.all);
    free(texts.places.at);
}

/** Rows of one kind stand together by rank, so the page names most groups of strips by a range. */
static int compare_rows(const void *a, const void *b, void *state)
{
    const struct hd_run *run = state;
    const struct hd_row_entry *one = a, *other = b;
    const int64_t keys[][2] = {{one->kind, other->kind},
                               {run->tracks.at[one->track].kind == HD_TRACK_CHANNEL,
                                run->tracks.at[other->track].kind == HD_TRACK_CHANNEL},
                               {hd_rank_of(run, one->track), hd_rank_of(run, other->track)},
                               {one->track, other->track},
                               {one->metric, other->metric}};
    for (size_t i = 0; i < HD_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return HD_COMPARE(keys[i][0], keys[i][1]);
    return 0;
}

static void put_strips(struct hd_indexer *indexer, struct hd_index_contents *contents)
{
    HD_AUTO_VECTOR HD_VECTOR(struct hd_strip) strips = {0};
    HD_AUTO_VECTOR HD_VECTOR(bool) is_searched = {0};
    qsort_r(indexer->rows.at + 1, indexer->rows.count - 1, sizeof *indexer->rows.at, compare_rows,
            indexer->run);
    HD_EACH(entry, indexer->rows) {
        struct hd_row *row = entry->row;
        if (!row)
            continue;
        if (!row->strips.count) // A thread that was never busy counts in a load too.
            HD_PUSH(row->strips, (struct hd_strip_writer){0});
        row->first_strip = strips.count;
        row->strip_count = row->strips.count;
        HD_EACH(writer, row->strips) {
            const struct hd_strip strip = hd_end_strip(writer, &indexer->file);
            if (writer == row->strips.at)
                row->all = strip.root.box;
            row->usual_strips += strip.root.box.busy >= row->all.busy / RARE_ONE_IN;
            HD_PUSH(strips, strip);
            HD_PUSH(is_searched, hd_is_searched(row, writer - row->strips.at));
        }
    }
    hd_strip_file_end(&indexer->file);
    PUT_VECTOR(HD_PART_STRIPS, strips);
    PUT_VECTOR(HD_PART_IS_SEARCHED, is_searched);
}

static void end_file(struct hd_indexer *indexer)
{
    struct hd_index_contents contents = {0};
    HD_AUTO_TEXT_STREAM struct hd_text_stream rows = {0};
    put_strips(indexer, &contents);
    put_looks_and_links(indexer, &contents);
    if (!hd_text_stream_init(&rows) || hd_memory_failed())
        return;
    hd_describe_rows(indexer, indexer->rows.at + 1, indexer->rows.count - 1, rows.out);
    const struct hd_bytes text = hd_text_stream_bytes(&rows);
    put_part(indexer, &contents, HD_PART_ROWS, text.data, text.size);
    hd_strip_file_append(&indexer->file, &contents, sizeof contents);
}

int64_t hd_timeline_end_of(const struct hd_indexer *indexer, const struct hd_track *track)
{
    const struct hd_run *run = indexer->run;
    const struct hd_source *source = run->sources.at[track->source];
    const int64_t end = hd_run_time(run, source, HD_MIN(source->timeline_limit, source->duration));
    return HD_MIN(track->end > track->begin ? HD_MIN(track->end, end) : end, indexer->range.end);
}

static enum hd_evidence choose_evidence(const struct hd_run *run)
{
    bool has_work = hd_is_mpi_job(run) && hd_has_comm_steps(run);
    HD_EACH(source, run->sources)
        has_work |= (*source)->task_bytes > 0;
    const uint32_t usual = hd_run_find_metric(run, hd_default_metric(run));
    const bool has_samples = usual && run->metrics.at[usual].kind == HD_METRIC_SAMPLED;
    return has_work ? HD_BY_WORK : has_samples ? HD_BY_SAMPLES : HD_BY_SPANS;
}

static bool indexer_init(struct hd_indexer *indexer, const struct hd_query *query)
{
    struct hd_run *run = indexer->run;
    indexer->tracks = hd_allocate(run->tracks.count, sizeof *indexer->tracks);
    indexer->span_looks.at = hd_allocate(run->paths.count, sizeof(uint32_t));
    indexer->frame_looks.at = hd_allocate(run->functions.count, sizeof(uint32_t));
    if (!HD_DICT_INIT(indexer->rows, end_of_key) || !HD_DICT_INIT(indexer->looks, end_of_key) ||
        hd_memory_failed())
        return false;
    indexer->span_looks.count = run->paths.count;
    indexer->frame_looks.count = run->functions.count;
    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    for (uint32_t id = 1; id < run->tracks.count; id++) {
        indexer->tracks[id].is_kept = hd_filter_keeps_track(&filter, id);
        indexer->tracks[id].worker = hd_worker_of(run, id);
    }
    indexer->evidence = choose_evidence(run);
    indexer->sampled_metric = hd_run_find_metric(run, hd_default_metric(run));
    indexer->busy_look = hd_look_of(indexer, (struct hd_look_entry){0}, "busy");
    return true;
}

static void indexer_deinit(struct hd_indexer *indexer)
{
    for (size_t id = 0; indexer->tracks && id < indexer->run->tracks.count; id++) {
        free(indexer->tracks[id].spans.at);
        free(indexer->tracks[id].frames.at);
    }
    HD_EACH(entry, indexer->rows) {
        if (entry->row) {
            free(entry->row->strips.at);
            free(entry->row->loose.at);
        }
        free(entry->row);
    }
    hd_dict_deinit(&indexer->rows.dict);
    hd_dict_deinit(&indexer->looks.dict);
    free(indexer->tracks);
    free(indexer->links.at);
    free(indexer->span_looks.at);
    free(indexer->frame_looks.at);
    free(indexer->stack.at);
    hd_close_at(&indexer->file.fd);
}

int hd_build_index(struct hd_run *run, const struct hd_query *query, struct hd_error *error)
{
    // /tmp is often memory, and an index may take gigabytes.
    const char *folder = getenv("TMPDIR") ?: access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    HD_AUTO_FREE char *path = hd_format("%s/heddle-index-XXXXXX", folder);
    HD_AUTO(indexer_deinit)
    struct hd_indexer indexer = {run, query->range,
                                 .file = {.fd = path ? mkostemp(path, O_CLOEXEC) : -1}};
    hd_run_align_clocks(run);
    if (indexer.file.fd < 0 || unlink(path) != 0) {
        indexer.file.failure = errno;
    } else if (indexer_init(&indexer, query)) {
        hd_index_links(&indexer);
        hd_index_timeline(&indexer);
        end_file(&indexer);
    }
    if (hd_check_memory(error) && indexer.file.failure)
        hd_fail(error, HD_SYSTEM,
                "cannot write the timeline's index in %s: %s. TMPDIR names another folder, and "
                "--start and --end make it smaller",
                folder, strerror(indexer.file.failure));
    return error->kind == HD_OK ? fcntl(indexer.file.fd, F_DUPFD_CLOEXEC, 0) : -1;
}
