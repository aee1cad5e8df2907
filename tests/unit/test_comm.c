// Made-up jobs go through the builder, on clocks that are wrong in known ways, and come back as
// graphs. What truly happened is noted as each job runs.
#include "../memory_file.h"
#include "analyze/views.h"
#include "render/render.h"
#include "store/builder.h"
#include "store/comm_graph.h"
#include "store/comm_log.h"
#include "store/crew.h"
#include "testing.h"

#include <math.h>

enum { MOST_RANKS = 7, ROUNDS = 400, MOST_CALLS = ROUNDS + 1, SEEDS = 40 };
#define LATENCY (2 * HD_MICROSECOND) // The least. A message takes up to twice that.
#define SWAY (50 * HD_MICROSECOND)   // Of a steered clock, which makes 500 parts in a million.
#define STARTED (50 * HD_MILLISECOND)

enum fault { ONE_HOST, OFFSETS, DRIFTS, STEERED };

struct rank {
    struct memory_file file;
    struct hd_builder *builder;
    struct hd_comm_log *log;
    uint32_t track, site, world;
    int64_t launched, now, waited; // In true time, as are the next.
    int64_t begins[MOST_CALLS];
    size_t calls;
    double drift, sway;
};

struct job {
    struct rank ranks[MOST_RANKS];
    int32_t size;
    size_t messages;
    uint64_t seed;
};

/** A steered clock is hurried and held back in turn, as by NTP. */
static int64_t shown(const struct rank *rank, int64_t time)
{
    const double passed = (double)(time - rank->launched);
    return llround(passed * (1 + rank->drift) + rank->sway * sin(passed / 1e8));
}

static void call(struct rank *rank, int64_t released, int64_t end)
{
    hd_log_call(rank->log, HD_COMM_CALL, rank->track, rank->site, shown(rank, rank->now),
                shown(rank, end));
    rank->begins[rank->calls++] = rank->now;
    rank->waited += HD_MAX(released - rank->now, 0);
    rank->now = end;
}

static void transfer(const struct rank *rank, enum hd_comm_step_kind kind, int32_t peer,
                     int32_t tag)
{
    hd_log_comm_step(
        rank->log, rank->track,
        (struct hd_comm_step){kind, .group = rank->world, .peer = peer, .tag = tag, .bytes = 8});
}

static int64_t latency(struct job *job) { return LATENCY + random_below(&job->seed, LATENCY); }

static void pass_message(struct job *job)
{
    const int32_t source = (int32_t)random_below(&job->seed, job->size),
                  further = (int32_t)random_below(&job->seed, HD_MAX(job->size - 1, 1)),
                  target = (source + 1 + further) % job->size,
                  tag = (int32_t)random_below(&job->seed, 3);
    struct rank *sender = &job->ranks[source], *receiver = &job->ranks[target];
    const int64_t left = sender->now;
    call(sender, 0, left); // It takes no time, so it never waits for its receiver.
    transfer(sender, HD_COMM_SEND, target, tag);
    call(receiver, left, HD_MAX(left, receiver->now) + latency(job));
    transfer(receiver, HD_COMM_RECEIVE, source, tag);
    job->messages++;
}

static void reduce(struct job *job)
{
    int64_t last = 0;
    for (int32_t i = 0; i < job->size; i++)
        last = HD_MAX(last, job->ranks[i].now);
    for (struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        call(rank, last, last + latency(job));
        transfer(rank, HD_COMM_COLLECTIVE, HD_ANYONE, HD_NEEDS_ALL);
    }
}

static double random_around_zero(struct job *job, double most)
{
    return most * ((double)random_below(&job->seed, 2001) / 1000 - 1);
}

