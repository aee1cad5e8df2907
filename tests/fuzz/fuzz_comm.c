// Any calls and messages of a few ranks, in any order and on any clocks, and all that reads them.
// Each step is five bytes.
#include "../memory_file.h"
#include "analyze/views.h"
#include "export/formats.h"
#include "fuzzing.h"
#include "store/builder.h"
#include "store/comm_log.h"
#include "store/crew.h"

enum { STEP_SIZE = 5, RANKS = 3, THREADS = 2, GROUPS = 2 };

static const char *const functions[] = {"MPI_Init", "MPI_Recv", "MPI_Barrier", "MPI_Finalize"};

struct rank {
    struct hd_builder *builder;
    struct hd_comm_log *log;
    struct hd_member member;
    uint32_t threads[THREADS], sites[HD_COUNT(functions)];
    int64_t time;
};

static struct rank launch(int fd, uint32_t number, bool shares_host)
{
    struct hd_builder *builder = hd_builder_create(
        fd, (struct hd_file_header){.rank = number, .ranks = RANKS, .job = 1, .start_realtime = 1},
        UINT64_MAX);
    hd_builder_clock(builder, shares_host ? 1 : 1 + number, 0);
    const uint32_t top = hd_builder_add_track(builder, HD_TRACK_RANK, 0, number, 0),
                   process = hd_builder_add_track(builder, HD_TRACK_PROCESS, top, number, 0);
    struct rank rank = {builder, hd_builder_comm_log(builder),
                        .member = {process, top, number, RANKS, 0, 1, HD_NO_TIME, HD_NO_TIME}};
    for (int i = 0; i < THREADS; i++)
        rank.threads[i] = hd_builder_add_track(builder, HD_TRACK_THREAD, process, i, 0);
    for (size_t i = 0; i < HD_COUNT(functions); i++)
        rank.sites[i] = hd_builder_path(
            builder, 0,
            hd_builder_named_location(builder, HD_FUNCTION_MPI, hd_bytes_of(functions[i])));
    for (int i = 0; i < GROUPS; i++)
        hd_log_group(rank.log, 1 + i, RANKS - i);
    hd_log_member(rank.log, &rank.member);
    return rank;
}

static void take_step(struct rank *rank, const uint8_t *data)
{
    const uint32_t track = rank->threads[data[0] / RANKS % THREADS],
                   site = rank->sites[data[2] % HD_COUNT(functions)];
    const enum hd_comm_step_kind kind = data[1] % HD_COMM_STEP_KINDS;
    const struct hd_comm_step step = {kind,
                                      data[1] / HD_COMM_STEP_KINDS % 2,
                                      1 + data[1] / HD_COMM_STEP_KINDS / 2 % GROUPS,
                                      data[2] % (RANKS + 2) + HD_ANYONE,
                                      data[3] % (HD_COMM_PATTERN_COUNT + 1) + HD_ANYONE,
                                      data[4],
                                      rank->log->tickets - data[4] % 4};
    if (kind >= HD_COMM_CALL && kind <= HD_COMM_UNSEEN) {
        const int64_t begin = HD_MAX(rank->time + data[3] * 100000 - 1000000, 0);
        rank->time = begin + (data[4] == 0xff ? INT64_C(1) << 50 : data[4] * 100000);
        hd_log_call(rank->log, kind, track, site, begin, rank->time);
    } else if (kind >= HD_COMM_SEND && kind <= HD_COMM_GAP) {
        hd_log_comm_step(rank->log, track, step);
        hd_count_traffic(rank->log, (struct hd_traffic_key){track, data[3] % 2, data[2] % 8},
                         (struct hd_amount){data[4], 1});
    } else if (kind == HD_COMM_TRACK) {
        const struct hd_rank_run members = {step.peer, data[3] % 4 - 1, data[4]};
        hd_log_comm_state(rank->log,
                          &(struct hd_comm_state){track,
                                                  site,
                                                  rank->time,
                                                  step.is_pending,
                                                  1,
                                                  {{HD_COMM_SEND + data[3] % 4, step.peer, step.tag,
                                                    step.group, data[4] % 4, &members, 1}}});
    } else if (kind == HD_COMM_GROUP) {
        hd_log_progress(rank->log, rank->member.process, step.group, data[4] % 4);
    } else {
        rank->member.finishing = rank->member.finished = rank->time;
        hd_log_member(rank->log, &rank->member);
        hd_builder_flush(rank->builder, rank->time);
    }
}

static void record(const struct memory_file *files, const uint8_t *data, size_t size)
{
    struct rank ranks[RANKS];
    for (uint32_t i = 0; i < RANKS; i++)
        ranks[i] = launch(files[i].fd, i, size % 2);
    for (; size >= STEP_SIZE; data += STEP_SIZE, size -= STEP_SIZE)
        take_step(&ranks[data[0] % RANKS], data);
    for (struct rank *rank = ranks; rank < ranks + RANKS; rank++) {
        hd_builder_flush(rank->builder, rank->time);
        hd_builder_finish(rank->builder);
        hd_builder_destroy(rank->builder);
    }
}

static void show(struct hd_run *run, const struct hd_query *query)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    for (const struct hd_view *view = hd_views; view->name; view++) {
        HD_AUTO_TABLE struct hd_table table = {0};
        view->compute(run, query, &table, &(struct hd_error){0});
    }
    hd_export_perfetto(run, query, nowhere, &(struct hd_error){0});
    if (query->range.start)
        hd_export_sqlite(run, query, nowhere, &(struct hd_error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file files[RANKS];
    const char *paths[RANKS];
    for (int i = 0; i < RANKS; i++) {
        files[i] = memory_file_of(NULL, 0);
        paths[i] = files[i].path;
    }
    record(files, data, size);
    struct hd_query query = HD_EMPTY_QUERY;
    query.range = size % STEP_SIZE == 1 ? (struct hd_range){30000000, 200000000} : HD_WHOLE_RUN;
    struct hd_crew *crew = size % STEP_SIZE == 2 ? hd_crew_of_threads(2) : NULL;
    struct hd_run run;
    hd_run_init(&run);
    run.crew = crew;
    hd_run_add_inputs(&run, paths, RANKS - (size % STEP_SIZE == 3));
    show(&run, &query);
    hd_run_deinit(&run);
    if (crew)
        crew->dismiss(crew);
    for (int i = 0; i < RANKS; i++)
        close(files[i].fd);
    return 0;
}
