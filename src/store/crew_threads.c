#include "store/crew.h"

#include "base/parallel.h"

#include <pthread.h>

enum { STACK = 1 << 20 };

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

struct hd_crew *hd_crew_of_threads(size_t size)
{
    const size_t count = size ? size : hd_affordable_threads();
    struct threads *threads = hd_allocate(1, sizeof *threads + count * sizeof *threads->members);
    if (!threads)
        return NULL;
    threads->crew = (struct hd_crew){.size = count, .ask = ask, .dismiss = dismiss};
    for (size_t i = 0; i < count; i++)
        threads->members[i].share = (struct hd_share){.index = i, .count = count};
    return &threads->crew;
}
