// Random recordings go through the builder and come back, whole, by range, cut and damaged. A list
// of everything that happened gives the right answers.
#include "../memory_file.h"
#include "base/file.h"
#include "stacks/regions.h"
#include "store/walk.h"
#include "testing.h"

enum {
    TRACKS = 3,
    NAMES = 4,
    DEEPEST = 5,
    PATHS = 3125,
    LABELS = 3
}; // Paths are numbers in base 5.

struct answer {
    struct hd_amount at[TRACKS][LABELS][PATHS];
};

/** Time spent at a path, or with `end` equal to `begin`, a visit of it. */
struct fact {
    int64_t begin, end;
    unsigned track, label, path;
};

struct track {
    struct hd_lane *lane;
    unsigned path, label, depth, counted;
    bool is_paused;
    int64_t since;
};

struct recording {
    struct memory_file file;
    struct hd_builder *builder;
    struct track tracks[TRACKS];
    HD_VECTOR(struct fact) facts;
    int64_t time;
    uint64_t seed;
    bool keeps_last;
};

static void catch_up(struct recording *recording, struct track *track)
{
    if (track->path && !track->is_paused && track->since < recording->time)
        HD_PUSH(recording->facts,
                (struct fact){track->since, recording->time, track - recording->tracks,
                              track->label, track->path});
    track->since = recording->time;
}

static void count_visits(struct recording *recording, struct track *track)
{
    for (unsigned depth = track->depth, path = track->path;
         !track->is_paused && depth > track->counted; depth--, path /= NAMES + 1)
        HD_PUSH(recording->facts, (struct fact){recording->time, recording->time,
                                                track - recording->tracks, track->label, path});
    track->counted = track->is_paused ? HD_MIN(track->counted, track->depth) : track->depth;
}

static void enter(struct recording *recording, struct track *track)
{
    const unsigned number =
        1 + random_below(&recording->seed, random_below(&recording->seed, 2) ? 1 : NAMES);
    const struct hd_bytes name = {&"01234"[number], 1};
    const struct hd_span_key key = hd_region_key(recording->builder, name);
    struct hd_pen *pen = &track->lane->pen;
    if (hd_lane_pen_room(track->lane) &&
        hd_key_matches(&hd_pen_guess(pen)->key, hd_pen_guess(pen)->key_extent, &key))
        hd_pen_enter(pen, recording->time, hd_pen_guess(pen));
    else
        hd_lane_enter(track->lane, recording->time, key,
                      hd_builder_named_location(recording->builder, HD_FUNCTION_REGION, name));
    track->path = track->path * (NAMES + 1) + number;
    track->depth++;
}

static void leave(struct recording *recording, struct track *track)
{
    if (random_below(&recording->seed, 2) && hd_lane_pen_room(track->lane))
        hd_pen_leave(&track->lane->pen, recording->time);
    else
        hd_lane_leave(track->lane, recording->time);
    track->path /= NAMES + 1;
    track->depth--;
}

static void end_epoch(struct recording *recording)
{
    if (recording->keeps_last)
        hd_builder_snapshot(recording->builder, recording->time++, 0, hd_bytes_of("test"));
    else
        hd_builder_flush(recording->builder, ++recording->time);
}

static void take_random_step(struct recording *recording, unsigned steps_in_epoch)
{
    uint64_t *seed = &recording->seed;
    struct track *track = &recording->tracks[random_below(seed, TRACKS)];
    recording->time += random_below(seed, random_below(seed, 8) ? 3 : 500);
    catch_up(recording, track);
    const unsigned choice = random_below(seed, 100);
    if (choice < 2 || (track->is_paused && choice < 20)) {
        track->is_paused = !track->is_paused;
        hd_lane_hide(track->lane, recording->time, HD_LANE_PAUSED, track->is_paused);
    } else if (choice < 5) {
        track->label = random_below(seed, LABELS);
        const struct hd_bytes value = {&"012"[track->label], 1};
        hd_lane_set_labels(track->lane, recording->time,
                           hd_builder_relabel(recording->builder, track->lane->labels,
                                              hd_bytes_of("k"), track->label ? &value : NULL));
    } else if (!track->depth || (track->depth < DEEPEST && choice % 2)) {
        enter(recording, track);
    } else {
        leave(recording, track);
    }
    count_visits(recording, track);
    if (!random_below(seed, steps_in_epoch))
        end_epoch(recording);
    hd_builder_set_haste(recording->builder, random_below(seed, 3));
}

