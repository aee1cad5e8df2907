// Random task programs go through the builder and come back as graphs. The span is worked out as
// each program runs, straight from the meaning of its waits.
#include "../memory_file.h"
#include "analyze/chains.h"
#include "analyze/replay.h"
#include "store/builder.h"
#include "testing.h"

enum { SITES = 3, TRACKS = 3, DEEPEST = 4, MOST_CHILDREN = 8, SEEDS = 300 };

/** The length of a chain: as it is, and with each site halved. */
struct length {
    int64_t at[SITES + 1];
};

struct ending {
    uint64_t id;
    struct length own, with_descendants;
};

struct program {
    struct hd_builder *builder;
    uint32_t tracks[TRACKS], sites[SITES], wait;
    uint64_t seed, next_id;
    int64_t time, work, tasks;
    enum hd_haste haste;
};

static void extend_to(struct length *length, struct length other)
{
    for (int i = 0; i <= SITES; i++)
        length->at[i] = HD_MAX(length->at[i], other.at[i]);
}

static void put(struct program *program, struct hd_task_step step)
{
    step.time = program->time;
    hd_log_task_step(hd_builder_task_log(program->builder), step);
}

/** A task while it runs. Its children run at once, and on any track. */
struct running {
    uint64_t id;
    uint32_t track, site;
    struct length now, children, descendants;
    struct ending ended[MOST_CHILDREN];
    uint32_t child_count;
};

static void go_to(struct program *program, const struct running *task, uint32_t location)
{
    put(program, (struct hd_task_step){
                     .kind = HD_TASK_AT, .track = task->track, .task = task->id, .site = location});
}

static void work(struct program *program, struct running *task)
{
    const int64_t length =
        2 * (int64_t)random_below(&program->seed, random_below(&program->seed, 4) ? 50 : 5000);
    go_to(program, task, program->sites[task->site]);
    program->time += length;
    program->work += length;
    for (uint32_t i = 0; i <= SITES; i++)
        task->now.at[i] += length >> (i == task->site + 1);
}

static struct ending run_task(struct program *program, struct running task, int depth);

static void create(struct program *program, struct running *parent, int depth)
{
    uint64_t *seed = &program->seed;
    program->next_id += random_below(seed, 10) ? 1 : 1 + next_random(seed) % (UINT64_C(1) << 30);
    struct running child = {program->next_id, program->tracks[random_below(seed, TRACKS)],
                            random_below(seed, SITES), .now = parent->now};
    put(program, (struct hd_task_step){.kind = HD_TASK_CREATE,
                                       .track = parent->track,
                                       .task = child.id,
                                       .site = program->sites[child.site]});
    for (uint32_t i = 0; i < parent->child_count; i++) {
        if (random_below(seed, 4))
            continue;
        put(program, (struct hd_task_step){HD_TASK_DEPEND, parent->track, .task = child.id,
                                           .other = parent->ended[i].id});
        extend_to(&child.now, parent->ended[i].own);
    }
    go_to(program, parent, 0);
    const struct ending ending = parent->ended[parent->child_count++] =
        run_task(program, child, depth + 1);
    extend_to(&parent->children, ending.own);
    extend_to(&parent->descendants, ending.with_descendants);
    program->tasks++;
}

static void join(struct program *program, struct running *task, enum hd_task_step_kind kind,
                 struct length awaited)
{
    go_to(program, task, program->wait);
    program->time += random_below(&program->seed, 1000);
    go_to(program, task, program->wait);
    put(program, (struct hd_task_step){kind, task->track, .task = task->id});
    extend_to(&task->now, awaited);
}

static struct ending run_task(struct program *program, struct running task, int depth)
{
    for (uint32_t steps = depth < DEEPEST ? random_below(&program->seed, MOST_CHILDREN + 1) : 0;
         steps; steps--) {
        work(program, &task);
        const uint32_t choice = random_below(&program->seed, 12);
        if (choice == 0) {
            join(program, &task, HD_TASK_JOIN_CHILDREN, task.children);
        } else if (choice == 1) {
            join(program, &task, HD_TASK_JOIN_ALL, task.descendants);
        } else if (choice == 2) {
            put(program, (struct hd_task_step){HD_TASK_OPEN_GROUP, task.track, .task = task.id});
            create(program, &task, depth);
            join(program, &task, HD_TASK_JOIN_GROUP,
                 task.ended[task.child_count - 1].with_descendants);
        } else if (choice == 3) {
            go_to(program, &task, 0);
            task.track = program->tracks[random_below(&program->seed, TRACKS)];
        } else if (choice == 4) {
            go_to(program, &task, 0);
            hd_builder_flush(program->builder, program->time);
        } else {
            create(program, &task, depth);
        }
    }
    work(program, &task);
    go_to(program, &task, 0);
    put(program, (struct hd_task_step){HD_TASK_END, task.track, .task = task.id});
    extend_to(&task.descendants, task.now);
    return (struct ending){task.id, task.now, task.descendants};
}

