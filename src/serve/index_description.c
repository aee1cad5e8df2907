// The JSON that tells the page of the tracks, their rows, and where the timeline is not whole.
#include "base/json_text.h"
#include "render/render.h"
#include "serve/indexer.h"
#include "store/source.h"

#include <inttypes.h>

static void put_string(FILE *out, const struct hd_run *run, const char *key, uint32_t string)
{
    if (!string)
        return;
    fprintf(out, ",\"%s\":", key);
    hd_put_json_string(out, hd_run_text(run, string));
}

static void put_tracks(const struct hd_indexer *indexer, FILE *out)
{
    const struct hd_run *run = indexer->run;
    fputs("\"tracks\":[null", out);
    for (uint32_t id = 1; id < indexer->run->tracks.count; id++) {
        const struct hd_track *track = &run->tracks.at[id];
        fprintf(out, ",{\"kind\":\"%s\",\"parent\":%u,\"source\":%u,\"number\":%" PRId64,
                hd_track_kind_name(track->kind), track->parent, track->source, track->number);
        put_string(out, run, "name", track->name);
        put_string(out, run, "class", track->class);
        if (track->capacity)
            fprintf(out, ",\"capacity\":%" PRId64, track->capacity);
        fputc('}', out);
    }
    fputc(']', out);
}

static void put_row(const struct hd_indexer *indexer, const struct hd_row *row, FILE *out)
{
    static const char *const kinds[] = {"busy",   "spans", "samples",    "waits",   "states",
                                        "fibers", "marks", "activities", "counter", "totals"};
    const struct hd_run *run = indexer->run;
    fprintf(
        out,
        "{\"kind\":\"%s\",\"track\":%u,\"first\":%u,\"strips\":%u,\"usual\":%u,\"count\":%" PRIu64,
        kinds[row->kind], row->track, row->first_strip, row->strip_count, row->usual_strips,
        row->all.count);
    put_string(out, run, "name", run->metrics.at[row->metric].name);
    put_string(out, run, "unit", run->metrics.at[row->metric].unit);
    if (row->left_out)
        fprintf(out, ",\"leftOut\":%" PRIu64, row->left_out);
    if (row->kind == HD_ROW_COUNTER) {
        fputs(",\"least\":", out);
        hd_put_json_real(out, row->all.least);
        fputs(",\"most\":", out);
        hd_put_json_real(out, row->all.most);
    }
    fputc('}', out);
}

static void put_gap(const struct hd_run *run, size_t index, struct hd_range own, const char *cause,
                    size_t *count, FILE *out)
{
    const struct hd_source *source = run->sources.at[index];
    fprintf(out, "%s{\"source\":%zu,\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"cause\":\"%s\"}",
            (*count)++ ? "," : "", index, hd_run_time(run, source, own.start),
            HD_MIN(hd_run_time(run, source, own.end), run->duration), cause);
}

static void put_gaps(const struct hd_run *run, FILE *out)
{
    size_t count = 0;
    fputs(",\"gaps\":[", out);
    for (size_t i = 0; i < run->sources.count; i++) {
        const struct hd_source *source = run->sources.at[i];
        HD_EACH(chunk, source->chunks)
            if (chunk->damaged && chunk->header.kind == HD_CHUNK_TIMELINE)
                put_gap(run, i, (struct hd_range){chunk->header.begin, chunk->header.end},
                        "damaged", &count, out);
        if (source->timeline_limit < source->duration)
            put_gap(run, i, (struct hd_range){source->timeline_limit, source->duration},
                    "totals only", &count, out);
        if (!source->has_end)
            put_gap(run, i, (struct hd_range){source->duration, HD_LATEST_TIME},
                    hd_run_find_problem(run, "recording") ? "not yet written" : "cut short", &count,
                    out);
    }
    fputc(']', out);
}

void hd_describe_rows(struct hd_indexer *indexer, const struct hd_row_entry *rows, size_t count,
                      FILE *out)
{
    const struct hd_run *run = indexer->run;
    const int64_t end = HD_MIN(indexer->range.end, run->duration);
    fprintf(out, "{\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"linkedUntil\":%" PRId64 ",",
            HD_MIN(indexer->range.start, end), end, HD_MIN(indexer->linked_until, end));
    put_tracks(indexer, out);
    fputs(",\"rows\":[", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        put_row(indexer, rows[i].row, out);
    }
    fputc(']', out);
    put_gaps(run, out);
    fputs(",\"check\":", out);
    hd_render_json(out, run, &(struct hd_table){0}, false);
    fputc('}', out);
}
