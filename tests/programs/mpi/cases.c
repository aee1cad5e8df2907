// cases NAME: small jobs, each with one thing to show.
#include "../openmp/spin.h"

#include <heddle.h>
#include <mpi.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define APART __attribute__((noinline))

static int rank, size, value;
static volatile int returns; // Keeps calls from becoming jumps.

static void send_to(int target, int tag) { MPI_Send(&value, 1, MPI_INT, target, tag, WORLD); }

static APART void receive_from(int source, int tag)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE); // @receive
    returns++;
}

// Both have the same frame, so their callee has the same stack pointer under either.
static APART void left(void)
{
    receive_from(0, 1);
    returns += 2;
}

static APART void right(void)
{
    receive_from(0, 2);
    returns += 3;
}

static APART void prepare(int milliseconds)
{
    spin_ms(milliseconds);
    returns++;
}

static void paths(void)
{
    for (int i = 0; i < 6; i++) {
        HEDDLE_SCOPE("step");
        if (rank == 0) {
            prepare(i % 3 ? 10 : 40);
            send_to(1, i % 3 ? 2 : 1);
        } else {
            (i % 3 ? right : left)();
        }
    }
}

/** Rank 2 is slow, and rank 1 only passes that on. */
static void chain(void)
{
    for (int i = 0; i < 4; i++) {
        if (rank == 2)
            prepare(50);
        else
            receive_from(rank + 1, 0);
        if (rank)
            send_to(rank - 1, 0);
    }
}

/** 100,000 messages each way. On a busy machine, each change of direction takes a time slice. */
static void volleys(void)
{
    for (int i = 0; i < 200000; i++)
        if (rank == i / 100 % 2)
            send_to(!rank, 0);
        else
            receive_from(!rank, 0);
}

static void polls(void)
{
    if (rank == 0) {
        usleep(300000);
        send_to(1, 0);
        return;
    }
    MPI_Request request;
    long turns = 0;
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    for (int flag = 0; !flag; turns++) {
        MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    }
    printf("%ld\n", turns);
}

/** The pause of rank 0 hides two sends, whose receives are recorded. */
static void pauses(void)
{
    for (int i = 0; i < 3; i++) {
        if (rank == 1) {
            receive_from(0, 0);
            continue;
        }
        (i < 2 ? heddle_pause : heddle_resume)();
        usleep(i < 2 ? 0 : 100000);
        send_to(1, 0);
    }
}

/** Each rank has 8 bytes of its own in each, or 8 for each member. Nothing is valid that need not
 * be. */
static void collectives(void)
{
    static double mine[2], all[2];
    const int ones[] = {1, 1}, places[] = {0, 1}, offsets[] = {0, 8};
    const MPI_Datatype d = MPI_DOUBLE, none = MPI_DATATYPE_NULL, types[] = {d, d};
    const int is_root = rank == 1;
    const void *own = is_root ? MPI_IN_PLACE : mine;
    MPI_Request request;
    MPI_Bcast(mine, 1, d, 1, WORLD);
    MPI_Gather(own, !is_root, is_root ? none : d, all, is_root, is_root ? d : none, 1, WORLD);
    MPI_Gatherv(own, !is_root, is_root ? none : d, all, is_root ? ones : NULL,
                is_root ? places : NULL, is_root ? d : none, 1, WORLD);
    MPI_Scatter(all, is_root, is_root ? d : none, (void *)own, !is_root, is_root ? none : d, 1,
                WORLD);
    MPI_Scatterv(all, is_root ? ones : NULL, is_root ? places : NULL, is_root ? d : none,
                 (void *)own, !is_root, is_root ? none : d, 1, WORLD);
    MPI_Reduce(own, all, 1, d, MPI_SUM, 1, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, none, all, 1, d, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, none, all, ones, places, d, WORLD);
    MPI_Scan(mine, all, 1, d, MPI_SUM, WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, mine, 1, d, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Alltoall(mine, 1, d, all, 1, d, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, all, ones, places, d, WORLD);
    MPI_Alltoallw(mine, ones, offsets, types, all, ones, offsets, types, WORLD);
    MPI_Reduce_scatter(mine, all, ones, d, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(mine, all, 1, d, MPI_SUM, WORLD);
    if (rank == 0)
        usleep(100000);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/** Ranks 0 and 1 wait for each other, and the rest for both. */
static void deadlock(void)
{
    puts("stuck");
    fflush(stdout);
    if (rank == 0)
        receive_from(1, 5);
    if (rank == 1) {
        MPI_Request request;
        MPI_Issend(&value, 1, MPI_INT, 0, 6, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

/** Rank 1 has sent its message. Ranks 0 and 2 wait for each other. */
static void halo(void)
{
    int values[2];
    MPI_Request requests[2];
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 1 + i, 1 + i, WORLD, &requests[i]);
    if (rank == 0)
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 1)
        send_to(0, 1);
    if (rank == 2)
        receive_from(0, 3);
    pause();
}

/** Each would send once its work is done. */
static void overlap(void)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 4, WORLD, &request);
    for (int flag = 0; !flag; usleep(rank ? 5000 : 100000000))
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
}

static void mismatch(void)
{
    if (rank == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    pause();
}

static jmp_buf way_out;

static void jump_out(MPI_Comm *communicator, int *code, ...) { longjmp(way_out, 1); }

/** A first frame that is large, and never written, leaves the dead call's frame as it was. */
static __attribute__((noinline)) void barrier_at_depth(int depth, size_t room)
{
    volatile char *unused = __builtin_alloca(room);
    *unused = 0;
    if (depth)
        barrier_at_depth(depth - 1, 1);
    else
        MPI_Barrier(WORLD);
    returns++;
}

static __attribute__((noinline)) void fail_further_down(void)
{
    volatile char *unused = __builtin_alloca(4096);
    *unused = 0;
    MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);
    returns++;
}

static void jump(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(way_out))
        fail_further_down();
    barrier_at_depth(200, 1 << 16);
    if (!setjmp(way_out))
        MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);
    for (int i = 0; i < 100; i++)
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/** Rank 0 waits 100 ms to give its data away, and then as long where no partner is known. */
static void fence(void)
{
    static char data[8 << 20];
    MPI_Win window;
    MPI_Win_create(data, 8, 1, MPI_INFO_NULL, WORLD, &window);
    usleep(rank * 100000);
    MPI_Bcast(data, sizeof data, MPI_CHAR, 0, WORLD);
    MPI_Barrier(WORLD);
    usleep(rank * 100000);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"paths", paths},       {"chain", chain},   {"volleys", volleys},
                 {"polls", polls},       {"pauses", pauses}, {"collectives", collectives},
                 {"deadlock", deadlock}, {"halo", halo},     {"overlap", overlap},
                 {"mismatch", mismatch}, {"jump", jump},     {"fence", fence}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc > 1 && strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return MPI_Finalize();
}
