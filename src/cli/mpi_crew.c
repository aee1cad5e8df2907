#include "cli/mpi_crew.h"

#include "base/clock.h"
#include "cli/command.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define LIBRARY_VARIABLE "HEDDLE_MPI_LIBRARY"

enum { LARGEST_MESSAGE = 1 << 30, THREAD_FUNNELED = 1 };
#define LONGEST_NAP HD_MILLISECOND

/** Handles are passed as words, which serves both the pointers of Open MPI and the ints of MPICH.
 */
typedef uintptr_t word;
typedef int mpi_fn(word, word, word, word, word, word, word);

struct ranks {
    struct hd_crew crew;
    struct hd_share share;
    struct hd_bytes request;
    struct hd_buffer reply;
    bool has_started;
    word world, byte;
    mpi_fn *init, *finalize, *rank, *size, *start_broadcast, *broadcast, *start_send, *send,
        *start_receive, *receive, *test;
};

bool hd_reads_with_peers(struct hd_placement placement)
{
    // A shell that srun has started has a rank too, but its commands have no peers.
    const char *library = getenv(LIBRARY_VARIABLE);
    return hd_has_peers(placement) && placement.ranks && !isatty(STDIN_FILENO) &&
           !(library && strcmp(library, "none") == 0);
}

static bool take_library(struct ranks *ranks, void *library)
{
    enum { MPICH_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d };
    const struct {
        mpi_fn **function;
        const char *name;
    } wanted[] = {{&ranks->init, "MPI_Init_thread"},
                  {&ranks->finalize, "MPI_Finalize"},
                  {&ranks->rank, "MPI_Comm_rank"},
                  {&ranks->size, "MPI_Comm_size"},
                  {&ranks->start_broadcast, "MPI_Ibcast"},
                  {&ranks->broadcast, "MPI_Bcast"},
                  {&ranks->start_send, "MPI_Issend"},
                  {&ranks->send, "MPI_Send"},
                  {&ranks->start_receive, "MPI_Irecv"},
                  {&ranks->receive, "MPI_Recv"},
                  {&ranks->test, "MPI_Test"}};
    for (size_t i = 0; i < HD_COUNT(wanted); i++)
        if (!(*wanted[i].function = (mpi_fn *)dlsym(library, wanted[i].name)))
            return false;
    const bool is_mpich = dlsym(library, "MPIR_Dup_fn");
    ranks->world = is_mpich ? MPICH_WORLD : (word)dlsym(library, "ompi_mpi_comm_world");
    ranks->byte = is_mpich ? MPICH_BYTE : (word)dlsym(library, "ompi_mpi_byte");
    return ranks->world && ranks->byte;
}

static bool load_mpi(struct ranks *ranks, struct hd_error *error)
{
    static const char *const open_mpi[] = {"libmpi.so.40", "libmpi.so", NULL},
                             *const mpich[] = {"libmpi.so.12",      "libmpich.so.12",
                                               "libmpi_cray.so.12", "libmpich.so",
                                               "libmpi.so",         NULL};
    const char *chosen[] = {getenv(LIBRARY_VARIABLE), NULL};
    const bool is_pmix =
        getenv("OMPI_COMM_WORLD_RANK") || (getenv("PMIX_RANK") && !getenv("PMI_RANK"));
    for (const char *const *name = *chosen && **chosen ? chosen
                                   : is_pmix           ? open_mpi
                                                       : mpich;
         *name; name++) {
        void *library = dlopen(*name, RTLD_NOW | RTLD_GLOBAL);
        if (library && take_library(ranks, library))
            return true;
    }
    return hd_fail(
        error, HD_SYSTEM,
        "no library of Open MPI or of the MPICH family was found, so rank 0 reads the run "
        "alone; " LIBRARY_VARIABLE " can name one");
}

/** A current MPICH signs off from its launcher only at exit, which else kills the other ranks. */
static _Noreturn void finalize_and_exit(const struct ranks *ranks, int status)
{
    ranks->finalize(0, 0, 0, 0, 0, 0, 0);
    exit(status);
}

/** MPI's own waits spin, which would take a core from whoever is waited for. */
static void await(const struct ranks *ranks, word *request)
{
    word status[4];
    int is_done = false;
    for (int64_t nap = HD_MICROSECOND;
         ranks->test((word)request, (word)&is_done, (word)status, 0, 0, 0, 0) == 0 && !is_done;
         nap = HD_MIN(nap + nap / 8, LONGEST_NAP))
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
}

/** Without room for a message nothing can go on. The launcher ends the others. */
static void make_room(struct hd_buffer *buffer, uint64_t size)
{
    if (!HD_RESERVE(*buffer, size)) {
        fputs("heddle: out of memory\n", stderr);
        _exit(HD_EXIT_FAILURE);
    }
    buffer->count = size;
}

static word piece_at(const struct hd_buffer *buffer, size_t at)
{
    return HD_MIN(buffer->count - at, LARGEST_MESSAGE);
}

