// corners NAME...: what the standard, or one MPI, allows and few programs do. For two ranks, unless
// it says otherwise.
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { LARGE = 100000, LATE_US = 200000 };

static int rank, value;
static char large[LARGE];

static void send_to(int target, int tag) { MPI_Send(&value, 1, MPI_INT, target, tag, WORLD); }

static void receive_from(int source, int tag)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE);
}

/** Open MPI gives the request a new handle while its last message is still in the buffer. */
static void restarted_request(void)
{
    enum { TIMES = 10 };
    static char buffer[2 * TIMES * LARGE];
    if (rank) {
        receive_from(0, 1);
        for (int i = 0; i < TIMES; i++)
            MPI_Recv(large, LARGE, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Request request;
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Bsend_init(large, LARGE, MPI_CHAR, 1, 0, WORLD, &request);
    for (int i = 0; i < TIMES; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    send_to(1, 1);
}

static void *free_when_told(void *type)
{
    receive_from(1, 1);
    MPI_Type_free(type);
    send_to(1, 1);
    return NULL;
}

static void freed_type(void)
{
    if (rank) {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        send_to(0, 1);
        receive_from(0, 1);
        MPI_Recv(large, LARGE, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Datatype type;
    MPI_Type_contiguous(LARGE, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    pthread_t other;
    pthread_create(&other, NULL, free_when_told, &(MPI_Datatype){type});
    MPI_Ssend(large, 1, type, 1, 0, WORLD);
    pthread_join(other, NULL);
}

static void in_place_off_root(void)
{
    const int counts[] = {1, 0}, places[] = {0, 1};
    MPI_Gatherv(MPI_IN_PLACE, 0, MPI_INT, rank ? NULL : large, rank ? NULL : counts,
                rank ? NULL : places, MPI_INT, 0, WORLD);
}

static void forgive(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator;
    *code = MPI_SUCCESS; // MPICH 4.0 then reports success, as later versions do in any case.
    value++;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type.
static int fail_within(MPI_Comm old, int key, void *state, void *in, void *out, int *is_copied)
{
    MPI_Comm_call_errhandler(old, MPI_ERR_OTHER);
    *is_copied = false;
    return MPI_SUCCESS;
}

static void forgiven_errors(void)
{
    MPI_Comm forgiving, copy;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &forgiving);
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(forgiving, handler);
    if (MPI_Send(large, 1, MPI_DATATYPE_NULL, !rank, 0, forgiving) ||
        MPI_Send(large, 1, MPI_INT, !rank, -5, forgiving) ||
        MPI_Bcast(large, 1, MPI_Type_f2c(0x7eadbeef), 0, forgiving) || value != 3)
        MPI_Abort(WORLD, 3);
    int key;
    MPI_Comm_create_keyval(fail_within, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(forgiving, key, NULL);
    MPI_Comm_dup(forgiving, &copy); // It succeeds all the same.
    MPI_Sendrecv_replace(large, 5, MPI_CHAR, !rank, 0, !rank, 0, copy, MPI_STATUS_IGNORE);
}

/** More than heddle can stand in front of. They are never called. */
static void many_handlers(void)
{
    MPI_Errhandler handler;
    for (int i = 0; i < 20; i++)
        MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)&large[i], &handler);
}

static void forgiven_null_pointer(void)
{
    MPI_Comm forgiving;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &forgiving);
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(forgiving, handler);
    const int errors = value;
    if (MPI_Comm_split(forgiving, 0, 0, NULL) || value != errors + 1)
        MPI_Abort(WORLD, 3);
}

static void rename_error(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator;
    *code = 9999;
    value++;
}

static void renamed_error(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(rename_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    const int errors = value;
    MPI_Recv(large, 1, MPI_INT, 0, 0, MPI_COMM_NULL, MPI_STATUS_IGNORE);
    if (value != errors + 1)
        MPI_Abort(WORLD, 3);
}

static int query_badly(void *state, MPI_Status *status) { return 12345; }
static int do_nothing(void *state) { return MPI_SUCCESS; }
static int cancel_nothing(void *state, int is_complete) { return MPI_SUCCESS; }

static void made_up_error(void)
{
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_create_errhandler(rename_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Grequest_start(query_badly, do_nothing, cancel_nothing, NULL, &request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &(MPI_Status){0});
    if (rank)
        printf("errors=%d\n", value);
}

/** What becomes of the second message, which is too long, depends on the MPI and the statuses. */
static void truncated_in_list(void)
{
    MPI_Request requests[2];
    if (!rank) {
        send_to(1, 0);
        send_to(1, 1);
        MPI_Send(large, 2, MPI_INT, 1, 2, WORLD);
        send_to(1, 3);
        send_to(1, 1);
        return;
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(large, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests); // Its handle will come again.
    MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++)
        MPI_Recv_init(large + i * sizeof(int), 1, MPI_INT, 0, 1 + i, WORLD, &requests[i]);
    MPI_Startall(2, requests);
    receive_from(0, 3); // The others have come before the wait.
    const bool has_failed = MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    printf("failed=%d freed=%d\n", has_failed, requests[1] == MPI_REQUEST_NULL);
    MPI_Start(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

/** So many that heddle cannot keep their handles apart. */
static void many_wildcards(void)
{
    enum { COUNT = 3000 };
    static MPI_Request requests[COUNT];
    for (size_t i = 0; rank && i < COUNT; i++)
        MPI_Irecv(large + i * sizeof(int), 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[i]);
    for (int i = 0; i < COUNT; i++)
        if (rank)
            MPI_Waitall(1, &requests[i], MPI_STATUSES_IGNORE);
        else
            send_to(1, 0);
}

static void *cancel_late(void *request)
{
    usleep(2 * LATE_US);
    MPI_Cancel(request);
    return NULL;
}

static void cancelled_during_wait(void)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, !rank, 0, WORLD, &request);
    pthread_t other;
    pthread_create(&other, NULL, cancel_late, &(MPI_Request){request});
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    pthread_join(other, NULL);
}

static void failed_start(void)
{
    if (rank) {
        receive_from(0, 0);
        return;
    }
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Send_init(&value, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
    MPI_Bsend_init(large, LARGE, MPI_CHAR, 1, 1, WORLD, &requests[1]); // There is no buffer.
    MPI_Startall(2, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void failed_test(void)
{
    if (rank) {
        MPI_Send(large, 2, MPI_INT, 0, 2, WORLD);
        receive_from(0, 3);
        send_to(0, 3);
        return;
    }
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(large, 1, MPI_INT, 1, 2, WORLD, &requests[0]);
    MPI_Irecv(large + 8, 1, MPI_INT, 1, 3, WORLD, &requests[1]);
    for (int is_done = false; MPI_Testall(2, requests, &is_done, statuses) == MPI_SUCCESS;)
        continue;
    send_to(1, 3);
    MPI_Waitall(2, requests, statuses);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE); // A later MPICH reports the first one's error again.
}

static void *receive_once(void *unused)
{
    receive_from(1, 4);
    return unused;
}

/** The second request gets the late message, though it is the first to be waited for. */
static void threads_and_order(void)
{
    if (rank) {
        send_to(0, 4);
        send_to(0, 4);
        usleep(LATE_US);
        send_to(0, 4);
        return;
    }
    pthread_t other;
    pthread_create(&other, NULL, receive_once, NULL);
    pthread_join(other, NULL);
    MPI_Request requests[2];
    for (size_t i = 0; i < 2; i++)
        MPI_Irecv(large + 8 * i, 1, MPI_INT, 1, 4, WORLD, &requests[i]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void freed_wildcard(void)
{
    if (rank) {
        MPI_Ssend(&value, 1, MPI_INT, 0, 5, WORLD);
        return;
    }
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
    MPI_Request_free(&request);
}

/** The first request is found again and again, while the second is late. */
static void asked_and_freed(void)
{
    MPI_Barrier(WORLD);
    if (rank) {
        send_to(0, 8);
        usleep(LATE_US);
        send_to(0, 8);
        return;
    }
    MPI_Request requests[2];
    for (size_t i = 0; i < 2; i++)
        MPI_Irecv(large + 8 * i, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &requests[i]);
    for (int are_done[2] = {0}; !are_done[0] || !are_done[1];)
        for (size_t i = 0; i < 2; i++)
            MPI_Request_get_status(requests[i], &are_done[i], MPI_STATUS_IGNORE);
    for (size_t i = 0; i < 2; i++)
        MPI_Request_free(&requests[i]);
}

static void cancelled_and_freed(void)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, !rank, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
}

static void match_late(bool peeks_first)
{
    MPI_Barrier(WORLD);
    if (!rank) {
        usleep(peeks_first ? 0 : LATE_US);
        (peeks_first ? MPI_Send : MPI_Ssend)(large, LARGE, MPI_CHAR, 1, 10, WORLD);
        return;
    }
    MPI_Message message;
    if (peeks_first)
        MPI_Probe(0, 10, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 10, WORLD, &message, MPI_STATUS_IGNORE);
    usleep(LATE_US);
    MPI_Mrecv(large, LARGE, MPI_CHAR, &message, MPI_STATUS_IGNORE);
}

/** The probe waits for the send, and then sends wait for their receives. */
static void matched_late(void)
{
    match_late(false);
    match_late(true);
}

/** For three ranks. The third has no part in it, and comes when the others have left. */
static void sparse_exchange(void)
{
    int counts[3] = {0};
    const int places[3] = {0};
    if (rank < 2)
        counts[!rank] = 1;
    MPI_Barrier(WORLD);
    if (rank == 1)
        usleep(LATE_US);
    if (rank == 2)
        receive_from(0, 11);
    MPI_Alltoallv(&value, counts, places, MPI_INT, large, counts, places, MPI_INT, WORLD);
    if (rank == 0)
        send_to(2, 11);
}

static MPI_Comm selected[2];

static void *select_all(void *made)
{
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_create_group(WORLD, all, made == selected, made);
    MPI_Group_free(&all);
    return NULL;
}

static void groups_at_once(void)
{
    for (int round = 0; round < 20; round++) {
        pthread_t other;
        pthread_create(&other, NULL, select_all, &selected[rank]);
        select_all(&selected[!rank]);
        pthread_join(other, NULL);
        MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, *selected, MPI_STATUS_IGNORE);
        for (size_t i = 0; i < 2; i++)
            MPI_Comm_free(&selected[i]);
    }
}

#if MPI_VERSION >= 4
/** The pair that was prepared first is started last, and late. */
static void partitions(void)
{
    MPI_Request requests[2];
    for (size_t i = 0; i < 2; i++) {
        if (rank)
            MPI_Precv_init(large + 8 * i, 1, 8, MPI_CHAR, 0, 6, WORLD, MPI_INFO_NULL, &requests[i]);
        else
            MPI_Psend_init(large + 8 * i, 1, 8, MPI_CHAR, 1, 6, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    if (rank)
        MPI_Startall(2, requests);
    for (int i = 0; i < 2; i++) {
        MPI_Request *request = &requests[rank ? i : 1 - i];
        if (!rank) {
            usleep(i * LATE_US);
            MPI_Start(request);
            MPI_Pready(0, *request);
        }
        MPI_Wait(request, MPI_STATUS_IGNORE);
        MPI_Request_free(request);
    }
}

static void wildcard_exchange(void)
{
    MPI_Request request;
    MPI_Isendrecv(&value, 1, MPI_INT, !rank, 7, large, 1, MPI_INT, MPI_ANY_SOURCE, 7, WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent_collectives(void)
{
    MPI_Request requests[2];
    MPI_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                       &requests[0]);
    MPI_Bcast_init(large, 8, MPI_CHAR, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (size_t i = 0; i < 2; i++) {
        MPI_Start(&requests[i]);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
}

static int without_a_world(void)
{
    MPI_Session session;
    MPI_Group all;
    MPI_Comm made;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    MPI_Barrier(made);
    MPI_Comm_free(&made);
    MPI_Group_free(&all);
    return MPI_Session_finalize(&session);
}
#endif

// Without PIE, GNU ld leaves a relocation of address 0 for this.
extern void absent(void) __attribute__((weak));
void (*optional_functions[])(void) = {absent};

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#if MPI_VERSION >= 4
        {"partitions", partitions},
        {"wildcard_exchange", wildcard_exchange},
        {"persistent_collectives", persistent_collectives},
#endif
        {"restarted_request", restarted_request},
        {"freed_type", freed_type},
        {"in_place_off_root", in_place_off_root},
        {"forgiven_errors", forgiven_errors},
        {"many_handlers", many_handlers},
        {"forgiven_null_pointer", forgiven_null_pointer},
        {"renamed_error", renamed_error},
        {"made_up_error", made_up_error},
        {"truncated_in_list", truncated_in_list},
        {"many_wildcards", many_wildcards},
        {"cancelled_during_wait", cancelled_during_wait},
        {"failed_start", failed_start},
        {"failed_test", failed_test},
        {"threads_and_order", threads_and_order},
        {"freed_wildcard", freed_wildcard},
        {"asked_and_freed", asked_and_freed},
        {"cancelled_and_freed", cancelled_and_freed},
        {"matched_late", matched_late},
        {"sparse_exchange", sparse_exchange},
        {"groups_at_once", groups_at_once},
    };
#if MPI_VERSION >= 4
    if (argc > 1 && strcmp(argv[1], "without_a_world") == 0)
        return without_a_world();
#endif
    if (absent)
        absent();
    // With threads, Open MPI 4 hangs in a wait for a list of which one has failed already.
    const bool has_threads = argc < 2 || strcmp(argv[1], "truncated_in_list") != 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            if (strcmp(argv[word], cases[i].name) == 0)
                cases[i].run();
    return MPI_Finalize();
}
