// The hot loop for tasks: tied ones that are created, run, wait for their children and end, at
// sites and places that are known. Each step does what openmp_events.c would, or declines and
// changes nothing.
#include "collect/tasking/tasking.h"

enum { PREFETCH_SLOTS = 32, MOST_TASK_STEPS = 2, MOST_SPAN_STEPS = 3 }; // For one event.

struct hot {
    struct hd_runner *runner;
    struct hd_task_scope *scope;
    struct hd_tasking *tasking;
    struct hd_live_task *top;
    struct hd_pen spans;
    struct hd_task_pen steps;
    int64_t time;
};

static void log_step(struct hot *hot, enum hd_task_step_kind kind, uint64_t task, uint32_t site)
{
    hd_task_pen_put(&hot->steps, (struct hd_task_step){
                                     .kind = kind, .time = hot->time, .task = task, .site = site});
}

static inline const struct hd_directive *known_directive(struct hot *hot, uint64_t address,
                                                         enum hd_construct construct)
{
    const struct hd_directive *found = hd_directive_slot(hot->scope, address, construct);
    return address && found->address == address && found->construct == construct ? found : NULL;
}

static inline uint32_t cached(const hd_id_vector *cache, uint32_t at)
{
    return at < cache->count ? cache->at[at] : 0;
}

static inline bool is_plain(const struct hd_live_task *task)
{
    return task->role == HD_PROGRAM_TASK && !task->flags && task->entrance == HD_BY_JUMP;
}

/** As the base itself is, a task there, and that task's wait. */
static inline bool is_close_within(const struct hd_pen *pen, const struct hd_span_node *node,
                                   uint32_t base)
{
    return node->parent == base || pen->nodes[node->parent].parent == base ||
           node == &pen->nodes[base];
}

/** The span that a task at that place would begin, or NULL if it is not close at hand. */
static struct hd_span_node *span_to_start(struct hot *hot, uint32_t place)
{
    const struct hd_pen *pen = &hot->spans;
    struct hd_span_node *node = &pen->nodes[cached(&hot->runner->node_by_place, place)];
    return node != pen->nodes && !hot->top->flags &&
                   is_close_within(pen, pen->current, node->parent)
               ? node
               : NULL;
}

static void enter(struct hot *hot, struct hd_live_task *task, struct hd_span_node *span)
{
    struct hd_pen *pen = &hot->spans;
    task->node_to_return_to = pen->current - pen->nodes;
    while (pen->current != &pen->nodes[span->parent])
        hd_pen_leave(pen, hot->time);
    hd_pen_visit(pen, hot->time, span);
    task->entrance = HD_BY_JUMP;
    task->has_started = true;
    task->runner = hot->runner;
    task->below = hot->top;
    hot->top = task;
    log_step(hot, HD_TASK_AT, task->id, task->doing);
}

static bool create(struct hot *hot, uint64_t id, unsigned flags, uint64_t address)
{
    const struct hd_live_task *top = hot->top;
    const struct hd_directive *directive = known_directive(hot, address, HD_CONSTRUCT_TASK);
    struct hd_live_task *task = hot->tasking->spare, **near = &hot->scope->near[id % HD_NEAR_TASKS];
    if (flags & ~HD_CREATED_RUNNING || !directive || !directive->place || !task || *near || !id)
        return false;
    const bool is_in_no_span =
        top->role == HD_MEMBER_TASK && hot->spans.current == hot->spans.nodes;
    struct hd_span_node *span = flags ? span_to_start(hot, directive->place) : NULL;
    if ((is_plain(top) ? directive->base != top->base : !is_in_no_span || directive->base) ||
        (flags && !span))
        return false;
    hot->tasking->spare = task->below;
    *near = task;
    *task = (struct hd_live_task){.id = id,
                                  .directive = address,
                                  .site = directive->site,
                                  .doing = directive->site,
                                  .role = HD_PROGRAM_TASK,
                                  .base = directive->base,
                                  .place = directive->place};
    log_step(hot, HD_TASK_CREATE, id, directive->site);
    if (span)
        enter(hot, task, span);
    return true;
}

static bool start(struct hot *hot, uint64_t id)
{
    struct hd_live_task *task = hot->scope->near[id % HD_NEAR_TASKS];
    if (!task || task->id != id || task->role != HD_PROGRAM_TASK || task->flags ||
        task->has_started || task->wait)
        return false;
    struct hd_span_node *span = span_to_start(hot, task->place);
    if (span)
        enter(hot, task, span);
    return span;
}

static bool end(struct hot *hot, uint64_t next)
{
    struct hd_pen *pen = &hot->spans;
    struct hd_live_task *task = hot->top, *below = task->below,
                        **near = &hot->scope->near[task->id % HD_NEAR_TASKS];
    struct hd_span_node *back = &pen->nodes[task->node_to_return_to];
    const uint32_t base = pen->current->parent;
    if (!is_plain(task) || task->rest || task->blocked || task->wait || *near != task || !below ||
        below->id != next || below->flags || below->is_in_runtime ||
        pen->current->key.high != HD_TASK_KEY || !is_close_within(pen, back, base))
        return false;
    hd_pen_leave(pen, hot->time);
    if (back != pen->current) {
        hd_pen_step(pen, hot->time, HD_STEP_SWITCH, back);
        pen->steps = hd_put_varint(pen->steps, back->path);
    }
    log_step(hot, HD_TASK_END, task->id, 0);
    log_step(hot, HD_TASK_AT, next, below->wait ? below->wait : below->doing);
    *near = NULL;
    task->below = hot->tasking->spare;
    hot->tasking->spare = task;
    hot->top = below;
    return true;
}

