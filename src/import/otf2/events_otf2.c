// A location's events, through libotf2.
#include "import/otf2/archive.h"
#include "import/otf2/library_otf2.h"
#include "store/comm_steps.h"

// libotf2 fixes the arguments of callbacks, and most are of no use here.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

enum { BATCH = 512 };

struct hd_otf2_source {
    struct hd_otf2_reader *reader;
    struct hd_otf2_location *location;
    OTF2_EvtReader *events;
    struct hd_otf2_batch *batch;
    uint64_t understood;
};

struct hd_otf2_reader {
    const struct hd_otf2_archive *archive;
    OTF2_Reader *library;
    OTF2_EvtReaderCallbacks *callbacks;
    HD_VECTOR(struct hd_otf2_source *) sources;
};

static uint64_t number_of(OTF2_Type type, OTF2_AttributeValue value)
{
    switch (type) {
    case OTF2_TYPE_UINT8:
    case OTF2_TYPE_INT8: return value.uint8;
    case OTF2_TYPE_UINT16:
    case OTF2_TYPE_INT16: return value.uint16;
    case OTF2_TYPE_UINT32:
    case OTF2_TYPE_INT32:
    case OTF2_TYPE_STRING: return value.uint32;
    case OTF2_TYPE_UINT64:
    case OTF2_TYPE_INT64: return value.uint64;
    default: return HD_OTF2_NONE;
    }
}

static uint32_t keep_attributes(struct hd_otf2_source *source, const OTF2_AttributeList *list)
{
    const struct hd_otf2_archive *archive = source->reader->archive;
    struct hd_otf2_attributes attributes;
    memset(&attributes, 0xff, sizeof attributes);
    for (uint32_t i = 0, count = OTF2_AttributeList_GetNumberOfElements(list); i < count; i++) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        const uint32_t known =
            OTF2_AttributeList_GetAttributeByIndex(list, i, &id, &type, &value) == OTF2_SUCCESS
                ? hd_dict_find(&archive->attributes.dict, &(uint64_t){id})
                : 0;
        if (known)
            attributes.at[archive->attributes.at[known].target] = number_of(type, value);
    }
    return HD_PUSH(source->batch->attributes, attributes) ? source->batch->attributes.count : 0;
}

static inline OTF2_CallbackCode add(struct hd_otf2_source *source, const OTF2_AttributeList *list,
                                    struct hd_otf2_event event)
{
    if (source->reader->archive->dialect != HD_OTF2_STANDARD ||
        OTF2_AttributeList_GetNumberOfElements(list))
        event.attributes = keep_attributes(source, list);
    source->understood++;
    return HD_PUSH(source->batch->events, event) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

#define CALLBACK(name, ...)                                                                      \
    static OTF2_CallbackCode on_##name(OTF2_LocationRef location, OTF2_TimeStamp tick,           \
                                       uint64_t position, void *state, OTF2_AttributeList *list, \
                                       ##__VA_ARGS__)
#define ADD(...) add(state, list, (struct hd_otf2_event){.tick = tick, .kind = __VA_ARGS__})

static uint32_t region_of_context(const struct hd_otf2_source *source, uint32_t context)
{
    const struct hd_otf2_archive *archive = source->reader->archive;
    const struct hd_otf2_link *link = HD_OTF2_FIND(archive->contexts, context);
    return link == archive->contexts.at ? HD_OTF2_NO_REFERENCE : link->target;
}

static enum hd_comm_pattern pattern_of(OTF2_CollectiveOp operation, bool has_data)
{
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER: return HD_NEEDS_BARRIER;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV: return has_data ? HD_NEEDS_ROOT : HD_NEEDS_NOBODY;
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
    case OTF2_COLLECTIVE_OP_REDUCE: return has_data ? HD_GIVES_ROOT : HD_NEEDS_NOBODY;
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK: return has_data ? HD_NEEDS_ALL : HD_NEEDS_SOME;
    case OTF2_COLLECTIVE_OP_EXSCAN:
    case OTF2_COLLECTIVE_OP_SCAN: return has_data ? HD_NEEDS_LOWER : HD_NEEDS_NOBODY;
    default: return HD_NEEDS_SOME;
    }
}

// clang-format off
CALLBACK(moment) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(flush, OTF2_TimeStamp stop) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(test, uint64_t request) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(handle, OTF2_CommRef communicator) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(thread, OTF2_CommRef contingent, uint64_t number) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(program_end, int64_t status) { return ADD(HD_OTF2_MOMENT); }
CALLBACK(enter, OTF2_RegionRef region) { return ADD(HD_OTF2_ENTER, region); }
CALLBACK(leave, OTF2_RegionRef region) { return ADD(HD_OTF2_LEAVE, region); }
CALLBACK(fork, OTF2_Paradigm model, uint32_t threads) { return ADD(HD_OTF2_FORK); }
CALLBACK(join, OTF2_Paradigm model) { return ADD(HD_OTF2_JOIN); }
CALLBACK(team_begin, OTF2_CommRef team) { return ADD(HD_OTF2_TEAM_BEGIN, team); }
CALLBACK(team_end, OTF2_CommRef team) { return ADD(HD_OTF2_TEAM_END, team); }
// clang-format on

