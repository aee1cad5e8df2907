// MPI calls and what they did, in world ranks.
//
// Only the end of a nonblocking receive says what it was, but receives are paired in the order of
// their posting. So the calls of a process are kept until its last event.
#include "base/file.h"
#include "import/otf2/converter.h"

static int32_t place_in(const struct hd_otf2_archive *archive, const struct hd_otf2_group *group,
                        uint64_t rank)
{
    for (size_t i = 0; i < group->count; i++)
        if (archive->lists.at[group->first + i] == rank)
            return (int32_t)i;
    return group->is_self ? 0 : HD_ANYONE;
}

static void look_up(struct hd_otf2_converter *converter, struct hd_otf2_known_communicator *known)
{
    const struct hd_otf2_archive *archive = converter->archive;
    const struct hd_otf2_communicator *communicator =
        HD_OTF2_FIND(archive->communicators, known->id);
    const struct hd_otf2_group *one = HD_OTF2_FIND(archive->groups, communicator->groups[0]),
                               *other = HD_OTF2_FIND(archive->groups, communicator->groups[1]);
    const uint32_t rank = converter->member.rank;
    known->is_looked_up = true;
    if (!communicator->is_defined || one == archive->groups.at)
        return;
    known->own_rank = place_in(archive, one, rank);
    known->joins_groups = other != archive->groups.at;
    known->peers = known->joins_groups && known->own_rank != HD_ANYONE ? other : one;
    known->group = one->is_self
                       ? hd_log_group(converter->comm, (known->id + 1) << 32 | rank, 1)
                       : hd_log_group(converter->comm, known->id + 1, one->count + other->count);
}

static int32_t world_rank(const struct hd_otf2_converter *converter,
                          const struct hd_otf2_group *group, uint32_t peer)
{
    const uint64_t rank = group->is_self           ? (peer ? HD_OTF2_NONE : converter->member.rank)
                          : group->has_world_ranks ? peer
                          : peer < group->count ? converter->archive->lists.at[group->first + peer]
                                                : HD_OTF2_NONE;
    return rank < converter->member.ranks ? (int32_t)rank : HD_ANYONE;
}

/** Of no kind if it is not to be followed. */
static struct hd_comm_step describe(struct hd_otf2_runner *runner,
                                    const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_known_communicator *communicator =
        hd_dict_entry(&converter->communicators.dict, &(uint64_t){event->subject});
    if (!communicator->is_looked_up)
        look_up(converter, communicator);
    struct hd_comm_step step = {
        event->kind == HD_OTF2_SEND      ? HD_COMM_SEND
        : event->kind == HD_OTF2_RECEIVE ? HD_COMM_RECEIVE
                                         : HD_COMM_COLLECTIVE,
        .group = communicator->group,
        .peer = communicator->group ? world_rank(converter, communicator->peers, event->peer)
                                    : HD_ANYONE,
        .tag = (int32_t)(event->tag & INT32_MAX), .bytes = event->bytes & INT64_MAX};
    if (step.kind == HD_COMM_COLLECTIVE && communicator->joins_groups)
        step.tag = step.tag == HD_NEEDS_BARRIER || step.tag == HD_NEEDS_ALL ? HD_NEEDS_SOME
                                                                            : HD_NEEDS_NOBODY;
    else if (step.kind == HD_COMM_COLLECTIVE && step.tag == HD_NEEDS_LOWER)
        step.peer = communicator->own_rank;
    if (communicator->group && (step.kind == HD_COMM_COLLECTIVE || step.peer != HD_ANYONE))
        return step;
    // EZTrace records messages to MPI_PROC_NULL, which is a small negative number.
    runner->location->flaws[HD_OTF2_NO_PEER] += !communicator->group || (int32_t)event->peer >= 0;
    return (struct hd_comm_step){0};
}

static void count(struct hd_otf2_runner *runner, const struct hd_comm_step *step, int sign)
{
    if (step->kind)
        hd_count_traffic(
            runner->converter->comm,
            (struct hd_traffic_key){runner->track,
                                    step->kind == HD_COMM_SEND      ? HD_SENT
                                    : step->kind == HD_COMM_RECEIVE ? HD_RECEIVED
                                                                    : HD_GIVEN_TO_COLLECTIVE,
                                    step->kind == HD_COMM_COLLECTIVE ? runner->call.location
                                                                     : (uint32_t)step->peer},
            (struct hd_amount){sign * (int64_t)step->bytes, sign});
}

/** Returns its place plus one. */
static uint32_t add_step(struct hd_otf2_runner *runner, struct hd_otf2_step step)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_call *call = &runner->call;
    if (converter->steps.count >= UINT32_MAX)
        hd_memory_note_failure();
    if (!HD_PUSH(converter->steps, step))
        return 0;
    *(call->last_step ? &converter->steps.at[call->last_step - 1].next : &call->first_step) =
        converter->steps.count;
    return call->last_step = converter->steps.count;
}

