// Every form of point-to-point, on three ranks. Each keeps count of what it sends, in world ranks
// and true bytes, and prints that: "sent SOURCE TARGET COUNT BYTES".
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 3, MANY = 100, THREADS = 3, ROOM = 4096 };
#define WORLD MPI_COMM_WORLD

static int rank, next, previous, errors;
static atomic_long counts[RANKS], bytes[RANKS];
static char out[ROOM], in[MANY][ROOM];

static int tally(int target, int size)
{
    counts[target]++;
    bytes[target] += size;
    return size;
}

static void require(int condition)
{
    if (!condition)
        MPI_Abort(WORLD, 3);
}

static void modes(void)
{
    static char attached[ROOM];
    MPI_Request requests[12];
    MPI_Buffer_attach(attached, sizeof attached);
    for (int i = 0; i < 8; i++)
        MPI_Irecv(in[i], ROOM, MPI_BYTE, previous, i % 2 ? MPI_ANY_TAG : i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    MPI_Send(out, tally(next, 1), MPI_BYTE, next, 0, WORLD);
    MPI_Bsend(out, tally(next, 2), MPI_BYTE, next, 1, WORLD);
    MPI_Rsend(out, tally(next, 4), MPI_BYTE, next, 2, WORLD);
    MPI_Ssend(out, tally(next, 8), MPI_BYTE, next, 3, WORLD);
    MPI_Isend(out, tally(next, 16), MPI_BYTE, next, 4, WORLD, &requests[8]);
    MPI_Ibsend(out, tally(next, 32), MPI_BYTE, next, 5, WORLD, &requests[9]);
    MPI_Irsend(out, tally(next, 64), MPI_BYTE, next, 6, WORLD, &requests[10]);
    MPI_Issend(out, tally(next, 0), MPI_BYTE, next, 7, WORLD, &requests[11]);
    MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(out, tally(next, 3), MPI_BYTE, next, 8, in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 8,
                 WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, tally(previous, 5), MPI_BYTE, previous, 9, next, MPI_ANY_TAG, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 7, MPI_BYTE, MPI_PROC_NULL, 0, in, ROOM, MPI_BYTE, MPI_PROC_NULL, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

/** Returns how many requests it has completed. */
static int complete_some(int way, MPI_Request *requests, MPI_Status *statuses, int done)
{
    int indices[MANY], count = 0, flag = 0;
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    switch (way) {
    case 0: return MPI_Wait(&requests[MANY - 1 - done], status), 1;
    case 1: return MPI_Waitany(MANY, requests, indices, status), 1;
    case 2: return MPI_Waitall(MANY, requests, statuses), MANY;
    case 3: return MPI_Waitsome(MANY, requests, &count, indices, statuses), count;
    case 4: return MPI_Test(&requests[done], &flag, status), flag;
    case 5: return MPI_Testany(MANY, requests, indices, &flag, status), flag;
    case 6: return MPI_Testall(MANY, requests, &flag, statuses), flag ? MANY : 0;
    default: return MPI_Testsome(MANY, requests, &count, indices, statuses), count;
    }
}

static void completions(void)
{
    for (int way = 0; way < 16; way++) {
        MPI_Request receives[MANY], sends[MANY];
        MPI_Status statuses[MANY];
        for (int i = 0; i < MANY; i++) {
            const int target = i % 2 ? next : previous;
            MPI_Irecv(in[i], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 100 + way, WORLD, &receives[i]);
            MPI_Isend(out, tally(target, i), MPI_BYTE, target, 100 + way, WORLD, &sends[i]);
        }
        for (int done = 0; done < MANY;)
            done +=
                complete_some(way % 8, receives, way < 8 ? MPI_STATUSES_IGNORE : statuses, done);
        MPI_Waitall(MANY, sends, MPI_STATUSES_IGNORE);
    }
}

static void probes(void)
{
    MPI_Request requests[4];
    MPI_Message message;
    MPI_Status status;
    for (int i = 0; i < 4; i++)
        MPI_Isend(out, tally(next, 10 + i), MPI_BYTE, next, 200 + i, WORLD, &requests[i]);
    MPI_Request_free(&requests[3]);
    MPI_Probe(MPI_ANY_SOURCE, 200, WORLD, &status);
    require(status.MPI_SOURCE == previous);
    MPI_Recv(in, ROOM, MPI_BYTE, previous, 200, WORLD, MPI_STATUS_IGNORE);
    for (int flag = 0; !flag;)
        MPI_Iprobe(previous, 201, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_BYTE, previous, 201, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 202, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    for (int flag = 0; !flag;)
        MPI_Improbe(previous, MPI_ANY_TAG, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, ROOM, MPI_BYTE, &message, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 300, WORLD, &requests[0]);
    MPI_Ssend_init(out, 9, MPI_BYTE, next, 300, WORLD, &requests[1]);
    for (int i = 0; i < 5; i++) {
        tally(next, 9);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // They are inactive now.
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/** To the next member, which is this world rank. */
static void pass_on(MPI_Comm communicator, int target, int count, MPI_Datatype type, int size)
{
    int own, members;
    MPI_Comm_rank(communicator, &own);
    MPI_Comm_size(communicator, &members);
    tally(target, size);
    MPI_Sendrecv(out, count, type, (own + 1) % members, 0, in, count, type, MPI_ANY_SOURCE, 0,
                 communicator, MPI_STATUS_IGNORE);
}

/** Each is freed before the next is made, so their handles are the same. */
static void communicators_and_types(void)
{
    for (int i = 1; i <= 4; i++) {
        MPI_Comm turned, copy;
        MPI_Datatype type;
        MPI_Request request;
        MPI_Type_vector(i, 1, 3, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Comm_split(WORLD, 0, i % 2 ? -rank : rank, &turned);
        MPI_Comm_idup(turned, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        pass_on(turned, i % 2 ? previous : next, 2, type, 2 * i * (int)sizeof(int));
        MPI_Comm_free(&turned);
        pass_on(copy, i % 2 ? previous : next, 1, MPI_DOUBLE_INT, sizeof(double) + sizeof(int));
        MPI_Comm_free(&copy);
        MPI_Type_free(&type);
    }
    pass_on(MPI_COMM_SELF, rank, 1, MPI_SHORT, sizeof(short));
}

static void two_groups(void)
{
    MPI_Comm side, bridge, merged;
    MPI_Comm_split(WORLD, rank == 1, -rank, &side); // {2, 0} and {1}.
    MPI_Intercomm_create(side, 0, WORLD, rank == 1 ? 2 : 1, 400, &bridge);
    if (rank == 1)
        MPI_Send(out, tally(0, 21), MPI_BYTE, 1, 0, bridge);
    if (rank == 0)
        MPI_Recv(in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, bridge, MPI_STATUS_IGNORE);
    MPI_Intercomm_merge(bridge, rank == 1, &merged); // {2, 0, 1}.
    pass_on(merged, next, 3, MPI_BYTE, 3);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type.
static void count_error(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator;
    (void)code;
    errors++;
}

static void failures(void)
{
    MPI_Comm forgiving;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &forgiving);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(forgiving, handler);
    require(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, forgiving) != MPI_SUCCESS);
    require(MPI_Send(out, 1, MPI_BYTE, RANKS, 0, forgiving) != MPI_SUCCESS);
    MPI_Isend(out, tally(next, 50), MPI_BYTE, next, 0, forgiving, &request);
    require(MPI_Recv(in, 10, MPI_BYTE, MPI_ANY_SOURCE, 0, forgiving, MPI_STATUS_IGNORE) !=
            MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(errors == 3);
}

static void *exchange(void *number)
{
    const int thread = (int)(size_t)number;
    for (int i = 0; i < MANY; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in[thread], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 500 + thread, WORLD, &requests[0]);
        MPI_Isend(out, tally(next, thread), MPI_BYTE, next, 500 + thread, WORLD, &requests[1]);
        MPI_Request_free(&requests[1]);
        for (int flag = 0; !flag; sched_yield())
            MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, exchange, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

/** The library sends messages of its own for this. */
static void input_and_output(void)
{
    MPI_File file;
    require(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) ==
            0);
    MPI_File_write_at_all(file, (MPI_Offset)rank * ROOM, out, ROOM, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void newer_forms(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Isend_c(out, tally(next, 33), MPI_BYTE, next, 600, WORLD, &requests[0]);
    MPI_Recv_c(in, ROOM, MPI_BYTE, previous, 600, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, tally(next, 34), MPI_BYTE, next, 601, in, ROOM, MPI_BYTE, previous, 601,
                  WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Psend_init(out, 4, tally(next, 40) / 4, MPI_BYTE, next, 602, WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Precv_init(in, 4, 10, MPI_BYTE, previous, 602, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 3, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    require(level == MPI_THREAD_MULTIPLE);
    void (*const parts[])(void) = {
        modes,      completions, probes,  persistent,       communicators_and_types,
        two_groups, failures,    threads, input_and_output, newer_forms};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        parts[i]();
        MPI_Barrier(WORLD);
    }
    for (int target = 0; target < RANKS; target++)
        if (counts[target])
            printf("sent %d %d %ld %ld\n", rank, target, counts[target], bytes[target]);
    return MPI_Finalize();
}
