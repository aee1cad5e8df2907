// Follows each block of a process's heap.
//
// What an account held at the peak is found without a snapshot: peaks are numbered, and an account
// saves what it holds when it first changes after one.
#include "base/clock.h"
#include "collect/resources/resources.h"

#include <math.h>

enum { MOST_ACCOUNTS = 1 << (64 - HD_SIZE_BITS), COUNT_SCALE = 1024 };

struct blocks {
    int64_t bytes;
    int64_t count; // In 1,024ths, since a sampled block stands for a fraction of others.
};

struct account {
    struct hd_context context;
    bool is_listed;
    uint64_t peak; // The number of the latest that `at_peak` has been saved for.
    int64_t time;
    struct blocks allocated, held, at_peak;
    struct blocks written[3]; // Of those.
};

struct high_water {
    struct hd_context context;
    uint32_t end_of_key;
    int64_t time, bytes;
};

struct hd_process_heap {
    struct hd_map blocks; // By address: a block's word, with its account in place of its chain.
    HD_DICT(struct account) accounts;
    hd_id_vector listed; // Those that have allocated since they were last written.
    int64_t held, peak;
    uint64_t peaks;
    int64_t written_at, written_size, recent_most, recent_time; // For its size over time.
    HD_DICT(struct high_water) marks;
    int64_t most, base; // Since the threads last took the first over; and what was held then.
};

static struct hd_process_heap *heap_of(struct hd_process *process)
{
    if (process->heap || !(process->heap = hd_allocate(1, sizeof *process->heap)))
        return process->heap;
    if (!HD_DICT_INIT(process->heap->accounts, is_listed) ||
        !HD_DICT_INIT(process->heap->marks, end_of_key))
        process->heap = NULL; // The collector ends for lack of memory.
    return process->heap;
}

static struct blocks weight_of(const struct hd_collector *collector, uint64_t word)
{
    const int64_t size = (int64_t)(word & HD_LARGEST_BLOCK),
                  period = collector->options->heap_sample;
    if (!period || !size)
        return (struct blocks){size, COUNT_SCALE};
    const double others = -1 / expm1(-(double)size / (double)period);
    return (struct blocks){llround((double)size * others), llround(COUNT_SCALE * others)};
}

static void add(struct blocks *sum, struct blocks more, int sign)
{
    *sum = (struct blocks){hd_add(sum->bytes, sign * more.bytes),
                           hd_add(sum->count, sign * more.count)};
}

static void hold(struct hd_collector *collector, struct hd_process_heap *heap, int64_t time,
                 uint64_t word, int sign)
{
    const struct blocks weight = weight_of(collector, word);
    struct account *account = &heap->accounts.at[word >> HD_SIZE_BITS];
    if (account->peak != heap->peaks) {
        account->peak = heap->peaks;
        account->at_peak = account->held;
    }
    add(&account->held, weight, sign);
    heap->held = hd_add(heap->held, sign * weight.bytes);
    heap->peaks += heap->held > heap->peak;
    heap->peak = HD_MAX(heap->peak, heap->held);
    heap->most = HD_MAX(heap->most, heap->held);
    heap->recent_time = heap->held > heap->recent_most ? time : heap->recent_time;
    heap->recent_most = HD_MAX(heap->recent_most, heap->held);
}

/** Returns the block's word, or 0 if it is not known. */
static uint64_t release(struct hd_collector *collector, struct hd_process_heap *heap, int64_t time,
                        uint64_t address)
{
    const uint64_t word = (uintptr_t)hd_map_get(&heap->blocks, address);
    if (word) {
        hd_map_remove(&heap->blocks, address);
        hold(collector, heap, time, word, -1);
    }
    return word;
}

static void keep(struct hd_collector *collector, struct hd_process_heap *heap, int64_t time,
                 uint64_t address, uint64_t word)
{
    // One that is there already has been released in a way that the probe does not see.
    if (hd_map_add(&heap->blocks, address, (void *)word) ||
        (release(collector, heap, time, address) &&
         hd_map_add(&heap->blocks, address, (void *)word)))
        hold(collector, heap, time, word, 1);
}

static uint32_t account_for(struct hd_collector *collector, struct hd_process_heap *heap,
                            struct hd_context context)
{
    if (heap->accounts.count < MOST_ACCOUNTS - 1)
        return hd_dict_put(&heap->accounts.dict, &context);
    const struct hd_context others = {
        .track = heap->accounts.at[1].context.track,
        .stack = hd_builder_synthetic_path(collector->builder, 0, HD_OTHER_NAME)};
    return hd_dict_find(&heap->accounts.dict, &context)
               ?: hd_dict_put(&heap->accounts.dict, &others);
}

void hd_take_heap_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        const struct hd_event *event)
{
    struct hd_process_heap *heap = heap_of(thread->process);
    uint64_t words[2];
    memcpy(words, event->data, sizeof words);
    if (!heap)
        return;
    if (event->kind == HD_EVENT_RELEASE && words[1] != HD_NOT_MOVED) {
        const uint64_t word = release(collector, heap, time, words[0]);
        thread->moving_block = words[1] == HD_MOVING ? word : thread->moving_block;
    } else if (event->kind == HD_EVENT_RELEASE) {
        if (thread->moving_block)
            keep(collector, heap, time, words[0], thread->moving_block);
    } else if (hd_is_recorded(collector, thread->process)) {
        struct hd_context context = hd_context_at(collector, thread, time, event->stack_pointer);
        context.stack = hd_path_of_chain(collector, words[1] >> HD_SIZE_BITS);
        const uint32_t id = account_for(collector, heap, context);
        struct account *account = &heap->accounts.at[id];
        if (!id || (!account->is_listed && !(account->is_listed = HD_PUSH(heap->listed, id))))
            return;
        account->time = time;
        add(&account->allocated, weight_of(collector, words[1]), 1);
        keep(collector, heap, time, words[0], hd_block_word(words[1] & HD_LARGEST_BLOCK, id));
    }
}

