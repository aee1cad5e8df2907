// Makes the waits and calls of each item nest, and cuts it into stretches at its waits.
#include "base/radix.h"
#include "import/legion/job.h"

enum { DEEPEST_CALL = 256, MOST_LEVELS = 1024 };

static int compare_waits(const void *a, const void *b)
{
    const struct hd_legion_wait *one = a, *other = b;
    return one->start != other->start ? HD_COMPARE(one->start, other->start)
                                      : HD_COMPARE(one->end, other->end);
}

static int compare_calls(const void *a, const void *b)
{
    const struct hd_legion_call *one = a, *other = b;
    return one->start != other->start ? HD_COMPARE(one->start, other->start)
                                      : HD_COMPARE(other->stop, one->stop);
}

/** Goes through one item's time. */
struct walk {
    struct hd_legion_log *log;
    const struct hd_legion_item *item;
    int64_t time;
    uint32_t open, depth;
};

static struct hd_legion_call *open_call(const struct walk *walk)
{
    return &walk->log->calls.at[walk->open - 1];
}

static void close_call(struct walk *walk, int64_t latest)
{
    struct hd_legion_call *call = open_call(walk);
    walk->time = call->stop = HD_MAX(HD_MIN(call->stop, latest), walk->time);
    walk->open = call->parent;
    walk->depth--;
    if (!walk->open)
        return;
    open_call(walk)->waited += call->waited;
    open_call(walk)->in_calls += call->stop - call->start - call->waited;
}

static int64_t within(int64_t time, int64_t least, int64_t most)
{
    return HD_MAX(HD_MIN(time, most), least);
}

static void take_call(struct walk *walk, struct hd_legion_call *call)
{
    struct hd_legion_log *log = walk->log;
    while (walk->open && open_call(walk)->stop <= call->start && open_call(walk)->stop < call->stop)
        close_call(walk, INT64_MAX);
    if (walk->depth == DEEPEST_CALL) {
        log->flaws[HD_FLAW_TOO_DEEP]++;
        close_call(walk, call->start);
    }
    const int64_t limit = walk->open ? open_call(walk)->stop : walk->item->stop,
                  start = within(call->start, walk->time, limit),
                  stop = within(call->stop, start, limit);
    log->flaws[HD_FLAW_CROSSED_CALL] += start != call->start || stop != call->stop;
    walk->time = call->start = start;
    call->stop = stop;
    call->parent = walk->open;
    walk->open = call - log->calls.at + 1;
    walk->depth++;
}

static void take_wait(struct walk *walk, struct hd_legion_wait *wait)
{
    struct hd_legion_log *log = walk->log;
    const int64_t start = within(wait->start, walk->time, walk->item->stop),
                  end = within(wait->end, start, walk->item->stop);
    log->flaws[HD_FLAW_WAIT_OUTSIDE] += start != wait->start || end != wait->end;
    while (walk->open && open_call(walk)->stop < end) {
        log->flaws[HD_FLAW_CROSSED_CALL] += open_call(walk)->stop > start;
        close_call(walk, start);
    }
    wait->start = start;
    wait->ready = within(wait->ready, start, end);
    walk->time = wait->end = end;
    wait->call = walk->open;
    if (walk->open)
        open_call(walk)->waited += end - start;
}

static void nest(struct hd_legion_log *log, struct hd_legion_item *item, size_t *next_wait,
                 size_t *next_call)
{
    const uint32_t number = item - log->items.at + 1;
    size_t wait = *next_wait, call = *next_call;
    while (*next_wait < log->waits.count && log->waits.at[*next_wait].item == number)
        ++*next_wait;
    while (*next_call < log->calls.count && log->calls.at[*next_call].item == number)
        ++*next_call;
    item->first_wait = wait < *next_wait ? wait + 1 : 0;
    item->first_call = call < *next_call ? call + 1 : 0;
    if (*next_wait - wait > 1)
        qsort(log->waits.at + wait, *next_wait - wait, sizeof *log->waits.at, compare_waits);
    if (*next_call - call > 1)
        qsort(log->calls.at + call, *next_call - call, sizeof *log->calls.at, compare_calls);
    struct walk walk = {log, item, item->start, 0, 0};
    struct hd_legion_stretch stretch = {item->start, .item = number};
    while (wait < *next_wait || call < *next_call) {
        if (wait == *next_wait ||
            (call < *next_call && log->calls.at[call].start <= log->waits.at[wait].start)) {
            take_call(&walk, &log->calls.at[call++]);
            continue;
        }
        struct hd_legion_wait *own = &log->waits.at[wait++];
        take_wait(&walk, own);
        own->next_call = call + 1;
        stretch.end = own->start;
        HD_PUSH(log->stretches, stretch);
        stretch = (struct hd_legion_stretch){own->end, .item = number, .wait = wait};
    }
    while (walk.open)
        close_call(&walk, INT64_MAX);
    stretch.end = item->stop;
    HD_PUSH(log->stretches, stretch);
}

/** Each takes the lowest level of its processor that is free. */
static void stack_stretches(struct hd_legion_log *log)
{
    HD_AUTO_FREE hd_id_vector *levels =
        hd_allocate(log->places.count, sizeof *levels); // Their last stretches.
    if (!levels)
        return;
    HD_EACH(stretch, log->stretches) {
        hd_id_vector *lasts = &levels[log->items.at[stretch->item - 1].place];
        uint32_t level = 0;
        while (level < lasts->count && level + 1 < MOST_LEVELS &&
               log->stretches.at[lasts->at[level] - 1].end > stretch->start)
            level++;
        if (level == lasts->count && !HD_PUSH(*lasts, 0))
            break;
        stretch->level = level;
        stretch->previous = lasts->at[level];
        log->flaws[HD_FLAW_TOO_MANY_AT_ONCE] +=
            stretch->previous && log->stretches.at[stretch->previous - 1].end > stretch->start;
        lasts->at[level] = stretch - log->stretches.at + 1;
    }
    for (size_t i = 0; i < log->places.count; i++)
        free(levels[i].at);
}

void hd_nest_legion_log(struct hd_legion_log *log)
{
    if (!HD_RADIX_SORT(log->waits) || !HD_RADIX_SORT(log->calls) ||
        !HD_RESERVE(log->stretches, log->items.count + log->waits.count))
        return;
    size_t next_wait = 0, next_call = 0;
    HD_EACH(item, log->items)
        if (hd_runs_on_processor(item))
            nest(log, item, &next_wait, &next_call);
    if (HD_RADIX_SORT(log->stretches))
        stack_stretches(log);
}