/** An empty request dismisses the members. */
static void broadcast(const struct ranks *ranks, struct hd_buffer *buffer)
{
    uint64_t size = buffer->count;
    word request = 0;
    ranks->start_broadcast((word)&size, sizeof size, ranks->byte, 0, ranks->world, (word)&request,
                           0);
    await(ranks, &request);
    make_room(buffer, size);
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        ranks->broadcast((word)(buffer->at + at), piece_at(buffer, at), ranks->byte, 0,
                         ranks->world, 0, 0);
}

static void send_reply(struct ranks *ranks)
{
    const uint64_t size = ranks->reply.count;
    word request = 0;
    ranks->start_send((word)&size, sizeof size, ranks->byte, 0, 0, ranks->world, (word)&request);
    await(ranks, &request);
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        ranks->send((word)(ranks->reply.at + at), piece_at(&ranks->reply, at), ranks->byte, 0, 0,
                    ranks->world, 0);
}

static void receive_reply(struct ranks *ranks, size_t member)
{
    uint64_t size = 0;
    word request = 0, status[4];
    ranks->start_receive((word)&size, sizeof size, ranks->byte, member, 0, ranks->world,
                         (word)&request);
    await(ranks, &request);
    make_room(&ranks->reply, size);
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        ranks->receive((word)(ranks->reply.at + at), piece_at(&ranks->reply, at), ranks->byte,
                       member, 0, ranks->world, (word)status);
}

static void *serve(void *state)
{
    struct ranks *ranks = state;
    ranks->reply.count = 0;
    hd_serve_errand(&ranks->share, ranks->request, &ranks->reply);
    return NULL;
}

/** Each has worked out the first request for itself, and serves it while MPI starts. */
static void start(struct ranks *ranks)
{
    pthread_t thread;
    const bool has_thread = pthread_create(&thread, NULL, serve, ranks) == 0;
    int provided = 0, rank = -1, size = 0;
    ranks->init(0, 0, THREAD_FUNNELED, (word)&provided, 0, 0, 0);
    ranks->rank(ranks->world, (word)&rank, 0, 0, 0, 0, 0);
    ranks->size(ranks->world, (word)&size, 0, 0, 0, 0, 0);
    if (has_thread)
        pthread_join(thread, NULL);
    else
        serve(ranks);
    ranks->has_started = true;
    if ((size_t)rank == ranks->share.index && (size_t)size == ranks->share.count)
        return;
    fprintf(stderr,
            "heddle: the MPI that was found does not belong to this launcher; " LIBRARY_VARIABLE
            " can name the right one, or be 'none'\n");
    finalize_and_exit(ranks, HD_EXIT_FAILURE);
}

static _Noreturn void serve_leader(struct ranks *ranks)
{
    struct hd_buffer request = {0};
    for (broadcast(ranks, &request); request.count; broadcast(ranks, &request)) {
        if (request.count != ranks->request.size ||
            memcmp(request.at, ranks->request.data, request.count) != 0) {
            ranks->request = hd_buffer_bytes(&request);
            serve(ranks);
        }
        ranks->request.size = 0;
        send_reply(ranks);
    }
    finalize_and_exit(ranks, HD_EXIT_OK);
}

static void ask(struct hd_crew *crew, struct hd_bytes request, hd_progress_fn *progress,
                hd_reply_fn *take, void *state)
{
    struct ranks *ranks = (struct ranks *)crew;
    const bool is_first = !ranks->has_started;
    ranks->request = request;
    ranks->share.progress = progress;
    if (is_first)
        start(ranks);
    if (ranks->share.index)
        serve_leader(ranks);
    broadcast(ranks, &(struct hd_buffer){(uint8_t *)request.data, request.size, request.size});
    if (!is_first)
        serve(ranks);
    for (size_t member = 0; member < crew->size; member++) {
        if (member)
            receive_reply(ranks, member);
        take(state, member, hd_buffer_bytes(&ranks->reply));
    }
}

static void dismiss(struct hd_crew *crew)
{
    struct ranks *ranks = (struct ranks *)crew;
    // The others may have found a run where this one has not, and must not be left waiting.
    if (!ranks->has_started)
        ranks->init(0, 0, THREAD_FUNNELED, (word) & (int){0}, 0, 0, 0);
    ranks->request.size = 0;
    if (ranks->share.index)
        serve_leader(ranks);
    broadcast(ranks, &(struct hd_buffer){0});
    ranks->finalize(0, 0, 0, 0, 0, 0, 0);
    hd_share_deinit(&ranks->share);
    hd_buffer_deinit(&ranks->reply);
    free(ranks);
}

struct hd_crew *hd_crew_of_ranks(struct hd_placement placement, struct hd_error *error)
{
    HD_AUTO_FREE struct ranks *ranks = hd_allocate(1, sizeof *ranks);
    if (!hd_check_memory(error) || !load_mpi(ranks, error))
        return NULL;
    ranks->crew = (struct hd_crew){placement.ranks, true, ask, dismiss};
    ranks->share = (struct hd_share){.index = placement.rank, .count = placement.ranks};
    return &HD_MOVE(ranks)->crew;
}
