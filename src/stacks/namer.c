#include "stacks/namer.h"

#include "base/clock.h"
#include "symbols/symbolizer.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct job {
    struct hd_binary *binary;
    uint64_t address, function_start;
    uint32_t location;
    hd_named_frames frames;
    struct job *next;
};

struct queue {
    struct job *first, *last;
};

struct hd_namer {
    struct hd_builder *builder;
    struct queue fresh; // Not yet passed on: one wake-up serves many.
    size_t unanswered;
    pthread_t thread;
    pthread_mutex_t lock; // Guards the rest.
    pthread_cond_t has_work, is_idle;
    struct queue waiting, done;
    bool is_busy, must_stop;
};

static void append(struct queue *queue, struct queue more)
{
    if (!more.first)
        return;
    *(queue->first ? &queue->last->next : &queue->first) = more.first;
    queue->last = more.last;
}

static struct job *take_first(struct queue *queue)
{
    struct job *job = queue->first;
    if (job) {
        queue->first = job->next;
        job->next = NULL;
    }
    return job;
}

static void do_job(struct job *job)
{
    struct hd_binary *binary = job->binary;
    struct hd_elf_file file;
    if (!binary->symbolizer && hd_binary_open(binary, &file))
        binary->symbolizer = hd_symbolizer_create(file, binary->path);
    if (binary->symbolizer)
        job->frames = hd_symbolize(binary->symbolizer, job->address, job->function_start);
}

static void *work(void *state)
{
    struct hd_namer *namer = state;
    // Names can wait for the program and for the rings. On Linux this concerns one thread.
    const id_t self = syscall(SYS_gettid);
    setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + 5);
    pthread_mutex_lock(&namer->lock);
    while (!namer->must_stop) {
        struct job *job = take_first(&namer->waiting);
        namer->is_busy = job != NULL;
        if (!job) {
            pthread_cond_signal(&namer->is_idle);
            pthread_cond_wait(&namer->has_work, &namer->lock);
            continue;
        }
        pthread_mutex_unlock(&namer->lock);
        do_job(job);
        pthread_mutex_lock(&namer->lock);
        append(&namer->done, (struct queue){job, job});
    }
    pthread_mutex_unlock(&namer->lock);
    return NULL;
}

struct hd_namer *hd_namer_create(struct hd_builder *builder)
{
    struct hd_namer *namer = hd_allocate(1, sizeof *namer);
    if (!namer)
        return NULL;
    *namer = (struct hd_namer){.builder = builder,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_work = PTHREAD_COND_INITIALIZER,
                               .is_idle = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&namer->thread, NULL, work, namer) == 0)
        return namer;
    free(namer);
    return NULL;
}

static void end_job(struct hd_namer *namer, struct job *job)
{
    job->binary->users--;
    namer->unanswered--;
    hd_named_frames_deinit(&job->frames);
    free(job);
}

void hd_namer_destroy(struct hd_namer *namer)
{
    if (!namer)
        return;
    pthread_mutex_lock(&namer->lock);
    namer->must_stop = true;
    pthread_cond_signal(&namer->has_work);
    pthread_mutex_unlock(&namer->lock);
    pthread_join(namer->thread, NULL);
    append(&namer->done, namer->waiting);
    append(&namer->done, namer->fresh);
    for (struct job *job; (job = take_first(&namer->done));)
        end_job(namer, job);
    free(namer);
}

static uint32_t string_of(struct hd_namer *namer, const char *text)
{
    return hd_builder_string(namer->builder, hd_bytes_of(text));
}

static void add_module(struct hd_namer *namer, struct hd_binary *binary)
{
    const struct timespec written = binary->status.st_mtim;
    const uint64_t version[] = {binary->status.st_size, written.tv_sec, written.tv_nsec};
    struct hd_module module = {
        .stamp = binary->build_id.size ? 0 : XXH3_64bits(version, sizeof version)};
    module.path = string_of(namer, binary->path);
    module.build_id = string_of(namer, hd_build_id_text(&binary->build_id).text);
    binary->module = hd_builder_add_module(namer->builder, module);
    if (binary->fault)
        hd_builder_problem(namer->builder, "unreadable_binary", HD_NOTE, 0, 1,
                           "code in %s has no names and no callers, because %s", binary->path,
                           binary->fault);
}

uint32_t hd_namer_locate(struct hd_namer *namer, struct hd_binary *binary, struct hd_site *site)
{
    if (site->location)
        return site->location;
    if (!binary->module)
        add_module(namer, binary);
    site->location = hd_builder_add_location(namer->builder, binary->module, site->address);
    struct job *job = binary->fault ? NULL : hd_allocate(1, sizeof *job);
    if (job) {
        *job = (struct job){.binary = binary,
                            .address = site->address,
                            .function_start = site->function_start,
                            .location = site->location};
        append(&namer->fresh, (struct queue){job, job});
        binary->users++;
        namer->unanswered++;
    }
    return site->location;
}

static void store_names(struct hd_namer *namer, const struct job *job)
{
    struct hd_frame frames[HD_MOST_FRAMES];
    const size_t count = HD_MIN(job->frames.count, HD_COUNT(frames));
    for (size_t i = 0; i < count; i++) {
        const struct hd_named_frame *named = &job->frames.at[i];
        struct hd_function function = {.module = job->binary->module, .kind = HD_FUNCTION_CODE};
        function.name = string_of(namer, named->name);
        function.system_name = string_of(namer, named->system_name);
        function.file = string_of(namer, named->file);
        frames[i] = (struct hd_frame){hd_builder_function(namer->builder, function), named->line};
    }
    if (count)
        hd_builder_name_location(namer->builder, job->location, frames, count);
}

size_t hd_namer_collect(struct hd_namer *namer, int64_t patience)
{
    if (!namer->unanswered)
        return 0;
    pthread_mutex_lock(&namer->lock);
    if (namer->fresh.first)
        pthread_cond_signal(&namer->has_work);
    append(&namer->waiting, namer->fresh);
    if (patience && (namer->waiting.first || namer->is_busy)) {
        const struct timespec deadline = hd_timespec(hd_clock_read(CLOCK_REALTIME) + patience);
        pthread_cond_timedwait(&namer->is_idle, &namer->lock, &deadline);
    }
    struct queue done = namer->done;
    namer->fresh = namer->done = (struct queue){0};
    pthread_mutex_unlock(&namer->lock);

    for (struct job *job; (job = take_first(&done));) {
        store_names(namer, job);
        end_job(namer, job);
    }
    return namer->unanswered;
}
