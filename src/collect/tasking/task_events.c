// Hands the events of tasks to their handlers, straight from the ring where it can.
#include "collect/tasking/tasking.h"

enum { MOST_AT_ONCE = 1024 };

/** The first thread has run the program since it began. Then OpenMP's runtime takes its time. */
static void begin_tasks(struct hd_runner *runner, int64_t time, const struct hd_event *event)
{
    struct hd_tasks_begin begin;
    memcpy(&begin, event->data, sizeof begin);
    struct hd_collector *collector = runner->collector;
    const struct hd_thread *thread = runner->thread;
    hd_note_tasks_begin(collector, thread->process, time, begin.source);
    runner->scope->is_from_gcc |= begin.source == HD_TASKS_OF_SWAPPED_OPENMP;
    const uint64_t fork_ticks = thread->ring ? thread->ring->owner.fork_ticks : 0;
    const int64_t began =
        hd_time_of(&collector->timebase.scale, HD_MAX(begin.program_began, fork_ticks));
    if (thread->tid == thread->process->pid)
        hd_running_task(runner, HD_MIN(HD_MAX(began, collector->started_at), time));
    struct hd_live_task *serial =
        begin.source == HD_TASKS_OF_API ? NULL : hd_running_task(runner, time);
    if (serial) {
        serial->is_in_runtime = true;
        hd_show_runner(runner, time);
    }
}

static void note_gap(struct hd_runner *runner, int64_t time, struct hd_bytes reason)
{
    hd_builder_problem(runner->collector->builder, "partial_graph", HD_NOTE, time, 1, "%.*s",
                       (int)HD_MIN(reason.size, 500), reason.data);
    hd_log_relation(runner, time, HD_TASK_GAP, 0, 0);
}

static void take_words(struct hd_runner *runner, int64_t time, enum hd_event_kind kind,
                       const uint64_t words[2])
{
    const struct hd_task_event event = {runner, time, hd_word_id(words[0]), words[1],
                                        hd_word_detail(words[0])};
    if (kind >= HD_EVENT_API_START)
        hd_take_api_words(kind, &event);
    else
        hd_take_openmp_words(kind, &event);
}

void hd_take_task_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        const struct hd_event *event)
{
    const struct hd_bytes text = {event->data, event->size};
    if (event->kind == HD_EVENT_NO_TASKS) {
        hd_note_no_tasks(collector, thread->process, time, text);
        return;
    }
    struct hd_runner *runner = hd_runner_of(collector, thread);
    if (!runner)
        return;
    if (thread->process->fibers.tree)
        hd_spans_at(collector, thread, time, event->stack_pointer);
    uint64_t words[2];
    switch (event->kind) {
    case HD_EVENT_TASKS_BEGIN: begin_tasks(runner, time, event); break;
    case HD_EVENT_TEAM_BEGIN: hd_begin_team(runner, time, event); break;
    case HD_EVENT_CLAUSES: hd_take_clauses(runner, time, event); break;
    case HD_EVENT_API_CREATE: hd_create_api_task(runner, time, event); break;
    case HD_EVENT_PHASE: hd_switch_phase(runner, time, &text); break;
    case HD_EVENT_TASK_GAP: note_gap(runner, time, text); break;
    case HD_EVENT_PHASE_END: hd_switch_phase(runner, time, NULL); break;
    default: take_words(runner, time, event->kind, memcpy(words, event->data, sizeof words)); break;
    }
}

static bool is_tied_here(const struct hd_runner *runner, const struct hd_live_task *task)
{
    return task && !(task->flags & HD_CREATED_UNTIED) && (!task->runner || task->runner == runner);
}

/** Whether no event of another thread could have to come before this one. */
static bool is_local(const struct hd_runner *runner, enum hd_event_kind kind,
                     const uint64_t words[2])
{
    if (!is_tied_here(runner, runner->top))
        return false;
    if (kind == HD_EVENT_TASK_CREATE)
        return true;
    if (hd_word_id(words[0]) != runner->top->id)
        return false;
    if (kind == HD_EVENT_TASK_SWITCH) // One whose event is fulfilled elsewhere must still be there.
        return hd_word_detail(words[0]) != HD_SWITCH_DETACHES &&
               is_tied_here(runner, hd_find_task(runner, hd_word_id(words[1])));
    return kind <= HD_EVENT_GROUP && hd_word_detail(words[0]) != HD_CONSTRUCT_BARRIER;
}

bool hd_drain_tasks(struct hd_collector *collector, struct hd_thread *thread, int64_t until,
                    int64_t ahead)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    const uint64_t start = reader->position;
    while (reader->position - start < MOST_AT_ONCE && !thread->process->fibers.tree) {
        hd_drain_plain_tasks(thread->runner, ahead);
        const struct hd_slot *slot = hd_ring_slot(reader->ring, reader->position);
        const uint64_t header = HD_LOAD(slot->header);
        const enum hd_event_kind kind = hd_header_kind(header);
        if (hd_header_tag(header) != hd_lap_tag(reader->position) || !hd_is_task_words(kind))
            break;
        const int64_t time = hd_time_of(&collector->timebase.scale, slot->ticks);
        const uint64_t words[] = {slot->name[0], slot->name[1]};
        if (time < 0 || time >= ahead || (time >= until && !is_local(thread->runner, kind, words)))
            break;
        thread->end_time = HD_MAX(thread->end_time, time);
        take_words(thread->runner, time, kind, words);
        reader->position++;
    }
    return reader->position != start;
}
