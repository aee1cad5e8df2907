// What is kept of each kind of record.
#include "base/hash.h"
#include "base/launcher.h"
#include "import/legion/records.h"

#define FIELD(name) (record->values[HD_FIELD_##name])
#define HAS(name) (record->has[HD_FIELD_##name])
/** Four years. A time past it is no time at all. */
#define LATEST (INT64_C(1) << 57)

enum { MOST_ITEMS = 1 << 30, NEAR_ITEMS = 4096, GENERATIONS = 1 << 20 };
enum { IMPLICIT = HD_ACTIVITY_KIND_COUNT, PROFILERS };

const char *const hd_legion_settings[] = {
    "a debug build",    "Legion Spy",     "logs of garbage collection", "-lg:inorder",
    "a safe mapper",    "a safe runtime", "safe control replication",   "checks of partitions",
    "checks of bounds", "resilience"};

static const char *keep(struct hd_legion_log *log, struct hd_bytes text)
{
    return hd_interned(&log->texts, hd_intern(&log->texts, text)).data;
}

static void take_machine(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    if (FIELD(node_id) >= FIELD(num_nodes) || FIELD(num_nodes) > HD_MOST_RANKS)
        return;
    log->node = (int64_t)FIELD(node_id);
    log->nodes = (int64_t)FIELD(num_nodes);
    log->version = HAS(version) ? (uint32_t)FIELD(version) : log->version;
    log->process = HAS(process_id) ? (int64_t)(uint32_t)FIELD(process_id) : -1;
    log->host_name = record->text.size ? keep(log, record->text) : NULL;
    log->host =
        log->host_name
            ? (int64_t)(XXH3_64bits_withSeed(log->host_name, record->text.size, FIELD(host_id)) >>
                        1)
            : -1;
}

static void take_setting(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    if (HAS(zero_time))
        log->zero_time = FIELD(zero_time) <= HD_LATEST_TIME ? (int64_t)FIELD(zero_time) : -1;
    if (HAS(calibration_err))
        log->calibration = (int64_t)FIELD(calibration_err);
    for (size_t i = 0; i < HD_COUNT(hd_legion_settings); i++)
        log->slow_settings |= (record->values[HD_FIELD_debug + i] != 0) << i;
}

static void take_fact(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    // Each record has only one field of each sum.
    struct hd_legion_fact fact = {record->subject,
                                  FIELD(task_id) + FIELD(provenance) + FIELD(backtrace_id) +
                                      FIELD(proc_id) + FIELD(mem_id) + FIELD(unique_id) +
                                      FIELD(ispace_id),
                                  FIELD(variant_id) + FIELD(field_id) + FIELD(tree_id),
                                  keep(log, record->text),
                                  FIELD(kind),
                                  FIELD(capacity),
                                  FIELD(overwrite)};
    if (fact.table >= HD_LEGION_META_KINDS && fact.table <= HD_LEGION_RUNTIME_CALLS) {
        fact.id = FIELD(kind);
        fact.number = FIELD(message);
    }
    HD_PUSH(log->facts, fact);
}

static void take_operation(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    struct hd_legion_operation operation = {FIELD(op_id), FIELD(parent_id), FIELD(provenance),
                                            record->subject};
    if (record->text.size) { // Before 24.06 it is the text itself.
        const size_t known = log->texts.items.count;
        const char *text = keep(log, record->text);
        operation.provenance = XXH3_64bits(text, strlen(text));
        if (log->texts.items.count > known || !log->operations.count ||
            log->operations.at[log->operations.count - 1].provenance != operation.provenance)
            HD_PUSH(log->facts, (struct hd_legion_fact){HD_LEGION_PROVENANCES, operation.provenance,
                                                        .text = text});
    }
    HD_PUSH(log->operations, operation);
}

uint32_t hd_legion_place(struct hd_legion_log *log, uint32_t kind, uint64_t id, uint64_t target)
{
    return hd_dict_put(&log->places.dict,
                       &(struct hd_legion_place){.kind = kind, .id = id, .target = target});
}

static uint32_t type_of(struct hd_legion_log *log, struct hd_legion_type type)
{
    return hd_dict_put(&log->types.dict, &type);
}