static inline bool is_taskwait(const struct hot *hot, const struct hd_span_node *node)
{
    return node->key.high == HD_TASK_KEY &&
           node->key.low == (hot->tasking->wait_frames[HD_CONSTRUCT_TASKWAIT] | HD_WAIT_KEY_BIT);
}

static bool begin_wait(struct hot *hot, uint64_t address)
{
    struct hd_live_task *task = hot->top;
    const struct hd_directive *directive = known_directive(hot, address, HD_CONSTRUCT_TASKWAIT);
    struct hd_span_node *guess = hd_pen_guess(&hot->spans);
    if (!directive || !directive->site || !is_plain(task) || task->wait || task->is_in_runtime ||
        !is_taskwait(hot, guess))
        return false;
    hd_pen_enter(&hot->spans, hot->time, guess);
    task->wait = directive->site;
    task->wait_construct = HD_CONSTRUCT_TASKWAIT;
    task->has_wait_span = true;
    log_step(hot, HD_TASK_AT, task->id, task->wait);
    return true;
}

static bool end_wait(struct hot *hot)
{
    struct hd_live_task *task = hot->top;
    if (!is_plain(task) || !task->has_wait_span || task->rest || task->is_in_runtime ||
        !is_taskwait(hot, hot->spans.current))
        return false;
    hd_pen_leave(&hot->spans, hot->time);
    task->wait = task->wait_construct = task->has_wait_span = 0;
    log_step(hot, HD_TASK_JOIN_CHILDREN, task->id, 0);
    log_step(hot, HD_TASK_AT, task->id, task->doing);
    return true;
}

static bool take(struct hot *hot, enum hd_event_kind kind, uint64_t first, uint64_t second)
{
    const uint64_t own = hot->top->id;
    if (kind == HD_EVENT_TASK_CREATE)
        return create(hot, hd_word_id(first), hd_word_detail(first), second);
    if (kind == HD_EVENT_TASK_SWITCH)
        return first == hd_task_word(own, HD_SWITCH_SUSPENDS)
                   ? start(hot, second)
                   : first == hd_task_word(own, HD_SWITCH_ENDS) && end(hot, second);
    if (first != hd_task_word(own, HD_CONSTRUCT_TASKWAIT))
        return false;
    return kind == HD_EVENT_WAIT ? begin_wait(hot, second) : kind == HD_EVENT_WAKE && end_wait(hot);
}

/** Returns how many it took. With all inlined, the pens stay in registers. */
static __attribute__((flatten)) size_t take_some(struct hd_runner *runner, struct hd_lane *lane,
                                                 size_t most, int64_t until)
{
    struct hd_ring_reader *reader = &runner->thread->ring->reader;
    struct hd_task_log *log = runner->log;
    const struct hd_tick_scale scale = runner->collector->timebase.scale;
    const struct hd_slot *const first = hd_ring_slot(reader->ring, reader->position), *slot = first;
    const uint8_t tag = hd_lap_tag(reader->position);
    struct hot hot = {
        runner, runner->scope, runner->collector->tasking, runner->top, lane->pen, log->pen, 0};
    for (; slot < first + most; slot++) {
        __builtin_prefetch(slot + PREFETCH_SLOTS);
        const uint64_t header = HD_LOAD(slot->header);
        if (hd_header_tag(header) != tag)
            break;
        hot.time = hd_time_of(&scale, slot->ticks);
        if (hot.time < hot.steps.time || hot.time >= until ||
            !take(&hot, hd_header_kind(header), slot->name[0], slot->name[1]))
            break;
    }
    const size_t taken = slot - first;
    runner->top = hot.top;
    lane->pen = hot.spans;
    log->pen = hot.steps;
    log->room -= taken * MOST_TASK_STEPS;
    reader->position += taken;
    return taken;
}

void hd_drain_plain_tasks(struct hd_runner *runner, int64_t until)
{
    struct hd_thread *thread = runner->thread;
    struct hd_lane *lane = thread->spans.lane;
    struct hd_task_log *log = runner->log;
    if (!lane || !runner->top || runner->collector->calls || thread->fiber ||
        !runner->scope->is_recorded || runner->clauses.count || runner->clauses_were_awaited ||
        log->track != thread->track)
        return;
    const size_t span_room = hd_lane_pen_room(lane),
                 to_lap_end = HD_RING_SLOTS - thread->ring->reader.position % HD_RING_SLOTS;
    if (take_some(
            runner, lane,
            HD_MIN(HD_MIN(span_room / MOST_SPAN_STEPS, log->room / MOST_TASK_STEPS), to_lap_end),
            until))
        thread->end_time = HD_MAX(thread->end_time, log->pen.time);
}
