// data.h: perf.data: a header, descriptions of events, the kernel's records, and facts at the end.
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "import/perf/events.h"
#include "stacks/jit_code.h"
#include "stacks/sampled_stack.h"

#include <linux/perf_event.h>

enum { HD_PERF_FORMAT_LOST = 1 << 4 };

struct hd_perf_event {
    uint64_t type, config, period, sample_type, read_format, branch_type, user_registers;
    bool has_frequency, has_sample_ids, is_inherited;
    uint16_t deepest_chain;
    uint32_t name; // A string; 0 if the file does not say.
    uint32_t metric, labels;
};

struct hd_perf_link {
    uint64_t id;
    uint32_t target;
};

/** What a member of a group had counted at its leader's last sample. */
struct hd_perf_count {
    uint64_t id, tid, count;
};

struct hd_perf_process {
    struct hd_address_space space;
    struct hd_jit_code jit;
};

/** A record that waits for its turn. Each CPU's come in order, but not all together. */
struct hd_perf_waiting {
    uint64_t time;
    size_t start; // In the queue's bytes.
    uint64_t offset;
};

struct hd_perf_file {
    struct hd_intake *intake;
    HD_VECTOR(struct hd_perf_event) events;
    HD_DICT(struct hd_perf_link) event_of_id, build_ids,
        thread_names; // By id, by a path's string, by tid.
    HD_DICT(struct hd_perf_count) member_counts;
    bool is_other_cpu;
    char clock;

    struct hd_buffer queue;
    HD_VECTOR(struct hd_perf_waiting) waiting;
    uint64_t latest, latest_of_last_round;

    struct hd_map deferred; // By cookie, a buffer of the samples that wait for their frames.
    size_t deferred_size;

    struct hd_map processes;
    struct hd_sampled_stack stack;
    hd_id_vector locations;
    uint64_t origin;
    bool has_origin;
    int64_t ignored, lost_records, lost_samples;
};

static inline uint64_t hd_take_integer(struct hd_cursor *fields, size_t size)
{
    uint64_t value = 0;
    const struct hd_bytes bytes = hd_cursor_take(fields, size, "a record");
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

/** Up to its NUL. */
static inline struct hd_bytes hd_take_text(struct hd_cursor *fields, uint64_t size)
{
    const struct hd_bytes bytes = hd_cursor_take(fields, size, "a name");
    return (struct hd_bytes){bytes.data, strnlen(bytes.data, bytes.size)};
}

void hd_add_perf_event(struct hd_perf_file *file, struct hd_bytes attributes, struct hd_bytes ids);
void hd_add_perf_build_id(struct hd_perf_file *file, struct hd_bytes record);
void hd_read_perf_feature(struct hd_perf_file *file, uint64_t feature, struct hd_bytes content);
/** NULL if it belongs to none. `record` includes its header, here and below. */
struct hd_perf_event *hd_event_of_record(struct hd_perf_file *file, struct hd_bytes record);
/** 0 if it has none. */
uint64_t hd_time_of_record(struct hd_perf_file *file, struct hd_bytes record);

/** They are to come in order of time. */
void hd_take_perf_record(struct hd_perf_file *file, struct hd_bytes record, uint64_t offset);
/** `deferred` is NULL at first. A sample that is put off comes again with its frames, or none. */
void hd_take_perf_sample(struct hd_perf_file *file, struct hd_bytes record,
                         const struct hd_bytes *deferred, struct hd_error *error);
/** False if there is no room for it to wait. */
bool hd_defer_perf_sample(struct hd_perf_file *file, uint64_t cookie, struct hd_bytes record);
void hd_take_deferred_chain(struct hd_perf_file *file, struct hd_cursor *fields);
/** Takes those whose frames have never come. */
void hd_end_deferred_samples(struct hd_perf_file *file);
/** NULL when memory runs out. */
struct hd_perf_process *hd_perf_process(struct hd_perf_file *file, uint32_t pid);
void hd_forget_perf_processes(struct hd_perf_file *file);