/** Mends the order of its times, or leaves it out if its start and its stop make no sense. */
static void add_item(struct hd_legion_log *log, struct hd_legion_item item)
{
    const bool is_lost = (uint64_t)item.start > LATEST || (uint64_t)item.stop > LATEST;
    if (HD_UNLIKELY(is_lost || item.stop < item.start || item.ready > item.start ||
                    item.create > item.ready || item.create < HD_NO_TIME)) {
        log->flaws[HD_FLAW_ORDER]++;
        item.stop = HD_MAX(item.stop, item.start);
        item.ready = item.ready < 0 ? HD_NO_TIME : HD_MIN(item.ready, item.start);
        item.create = item.create < 0 ? HD_NO_TIME : HD_MIN(item.create, item.ready);
    }
    if (log->items.count >= MOST_ITEMS)
        hd_memory_note_failure();
    if (!is_lost && HD_PUSH(log->items, item))
        log->last_time = HD_MAX(log->last_time, item.stop);
}

static struct hd_legion_item item_of(const struct hd_legion_record *record, uint8_t kind)
{
    const int64_t ready = HAS(ready) ? (int64_t)FIELD(ready) : HD_NO_TIME;
    return (struct hd_legion_item){HAS(create) ? (int64_t)FIELD(create) : HD_NO_TIME,
                                   ready,
                                   (int64_t)FIELD(start),
                                   (int64_t)FIELD(stop),
                                   FIELD(fevent),
                                   FIELD(creator),
                                   FIELD(critical),
                                   FIELD(op_id),
                                   HAS(size) ? (int64_t)HD_MIN(FIELD(size), LATEST) : -1,
                                   .kind = kind};
}

static void add_kernel(struct hd_legion_log *log, const struct hd_legion_record *record,
                       struct hd_legion_item host, struct hd_legion_type type)
{
    type.kind = HD_ACTIVITY_KERNEL;
    // A device's clock may give its start after its stop.
    const uint64_t start =
        HD_MIN(FIELD(gpu_start),
               FIELD(gpu_stop) - (FIELD(gpu_start) > FIELD(gpu_stop) && FIELD(gpu_stop)));
    add_item(log, (struct hd_legion_item){
                      HD_NO_TIME, HD_NO_TIME, (int64_t)start, (int64_t)FIELD(gpu_stop),
                      .creator = host.event, .operation = host.operation, .detail = -1,
                      .type = type_of(log, type),
                      .place = hd_legion_place(log, HD_LEGION_DEVICE, FIELD(proc_id), 0),
                      .kind = type.kind});
}

static void take_task(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    const uint8_t subject = record->subject;
    const struct hd_legion_type type = {FIELD(task_id) + FIELD(lg_id), FIELD(variant_id),
                                        subject == IMPLICIT    ? HD_ACTIVITY_TASK
                                        : subject == PROFILERS ? HD_ACTIVITY_RUNTIME_TASK
                                                               : subject,
                                        subject == IMPLICIT, .is_profilers = subject == PROFILERS};
    struct hd_legion_item item = item_of(record, type.kind);
    item.type = type_of(log, type);
    item.place = hd_legion_place(log, HD_LEGION_PROCESSOR, FIELD(proc_id), 0);
    item.detail = HAS(spawn) && FIELD(spawn) <= LATEST ? (int64_t)FIELD(spawn) : -1;
    log->places.at[item.place].has_explicit_work |= subject != IMPLICIT;
    log->flaws[HD_FLAW_ZERO_ID] += (HAS(fevent) && !item.event) ||
                                   (subject == HD_ACTIVITY_TASK && HAS(creator) && !item.creator);
    add_item(log, item);
    if (HAS(gpu_start))
        add_kernel(log, record, item, type);
}

static void take_transfer(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    struct hd_legion_item item = item_of(record, record->subject);
    item.type = type_of(log, (struct hd_legion_type){FIELD(part_op), .kind = item.kind});
    if (item.kind == HD_ACTIVITY_PARTITION)
        item.place = hd_legion_place(log, HD_LEGION_PARTITIONS, 0, 0);
    else if (HAS(dst)) // Later versions have a record for each route.
        item.place = hd_legion_place(log, HAS(src) ? HD_LEGION_CHANNEL : HD_LEGION_FILLS,
                                     FIELD(src), FIELD(dst));
    add_item(log, item);
}

