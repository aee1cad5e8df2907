// make_job FOLDER RANKS: writes the run of a made-up job, in which each rank has 20 s of samples on
// 300 call paths, and each half second an exchange with its neighbours and a reduction.
#include "base/clock.h"
#include "store/comm_log.h"
#include "store/folder.h"
#include "store/lane.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FUNCTIONS = 120, PATHS = 300, EPOCHS = 40, SAMPLED_PATHS = 60, RANKS_ON_A_HOST = 128 };
#define EPOCH (500 * HD_MILLISECOND)

struct rank {
    struct hd_builder *builder;
    struct hd_comm_log *log;
    struct hd_lane *lane;
    int32_t number, ranks;
    uint32_t thread, world, paths[PATHS];
};

static void define_code(struct rank *rank)
{
    struct hd_builder *builder = rank->builder;
    const uint32_t module = hd_builder_add_module(
        builder,
        (struct hd_module){.path = hd_builder_string(builder, hd_bytes_of("/opt/app/bin/app"))});
    for (uint32_t i = 0; i < PATHS; i++) {
        char name[64];
        snprintf(name, sizeof name, "app::Solver::step_%u(app::Mesh&)", i % FUNCTIONS);
        const struct hd_frame frame = {
            hd_builder_function(
                builder,
                (struct hd_function){.name = hd_builder_string(builder, hd_bytes_of(name)),
                                     .file = hd_builder_string(builder, hd_bytes_of("solver.cpp")),
                                     .module = module}),
            i + 1};
        const uint32_t location = hd_builder_add_location(builder, module, 0x1000 + 64 * i);
        hd_builder_name_location(builder, location, &frame, 1);
        rank->paths[i] = hd_builder_path(builder, i ? rank->paths[(i - 1) / 3] : 0, location);
    }
}

static void call(const struct rank *rank, const char *name, int64_t begin, int64_t end)
{
    const uint32_t location =
        hd_builder_named_location(rank->builder, HD_FUNCTION_MPI, hd_bytes_of(name));
    hd_lane_enter(rank->lane, begin, (struct hd_span_key){location, HD_MPI_KEY}, location);
    hd_lane_leave(rank->lane, end);
    hd_log_call(rank->log, HD_COMM_CALL, rank->thread,
                hd_builder_path(rank->builder, rank->paths[1], location), begin, end);
}

static void transfer(const struct rank *rank, enum hd_comm_step_kind kind, int32_t peer,
                     int32_t tag)
{
    hd_log_comm_step(
        rank->log, rank->thread,
        (struct hd_comm_step){kind, .group = rank->world, .peer = peer, .tag = tag, .bytes = 4096});
    if (kind != HD_COMM_COLLECTIVE)
        hd_count_traffic(rank->log,
                         (struct hd_traffic_key){
                             rank->thread, kind == HD_COMM_SEND ? HD_SENT : HD_RECEIVED, peer},
                         (struct hd_amount){4096, 1});
}

static void write_epoch(const struct rank *rank, int epoch)
{
    const int64_t begin = epoch * EPOCH, late = rank->number * 7919 % 1000 * (20 * HD_MICROSECOND);
    const uint32_t cpu =
        hd_builder_metric(rank->builder, hd_bytes_of(HD_CPU_METRIC), "ns", HD_METRIC_SAMPLED);
    for (int i = 0; i < SAMPLED_PATHS; i++)
        hd_builder_point(
            rank->builder, begin + i * HD_MILLISECOND,
            (struct hd_context){cpu, rank->thread,
                                rank->paths[(i * 5 + (epoch + rank->number) * 13) % PATHS], 0, 0},
            (struct hd_amount){7 * HD_MILLISECOND + late / SAMPLED_PATHS, 7});
    call(rank, "MPI_Sendrecv", begin + 440 * HD_MILLISECOND + late, begin + 461 * HD_MILLISECOND);
    transfer(rank, HD_COMM_SEND, (rank->number + 1) % rank->ranks, 0);
    transfer(rank, HD_COMM_RECEIVE, (rank->number + rank->ranks - 1) % rank->ranks, 0);
    call(rank, "MPI_Allreduce", begin + 498 * HD_MILLISECOND, begin + 499 * HD_MILLISECOND);
    transfer(rank, HD_COMM_COLLECTIVE, HD_ANYONE, HD_NEEDS_ALL);
    hd_builder_flush(rank->builder, begin + EPOCH);
}

static bool write_rank(int fd, int32_t number, int32_t ranks)
{
    struct hd_builder *builder = hd_builder_create(
        fd,
        (struct hd_file_header){
            .rank = number, .ranks = ranks, .job = 1, .start_realtime = HD_SECOND},
        UINT64_MAX);
    if (!builder)
        return false;
    hd_builder_clock(builder, 1 + number / RANKS_ON_A_HOST, 0);
    const uint32_t track = hd_builder_add_track(builder, HD_TRACK_RANK, 0, number, 0),
                   process =
                       hd_builder_add_track(builder, HD_TRACK_PROCESS, track, 1000 + number, 0);
    struct rank rank = {
        builder, hd_builder_comm_log(builder), .number = number, .ranks = ranks,
        .thread = hd_builder_add_track(builder, HD_TRACK_THREAD, process, 1000 + number, 0)};
    rank.lane = hd_lane_create(builder, rank.thread, 0);
    rank.world = hd_log_group(rank.log, 1, ranks);
    define_code(&rank);
    hd_log_member(rank.log, &(struct hd_member){process, track, number, ranks, 0, 1, EPOCHS * EPOCH,
                                                EPOCHS * EPOCH});
    call(&rank, "MPI_Init", 0, 1);
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        write_epoch(&rank, epoch);
    hd_lane_destroy(rank.lane, EPOCHS * EPOCH);
    hd_builder_finish(builder);
    const bool is_whole = !hd_builder_failure(builder);
    hd_builder_destroy(builder);
    return is_whole;
}

int main(int argc, char **argv)
{
    const int32_t ranks = argc == 3 ? (int32_t)strtol(argv[2], NULL, 10) : 0;
    if (ranks <= 0 || mkdir(argv[1], 0777) != 0)
        return 2;
    for (int32_t rank = 0; rank < ranks; rank++) {
        HD_AUTO_FREE char *path = hd_rank_file(argv[1], rank);
        const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
        if (fd < 0 || !write_rank(fd, rank, ranks) || close(fd) != 0)
            return 1;
    }
    return 0;
}