CALLBACK(program, OTF2_StringRef name, uint32_t count, const OTF2_StringRef *arguments)
{
    return ADD(HD_OTF2_PROGRAM, name);
}

CALLBACK(measurement, OTF2_MeasurementMode mode)
{
    return ADD(mode == OTF2_MEASUREMENT_OFF ? HD_OTF2_PAUSE : HD_OTF2_MOMENT);
}

CALLBACK(enter_context, OTF2_CallingContextRef context, uint32_t distance)
{
    return ADD(HD_OTF2_ENTER, region_of_context(state, context));
}

CALLBACK(leave_context, OTF2_CallingContextRef context)
{
    return ADD(HD_OTF2_LEAVE, region_of_context(state, context));
}

#define MESSAGE uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes
#define COLLECTIVE                                                                        \
    OTF2_CollectiveOp operation, OTF2_CommRef communicator, uint32_t root, uint64_t sent, \
        uint64_t received
#define TASK OTF2_CommRef team, uint32_t creator, uint32_t number
#define REQUEST .request = request, .has_request = true

// clang-format off
CALLBACK(send, MESSAGE) { return ADD(HD_OTF2_SEND, communicator, peer, tag, bytes); }
CALLBACK(receive, MESSAGE) { return ADD(HD_OTF2_RECEIVE, communicator, peer, tag, bytes); }
CALLBACK(request, uint64_t request) { return ADD(HD_OTF2_REQUEST, REQUEST); }
CALLBACK(sent, uint64_t request) { return ADD(HD_OTF2_SENT, REQUEST); }
CALLBACK(cancelled, uint64_t request) { return ADD(HD_OTF2_CANCELLED, REQUEST); }
CALLBACK(create, TASK) { return ADD(HD_OTF2_TASK_CREATE, team, creator, number); }
CALLBACK(switch, TASK) { return ADD(HD_OTF2_TASK_SWITCH, team, creator, number); }
CALLBACK(complete, TASK) { return ADD(HD_OTF2_TASK_COMPLETE, team, creator, number); }
// clang-format on

CALLBACK(start_send, MESSAGE, uint64_t request)
{
    return ADD(HD_OTF2_SEND, communicator, peer, tag, bytes, REQUEST);
}

CALLBACK(end_receive, MESSAGE, uint64_t request)
{
    return ADD(HD_OTF2_RECEIVE, communicator, peer, tag, bytes, REQUEST);
}

CALLBACK(collective, COLLECTIVE)
{
    return ADD(HD_OTF2_COLLECTIVE, communicator, root, pattern_of(operation, sent || received),
               sent ?: received);
}

CALLBACK(end_collective, COLLECTIVE, uint64_t request)
{
    return ADD(HD_OTF2_COLLECTIVE, communicator, root, pattern_of(operation, sent || received),
               sent ?: received, REQUEST);
}

CALLBACK(metric, OTF2_MetricRef metric, uint8_t count, const OTF2_Type *types,
         const OTF2_MetricValue *values)
{
    struct hd_otf2_source *source = state;
    const struct hd_otf2_archive *archive = source->reader->archive;
    const struct hd_otf2_link *instance = HD_OTF2_FIND(archive->metric_instances, metric);
    const uint64_t id = instance == archive->metric_instances.at ? metric : instance->target;
    const struct hd_otf2_link *class = HD_OTF2_FIND(archive->metric_classes, id);
    const uint64_t *members = class == archive->metric_classes.at
                                  ? (const uint64_t[]){0}
                                  : &archive->lists.at[class->target];
    source->understood++;
    for (uint8_t i = 0; i < count; i++)
        HD_PUSH(source->batch->events,
                (struct hd_otf2_event){
                    tick, HD_OTF2_METRIC, i < *members ? members[1 + i] : HD_OTF2_NO_REFERENCE,
                    .peer = hd_dict_find(&archive->remote_instances.dict, &(uint64_t){metric}),
                    .value = types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                             : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                           : (double)values[i].unsigned_int,
                    .is_strict = hd_dict_find(&archive->strict_metrics.dict, &id)});
    return OTF2_CALLBACK_SUCCESS;
}