/** With `kept`, a flight recording whose snapshots are the epochs. */
static void record(struct recording *recording, uint64_t seed, unsigned steps, uint64_t budget,
                   size_t kept)
{
    *recording =
        (struct recording){.file = memory_file_of(NULL, 0), .seed = seed, .keeps_last = kept};
    recording->builder =
        hd_builder_create(recording->file.fd, (struct hd_file_header){.ranks = 1}, budget);
    if (kept)
        hd_builder_keep_last(recording->builder, kept);
    for (int i = 0; i < TRACKS; i++)
        recording->tracks[i].lane =
            hd_lane_create(recording->builder,
                           hd_builder_add_track(recording->builder, HD_TRACK_THREAD, 0, i, 0), 0);
    for (unsigned step = 0; step < steps; step++)
        take_random_step(recording, steps / 4);
    for (int i = 0; i < TRACKS; i++) {
        catch_up(recording, &recording->tracks[i]);
        hd_lane_destroy(recording->tracks[i].lane, recording->time);
    }
    end_epoch(recording);
    hd_builder_finish(recording->builder);
    assert_int_equal(hd_builder_failure(recording->builder), 0);
    hd_builder_destroy(recording->builder);
}

static void recording_deinit(struct recording *recording)
{
    close(recording->file.fd);
    free(recording->facts.at);
}

static const struct answer *truth_within(const struct recording *recording, struct hd_range range)
{
    static struct answer truth;
    memset(&truth, 0, sizeof truth);
    HD_EACH(fact, recording->facts) {
        struct hd_amount *amount = &truth.at[fact->track][fact->label][fact->path];
        const int64_t overlap = HD_MIN(fact->end, range.end) - HD_MAX(fact->begin, range.start);
        amount->value += HD_MAX(overlap, 0);
        amount->count +=
            fact->begin == fact->end && fact->begin >= range.start && fact->begin < range.end;
    }
    return &truth;
}

struct reading {
    struct hd_run run;
    struct answer answer;
    int64_t total; // With what cannot be placed.
    struct hd_range covered;
    bool has_errors;
};

static void take_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct reading *reading = state;
    const struct hd_run *run = &reading->run;
    reading->total += amount.value;
    unsigned number = 0, place = 1;
    for (uint32_t path = context->span; path;
         path = run->paths.at[path].parent, place *= NAMES + 1) {
        const char digit = *hd_run_text(
            run,
            run->functions.at[hd_run_frames(run, run->paths.at[path].location).at->function].name);
        if (digit == '[')
            return;
        number += (digit - '0') * place;
    }
    const unsigned label =
        context->labels ? *hd_run_text(run, hd_run_labels(run, context->labels).at->value) - '0'
                        : 0;
    if (!context->track || label >= LABELS)
        return;
    struct hd_amount *sum =
        &reading->answer.at[run->tracks.at[context->track].number][label][number];
    *sum = (struct hd_amount){sum->value + amount.value, sum->count + amount.count};
}

static const struct reading *read_within(const char *path, struct hd_range range)
{
    static struct reading reading;
    memset(&reading, 0, sizeof reading);
    assert_true(hd_run_init(&reading.run));
    hd_run_add_input(&reading.run, path);
    struct hd_scan scan = {.range = range, .take_amount = take_amount, .state = &reading};
    hd_run_scan(&reading.run, &scan);
    reading.covered = scan.covered;
    reading.has_errors = hd_run_has_errors(&reading.run);
    hd_run_deinit(&reading.run);
    return &reading;
}