/** Rank 0 has the true clock. */
static void launch(struct job *job, int32_t number, enum fault fault)
{
    struct rank *rank = &job->ranks[number];
    const enum fault own = number ? fault : ONE_HOST;
    *rank = (struct rank){.file = memory_file_of(NULL, 0),
                          .launched = number ? random_below(&job->seed, STARTED / 2) : 0,
                          .now = STARTED,
                          .drift = own >= DRIFTS ? random_around_zero(job, 500e-6) : 0,
                          .sway = own == STEERED ? random_around_zero(job, (double)SWAY) : 0};
    const int64_t wrong_by =
        own >= OFFSETS ? llround(random_around_zero(job, job->seed % 2 ? 3600e9 : 5e6)) : 0;
    rank->builder = hd_builder_create(
        rank->file.fd,
        (struct hd_file_header){.rank = number,
                                .ranks = job->size,
                                .job = 1,
                                .start_realtime = 86400 * HD_SECOND + rank->launched + wrong_by},
        UINT64_MAX);
    struct hd_builder *builder = rank->builder;
    hd_builder_clock(builder, own == ONE_HOST ? 1 : 1 + number, rank->launched);
    const uint32_t top = hd_builder_add_track(builder, HD_TRACK_RANK, 0, number, 0),
                   process = hd_builder_add_track(builder, HD_TRACK_PROCESS, top, number + 1, 0);
    rank->track = hd_builder_add_track(builder, HD_TRACK_THREAD, process, number + 1, 0);
    rank->site = hd_builder_path(
        builder, 0, hd_builder_named_location(builder, HD_FUNCTION_MPI, hd_bytes_of("MPI_Wait")));
    rank->log = hd_builder_comm_log(builder);
    rank->world = hd_log_group(rank->log, 1, job->size);
    hd_log_member(rank->log, &(struct hd_member){process, top, number, job->size, 0,
                                                 shown(rank, STARTED), HD_NO_TIME, HD_NO_TIME});
}

static void run_job(struct job *job, uint64_t seed, enum fault fault)
{
    *job = (struct job){.seed = seed, .size = 2 + (int32_t)(seed % (MOST_RANKS - 1))};
    for (int32_t number = 0; number < job->size; number++)
        launch(job, number, fault);
    for (int round = 0; round < ROUNDS; round++) {
        for (struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++) {
            rank->now += 1 + random_below(&job->seed, 5 * HD_MILLISECOND);
            if (round % 64 == 63)
                hd_builder_flush(rank->builder, shown(rank, rank->now));
        }
        // Half the jobs have messages alone to tell the time by.
        (seed / MOST_RANKS % 2 && round % 4 == 0 ? reduce : pass_message)(job);
    }
    for (struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        hd_builder_flush(rank->builder, shown(rank, rank->now));
        hd_builder_finish(rank->builder);
        hd_builder_destroy(rank->builder);
    }
}

static void read_job(const struct job *job, struct hd_run *run, struct hd_crew *crew)
{
    const char *paths[MOST_RANKS];
    for (int32_t i = 0; i < job->size; i++)
        paths[i] = job->ranks[i].file.path;
    assert_true(hd_run_init(run));
    run->crew = crew;
    hd_run_add_inputs(run, paths, job->size);
}

static void discard(const struct job *job)
{
    for (int32_t i = 0; i < job->size; i++)
        close(job->ranks[i].file.fd);
}

/** The most that any call's time is off, and any rank's waits for each of its calls. */
struct errors {
    int64_t time, wait;
};

static struct errors compare_with_truth(const struct job *job, const struct hd_comm_graph *graph)
{
    struct errors errors = {0};
    size_t calls[MOST_RANKS] = {0};
    int64_t waited[MOST_RANKS] = {0}, origin = HD_NO_TIME;
    for (const struct hd_comm_call *call = graph->calls.at + 1;
         call < graph->calls.at + graph->calls.count; call++) {
        const int64_t number = hd_rank_of(graph->run, call->track),
                      off = call->begin - job->ranks[number].begins[calls[number]++];
        origin = origin == HD_NO_TIME ? off : origin;
        errors.time = HD_MAX(errors.time, llabs(off - origin));
        waited[number] += hd_end_of_wait(graph, call) - call->begin;
        assert_true(call->begin <= call->end);
        assert_true(graph->calls.at[call->previous].end <= call->begin);
    }
    for (int32_t i = 0; i < job->size; i++) {
        assert_int_equal(calls[i], job->ranks[i].calls);
        const int64_t count = HD_MAX((int64_t)calls[i], 1);
        errors.wait =
            HD_MAX(errors.wait, (llabs(waited[i] - job->ranks[i].waited) + count - 1) / count);
    }
    return errors;
}