void hd_mark_high_water(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        struct hd_context context)
{
    struct hd_process_heap *heap =
        collector->options->watches_heap ? heap_of(thread->process) : NULL;
    if (!heap)
        return;
    for (struct hd_thread *each = thread->process->threads; each && heap->most > heap->base;
         each = each->next)
        each->high_water = HD_MAX(each->high_water, heap->most);
    heap->most = heap->base = heap->held;
    if (context.span && hd_is_recorded(collector, thread->process)) {
        struct high_water *mark = hd_dict_entry(&heap->marks.dict, &context);
        mark->time = time;
        mark->bytes = HD_MAX(mark->bytes, HD_MAX(thread->high_water, heap->held));
    }
    thread->high_water = heap->held;
}

/** What has changed since it was last written. */
static void write_change(struct hd_collector *collector, struct account *account, int which,
                         int64_t time, struct blocks now)
{
    static const char *const names[][2] = {{HD_ALLOC_BYTES_METRIC, HD_ALLOC_COUNT_METRIC},
                                           {HD_LEAKED_BYTES_METRIC, HD_LEAKED_COUNT_METRIC},
                                           {HD_PEAK_BYTES_METRIC, HD_PEAK_COUNT_METRIC}};
    const struct blocks before = account->written[which];
    const int64_t changes[] = {now.bytes - before.bytes,
                               (now.count + COUNT_SCALE / 2) / COUNT_SCALE -
                                   (before.count + COUNT_SCALE / 2) / COUNT_SCALE};
    struct hd_context context = account->context;
    for (int i = 0; i < 2; i++) {
        if (!changes[i])
            continue;
        context.metric = hd_sampled_metric(collector, names[which][i], i ? "count" : "bytes");
        hd_builder_point(collector->builder, time, context, (struct hd_amount){changes[i], 0});
    }
    account->written[which] = now;
    if (changes[0])
        hd_perf_rescue(&collector->perf);
}

static void write_sizes(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    struct hd_process_heap *heap = process->heap;
    struct hd_builder *builder = collector->builder;
    HD_EACH(mark, heap->marks) {
        struct hd_context context = mark->context;
        context.metric =
            hd_builder_metric(builder, hd_bytes_of(HD_HIGH_WATER_GAUGE), "bytes", HD_METRIC_GAUGE);
        if (context.span)
            hd_builder_reading(builder, mark->time, context, (double)mark->bytes);
    }
    if (heap->marks.count > 1)
        hd_dict_clear(&heap->marks.dict);
    const struct hd_context size = {
        hd_builder_metric(builder, hd_bytes_of(HD_HEAP_GAUGE), "bytes", HD_METRIC_GAUGE),
        .track = process->track};
    const bool had_more = heap->recent_most > HD_MAX(heap->held, heap->written_size);
    if (had_more)
        hd_builder_reading(builder, heap->recent_time, size, (double)heap->recent_most);
    if (had_more || heap->held != heap->written_size)
        hd_builder_reading(builder, time, size, (double)heap->held);
    heap->recent_most = heap->written_size = heap->held;
}

void hd_write_heap(struct hd_collector *collector, struct hd_process *process, int64_t time,
                   bool is_final)
{
    struct hd_process_heap *heap = process->heap;
    if (!heap ||
        (!is_final && !hd_is_due(heap->listed.count + heap->marks.count, heap->written_at, time)))
        return;
    heap->written_at = time;
    HD_EACH(id, heap->listed) {
        struct account *account = &heap->accounts.at[*id];
        write_change(collector, account, 0, account->time, account->allocated);
        account->is_listed = false;
    }
    heap->listed.count = 0;
    write_sizes(collector, process, time);
    for (struct account *account = heap->accounts.at + 1;
         is_final && account < heap->accounts.at + heap->accounts.count; account++) {
        write_change(collector, account, 1, time, account->held);
        write_change(collector, account, 2, time,
                     account->peak == heap->peaks ? account->at_peak : account->held);
    }
}

void hd_end_heap(struct hd_collector *collector, struct hd_process *process, int64_t time,
                 bool by_exec)
{
    struct hd_process_heap *heap = process->heap;
    if (!heap)
        return;
    for (uint32_t place = 0; by_exec && place < heap->blocks.size; place++)
        if (hd_map_at(&heap->blocks, place))
            hold(collector, heap, time, (uintptr_t)hd_map_at(&heap->blocks, place), -1);
    hd_map_deinit(&heap->blocks);
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
        thread->moving_block = 0;
    if (by_exec) // Its peak is the larger of both programs'.
        return;
    hd_write_heap(collector, process, time, true);
    hd_builder_reading(
        collector->builder, time,
        (struct hd_context){hd_builder_metric(collector->builder, hd_bytes_of(HD_HEAP_GAUGE),
                                              "bytes", HD_METRIC_GAUGE),
                            .track = process->track},
        0);
    hd_dict_deinit(&heap->accounts.dict);
    hd_dict_deinit(&heap->marks.dict);
    free(heap->listed.at);
    free(HD_MOVE(process->heap));
}
