// Weaves spans and notes into each location's events.
#include "export/otf2/writer.h"
#include "store/walk.h"

#define WRITE(record, ...) \
    hd_otf2_check(writer,  \
                  OTF2_EvtWriter_##record(thread->events, NULL, thread->time, ##__VA_ARGS__))

static void switch_to(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread, uint32_t task)
{
    const struct hd_otf2_task_name name =
        task ? writer->task_names[task] : (struct hd_otf2_task_name){.creator = thread->number};
    WRITE(ThreadTaskSwitch, hd_otf2_team_of(writer, thread->group), name.creator, name.number);
}

static void enter_all(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread)
{
    for (; thread->entered < thread->regions.count; thread->entered++) {
        struct hd_otf2_open_region *open = &thread->regions.at[thread->entered];
        if (open->task)
            switch_to(writer, thread, open->task);
        if (open->is_continued)
            OTF2_AttributeList_AddUint8(writer->attributes, HD_CONTINUED_ATTRIBUTE, 1);
        hd_otf2_check(writer, OTF2_EvtWriter_Enter(thread->events, writer->attributes, thread->time,
                                                   open->region));
        open->is_continued = true;
    }
}

static void leave_down_to(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread,
                          size_t depth)
{
    while (thread->entered > depth) {
        const struct hd_otf2_open_region *open = &thread->regions.at[--thread->entered];
        WRITE(Leave, open->region);
        if (!open->task)
            continue;
        const struct hd_otf2_task_name name = writer->task_names[open->task];
        if (thread->time >= name.end && writer->graph.tasks.at[open->task].has_ended)
            WRITE(ThreadTaskComplete, hd_otf2_team_of(writer, thread->group), name.creator,
                  name.number);
        size_t outer = thread->entered;
        while (outer && !thread->regions.at[outer - 1].task)
            outer--;
        switch_to(writer, thread, outer ? thread->regions.at[outer - 1].task : 0);
    }
}

static void open_region(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread,
                        struct hd_otf2_open_region open)
{
    if (HD_PUSH(thread->regions, open))
        enter_all(writer, thread);
}

/** The innermost span, or the innermost of the others that is that region. */
static void close_region(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread, bool is_span,
                         uint32_t region)
{
    struct hd_otf2_open_region *open = thread->regions.at;
    size_t depth = thread->regions.count;
    while (depth &&
           (open[depth - 1].is_span != is_span || (!is_span && open[depth - 1].region != region)))
        depth--;
    if (!depth)
        return;
    leave_down_to(writer, thread, depth - 1);
    memmove(&open[depth - 1], &open[depth], (thread->regions.count-- - depth) * sizeof *open);
}

static void go_to(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread, int64_t time)
{
    if (time <= thread->time)
        return;
    enter_all(writer, thread);
    thread->time = time;
    writer->end = HD_MAX(writer->end, time);
}

/** Going back to a task of the same site, in the same regions, shows in no span. */
static void run_task(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread, uint32_t task)
{
    size_t depth = thread->regions.count;
    while (depth && !thread->regions.at[depth - 1].task)
        depth--;
    if (!depth || thread->regions.at[depth - 1].task == task || !writer->task_names[task].number)
        return;
    leave_down_to(writer, thread, depth - 1);
    thread->regions.at[depth - 1].task = task;
}

static void write_transfer(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread,
                           const struct hd_otf2_note *note)
{
    const uint64_t request = note->request, bytes = note->bytes, sent = note->receives ? 0 : bytes;
    if (note->kind == HD_NOTE_SEND && request)
        WRITE(MpiIsend, note->peer, note->subject, note->tag, bytes, request);
    else if (note->kind == HD_NOTE_SEND)
        WRITE(MpiSend, note->peer, note->subject, note->tag, bytes);
    else if (note->kind == HD_NOTE_SENT)
        WRITE(MpiIsendComplete, request);
    else if (note->kind == HD_NOTE_POST_RECEIVE)
        WRITE(MpiIrecvRequest, request);
    else if (note->kind == HD_NOTE_RECEIVE && request)
        WRITE(MpiIrecv, note->peer, note->subject, note->tag, bytes, request);
    else if (note->kind == HD_NOTE_RECEIVE)
        WRITE(MpiRecv, note->peer, note->subject, note->tag, bytes);
    else if (note->kind == HD_NOTE_COLLECTIVE_BEGIN && request)
        WRITE(NonBlockingCollectiveRequest, request);
    else if (note->kind == HD_NOTE_COLLECTIVE_BEGIN)
        WRITE(MpiCollectiveBegin);
    else if (request)
        WRITE(NonBlockingCollectiveComplete, note->operation, note->subject, note->peer, sent,
              bytes - sent, request);
    else
        WRITE(MpiCollectiveEnd, note->operation, note->subject, note->peer, sent, bytes - sent);
}

static void write_note(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread,
                       const struct hd_otf2_note *note)
{
    const OTF2_CommRef team = hd_otf2_team_of(writer, thread->group);
    go_to(writer, thread, note->time);
    switch (note->kind) {
    case HD_NOTE_FORK: WRITE(ThreadFork, OTF2_PARADIGM_OPENMP, note->subject); break;
    case HD_NOTE_JOIN: WRITE(ThreadJoin, OTF2_PARADIGM_OPENMP); break;
    case HD_NOTE_TEAM_BEGIN: WRITE(ThreadTeamBegin, team); __attribute__((fallthrough));
    case HD_NOTE_ENTER:
        open_region(writer, thread, (struct hd_otf2_open_region){.region = note->subject});
        break;
    case HD_NOTE_MARK:
        open_region(writer, thread, (struct hd_otf2_open_region){.region = note->subject});
        __attribute__((fallthrough));
    case HD_NOTE_LEAVE: close_region(writer, thread, false, note->subject); break;
    case HD_NOTE_TEAM_END:
        close_region(writer, thread, false, note->subject);
        WRITE(ThreadTeamEnd, team);
        break;
    case HD_NOTE_CREATE:
        enter_all(writer, thread);
        WRITE(ThreadTaskCreate, team, thread->number, writer->task_names[note->subject].number);
        break;
    case HD_NOTE_RUN: run_task(writer, thread, note->subject); break;
    case HD_NOTE_READING:
        WRITE(Metric, note->subject, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE},
              &(OTF2_MetricValue){.floating_point = note->value});
        break;
    default: write_transfer(writer, thread, note);
    }
}

