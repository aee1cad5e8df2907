// Follows the references of records to each other. One that leads nowhere is counted.
#include "base/radix.h"
#include "import/legion/job.h"

enum { PREFETCHED_ITEMS = 8, MOST_SLICES_DEEP = 16, MOST_ITEMS_PASSED = 256, MOST_ROUTES = 1024 };

struct hd_legion_log *hd_log_of_node(const struct hd_legion_job *job, int64_t node)
{
    size_t low = 0;
    for (size_t high = job->logs.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (job->logs.at[middle]->node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low < job->logs.count && job->logs.at[low]->node == node ? job->logs.at[low] : NULL;
}

const struct hd_legion_operation *hd_operation_of(const struct hd_legion_job *job, uint64_t id)
{
    const struct hd_legion_operation *found = hd_legion_find(&job->operations, id), *slice;
    for (int depth = 0; depth < MOST_SLICES_DEEP && (slice = hd_legion_find(&job->slices, id));
         depth++)
        found = hd_legion_find(&job->operations, id = slice->parent) ?: found;
    return found;
}

static void merge_facts(struct hd_legion_job *job, const struct hd_legion_log *log)
{
    HD_EACH(fact, log->facts) {
        struct hd_legion_fact *known = hd_dict_entry(&job->facts.dict, fact);
        if (known != job->facts.at && (!known->text || fact->overwrites))
            *known = *fact;
        job->has_provenance |= fact->table == HD_LEGION_PROVENANCES;
    }
}

static void index_log(struct hd_legion_job *job, uint32_t number)
{
    struct hd_legion_log *log = job->logs.at[number];
    log->number = number;
    HD_EACH(item, log->items) {
        if (log->items.at + log->items.count - item > PREFETCHED_ITEMS)
            __builtin_prefetch(hd_legion_home(&job->items, item[PREFETCHED_ITEMS].event), 1);
        item->log = number;
        log->flaws[HD_FLAW_REPEATED_ID] += hd_legion_add(&job->items, item->event, item) != NULL;
        if (item->kind == HD_ACTIVITY_TASK)
            hd_legion_add(&job->tasks, item->operation, item);
    }
    HD_EACH(operation, log->operations)
        hd_legion_add(operation->is_slice ? &job->slices : &job->operations, operation->id,
                      operation);
}

static uint64_t number_in(const struct hd_legion_job *job, const struct hd_legion_log *log,
                          const struct hd_legion_item *item)
{
    return item && hd_log_of(job, item) == log ? item - log->items.at + 1 : 0;
}

static void join_waits(struct hd_legion_job *job, struct hd_legion_log *log)
{
    size_t kept = 0;
    HD_EACH(wait, log->waits) {
        if (wait->is_of_task)
            wait->item = number_in(job, log, hd_legion_find(&job->tasks, wait->item));
        log->flaws[HD_FLAW_NO_OWNER] += !wait->item;
        if (wait->item)
            log->waits.at[kept++] = *wait;
    }
    log->waits.count = kept;
}

struct timed {
    int64_t time;
    uint64_t item;
};

/** Logs before 24.03 do not say which task made a call: it is the last to start that holds it. */
static uint64_t item_around(const struct hd_legion_log *log, const struct timed *starts,
                            size_t count, const struct hd_legion_call *call)
{
    const size_t last = hd_count_at_most(starts, count, sizeof *starts, call->start);
    for (size_t i = last; starts && i > 0 && last - i < MOST_ITEMS_PASSED; i--) {
        const struct hd_legion_item *item = &log->items.at[starts[i - 1].item - 1];
        if (item->place == call->place && item->stop >= call->stop)
            return starts[i - 1].item;
    }
    return 0;
}

static int compare_orphans(const void *a, const void *b)
{
    const struct hd_legion_call *one = a, *other = b;
    return one->place != other->place   ? HD_COMPARE(one->place, other->place)
           : one->start != other->start ? HD_COMPARE(one->start, other->start)
                                        : HD_COMPARE(other->stop, one->stop);
}

/** A call whose task is lost still took its time. The outermost become items, in `more`. */
static void adopt_orphans(struct hd_legion_log *log, struct hd_legion_call *orphans, size_t count,
                          __typeof__(log->items) *more)
{
    if (!count)
        return;
    qsort(orphans, count, sizeof *orphans, compare_orphans);
    for (struct hd_legion_call *call = orphans; call < orphans + count; call++) {
        const struct hd_legion_item *outer = more->count ? &more->at[more->count - 1] : NULL;
        log->flaws[HD_FLAW_NO_OWNER]++;
        if (outer && outer->place == call->place && outer->stop >= call->stop) {
            call->item = log->items.count + more->count;
            log->calls.at[log->calls.count++] = *call;
            continue;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it doubts that `more` has room.
        HD_PUSH(*more,
                (struct hd_legion_item){HD_NO_TIME, HD_NO_TIME, call->start, call->stop,
                                        .detail = -1, .type = call->type, .place = call->place,
                                        .kind = log->types.at[call->type].kind});
        log->last_time = HD_MAX(log->last_time, call->stop);
    }
}

static void join_calls(struct hd_legion_job *job, struct hd_legion_log *log,
                       __typeof__(log->items) *more)
{
    HD_AUTO_VECTOR HD_VECTOR(struct timed) starts = {0};
    HD_AUTO_VECTOR HD_VECTOR(struct hd_legion_call) orphans = {0};
    size_t kept = 0;
    HD_EACH(call, log->calls) {
        if (!call->item && !starts.count) {
            HD_EACH(item, log->items)
                HD_PUSH(starts, (struct timed){item->start, item - log->items.at + 1});
            HD_RADIX_SORT(starts);
        }
        const struct hd_legion_item *owner = hd_legion_find(&job->items, call->item);
        call->item = call->item
                         ? number_in(job, log, owner && hd_runs_on_processor(owner) ? owner : NULL)
                         : item_around(log, starts.at, starts.count, call);
        if (call->item)
            log->calls.at[kept++] = *call;
        else
            HD_PUSH(orphans, *call);
    }
    log->calls.count = kept;
    adopt_orphans(log, orphans.at, orphans.count, more);
}

/** A row with `indirect` names the memory of the indices, and makes one end of the next rows many.
 */
static void place_routes(struct hd_legion_log *log, struct hd_legion_item *item,
                         const struct hd_legion_route *rows, size_t count, size_t *kept)
{
    const size_t first = *kept;
    bool gathers = false, scatters = false;
    for (size_t i = 0; i < count; i++) {
        struct hd_legion_route row = rows[i];
        if (row.is_indirect) {
            gathers = row.source || (gathers && i && rows[i - 1].is_indirect);
            scatters = row.target || (scatters && i && rows[i - 1].is_indirect);
            continue;
        }
        row.source = hd_legion_place(
            log, item->kind == HD_ACTIVITY_FILL ? HD_LEGION_FILLS : HD_LEGION_CHANNEL,
            gathers ? 0 : row.source, scatters ? 0 : row.target);
        size_t same = first;
        while (same < *kept && log->routes.at[same].source != row.source)
            same++;
        if (same == *kept && *kept - first < MOST_ROUTES)
            log->routes.at[(*kept)++] = row;
    }
    item->place = *kept > first ? log->routes.at[first].source : item->place;
    item->first_route = *kept > first ? first + 1 : 0;
}

/** Leaves a route for each channel of each item. Its source becomes the place. */
static void join_routes(struct hd_legion_job *job, struct hd_legion_log *log)
{
    HD_EACH(route, log->routes) {
        const struct hd_legion_item *item = hd_legion_find(&job->items, route->item);
        route->item = number_in(
            job, log,
            item && (item->kind == HD_ACTIVITY_COPY || item->kind == HD_ACTIVITY_FILL) ? item
                                                                                       : NULL);
        log->flaws[HD_FLAW_NO_OWNER] += !route->item;
        for (size_t i = 0; i < HD_COUNT(route->instances); i++)
            log->flaws[HD_FLAW_NO_INSTANCE] +=
                route->instances[i] && !hd_legion_find(&job->items, route->instances[i]);
    }
    HD_RADIX_SORT(log->routes);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < log->routes.count; first = end) {
        const uint64_t item = log->routes.at[first].item;
        while (end < log->routes.count && log->routes.at[end].item == item)
            end++;
        if (item)
            place_routes(log, &log->items.at[item - 1], log->routes.at + first, end - first, &kept);
    }
    log->routes.count = kept;
    HD_EACH(item, log->items)
        if (!item->place)
            item->place = hd_legion_place(
                log, item->kind == HD_ACTIVITY_FILL ? HD_LEGION_FILLS : HD_LEGION_CHANNEL, 0, 0);
}

/** Only a task at the top has none, and it is told by its children. */
static void count_tasks_without_operation(struct hd_legion_job *job)
{
    HD_AUTO(hd_free_at) struct hd_legion_index parents = {0};
    if (!hd_legion_index_init(&parents, job->operations.size))
        return;
    HD_EACH(log, job->logs)
        HD_EACH(operation, (*log)->operations)
            if (!operation->is_slice)
                hd_legion_add(&parents, operation->parent, operation);
    HD_EACH(log, job->logs)
        HD_EACH(item, (*log)->items)
            (*log)->flaws[HD_FLAW_NO_OPERATION] += item->kind == HD_ACTIVITY_TASK &&
                                                   !(*log)->types.at[item->type].is_implicit &&
                                                   !hd_operation_of(job, item->operation) &&
                                                   !hd_legion_find(&parents, item->operation);
}

static bool make_indexes(struct hd_legion_job *job)
{
    size_t items = 0, tasks = 0, operations[2] = {0};
    HD_EACH(log, job->logs) {
        items += (*log)->items.count;
        HD_EACH(item, (*log)->items)
            tasks += item->kind == HD_ACTIVITY_TASK;
        HD_EACH(operation, (*log)->operations)
            operations[operation->is_slice]++;
    }
    struct hd_legion_index *indexes[] = {&job->items, &job->tasks, &job->operations, &job->slices};
    const size_t counts[] = {items, tasks, operations[0], operations[1]};
    for (size_t i = 0; i < HD_COUNT(indexes); i++) {
        free(indexes[i]->entries);
        hd_legion_index_init(indexes[i], counts[i]);
    }
    for (uint32_t i = 0; i < job->logs.count && !hd_memory_failed(); i++) {
        job->logs.at[i]->flaws[HD_FLAW_REPEATED_ID] = 0;
        index_log(job, i);
    }
    return !hd_memory_failed();
}

void hd_join_legion_logs(struct hd_legion_job *job)
{
    HD_AUTO_FREE __typeof__(job->logs.at[0]->items) *more =
        hd_allocate(job->logs.count, sizeof *more);
    if (!more || !HD_DICT_INIT(job->facts, text) || !make_indexes(job))
        return;
    for (size_t i = 0; i < job->logs.count; i++) {
        struct hd_legion_log *log = job->logs.at[i];
        merge_facts(job, log);
        join_waits(job, log);
        join_calls(job, log, &more[i]);
        join_routes(job, log);
        HD_RADIX_SORT(log->contents);
    }
    count_tasks_without_operation(job);
    bool have_moved = false;
    for (size_t i = 0; i < job->logs.count; i++) {
        struct hd_legion_log *log = job->logs.at[i];
        HD_EACH(item, more[i])
            have_moved |= HD_PUSH(log->items, *item);
        free(more[i].at);
        log->first_item = job->item_count;
        job->item_count += log->items.count;
    }
    if (have_moved)
        make_indexes(job);
}