static void assert_reads_right(const struct recording *recording, struct hd_range range)
{
    const struct reading *reading = read_within(recording->file.path, range);
    assert_false(reading->has_errors);
    assert_true(memcmp(&reading->answer, truth_within(recording, range), sizeof reading->answer) ==
                0);
}

TEST(any_range_is_exact)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        HD_AUTO(recording_deinit) struct recording recording;
        record(&recording, seed, seed % 10 ? 500 : 600000, UINT64_MAX, seed % 3 ? 0 : SIZE_MAX);
        assert_reads_right(&recording, HD_WHOLE_RUN);
        for (int i = 0; i < 8; i++) {
            // On the time of some event, where being off by one would show.
            const int64_t start =
                recording.facts.at[random_below(&recording.seed, recording.facts.count)].begin;
            assert_reads_right(
                &recording,
                (struct hd_range){start,
                                  start + 1 + random_below(&recording.seed, recording.time / 2)});
            assert_reads_right(&recording, (struct hd_range){0, start + 1});
        }
    }
}

TEST(past_its_budget_a_range_grows_to_what_the_totals_cover)
{
    for (uint64_t budget = 0; budget < 20000; budget += 1999) {
        HD_AUTO(recording_deinit) struct recording recording;
        record(&recording, budget, 20000, budget, 0);
        assert_reads_right(&recording, HD_WHOLE_RUN);
        const struct hd_range asked = {recording.time / 3, recording.time - 1};
        const struct reading *reading = read_within(recording.file.path, asked);
        assert_true(reading->covered.start <= asked.start && reading->covered.end > asked.end);
        int64_t expected = 0;
        const struct hd_amount *truth =
            (const struct hd_amount *)truth_within(&recording, reading->covered);
        for (size_t i = 0; i < sizeof(struct answer) / sizeof *truth; i++)
            expected += truth[i].value;
        assert_int_equal(reading->total, expected);
    }
}

struct walked {
    struct reading reading;
    uint32_t open[TRACKS + 1][DEEPEST + 1]; // By track: 0, and then the paths.
    unsigned depth[TRACKS + 1];
    int64_t time[TRACKS + 1];
};

static void note_time(struct walked *walked, uint32_t track, int64_t time)
{
    assert_true(time >= walked->time[track]);
    walked->time[track] = time;
}

static void on_begin(void *state, int64_t time, const struct hd_context *context,
                     enum hd_span_start start)
{
    struct walked *walked = state;
    uint32_t *open = walked->open[context->track];
    unsigned *depth = &walked->depth[context->track];
    note_time(walked, context->track, time);
    assert_int_equal(walked->reading.run.paths.at[context->span].parent, open[*depth]);
    open[++*depth] = context->span;
    take_amount(&walked->reading, context, (struct hd_amount){0, start == HD_SPAN_BEGINS});
}

static void on_end(void *state, int64_t time, uint32_t track)
{
    struct walked *walked = state;
    note_time(walked, track, time);
    assert_true(walked->depth[track]-- > 0);
}

/** The spans must nest, and begin as often as a scan counts them. */
static void assert_walks_right(const char *path, struct hd_range range)
{
    static struct walked walked;
    memset(&walked, 0, sizeof walked);
    assert_true(hd_run_init(&walked.reading.run));
    hd_run_add_input(&walked.reading.run, path);
    hd_run_walk(
        &walked.reading.run,
        &(struct hd_walk){.range = range, .state = &walked, .begin = on_begin, .end = on_end});
    hd_run_deinit(&walked.reading.run);
    for (int track = 0; track <= TRACKS; track++)
        assert_int_equal(walked.depth[track], 0);
    const struct hd_amount *scanned = (const struct hd_amount *)&read_within(path, range)->answer;
    for (size_t i = 0; i < sizeof(struct answer) / sizeof *scanned; i++)
        assert_int_equal(((const struct hd_amount *)&walked.reading.answer)[i].count,
                         scanned[i].count);
}

