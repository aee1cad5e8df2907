// What each of the kernel's records means.
#include "collect/resources/resources.h"

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

enum { SWITCH_RECORD = 14, SWITCHES_OUT = 1 << 13, IS_PREEMPTED = 1 << 14 };

struct ids {
    struct perf_event_header header;
    uint32_t pid, tid;
};

struct sample_record {
    struct ids ids;
    uint64_t time;
    uint64_t rest[];
};

/** Told from a sample by its size. */
struct breakpoint_record {
    struct ids ids;
    uint64_t time, address;
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct ids ids;
    char name[];
};

struct mapping_record {
    struct ids ids;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

struct count_record {
    struct ids ids; // For lost records: an event's id.
    uint64_t count;
};

static void on_breakpoint(struct hd_collector *collector, const void *bytes, int64_t time)
{
    const struct breakpoint_record *record = bytes;
    struct hd_thread *thread =
        hd_thread_for(collector, (int)record->ids.pid, (int)record->ids.tid, time);
    if (thread)
        hd_hit_breakpoint(collector, thread, time, record->address);
}

struct hd_raw_sample hd_parse_sample(const struct perf_event_header *header, const uint64_t *words,
                                     int64_t time)
{
    struct hd_raw_sample sample = {
        .time = time,
        .has_registers = *words++ == PERF_SAMPLE_REGS_ABI_64,
        .in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
    };
    if (sample.has_registers) {
        for (unsigned i = 0; i < HD_REGISTER_COUNT; i++)
            hd_register_set(&sample.registers, hd_dwarf_number_of(i), words[i]);
        // The stack's size, its bytes, and how many of them are filled.
        const uint64_t *stack = words + HD_REGISTER_COUNT + 1, size = stack[-1];
        sample.stack =
            (struct hd_memory){(const uint8_t *)stack, sample.registers.value[HD_STACK_POINTER],
                               size ? stack[size / 8] : 0};
        // With no stack to copy, the kernel is replacing the program or tearing it down.
        sample.has_registers = sample.stack.size || !sample.in_kernel;
    }
    return sample;
}

static void on_sample(struct hd_collector *collector, const void *bytes, int64_t time)
{
    const struct sample_record *record = bytes;
    struct hd_thread *thread =
        hd_thread_for(collector, (int)record->ids.pid, (int)record->ids.tid, time);
    if (!thread)
        return;
    hd_drain_thread(collector, thread, time);
    struct hd_raw_sample sample = hd_parse_sample(&record->ids.header, record->rest, time);
    sample.weight = collector->perf.period;
    hd_record_sample(collector, thread, &sample);
}

static void on_switch(struct hd_collector *collector, const struct ids *record, int64_t time,
                      int cpu)
{
    struct hd_thread *thread = hd_find_thread(&collector->followed, (int)record->tid);
    if (thread && record->header.misc & SWITCHES_OUT)
        hd_switch_out(collector, thread, time, record->header.misc & IS_PREEMPTED);
    else if (thread)
        hd_switch_in(collector, thread, time, cpu);
}

static void on_fork(struct hd_collector *collector, const struct task_record *record, int64_t time)
{
    const struct hd_thread *creator = hd_find_thread(&collector->followed, (int)record->parent_tid);
    const struct hd_process *parent =
        hd_find_process(&collector->followed, (int)record->parent_pid);
    struct hd_process *process =
        record->pid == record->tid ? NULL : hd_find_process(&collector->followed, (int)record->pid);
    if (!process) {
        process = hd_add_process(collector, parent, (int)record->pid, time);
        if (process && parent) {
            hd_space_copy(&process->space, &parent->space);
            process->is_paused = parent->is_paused;
            process->lineage = parent->lineage;
        }
    }
    struct hd_thread *thread =
        process ? hd_add_thread(collector, process, (int)record->tid, time) : NULL;
    if (thread && creator)
        hd_name_thread(collector, thread, creator->name);
}

static void on_exit_of_thread(struct hd_collector *collector, const struct task_record *record,
                              int64_t time)
{
    struct hd_thread *thread = hd_find_thread(&collector->followed, (int)record->tid);
    if (thread)
        hd_end_thread(collector, thread, time);
}

static void on_exec(struct hd_collector *collector, struct hd_thread *survivor, int64_t time)
{
    hd_end_image(collector, survivor->process, time);
    hd_space_clear(&survivor->process->space);
    hd_jit_code_deinit(&survivor->process->jit);
    survivor->has_ended = false;
    survivor->process->lineage = ++collector->programs;
}

static void on_name(struct hd_collector *collector, const struct name_record *record, int64_t time)
{
    struct hd_thread *thread =
        hd_thread_for(collector, (int)record->ids.pid, (int)record->ids.tid, time);
    if (!thread)
        return;
    if (record->ids.header.misc & PERF_RECORD_MISC_COMM_EXEC)
        on_exec(collector, thread, time);
    hd_name_thread(collector, thread, record->name);
}

static void on_mapping(struct hd_collector *collector, const struct mapping_record *record,
                       int64_t time)
{
    const struct hd_thread *thread =
        hd_thread_for(collector, (int)record->ids.pid, (int)record->ids.tid, time);
    struct hd_mapping_report report = {.pid = (int)record->ids.pid,
                                       .start = record->start,
                                       .end = record->start + record->size,
                                       .offset = record->offset,
                                       .path = record->path,
                                       .age = collector->now - time};
    if (record->ids.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        report.build_id.size = HD_MIN(record->build_id_size, sizeof record->build_id);
        memcpy(report.build_id.bytes, record->build_id, report.build_id.size);
    } else {
        report.inode = record->inode;
    }
    if (thread)
        hd_add_mapping(collector, thread->process, &report);
}

static void on_cpu_time(struct hd_collector *collector, const struct count_record *record,
                        int64_t time)
{
    struct hd_thread *thread = hd_find_thread(&collector->followed, (int)record->ids.tid);
    if (thread)
        hd_settle_cpu(collector, thread, time, thread->cpu.reported += (int64_t)record->count);
}

static void on_loss(struct hd_collector *collector, const struct count_record *record, int64_t time)
{
    hd_builder_problem(collector->builder, "lost_samples", HD_ERROR, time, (int64_t)record->count,
                       HD_LOST_SAMPLES_MESSAGE);
    // News of mappings may be among the lost, so from now on /proc is asked about unknown code.
    collector->may_lack_mappings = true;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
            hd_doubt_off_cpu(collector, thread);
}

void hd_handle_perf_record(struct hd_collector *collector, const struct hd_perf_ring *ring,
                           int64_t time)
{
    const struct perf_event_header *header = hd_perf_peek(&collector->perf, ring);
    if (ring->holds_counts)
        hd_take_count(collector, header, HD_MAX(time, 0));
    if (!hd_perf_holds_samples(&collector->perf, ring) && header->type != PERF_RECORD_READ)
        return;
    const void *record = header;
    time = HD_MAX(time, 0);
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        (header->size == sizeof(struct breakpoint_record) ? on_breakpoint
                                                          : on_sample)(collector, record, time);
        break;
    case SWITCH_RECORD: on_switch(collector, record, time, ring->cpu); break;
    case PERF_RECORD_FORK: on_fork(collector, record, time); break;
    case PERF_RECORD_EXIT: on_exit_of_thread(collector, record, time); break;
    case PERF_RECORD_COMM: on_name(collector, record, time); break;
    case PERF_RECORD_MMAP2: on_mapping(collector, record, time); break;
    case PERF_RECORD_READ: on_cpu_time(collector, record, time); break;
    case PERF_RECORD_LOST: on_loss(collector, record, time); break;
    case PERF_RECORD_THROTTLE:
        hd_builder_problem(collector->builder, "throttled", HD_NOTE, time, 1,
                           "the kernel held sampling back (kernel.perf_event_max_sample_rate); the "
                           "time is shown as " HD_UNSAMPLED_NAME);
        break;
    default: break;
    }
}