/** In all of them, each message is paired, and none arrives before it leaves. */
static struct errors worst_of_jobs(enum fault fault)
{
    static struct job job;
    struct errors worst = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_job(&job, seed, fault);
        HD_AUTO_RUN struct hd_run run;
        HD_AUTO_COMM_GRAPH struct hd_comm_graph graph;
        read_job(&job, &run, NULL);
        assert_true(hd_comm_graph_init(&graph, &run, INT64_MAX, UINT64_MAX, &(struct hd_error){0}));
        assert_int_equal(graph.messages.count, job.messages);
        HD_EACH(message, graph.messages) {
            assert_true(message->send.posted && message->receive.done);
            assert_true(graph.calls.at[message->send.posted].begin <=
                        graph.calls.at[message->receive.done].end);
        }
        const struct errors errors = compare_with_truth(&job, &graph);
        worst = (struct errors){HD_MAX(worst.time, errors.time), HD_MAX(worst.wait, errors.wait)};
        discard(&job);
    }
    return worst;
}

TEST(on_one_host_times_and_waits_are_exact)
{
    const struct errors errors = worst_of_jobs(ONE_HOST);
    assert_int_equal(errors.time, 0);
    assert_int_equal(errors.wait, 0);
}

TEST(offsets_of_up_to_an_hour_are_corrected)
{
    const struct errors errors = worst_of_jobs(OFFSETS);
    assert_in_range(errors.time, 1, 5 * LATENCY);
    assert_in_range(errors.wait, 0, LATENCY);
}

// Left alone, they would come to 300 latencies.
TEST(drifts_are_corrected)
{
    const struct errors errors = worst_of_jobs(DRIFTS);
    assert_in_range(errors.time, 1, 5 * LATENCY);
    assert_in_range(errors.wait, 0, LATENCY);
}

TEST(steered_clocks_keep_the_order_and_nearly_the_waits)
{
    const struct errors errors = worst_of_jobs(STEERED);
    assert_in_range(errors.time, 1, 10 * SWAY); // A rank may be several links from the first.
    assert_in_range(errors.wait, 0, SWAY);
}

static char *all_views_of(const struct job *job, size_t crew_size)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const struct hd_view *view = hd_views; view->name; view++) {
        struct hd_crew *crew = crew_size ? hd_crew_of_threads(crew_size) : NULL;
        struct hd_run run;
        struct hd_table table = {0};
        read_job(job, &run, crew);
        if (view->compute(&run, &HD_EMPTY_QUERY, &table, &(struct hd_error){0}))
            hd_render_json(out, &run, &table, true);
        hd_table_deinit(&table);
        hd_run_deinit(&run);
        if (crew)
            crew->dismiss(crew);
    }
    fclose(out);
    return text;
}

TEST(any_crew_gives_the_same_answers)
{
    static struct job job;
    for (uint64_t seed = 4; seed < 12; seed++) {
        run_job(&job, seed, seed % (STEERED + 1));
        HD_AUTO_FREE char *alone = all_views_of(&job, 0);
        assert_non_null(strstr(alone, "late_sender"));
        for (size_t size = 2; size <= MOST_RANKS + 1; size += 3) {
            HD_AUTO_FREE char *together = all_views_of(&job, size);
            assert_string_equal(together, alone);
        }
        discard(&job);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_one_host_times_and_waits_are_exact),
        cmocka_unit_test(offsets_of_up_to_an_hour_are_corrected),
        cmocka_unit_test(drifts_are_corrected),
        cmocka_unit_test(steered_clocks_keep_the_order_and_nearly_the_waits),
        cmocka_unit_test(any_crew_gives_the_same_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