static struct length record(struct program *program, int fd)
{
    struct hd_builder *builder = program->builder =
        hd_builder_create(fd, (struct hd_file_header){.ranks = 1}, UINT64_MAX);
    hd_builder_set_haste(builder, program->haste);
    for (int i = 0; i < TRACKS; i++)
        program->tracks[i] = hd_builder_add_track(builder, HD_TRACK_THREAD, 0, i, 0);
    for (int i = 0; i < SITES; i++)
        program->sites[i] =
            hd_builder_named_location(builder, HD_FUNCTION_TASK, (struct hd_bytes){&"123"[i], 1});
    program->wait = hd_builder_named_location(builder, HD_FUNCTION_WAIT, hd_bytes_of("wait"));
    const struct running root = {.id = ++program->next_id, .track = program->tracks[0]};
    put(program, (struct hd_task_step){HD_TASK_CREATE_UNDER, root.track, .task = root.id,
                                       .site = program->sites[0]});
    const struct length span = run_task(program, root, 0).with_descendants;
    hd_builder_flush(builder, program->time);
    hd_builder_finish(builder);
    hd_builder_destroy(builder);
    return span;
}

static void check_replays(const struct hd_task_graph *graph, int64_t span)
{
    HD_AUTO_REPLAY struct hd_replay replay;
    assert_true(hd_replay_init(&replay, graph, &(struct hd_error){0}));
    assert_int_equal(hd_replay_on(&replay, 1), graph->work);
    assert_int_equal(hd_replay_on(&replay, 100000), span);
    for (int64_t threads = 2; threads < 9; threads++) // The bounds on any greedy schedule.
        assert_in_range(hd_replay_on(&replay, threads), HD_MAX(graph->work / threads, span),
                        (graph->work - span) / threads + span);
}

TEST(graphs_have_the_work_and_span_of_their_programs)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct program program = {.seed = seed, .time = 1};
        const struct memory_file file = memory_file_of(NULL, 0);
        const struct length span = record(&program, file.fd);
        HD_AUTO_RUN struct hd_run run;
        assert_true(hd_run_init(&run));
        hd_run_add_input(&run, file.path);
        struct hd_error error = {0};
        HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
        HD_AUTO_CHAINS struct hd_chains chains;
        assert_true(hd_task_graph_init(&graph, &run, HD_WHOLE_RUN, NULL, &error));
        assert_true(hd_chains_init(&chains, &graph, &error));
        assert_int_equal(run.problems.count, 1);
        assert_false(graph.has_gaps);
        assert_int_equal(graph.program_tasks, program.tasks + 1);
        assert_int_equal(graph.work, program.work);
        assert_int_equal(chains.span, span.at[0]);
        for (uint32_t site = 1; site < graph.sites.count; site++)
            if (graph.sites.at[site].kind == HD_FUNCTION_TASK)
                assert_int_equal(hd_span_if_halved(&chains, site),
                                 span.at[*hd_site_name(&graph, site) - '0']);
        check_replays(&graph, chains.span);

        // Two ranges share out the work.
        const int64_t middle = 1 + random_below(&program.seed, program.time);
        HD_AUTO_TASK_GRAPH struct hd_task_graph before;
        HD_AUTO_TASK_GRAPH struct hd_task_graph after;
        assert_true(hd_task_graph_init(&before, &run, (struct hd_range){0, middle}, NULL, &error));
        assert_true(
            hd_task_graph_init(&after, &run, (struct hd_range){middle, INT64_MAX}, NULL, &error));
        assert_int_equal(before.work + after.work, program.work);
        assert_int_equal(run.problems.count, 1);
        close(file.fd);
    }
}

static off_t size_of_recording(uint64_t seed, enum hd_haste haste)
{
    const struct memory_file file = memory_file_of(NULL, 0);
    record(&(struct program){.seed = seed, .time = 1, .haste = haste}, file.fd);
    const off_t size = lseek(file.fd, 0, SEEK_END);
    close(file.fd);
    return size;
}

TEST(steps_are_packed_even_in_haste)
{
    for (uint64_t seed = 0; seed < 10; seed++)
        assert_int_equal(size_of_recording(seed, HD_HASTE_GREAT),
                         size_of_recording(seed, HD_HASTE_SOME));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graphs_have_the_work_and_span_of_their_programs),
        cmocka_unit_test(steps_are_packed_even_in_haste)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
