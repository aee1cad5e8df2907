// Chooses, epoch by epoch, between the totals and the timeline.
#include "base/file.h"
#include "base/units.h"
#include "store/scan_state.h"

#include <errno.h>
#include <fcntl.h>

static void read_chunks(struct hd_scanner *scanner, struct hd_chunk *chunks, size_t count,
                        enum hd_chunk_kind kind)
{
    struct hd_run *run = scanner->reader.run;
    for (size_t i = 0; i < count; i++) {
        if (chunks[i].header.kind != kind)
            continue;
        hd_chunk_read(&scanner->reader, &chunks[i],
                      kind == HD_CHUNK_TOTALS ? hd_scan_totals : hd_scan_timeline, scanner);
        if (run->progress && run->duration && run->sources.count == 1)
            run->progress("Adding up", (double)chunks[i].header.end / (double)run->duration);
    }
}

static void scan_epoch(struct hd_scanner *scanner, struct hd_chunk *chunks, size_t count)
{
    struct hd_scan *scan = scanner->scan;
    const int64_t begin = chunks[0].header.begin;
    int64_t end = begin;
    bool has_totals = false, totals_damaged = false, timeline_damaged = false;
    for (size_t i = 0; i < count; i++) {
        if (chunks[i].header.kind > HD_CHUNK_TIMELINE)
            continue;
        const bool is_totals = chunks[i].header.kind == HD_CHUNK_TOTALS;
        end = HD_MAX(end, chunks[i].header.end);
        has_totals |= is_totals && !chunks[i].damaged;
        *(is_totals ? &totals_damaged : &timeline_damaged) |= chunks[i].damaged;
    }
    const bool has_timeline = end <= scanner->reader.source->timeline_end && !timeline_damaged;
    // An event may lie on the very end of its epoch, which only the timeline can tell.
    if (begin >= scan->range.end || end < scan->range.start ||
        (end == scan->range.start && !has_timeline))
        return;
    const bool is_cut = begin < scan->range.start || end >= scan->range.end;
    const bool replays = !has_totals || (has_timeline && (is_cut || totals_damaged));
    if (replays || scan->replays_all)
        read_chunks(scanner, chunks, count, HD_CHUNK_TIMELINE);
    if (!replays || scan->replays_all) {
        read_chunks(scanner, chunks, count, HD_CHUNK_TOTALS);
        scan->covered.start = HD_MIN(scan->covered.start, begin);
        scan->covered.end = HD_MAX(scan->covered.end, end);
    }
}

int hd_scanner_open(struct hd_scanner *scanner, struct hd_source *source)
{
    // Opened anew for each scan: a run may have more files than we may have descriptors.
    scanner->reader.source = source;
    scanner->reader.window.count = 0;
    scanner->reader.fd = source->spool_plus_one
                             ? fcntl(source->spool_plus_one - 1, F_DUPFD_CLOEXEC, 0)
                             : open(source->path, O_RDONLY | O_CLOEXEC);
    if (scanner->reader.fd < 0)
        hd_run_problem(scanner->reader.run, "unreadable", HD_ERROR, source->path, HD_NO_OFFSET,
                       "cannot be read: %s", strerror(errno));
    return scanner->reader.fd;
}

void hd_scan_source(struct hd_scanner *scanner, struct hd_source *source)
{
    HD_AUTO_CLOSE int fd = hd_scanner_open(scanner, source);
    const struct hd_run *run = scanner->reader.run;
    scanner->scan->covered = (struct hd_range){INT64_MAX, 0};
    if (run->snapshots.count && !scanner->known_until)
        scanner->known_until = hd_allocate(run->tracks.count, sizeof *scanner->known_until);
    struct hd_chunk *chunks = source->chunks.at;
    for (size_t first = 0, next = 0; fd >= 0 && first < source->chunks.count; first = next) {
        while (next < source->chunks.count &&
               chunks[next].header.begin == chunks[first].header.begin)
            next++;
        scan_epoch(scanner, chunks + first, next - first);
    }
}

void hd_scanner_deinit(struct hd_scanner *scanner)
{
    hd_chunk_reader_deinit(&scanner->reader);
    free(scanner->by_path.at);
    free(scanner->touched.at);
    free(scanner->known_until);
}

void hd_widen_covered(const struct hd_run *run, const struct hd_source *source,
                      struct hd_scan *scan, struct hd_range own)
{
    if (own.start > own.end)
        return;
    scan->covered.start = HD_MIN(scan->covered.start, hd_run_time(run, source, own.start));
    scan->covered.end = HD_MAX(scan->covered.end, hd_run_time(run, source, own.end));
}

static void scan_oneself(struct hd_run *run, struct hd_scan *scan)
{
    struct hd_scan own = *scan;
    HD_AUTO(hd_scanner_deinit) struct hd_scanner scanner = {.reader = {.run = run}, .scan = &own};
    HD_EACH(source, run->sources) {
        own.range = hd_own_range(run, *source, scan->range);
        hd_scan_source(&scanner, *source);
        hd_widen_covered(run, *source, scan, own.covered);
    }
}

void hd_run_scan(struct hd_run *run, struct hd_scan *scan)
{
    if (scan->range.start > 0 || scan->range.end < INT64_MAX)
        hd_run_align_clocks(run);
    scan->covered = (struct hd_range){HD_MIN(scan->range.start, run->duration),
                                      HD_MIN(scan->range.end, run->duration)};
    (run->shares ? hd_scan_shares : scan_oneself)(run, scan);
    if (scan->covered.start < HD_MIN(scan->range.start, run->duration) ||
        scan->covered.end > scan->range.end)
        if (!hd_run_find_problem(run, "range_widened"))
            hd_run_problem(run, "range_widened", HD_NOTE, NULL, HD_NO_OFFSET,
                           "there is no timeline at the edges of the range, so it was widened to "
                           "whole totals: %s to %s",
                           hd_time_text(scan->covered.start).text,
                           hd_time_text(scan->covered.end).text);
}
