// When threads were off their CPUs, and where.
//
// The kernel tells an ordinary user of each switch, but not of its stack. So that is read from
// outside while the thread is blocked: a sighting. It counts if the wait lasted all through it.
// Waits that were too short to be seen are charged like the next such short one that was.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "collect/resources/resources.h"

#include <errno.h>
#include <stdio.h>

enum { MOST_UNSEEN = 4096, MOST_SIGHTINGS = 64, MOST_POLLED = 256 };

struct stretch {
    int64_t start, end;
    struct hd_context context;
};

struct hd_off_cpu {
    enum { RUNS, BLOCKED, PREEMPTED } state;
    bool is_doubted; // News of it may have been lost, so it may not run at all.
    int64_t began;
    struct stretch open; // The part of the wait that has not been written.
    struct sighting {
        int64_t from, to, gap; // The last since the look before.
        uint64_t stack_pointer;
        uint32_t stack; // 0 if it could not be read.
    } seen;
    HD_VECTOR(struct stretch) unseen;
    int cpu_plus_one;
    // Without perf_event: what /proc said at the last look.
    int64_t looked_at;
    uint64_t delay, turns;
};

static struct hd_off_cpu *state_of(struct hd_thread *thread)
{
    if (!thread->off_cpu && !thread->has_ended &&
        (thread->off_cpu = hd_allocate(1, sizeof *thread->off_cpu)))
        thread->off_cpu->seen.from = -1;
    return thread->off_cpu;
}

static uint32_t unsampled(struct hd_collector *collector)
{
    return hd_builder_synthetic_path(collector->builder, 0, HD_UNSAMPLED_NAME);
}

static uint32_t metric_of(struct hd_collector *collector, bool is_preempted)
{
    return hd_builder_metric(collector->builder,
                             hd_bytes_of(is_preempted ? HD_PREEMPTED_METRIC : HD_BLOCKED_METRIC),
                             "ns", HD_METRIC_STRETCHES);
}

static void write_stretch(struct hd_collector *collector, struct stretch stretch, bool is_preempted)
{
    stretch.context.metric = metric_of(collector, is_preempted);
    if (stretch.end > stretch.start)
        hd_builder_point(collector->builder, stretch.end, stretch.context,
                         (struct hd_amount){stretch.end - stretch.start, 1});
}

/** Those in the same spans as `like` get its stack. Without it, all are written as they are. */
static void write_unseen(struct hd_collector *collector, struct hd_off_cpu *state,
                         const struct hd_context *like)
{
    size_t kept = 0;
    HD_EACH(stretch, state->unseen) {
        if (like && stretch->context.span != like->span) {
            state->unseen.at[kept++] = *stretch;
            continue;
        }
        stretch->context.stack = like ? like->stack : stretch->context.stack;
        write_stretch(collector, *stretch, false);
    }
    if (like && kept < state->unseen.count)
        hd_builder_problem(collector->builder, "short_waits", HD_NOTE, collector->now,
                           (int64_t)(state->unseen.count - kept),
                           "waits were too short for their stacks to be read; their time is exact, "
                           "and is shared out as that of the short ones that were read");
    state->unseen.count = kept;
}

/** Returns its context, which has no stack but [unsampled] unless that is known. */
static struct hd_context write_open(struct hd_collector *collector, struct hd_thread *thread,
                                    int64_t until, bool is_over)
{
    struct hd_off_cpu *state = thread->off_cpu;
    const struct sighting *seen = &state->seen;
    const bool is_seen = state->state == BLOCKED && seen->stack && seen->from >= state->began &&
                         (seen->to <= until || !hd_uses_perf(collector));
    if (is_seen && hd_uses_perf(collector) && !thread->has_ended) // It may be on a fiber.
        state->open.context = hd_context_at(collector, thread, until, seen->stack_pointer);
    struct stretch stretch = {state->open.start, until, state->open.context};
    stretch.context.stack = (is_seen                     ? seen->stack
                             : state->state == PREEMPTED ? thread->sampled_stack
                                                         : 0)
                                ?: unsampled(collector);
    state->open.start = HD_MAX(state->open.start, until);
    if (!collector->options->watches_blocked || !hd_is_recorded(collector, thread->process))
        return stretch.context;
    if (is_over && state->state == BLOCKED && !is_seen && seen->from < state->began) {
        if (state->unseen.count == MOST_UNSEEN)
            write_unseen(collector, state, NULL);
        HD_PUSH(state->unseen, stretch);
        hd_stay_alert(collector);
        return stretch.context;
    }
    write_stretch(collector, stretch, state->state == PREEMPTED);
    if (is_over && is_seen && until - state->began < seen->gap + seen->gap / 4)
        write_unseen(collector, state, &stretch.context);
    return stretch.context;
}

void hd_switch_out(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   bool is_preempted)
{
    struct hd_off_cpu *state = state_of(thread);
    if (!state)
        return;
    hd_drain_thread(collector, thread, time);
    state->state = is_preempted ? PREEMPTED : BLOCKED;
    state->is_doubted = false;
    state->began = time;
    state->open = (struct stretch){time, time, hd_latest_context(thread)};
}

void hd_switch_in(struct hd_collector *collector, struct hd_thread *thread, int64_t time, int cpu)
{
    struct hd_off_cpu *state = state_of(thread);
    if (!state)
        return;
    if (state->state != RUNS) {
        struct hd_context context = write_open(collector, thread, time, true);
        const bool is_counted =
            hd_uses_perf(collector) && hd_is_recorded(collector, thread->process);
        if (is_counted)
            hd_count_switch(collector, HD_COUNTS_SWITCHES, time, context);
        if (is_counted && state->cpu_plus_one && state->cpu_plus_one != cpu + 1)
            hd_count_switch(collector, HD_COUNTS_MIGRATIONS, time, context);
        if (is_counted && state->state == BLOCKED && collector->options->watches_blocked) {
            context.metric = hd_sampled_metric(collector, HD_BLOCKED_COUNT_METRIC, "count");
            hd_tally(collector, time, context, 1);
        }
    }
    state->state = RUNS;
    state->is_doubted = false;
    state->cpu_plus_one = cpu + 1;
}

