#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/** Each needs a descriptor, and the allocator reserves addresses for each. */
enum { MOST_THREADS_UNASKED = 64, STACK = 1 << 20, ADDRESSES_FOR_EACH = 512 << 20 };

size_t hd_affordable_threads(void)
{
    cpu_set_t cpus;
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    const size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                       : MOST_THREADS_UNASKED,
                 affordable = HD_MIN(addresses.rlim_cur / ADDRESSES_FOR_EACH, MOST_THREADS_UNASKED);
    return HD_MAX(HD_MIN(cores, affordable), 1);
}

struct team {
    size_t items, next_item, next_worker;
    hd_work_fn *work;
    void *state;
};

static void work_as(struct team *team, size_t worker)
{
    for (size_t item;
         (item = __atomic_fetch_add(&team->next_item, 1, __ATOMIC_RELAXED)) < team->items;)
        team->work(team->state, item, worker);
}

static void *help(void *state)
{
    struct team *team = state;
    work_as(team, __atomic_add_fetch(&team->next_worker, 1, __ATOMIC_RELAXED));
    return NULL;
}

void hd_in_parallel(size_t items, size_t threads, hd_work_fn *work, void *state)
{
    struct team team = {.items = items, .work = work, .state = state};
    HD_AUTO_FREE pthread_t *helpers = hd_allocate(HD_MIN(items, threads), sizeof *helpers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    size_t started = 0;
    while (helpers && started + 1 < HD_MIN(items, threads) &&
           pthread_create(&helpers[started], &attributes, help, &team) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work_as(&team, 0);
    while (started)
        pthread_join(helpers[--started], NULL);
}
