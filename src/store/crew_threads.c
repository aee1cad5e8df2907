#include "store/crew.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/** Each needs a descriptor, and the allocator reserves addresses for each. */
enum { MOST_THREADS_UNASKED = 64, STACK = 1 << 20, ADDRESSES_FOR_EACH = 512 << 20 };

struct member {
    struct hd_share share;
    struct hd_bytes request;
    struct hd_buffer reply;
    pthread_t thread;
    bool has_thread;
};

struct threads {
    struct hd_crew crew;
    struct member members[];
};

static void *serve(void *state)
{
    struct member *member = state;
    hd_serve_errand(&member->share, member->request, &member->reply);
    return NULL;
}

static void ask(struct hd_crew *crew, struct hd_bytes request, hd_progress_fn *progress,
                hd_reply_fn *take, void *state)
{
    struct member *members = ((struct threads *)crew)->members;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    members->share.progress = progress;
    for (size_t i = 0; i < crew->size; i++) {
        members[i].request = request;
        members[i].has_thread =
            i && pthread_create(&members[i].thread, &attributes, serve, &members[i]) == 0;
    }
    pthread_attr_destroy(&attributes);
    for (size_t i = 0; i < crew->size; i++) {
        if (members[i].has_thread)
            pthread_join(members[i].thread, NULL);
        else
            serve(&members[i]);
        take(state, i, hd_buffer_bytes(&members[i].reply));
        hd_buffer_deinit(&members[i].reply);
    }
}

static void dismiss(struct hd_crew *crew)
{
    for (size_t i = 0; i < crew->size; i++)
        hd_share_deinit(&((struct threads *)crew)->members[i].share);
    free(crew);
}

static size_t affordable_threads(void)
{
    cpu_set_t cpus;
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    const size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                       : MOST_THREADS_UNASKED,
                 affordable = HD_MIN(addresses.rlim_cur / ADDRESSES_FOR_EACH, MOST_THREADS_UNASKED);
    return HD_MAX(HD_MIN(cores, affordable), 1);
}

struct hd_crew *hd_crew_of_threads(size_t size)
{
    const size_t count = size ? size : affordable_threads();
    struct threads *threads = hd_allocate(1, sizeof *threads + count * sizeof *threads->members);
    if (!threads)
        return NULL;
    threads->crew = (struct hd_crew){.size = count, .ask = ask, .dismiss = dismiss};
    for (size_t i = 0; i < count; i++)
        threads->members[i].share = (struct hd_share){.index = i, .count = count};
    return &threads->crew;
}
