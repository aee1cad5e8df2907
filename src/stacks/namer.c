#include "stacks/namer.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbols/demangle.h"
#include "symbols/symbolizer.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct job {
    struct hd_binary *binary;
    uint64_t address, function_start;
    enum hd_function_kind kind;
    const char *construct;
    struct hd_variable_place variable;
    uint32_t location;
    hd_named_frames frames;
    struct job *next;
};

struct queue {
    struct job *first, *last;
};

struct known_directive {
    uint64_t module, address;
    const char *construct;
    uint32_t location;
};

struct known_variable {
    uint64_t module;
    struct hd_variable_place place;
    uint32_t location;
};

struct hd_namer {
    struct hd_builder *builder;
    bool shares_node;
    HD_DICT(struct known_directive) directives;
    HD_DICT(struct known_variable) variables;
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

static void do_job(struct job *job, bool shares_node)
{
    struct hd_binary *binary = job->binary;
    struct hd_elf_file file;
    if (!binary->symbolizer && hd_binary_open(binary, &file)) {
        binary->symbolizer = hd_symbolizer_create(file, binary->path, shares_node);
        if (shares_node) // Sorting its symbols has left as much again in the heap.
            malloc_trim(0);
    }
    if (!binary->symbolizer)
        return;
    if (job->kind == HD_FUNCTION_VARIABLE)
        job->frames = hd_symbolize_variable(binary->symbolizer, &job->variable);
    else if (job->construct)
        job->frames = hd_symbolize_directive(binary->symbolizer, job->construct, job->address,
                                             job->function_start);
    else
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
        do_job(job, namer->shares_node);
        pthread_mutex_lock(&namer->lock);
        append(&namer->done, (struct queue){job, job});
    }
    pthread_mutex_unlock(&namer->lock);
    return NULL;
}

static void free_namer(struct hd_namer *namer)
{
    hd_dict_deinit(&namer->directives.dict);
    hd_dict_deinit(&namer->variables.dict);
    free(namer);
}

struct hd_namer *hd_namer_create(struct hd_builder *builder, bool shares_node)
{
    struct hd_namer *namer = hd_allocate(1, sizeof *namer);
    if (!namer)
        return NULL;
    *namer = (struct hd_namer){.builder = builder,
                               .shares_node = shares_node,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_work = PTHREAD_COND_INITIALIZER,
                               .is_idle = PTHREAD_COND_INITIALIZER};
    if (HD_DICT_INIT(namer->directives, location) && HD_DICT_INIT(namer->variables, location) &&
        pthread_create(&namer->thread, NULL, work, namer) == 0)
        return namer;
    free_namer(namer);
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
    free_namer(namer);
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

static uint32_t module_of(struct hd_namer *namer, struct hd_binary *binary)
{
    if (!binary->module)
        add_module(namer, binary);
    return binary->module;
}

/** Returns its location. */
static uint32_t add_job(struct hd_namer *namer, struct job wanted)
{
    struct job *job = wanted.binary->fault ? NULL : hd_allocate(1, sizeof *job);
    if (job) {
        *job = wanted;
        append(&namer->fresh, (struct queue){job, job});
        job->binary->users++;
        namer->unanswered++;
    }
    return wanted.location;
}

uint32_t hd_namer_locate(struct hd_namer *namer, struct hd_binary *binary, struct hd_site *site)
{
    if (site->location)
        return site->location;
    site->location =
        hd_builder_add_location(namer->builder, module_of(namer, binary), site->address);
    return add_job(namer, (struct job){.binary = binary,
                                       .address = site->address,
                                       .function_start = site->function_start,
                                       .location = site->location});
}

void hd_namer_alias(struct hd_namer *namer, struct hd_binary *binary, struct hd_site *site,
                    const char *symbol)
{
    HD_AUTO_FREE char *name = hd_display_name(symbol);
    const uint32_t module = module_of(namer, binary);
    const struct hd_frame frame = {
        hd_builder_function(namer->builder,
                            (struct hd_function){.name = string_of(namer, name), .module = module}),
        0};
    site->location =
        hd_builder_add_framed_location(namer->builder, module, site->address, &frame, 1);
}

uint32_t hd_namer_locate_directive(struct hd_namer *namer, struct hd_binary *binary,
                                   const struct hd_site *site, const char *construct,
                                   enum hd_function_kind kind)
{
    struct known_directive *known = hd_dict_entry(
        &namer->directives.dict,
        &(struct known_directive){module_of(namer, binary), site->address, construct, 0});
    if (known->location)
        return known->location;
    known->location = hd_builder_add_site(
        namer->builder, binary->module, site->address,
        (struct hd_function){.name = string_of(namer, construct), .kind = kind});
    return add_job(namer, (struct job){.binary = binary,
                                       .address = site->address,
                                       .function_start = site->function_start,
                                       .kind = kind,
                                       .construct = construct,
                                       .location = known->location});
}

uint32_t hd_namer_locate_variable(struct hd_namer *namer, struct hd_binary *binary,
                                  const struct hd_variable_place *place)
{
    const struct known_variable key = {module_of(namer, binary), *place, 0};
    const uint32_t found = hd_dict_find(&namer->variables.dict, &key);
    if (found || namer->variables.count > HD_MOST_VARIABLES)
        return namer->variables.at[found].location;
    // Readers tell locations apart by address, and a local one has none, so each gets a number.
    const uint32_t id = hd_dict_put(&namer->variables.dict, &key);
    const uint64_t address = place->call ? XXH3_64bits(place, sizeof *place) : place->address;
    namer->variables.at[id].location =
        hd_builder_add_site(namer->builder, binary->module, address,
                            (struct hd_function){.kind = HD_FUNCTION_VARIABLE});
    return add_job(namer, (struct job){.binary = binary,
                                       .kind = HD_FUNCTION_VARIABLE,
                                       .variable = *place,
                                       .location = namer->variables.at[id].location});
}

static void store_names(struct hd_namer *namer, const struct job *job)
{
    struct hd_frame frames[HD_MOST_FRAMES];
    const size_t count = HD_MIN(job->frames.count, HD_COUNT(frames));
    for (size_t i = 0; i < count; i++) {
        const struct hd_named_frame *named = &job->frames.at[i];
        struct hd_function function = {.module = job->binary->module, .kind = job->kind};
        function.name = string_of(namer, named->name);
        function.system_name = string_of(namer, named->system_name);
        function.file = string_of(namer, named->file);
        frames[i] = (struct hd_frame){hd_builder_function(namer->builder, function), named->line};
        if (named->may_be_merged && named->file)
            hd_builder_problem(
                namer->builder, "merged_directives", HD_NOTE, 0, 1,
                "a directive of %s has no code of its own; unless it is dead, gcc has "
                "merged it with an identical one, at whose line it counts; "
                "-fno-ipa-icf keeps them apart",
                hd_base_name(named->file));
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