static int64_t clock_of(const struct hd_collector *collector)
{
    return hd_now() - collector->timebase.origin;
}

static bool read_about(const struct hd_thread *thread, const char *name, struct hd_buffer *text)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->process->pid, thread->tid, name);
    return hd_read_file(path, text);
}

/** False if it is running. */
static bool sight(struct hd_collector *collector, struct hd_thread *thread, int64_t gap,
                  struct hd_buffer *text)
{
    struct sighting seen = {.from = clock_of(collector), .gap = gap};
    const bool is_read = read_about(thread, "syscall", text);
    if (!is_read && (errno == EACCES || errno == EPERM))
        hd_tell_unreadable_stacks(collector);
    // "running"; or a call with its arguments, then the stack pointer and the program counter.
    struct hd_bytes rest = hd_trimmed(hd_buffer_bytes(text)), counter, pointer;
    uint64_t address = 0;
    const bool is_blocked = is_read && hd_cut_last(&rest, ' ', &counter) &&
                            hd_cut_last(&rest, ' ', &pointer) &&
                            hd_is_number(counter, 16, &address) &&
                            hd_is_number(pointer, 16, &seen.stack_pointer) && address;
    if (is_blocked)
        seen.stack = hd_stack_of_blocked(collector, thread, address, seen.stack_pointer);
    seen.to = clock_of(collector);
    if (is_blocked || !is_read)
        thread->off_cpu->seen = seen;
    return is_blocked;
}

/** In place of the kernel's news. A change is taken to lie halfway between two looks. */
static void poll_thread(struct hd_collector *collector, struct hd_thread *thread,
                        struct hd_buffer *text)
{
    struct hd_off_cpu *state = thread->off_cpu;
    const int64_t now = clock_of(collector),
                  middle = state->looked_at ? (state->looked_at + now) / 2 : now;
    uint64_t numbers[3] = {0}; // Its time on a CPU, its time waiting for one, and its turns.
    struct hd_bytes rest =
        read_about(thread, "schedstat", text) ? hd_buffer_bytes(text) : hd_bytes_of("");
    for (size_t i = 0; i < HD_COUNT(numbers); i++)
        hd_take_number(&rest, 10, &numbers[i]);
    if (state->looked_at && numbers[1] > state->delay &&
        hd_is_recorded(collector, thread->process)) {
        struct hd_context context = hd_latest_context(thread);
        context.metric = metric_of(collector, true);
        context.stack = thread->sampled_stack ?: unsampled(collector);
        hd_tally(collector, collector->now, context, (int64_t)(numbers[1] - state->delay));
    }
    if (state->state != BLOCKED || !numbers[2] || numbers[2] != state->turns) {
        hd_switch_in(collector, thread, middle, 0);
        if (sight(collector, thread, 0, text)) {
            hd_switch_out(collector, thread, middle, false);
            state->open.context =
                hd_context_at(collector, thread, middle, state->seen.stack_pointer);
        }
    }
    state->looked_at = now;
    state->delay = numbers[1];
    state->turns = numbers[2];
}

static void settle_doubt(struct hd_collector *collector, struct hd_thread *thread,
                         struct hd_buffer *text)
{
    thread->off_cpu->is_doubted = false;
    if (sight(collector, thread, 0, text))
        hd_switch_out(collector, thread, collector->now, false);
}

void hd_look_at_threads(struct hd_collector *collector)
{
    struct hd_resources *resources = &collector->resources;
    const int64_t gap = collector->now - resources->looked_at;
    if (gap < HD_ALERT_SLEEP / 2)
        return;
    resources->looked_at = collector->now;
    const uint32_t turns = collector->followed.thread_by_tid.count / MOST_POLLED + 1,
                   turn = resources->looks++;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    int sightings = 0;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
            const struct hd_off_cpu *state = thread->has_ended ? NULL : state_of(thread);
            if (state && !hd_uses_perf(collector) && process->pid_is_ours &&
                (thread->track + turn) % turns == 0)
                poll_thread(collector, thread, &text);
            else if (state && hd_uses_perf(collector) && state->state == BLOCKED &&
                     state->seen.from < state->began && sightings++ < MOST_SIGHTINGS)
                sight(collector, thread, gap, &text);
            else if (state && state->is_doubted && sightings++ < MOST_SIGHTINGS)
                settle_doubt(collector, thread, &text);
        }
    }
    if (sightings > MOST_SIGHTINGS || !hd_uses_perf(collector))
        hd_stay_alert(collector);
}

void hd_write_off_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    if (!thread->off_cpu)
        return;
    if (thread->off_cpu->state != RUNS)
        write_open(collector, thread, time, false);
    write_unseen(collector, thread->off_cpu, NULL);
}

void hd_forget_off_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    hd_write_off_cpu(collector, thread, time);
    if (thread->off_cpu)
        free(thread->off_cpu->unseen.at);
    free(HD_MOVE(thread->off_cpu));
}

void hd_doubt_off_cpu(struct hd_collector *collector, struct hd_thread *thread)
{
    if (!thread->off_cpu)
        return;
    hd_write_off_cpu(collector, thread, 0);
    thread->off_cpu->state = RUNS;
    thread->off_cpu->cpu_plus_one = 0;
    thread->off_cpu->is_doubted = true;
}