static void take_instance(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    struct hd_legion_item item = item_of(record, HD_ACTIVITY_INSTANCE);
    item.start = item.ready;
    item.stop = (int64_t)FIELD(destroy);
    item.event = FIELD(inst_uid);
    item.type = type_of(log, (struct hd_legion_type){.kind = item.kind});
    item.place = hd_legion_place(log, HD_LEGION_MEMORY, FIELD(mem_id), 0);
    add_item(log, item);
}

static void take_route(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    HD_PUSH(log->routes, (struct hd_legion_route){FIELD(fevent),
                                                  FIELD(src),
                                                  FIELD(dst),
                                                  {FIELD(src_inst), FIELD(dst_inst)},
                                                  FIELD(num_hops),
                                                  FIELD(indirect)});
}

static void take_content(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    HD_PUSH(log->contents, (struct hd_legion_content){FIELD(inst_uid), FIELD(fspace_id),
                                                      FIELD(ispace_id) + FIELD(field_id),
                                                      FIELD(tree_id), HAS(field_id)});
}

/** The one join in which order matters: it belongs to the latest task of its kind and operation. */
static uint64_t owner_of_meta_wait(const struct hd_legion_log *log,
                                   const struct hd_legion_record *record)
{
    for (size_t id = log->items.count; id > 0 && log->items.count - id < NEAR_ITEMS; id--) {
        const struct hd_legion_item *item = &log->items.at[id - 1];
        const struct hd_legion_type *type = &log->types.at[item->type];
        if (item->operation == FIELD(op_id) && type->id == FIELD(lg_id) && !type->is_profilers &&
            (item->kind == HD_ACTIVITY_RUNTIME_TASK || item->kind == HD_ACTIVITY_HANDLER))
            return id;
    }
    return 0;
}

static void take_wait(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    const bool is_of_task = record->subject == HD_ACTIVITY_TASK;
    HD_PUSH(log->waits,
            (struct hd_legion_wait){
                is_of_task ? FIELD(op_id) : owner_of_meta_wait(log, record),
                HD_MIN(FIELD(wait_start), LATEST), HD_MIN(FIELD(wait_ready), LATEST),
                HD_MIN(FIELD(wait_end), LATEST), FIELD(wait_event), .is_of_task = is_of_task});
}

static void take_backtrace(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    log->flaws[HD_FLAW_ZERO_ID] += !FIELD(fevent);
    HD_PUSH(log->backtraces,
            (struct hd_legion_backtrace){FIELD(fevent), FIELD(wait_event), FIELD(backtrace_id)});
}

static void take_call(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    const bool is_lost = FIELD(start) > LATEST || FIELD(stop) > LATEST;
    log->flaws[HD_FLAW_ORDER] += is_lost || FIELD(stop) < FIELD(start);
    if (!is_lost)
        HD_PUSH(log->calls,
                (struct hd_legion_call){
                    FIELD(fevent), (int64_t)FIELD(start),
                    (int64_t)HD_MAX(FIELD(start), FIELD(stop)),
                    .type = type_of(log, (struct hd_legion_type){FIELD(kind) + FIELD(provenance),
                                                                 .kind = record->subject}),
                    .place = hd_legion_place(log, HD_LEGION_PROCESSOR, FIELD(proc_id), 0)});
}

static void take_event(struct hd_legion_log *log, const struct hd_legion_record *record)
{
    struct hd_legion_event event = {
        FIELD(result) + FIELD(external), FIELD(fevent),
        HD_MIN(FIELD(performed) + FIELD(trigger) + FIELD(triggered), LATEST),
        .first_input = log->inputs.count, .kind = record->subject};
    log->flaws[HD_FLAW_ZERO_ID] += !event.id;
    const bool follows_generation = event.kind == HD_CAUSE_ARRIVAL && event.id % GENERATIONS > 1;
    const uint64_t inputs[] = {FIELD(precondition), FIELD(pre0),
                               FIELD(pre1),         FIELD(pre2),
                               FIELD(pre3),         follows_generation ? event.id - 1 : 0};
    for (size_t i = 0; i < HD_COUNT(inputs); i++)
        event.inputs += inputs[i] && HD_PUSH(log->inputs, inputs[i]);
    if (log->inputs.count >= UINT32_MAX)
        hd_memory_note_failure();
    if (event.id)
        HD_PUSH(log->events, event);
}