static void end_request(struct hd_otf2_runner *runner, const struct hd_otf2_event *event,
                        uint32_t place)
{
    struct hd_comm_step *begun = &runner->converter->steps.at[place - 1].step;
    const bool is_cancelled = event->kind == HD_OTF2_CANCELLED;
    // EZTrace ends a persistent send as if it were a receive.
    if (!begun->kind && (event->kind == HD_OTF2_RECEIVE || event->kind == HD_OTF2_COLLECTIVE)) {
        *begun = describe(runner, event);
        count(runner, begun, 1);
    } else if (is_cancelled) {
        count(runner, begun, -1);
    }
    begun->is_pending = begun->kind != 0;
    add_step(runner,
             (struct hd_otf2_step){{.kind = is_cancelled ? HD_COMM_CANCELLED : HD_COMM_DONE},
                                   .begun = place});
}

static void take_transfer(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_link *request =
        event->has_request ? hd_dict_entry(&runner->converter->requests.dict, &event->request)
                           : NULL;
    const bool begins = event->kind <= HD_OTF2_REQUEST;
    if (request && request->target && !begins) {
        end_request(runner, event, request->target);
        request->target = 0;
    } else if (event->kind <= HD_OTF2_COLLECTIVE) {
        struct hd_comm_step step =
            event->kind == HD_OTF2_REQUEST ? (struct hd_comm_step){0} : describe(runner, event);
        step.is_pending = request && begins && (step.kind || event->kind == HD_OTF2_REQUEST);
        count(runner, &step, 1);
        const uint32_t place = add_step(runner, (struct hd_otf2_step){.step = step});
        if (request)
            request->target = step.is_pending ? place : 0;
    }
}

void hd_begin_otf2_call(struct hd_otf2_runner *runner, uint32_t location)
{
    if (!runner->open_calls++)
        runner->call =
            (struct hd_otf2_call){runner->time, .track = runner->track,
                                  .site = runner->lane->pen.current->path, .location = location};
}

void hd_end_otf2_call(struct hd_otf2_runner *runner, uint32_t region)
{
    struct hd_otf2_converter *converter = runner->converter;
    if (!runner->open_calls || --runner->open_calls || !converter->comm)
        return;
    runner->call.end = runner->time;
    HD_PUSH(converter->calls, runner->call);
    const char *name = runner->call.first_step
                           ? NULL
                           : hd_otf2_text(converter->archive,
                                          HD_OTF2_FIND(converter->archive->regions, region)->name);
    if (name && (strcmp(name, "MPI_Init") == 0 || strcmp(name, "MPI_Init_thread") == 0)) {
        converter->member.arrived = runner->call.begin;
        converter->member.started = runner->time;
    } else if (name && strcmp(name, "MPI_Finalize") == 0) {
        converter->member.finishing = runner->call.begin;
        converter->member.finished = runner->time;
    }
}

void hd_take_otf2_transfer(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    const bool is_bare = !runner->open_calls;
    if (!converter->comm) {
        runner->location->flaws[HD_OTF2_NO_PEER]++;
        return;
    }
    if (is_bare) { // It gets a call of no length.
        const uint32_t location =
            hd_builder_named_location(converter->builder, HD_FUNCTION_MPI, hd_bytes_of("[MPI]"));
        hd_begin_otf2_call(runner, location);
        runner->call.site = hd_builder_path(converter->builder, runner->call.site, location);
    }
    take_transfer(runner, event);
    if (is_bare)
        hd_end_otf2_call(runner, HD_OTF2_NO_REFERENCE);
}

void hd_log_otf2_calls(struct hd_otf2_converter *converter, bool is_cut)
{
    struct hd_otf2_step *steps = converter->steps.at;
    int64_t *never_ended = &converter->archive->locations.at[converter->process->locations.at[0]]
                                .flaws[HD_OTF2_NEVER_RECEIVED];
    HD_EACH(call, converter->calls) {
        hd_log_call(converter->comm, HD_COMM_CALL, call->track, call->site, call->begin, call->end);
        for (uint32_t place = call->first_step; place; place = steps[place - 1].next) {
            struct hd_comm_step *step = &steps[place - 1].step;
            const uint32_t begun = steps[place - 1].begun;
            step->ticket = begun ? steps[begun - 1].step.ticket : 0;
            *never_ended += !step->kind && step->is_pending;
            if (begun ? step->ticket : step->kind)
                step->ticket = hd_log_comm_step(converter->comm, call->track, *step);
        }
    }
    if (is_cut)
        hd_log_comm_step(converter->comm, converter->member.process,
                         (struct hd_comm_step){.kind = HD_COMM_GAP});
}
