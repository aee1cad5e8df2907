// The importer of Legion's logs, and everything after it.
//
// Random ids would never meet. So most inputs are spread out: a byte chooses a record, and one more
// each of its fields, from few enough values that they do. The first byte chooses that, or none.
#include "../memory_file.h"
#include "fuzzing.h"
#include "import/import.h"
#include "import/legion/log.h"
#include "showing.h"

#define WORK "op_id create ready start stop creator critical fevent"
#define WAIT "op_id wait_start wait_ready wait_end wait_event"
#define CALL "start stop proc_id fevent"

static const char *const records[] = {"TaskInfo task_id proc_id " WORK,
                                      "GPUTaskInfo task_id proc_id gpu_start gpu_stop " WORK,
                                      "ImplicitTaskInfo variant_id proc_id " WORK,
                                      "MetaInfo lg_id proc_id " WORK,
                                      "MessageInfo lg_id proc_id spawn " WORK,
                                      "ProfTaskInfo creator " CALL,
                                      "CopyInfo size " WORK,
                                      "FillInfo size " WORK,
                                      "PartitionInfo part_op " WORK,
                                      "CopyInstInfo src dst src_inst fevent num_hops indirect",
                                      "FillInstInfo dst fevent",
                                      "InstTimelineInfo inst_uid mem_id size create ready destroy",
                                      "PhysicalInstRegionDesc inst_uid ispace_id fspace_id",
                                      "PhysicalInstLayoutDesc inst_uid field_id fspace_id",
                                      "TaskWaitInfo " WAIT,
                                      "MetaWaitInfo lg_id " WAIT,
                                      "EventWaitInfo fevent wait_event backtrace_id",
                                      "MapperCallInfo kind " CALL,
                                      "ApplicationCallInfo provenance " CALL,
                                      "OperationInstance op_id parent_id provenance",
                                      "SliceOwner op_id parent_id",
                                      "EventMergerInfo result fevent performed pre0 pre1",
                                      "EventTriggerInfo result fevent performed precondition",
                                      "BarrierArrivalInfo result fevent performed precondition",
                                      "CompletionQueueInfo result fevent performed pre0 pre1",
                                      "ExternalEventInfo external trigger",
                                      "MemDesc mem_id kind capacity",
                                      "ProcDesc proc_id kind",
                                      "MetaDesc kind message",
                                      "ZeroTime zero_time",
                                      "CalibrationErr calibration_err",
                                      "MachineDesc node_id num_nodes"};

enum { AS_IT_IS = 1, AFTER_PREAMBLE = 2, WITH_RANGE = 4, SKIPS_GRAPH = 8, NODES = 2 };

static void put_preamble(struct hd_buffer *log)
{
    hd_buffer_print(log, HD_LEGION_MAGIC " v: 1012\n");
    for (size_t id = 0; id < HD_COUNT(records); id++) {
        const char *word = records[id] + strcspn(records[id], " ");
        hd_buffer_print(log, "%.*s {id:%zu", (int)(word - records[id]), records[id], id);
        for (; *word++; word += strcspn(word, " "))
            hd_buffer_print(log, ", %.*s:number:8", (int)strcspn(word, " "), word);
        hd_buffer_print(log, "}\n");
    }
    hd_buffer_print(log, "TaskKind {id:40, task_id:number:1, name:string:-1}\n"
                         "BacktraceDesc {id:41, backtrace_id:number:1, backtrace:string:-1}\n"
                         "Provenance {id:42, provenance:number:1, prov:string:-1}\n\n");
}

static uint64_t spread(uint8_t byte)
{
    return byte < 128   ? byte
           : byte < 224 ? UINT64_C(1) << 63 | (uint64_t)(byte % NODES) << 47 | byte % 32
           : byte < 254 ? UINT64_C(1) << (byte - 224) * 2
                        : UINT64_MAX >> byte % 2;
}

static void put_records(struct hd_buffer *logs, const uint8_t *data, const uint8_t *end)
{
    for (uint64_t node = 0; node < NODES; node++) {
        hd_buffer_append(&logs[node], &(uint32_t){HD_COUNT(records) - 1}, sizeof(uint32_t));
        hd_buffer_append(&logs[node], (uint64_t[]){node, NODES}, 2 * sizeof node);
    }
    while (data < end) {
        struct hd_buffer *log = &logs[*data % NODES];
        const uint32_t id = *data++ / NODES % (HD_COUNT(records) - 1);
        hd_buffer_append(log, &id, sizeof id);
        for (const char *word = records[id]; data < end && (word = strchr(word + 1, ' '));)
            hd_buffer_append(log, &(uint64_t){spread(*data++)}, sizeof(uint64_t));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct hd_buffer logs[NODES] = {0};
    struct memory_file files[NODES];
    for (size_t node = 0; node < NODES; node++)
        if (*data & AS_IT_IS)
            hd_buffer_print(&logs[node], HD_LEGION_MAGIC);
        else
            put_preamble(&logs[node]);
    if (*data & (AS_IT_IS | AFTER_PREAMBLE))
        hd_buffer_append(logs, data + 1, size - 1);
    else
        put_records(logs, data + 1, data + size);
    for (size_t node = 0; node < NODES; node++)
        files[node] = memory_file_of(logs[node].at, logs[node].count);

    HD_AUTO(hd_query_deinit) struct hd_query query = HD_EMPTY_QUERY;
    query.range = *data & WITH_RANGE ? (struct hd_range){20, 90} : query.range;
    HD_AUTO_RUN struct hd_run run;
    if (hd_run_init(&run)) {
        hd_open_run(&run, (const char *[]){files[0].path, files[1].path}, NODES,
                    (struct hd_import_options){1, .skips_graph = *data & SKIPS_GRAPH});
        show(&run, &query);
    }
    for (size_t node = 0; node < NODES; node++) {
        close(files[node].fd);
        hd_buffer_deinit(&logs[node]);
    }
    return 0;
}