static void set_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
#define SET(record, name) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, on_##name)
    SET(BufferFlush, flush);
    SET(MeasurementOnOff, measurement);
    SET(ProgramBegin, program);
    SET(ProgramEnd, program_end);
    SET(Enter, enter);
    SET(Leave, leave);
    SET(CallingContextEnter, enter_context);
    SET(CallingContextLeave, leave_context);
    SET(Metric, metric);
    SET(MpiSend, send);
    SET(MpiIsend, start_send);
    SET(MpiIsendComplete, sent);
    SET(MpiIrecvRequest, request);
    SET(MpiRecv, receive);
    SET(MpiIrecv, end_receive);
    SET(MpiRequestTest, test);
    SET(MpiRequestCancelled, cancelled);
    SET(MpiCollectiveBegin, moment);
    SET(MpiCollectiveEnd, collective);
    SET(NonBlockingCollectiveRequest, request);
    SET(NonBlockingCollectiveComplete, end_collective);
    SET(CommCreate, handle);
    SET(CommDestroy, handle);
    SET(ThreadCreate, thread);
    SET(ThreadBegin, thread);
    SET(ThreadWait, thread);
    SET(ThreadEnd, thread);
    SET(ThreadFork, fork);
    SET(ThreadJoin, join);
    SET(ThreadTeamBegin, team_begin);
    SET(ThreadTeamEnd, team_end);
    SET(ThreadTaskCreate, create);
    SET(ThreadTaskSwitch, switch);
    SET(ThreadTaskComplete, complete);
#undef SET
}

struct hd_otf2_reader *hd_open_otf2_reader(const struct hd_otf2_archive *archive)
{
    struct hd_otf2_reader *reader = hd_allocate(1, sizeof *reader);
    if (!reader)
        return NULL;
    *reader = (struct hd_otf2_reader){archive, hd_open_otf2_anchor(archive->linked_anchor),
                                      .callbacks = OTF2_EvtReaderCallbacks_New()};
    if (!reader->library || !reader->callbacks) {
        hd_close_otf2_reader(reader);
        return NULL;
    }
    set_callbacks(reader->callbacks);
    OTF2_Reader_OpenDefFiles(reader->library);
    OTF2_Reader_OpenEvtFiles(reader->library);
    return reader;
}

void hd_close_otf2_reader(struct hd_otf2_reader *reader)
{
    if (!reader)
        return;
    OTF2_Reader_Close(reader->library);
    OTF2_EvtReaderCallbacks_Delete(reader->callbacks);
    HD_EACH(source, reader->sources)
        free(*source);
    free(reader->sources.at);
    free(reader);
}

/** The library keeps their mappings and offsets, for the events. */
static void read_own_definitions(OTF2_Reader *library, struct hd_otf2_location *location)
{
    struct hd_otf2_file *file = &location->definitions;
    OTF2_DefReader *source = OTF2_Reader_GetDefReader(library, location->id);
    const OTF2_ErrorCode code =
        source
            ? OTF2_Reader_ReadLocalDefinitions(library, source, file->framing.records, &file->taken)
            : OTF2_ERROR_FILE_CAN_NOT_OPEN;
    file->refusal = code == OTF2_SUCCESS ? NULL : OTF2_Error_GetDescription(code);
    if (source)
        OTF2_Reader_CloseDefReader(library, source);
}

struct hd_otf2_source *hd_open_otf2_source(struct hd_otf2_reader *reader,
                                           struct hd_otf2_location *location)
{
    if (!location->events.framing.records)
        return NULL;
    if (location->definitions.framing.records)
        read_own_definitions(reader->library, location);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader->library, location->id);
    location->events.refusal = events ? NULL : "it cannot be opened";
    struct hd_otf2_source *source = events ? hd_allocate(1, sizeof *source) : NULL;
    if (!source || !HD_PUSH(reader->sources, source)) {
        free(source);
        return NULL;
    }
    *source = (struct hd_otf2_source){reader, location, .events = events};
    OTF2_Reader_RegisterEvtCallbacks(reader->library, events, reader->callbacks, source);
    return source;
}

bool hd_read_otf2_batch(struct hd_otf2_source *source, struct hd_otf2_batch *batch)
{
    struct hd_otf2_file *file = &source->location->events;
    batch->events.count = batch->attributes.count = 0;
    source->batch = batch;
    while (!batch->events.count && !file->refusal && file->taken < file->framing.records) {
        const uint64_t wanted = HD_MIN(BATCH, file->framing.records - file->taken);
        uint64_t taken = source->understood = 0;
        const OTF2_ErrorCode code =
            OTF2_Reader_ReadLocalEvents(source->reader->library, source->events, wanted, &taken);
        if (code != OTF2_SUCCESS || taken != wanted)
            file->refusal =
                OTF2_Error_GetDescription(code == OTF2_SUCCESS ? OTF2_ERROR_END_OF_BUFFER : code);
        file->taken += HD_MAX(taken, source->understood);
        source->location->flaws[HD_OTF2_NOT_SHOWN] +=
            taken > source->understood ? (int64_t)(taken - source->understood) : 0;
    }
    return batch->events.count > 0;
}
// NOLINTEND(misc-unused-parameters)
