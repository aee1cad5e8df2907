// records.h: a log's records, in the shapes that its own preamble gives them.
//
// Record ids and the order of fields change with Legion's version, so both are matched by name.
#pragma once
#include "import/legion/log.h"
#include "import/stream.h"

/** The fields that are of use, in whichever records have them. */
// clang-format off
#define HD_LEGION_FIELDS(X)                                                                      \
    X(debug) X(spy) X(gc) X(inorder) X(safe_mapper) X(safe_runtime) X(safe_ctrlrepl)             \
    X(part_checks) X(bounds_checks) X(resilient)                                                 \
    X(op_id) X(parent_id) X(task_id) X(variant_id) X(lg_id) X(proc_id) X(kind) X(message)        \
    X(create) X(ready) X(start) X(stop) X(spawn) X(gpu_start) X(gpu_stop) X(destroy)             \
    X(creator) X(critical) X(fevent) X(overwrite) X(provenance) X(backtrace_id)                  \
    X(wait_start) X(wait_ready) X(wait_end) X(wait_event)                                        \
    X(size) X(src) X(dst) X(src_inst) X(dst_inst) X(indirect) X(num_hops) X(part_op)             \
    X(inst_uid) X(mem_id) X(capacity) X(mode) X(ispace_id) X(fspace_id) X(tree_id) X(field_id)   \
    X(result) X(performed) X(precondition) X(pre0) X(pre1) X(pre2) X(pre3)                       \
    X(external) X(trigger) X(triggered) X(unique_id)                                             \
    X(node_id) X(num_nodes) X(version) X(host_id) X(process_id) X(zero_time) X(calibration_err)  \
    X(max_dim) X(uuid_size)
// clang-format on

enum hd_legion_field {
#define X(name) HD_FIELD_##name,
    HD_LEGION_FIELDS(X)
#undef X
        HD_UNUSED_FIELD
};

struct hd_legion_record {
    uint64_t values[HD_UNUSED_FIELD + 1]; // 0 for those that it lacks.
    bool has[HD_UNUSED_FIELD + 1];
    struct hd_bytes text; // Its string, if it has one.
    uint8_t subject;      // From its handler's row.
};

typedef void hd_legion_handler(struct hd_legion_log *log, const struct hd_legion_record *record);

/** NULL for a record that is of no use to this log. */
hd_legion_handler *hd_legion_handler_for(struct hd_legion_log *log, const char *name,
                                         uint8_t *subject);

struct hd_legion_slot {
    enum {
        HD_LEGION_NUMBER,
        HD_LEGION_STRING,
        HD_LEGION_POINT,
        HD_LEGION_BOUNDS,
        HD_LEGION_UUID,
        HD_LEGION_REDUCTION
    } type;
    uint32_t width, field;
    uint32_t offset; // If the record's size is fixed.
};

struct hd_legion_shape {
    HD_VECTOR(struct hd_legion_slot) slots; // If the size is fixed, only those that are of use.
    bool is_fixed;
    uint32_t size;
    hd_legion_handler *handle;
    struct hd_legion_record record;
};

enum { HD_MOST_LEGION_SHAPES = 1024 };

/** By record id. */
struct hd_legion_shapes {
    struct hd_legion_shape *at[HD_MOST_LEGION_SHAPES];
    bool declares_calibration;
};

/** Takes the preamble off the stream. A failure becomes the log's fault. */
bool hd_read_legion_preamble(struct hd_legion_log *log, struct hd_stream *stream,
                             struct hd_legion_shapes *shapes);
void hd_legion_shapes_deinit(struct hd_legion_shapes *shapes);
/** Makes the stream's state the log's fault. `where` completes "cut short ...". */
void hd_legion_stream_failed(struct hd_legion_log *log, const struct hd_stream *stream,
                             const char *where);