static const struct {
    const char *name;
    hd_legion_handler *handle;
    uint8_t subject;
} handlers[] = {
    {"MachineDesc", take_machine, 0},
    {"ZeroTime", take_setting, 0},
    {"CalibrationErr", take_setting, 0},
    {"RuntimeConfig", take_setting, 0},
    {"TaskKind", take_fact, HD_LEGION_TASK_KINDS},
    {"TaskVariant", take_fact, HD_LEGION_VARIANTS},
    {"MetaDesc", take_fact, HD_LEGION_META_KINDS},
    {"MapperCallDesc", take_fact, HD_LEGION_MAPPER_CALLS},
    {"RuntimeCallDesc", take_fact, HD_LEGION_RUNTIME_CALLS},
    {"Provenance", take_fact, HD_LEGION_PROVENANCES},
    {"BacktraceDesc", take_fact, HD_LEGION_BACKTRACES},
    {"ProcDesc", take_fact, HD_LEGION_PROCESSORS},
    {"MemDesc", take_fact, HD_LEGION_MEMORIES},
    {"LogicalRegionDesc", take_fact, HD_LEGION_REGIONS},
    {"FieldSpaceDesc", take_fact, HD_LEGION_FIELD_SPACES},
    {"FieldDesc", take_fact, HD_LEGION_FIELDS},
    {"OperationInstance", take_operation, false},
    {"SliceOwner", take_operation, true},
    {"TaskInfo", take_task, HD_ACTIVITY_TASK},
    {"GPUTaskInfo", take_task, HD_ACTIVITY_TASK},
    {"ImplicitTaskInfo", take_task, IMPLICIT},
    {"MetaInfo", take_task, HD_ACTIVITY_RUNTIME_TASK},
    {"MessageInfo", take_task, HD_ACTIVITY_HANDLER},
    {"ProfTaskInfo", take_task, PROFILERS},
    {"CopyInfo", take_transfer, HD_ACTIVITY_COPY},
    {"FillInfo", take_transfer, HD_ACTIVITY_FILL},
    {"PartitionInfo", take_transfer, HD_ACTIVITY_PARTITION},
    {"InstTimelineInfo", take_instance, 0},
    {"CopyInstInfo", take_route, 0},
    {"FillInstInfo", take_route, 0},
    {"PhysicalInstRegionDesc", take_content, 0},
    {"PhysicalInstLayoutDesc", take_content, 0},
    {"TaskWaitInfo", take_wait, HD_ACTIVITY_TASK},
    {"MetaWaitInfo", take_wait, HD_ACTIVITY_RUNTIME_TASK},
    {"EventWaitInfo", take_backtrace, 0},
    {"MapperCallInfo", take_call, HD_ACTIVITY_MAPPER_CALL},
    {"RuntimeCallInfo", take_call, HD_ACTIVITY_RUNTIME_CALL},
    {"ApplicationCallInfo", take_call, HD_ACTIVITY_REGION},
    {"ExternalEventInfo", take_event, HD_CAUSE_EXTERNAL},
    {"MakeValidInfo", take_event, HD_CAUSE_MAKE_VALID},
    {"FetchMetadataInfo", take_event, HD_CAUSE_FETCH_METADATA},
    {"EventMergerInfo", take_event, HD_CAUSE_MERGE},
    {"EventTriggerInfo", take_event, HD_CAUSE_TRIGGER},
    {"EventPoisonInfo", take_event, HD_CAUSE_POISON},
    {"BarrierArrivalInfo", take_event, HD_CAUSE_ARRIVAL},
    {"ReservationAcquireInfo", take_event, HD_CAUSE_RESERVATION},
    {"InstanceReadyInfo", take_event, HD_CAUSE_INSTANCE_READY},
    {"InstanceRedistrictInfo", take_event, HD_CAUSE_REDISTRICT},
    {"CompletionQueueInfo", take_event, HD_CAUSE_COMPLETION_QUEUE},
};

hd_legion_handler *hd_legion_handler_for(struct hd_legion_log *log, const char *name,
                                         uint8_t *subject)
{
    for (size_t i = 0; i < HD_COUNT(handlers); i++) {
        if (strcmp(handlers[i].name, name) != 0)
            continue;
        *subject = handlers[i].subject;
        return log->skips_events && handlers[i].handle == take_event ? NULL : handlers[i].handle;
    }
    return NULL;
}