TEST(a_walk_nests_and_meets_every_visit)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        HD_AUTO(recording_deinit) struct recording recording;
        record(&recording, seed, 20000, UINT64_MAX, seed % 2 ? 0 : 4096);
        assert_walks_right(recording.file.path, HD_WHOLE_RUN);
        const int64_t start =
            recording.facts.at[random_below(&recording.seed, recording.facts.count)].begin;
        assert_walks_right(recording.file.path,
                           (struct hd_range){start, start + recording.time / 3});
    }
}

TEST(a_flight_recording_holds_the_latest_events_and_no_others)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        HD_AUTO(recording_deinit) struct recording recording;
        record(&recording, seed, 200000, UINT64_MAX, 4096);
        assert_reads_right(
            &recording,
            (struct hd_range){recording.facts.at[recording.facts.count - 500].end, INT64_MAX});
        const struct hd_amount *truth =
            (const struct hd_amount *)truth_within(&recording, HD_WHOLE_RUN);
        const struct reading *kept = read_within(recording.file.path, HD_WHOLE_RUN);
        int64_t whole = 0;
        for (size_t i = 0; i < sizeof(struct answer) / sizeof *truth; i++) {
            assert_in_range(((const struct hd_amount *)&kept->answer)[i].count, 0, truth[i].count);
            whole += truth[i].value;
        }
        assert_in_range(kept->total, 1, whole / 3);
    }
}

/** Returns the time that could be read. */
static int64_t read_spoilt(const void *bytes, size_t size, int64_t whole)
{
    const struct memory_file file = memory_file_of(bytes, size);
    const struct reading *reading = read_within(file.path, HD_WHOLE_RUN);
    close(file.fd);
    assert_true(reading->has_errors);
    assert_in_range(reading->total, 0, whole);
    return reading->total;
}

TEST(each_longer_prefix_gives_no_less_and_is_marked)
{
    HD_AUTO(recording_deinit) struct recording recording;
    HD_AUTO_BUFFER struct hd_buffer bytes = {0};
    record(&recording, 7, 100, UINT64_MAX, 0);
    assert_true(hd_read_file(recording.file.path, &bytes));
    const int64_t whole = read_within(recording.file.path, HD_WHOLE_RUN)->total;
    int64_t before = 0;
    for (size_t size = 0; size < bytes.count; size++) {
        const int64_t total = read_spoilt(bytes.at, size, whole);
        assert_true(total >= before);
        before = total;
    }
    assert_int_equal(before, whole);
}

TEST(one_damaged_byte_is_noticed_and_costs_no_time)
{
    HD_AUTO(recording_deinit) struct recording recording;
    HD_AUTO_BUFFER struct hd_buffer bytes = {0};
    record(&recording, 8, 100, UINT64_MAX, 0);
    assert_true(hd_read_file(recording.file.path, &bytes));
    const int64_t whole = read_within(recording.file.path, HD_WHOLE_RUN)->total;
    for (size_t place = 0; place < bytes.count; place++) {
        const uint8_t flip = 1 + random_below(&recording.seed, 255);
        bytes.at[place] ^= flip;
        // Totals and timeline stand in for each other, and lost names become [unknown].
        assert_int_equal(read_spoilt(bytes.at, bytes.count, whole), whole);
        bytes.at[place] ^= flip;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_range_is_exact),
        cmocka_unit_test(past_its_budget_a_range_grows_to_what_the_totals_cover),
        cmocka_unit_test(a_walk_nests_and_meets_every_visit),
        cmocka_unit_test(a_flight_recording_holds_the_latest_events_and_no_others),
        cmocka_unit_test(each_longer_prefix_gives_no_less_and_is_marked),
        cmocka_unit_test(one_damaged_byte_is_noticed_and_costs_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