static const struct hd_otf2_note *next_note(const struct hd_otf2_writer *writer,
                                            const struct hd_otf2_thread *thread, size_t ahead)
{
    const size_t place = thread->next_note + ahead;
    return place < writer->notes.count && writer->notes.at[place].track == thread->track
               ? &writer->notes.at[place]
               : NULL;
}

/** Those before that time, and those at it up to a turn. A mark waits for its span. */
static void write_notes(struct hd_otf2_writer *writer, struct hd_otf2_thread *thread, int64_t time,
                        int last_turn)
{
    for (const struct hd_otf2_note *note;
         (note = next_note(writer, thread, 0)) &&
         (note->time < time ||
          (note->time == time &&
           (note->kind == HD_NOTE_MARK ? note->span == thread->span : note->turn <= last_turn)));
         thread->next_note++)
        write_note(writer, thread, note);
}

/** The last that goes on at just this time, or 0. */
static uint32_t task_at(const struct hd_otf2_writer *writer, const struct hd_otf2_thread *thread,
                        int64_t time)
{
    uint32_t task = 0;
    const struct hd_otf2_note *note;
    for (size_t ahead = 0; (note = next_note(writer, thread, ahead)) && note->time == time; ahead++)
        task = note->kind == HD_NOTE_RUN && writer->task_names[note->subject].number ? note->subject
                                                                                     : task;
    return task;
}

static uint32_t region_of_span(struct hd_otf2_writer *writer, uint32_t path)
{
    const struct hd_function *function = hd_leaf_function(writer->run, path);
    return hd_otf2_region_of(
        writer,
        hd_is_site_kind(function->kind)
            ? hd_site_of_location(writer->run, writer->run->paths.at[path].location)
            : (struct hd_task_site){function->name, function->file, .kind = function->kind});
}

static void on_begin(void *state, int64_t time, const struct hd_context *context,
                     enum hd_span_start start)
{
    struct hd_otf2_writer *writer = state;
    const struct hd_function *function = hd_leaf_function(writer->run, context->span);
    struct hd_otf2_thread *thread = hd_filter_keeps_track(&writer->filter, context->track)
                                        ? hd_otf2_thread_of(writer, context->track)
                                        : NULL;
    const bool is_shown = thread && hd_filter_keeps(&writer->filter, context) &&
                          !hd_filter_hides(&writer->filter, function - writer->run->functions.at);
    if (!thread || !HD_PUSH(thread->shown, is_shown))
        return;
    if (is_shown) // A task runs within the team and the wait that begin with it.
        write_notes(writer, thread, time,
                    function->kind == HD_FUNCTION_TASK ? 1 + HD_NOTE_CREATE : 0);
    thread->span = context->span;
    if (!is_shown)
        return;

    go_to(writer, thread, time);
    open_region(writer, thread,
                (struct hd_otf2_open_region){
                    region_of_span(writer, context->span),
                    function->kind == HD_FUNCTION_TASK ? task_at(writer, thread, time) : 0, true,
                    start != HD_SPAN_BEGINS});
}

static void on_end(void *state, int64_t time, uint32_t track)
{
    struct hd_otf2_writer *writer = state;
    struct hd_otf2_thread *thread =
        writer->thread_of[track] ? hd_otf2_thread_of(writer, track) : NULL;
    if (!thread || !thread->shown.count)
        return;
    if (thread->shown.at[--thread->shown.count]) {
        write_notes(writer, thread, time, 1);
        go_to(writer, thread, time);
        close_region(writer, thread, true, 0);
    }
    thread->span = writer->run->paths.at[thread->span].parent;
}

static void on_point(void *state, int64_t time, const struct hd_context *context,
                     struct hd_amount amount)
{
    struct hd_otf2_writer *writer = state;
    if (!context->stack && context->span && hd_is_moment(context, amount) &&
        hd_filter_keeps(&writer->filter, context))
        hd_otf2_note(writer,
                     (struct hd_otf2_note){time, context->track, HD_NOTE_MARK,
                                           .subject = region_of_span(writer, context->span),
                                           .span = writer->run->paths.at[context->span].parent});
}

static void on_reading(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct hd_otf2_writer *writer = state;
    if (hd_filter_keeps_context(&writer->filter, context))
        hd_otf2_note(writer,
                     (struct hd_otf2_note){
                         time, context->track, HD_NOTE_READING,
                         .subject = hd_dict_put(&writer->metrics.dict, &context->metric) - 1,
                         .value = value});
}

static int compare_notes(const void *a, const void *b)
{
    const struct hd_otf2_note *one = a, *other = b;
    return one->track != other->track ? HD_COMPARE(one->track, other->track)
           : one->time != other->time ? HD_COMPARE(one->time, other->time)
           : one->turn != other->turn ? HD_COMPARE(one->turn, other->turn)
                                      : HD_COMPARE(one->serial, other->serial);
}

void hd_write_otf2_events(struct hd_otf2_writer *writer)
{
    const struct hd_range range = writer->filter.query->range;
    hd_run_walk(writer->run,
                &(struct hd_walk){range, writer, .point = on_point, .reading = on_reading});
    HD_SORT(writer->notes, compare_notes);
    for (size_t place = writer->notes.count; place-- > 0;)
        hd_otf2_thread_of(writer, writer->notes.at[place].track)->next_note = place;
    hd_run_walk(writer->run, &(struct hd_walk){range, writer, .begin = on_begin, .end = on_end});
    HD_EACH(thread, writer->threads) {
        write_notes(writer, thread, INT64_MAX, 0);
        leave_down_to(writer, thread, 0);
    }
}
