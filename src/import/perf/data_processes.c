// The records of perf.data that tell of processes, threads and their code.
#include "base/clock.h"
#include "import/code.h"
#include "import/perf/data.h"

enum {
    LOST_SAMPLES = 13,
    DEFERRED_CHAIN = 22,
    MISC_DATA = 1 << 13,
    MISC_EXEC = 1 << 13,
    MISC_BUILD_ID = 1 << 14
};

struct hd_perf_process *hd_perf_process(struct hd_perf_file *file, uint32_t pid)
{
    struct hd_perf_process *process = hd_map_get(&file->processes, pid);
    if (process)
        return process;
    if ((process = hd_allocate(1, sizeof *process)) && hd_map_set(&file->processes, pid, process))
        return process;
    free(process);
    return NULL;
}

static void forget_code(struct hd_perf_process *process)
{
    hd_space_clear(&process->space);
    hd_jit_code_deinit(&process->jit);
}

void hd_forget_perf_processes(struct hd_perf_file *file)
{
    for (uint32_t place = 0; place < file->processes.size; place++) {
        struct hd_perf_process *process = hd_map_at(&file->processes, place);
        if (process)
            forget_code(process);
        free(process);
    }
    hd_map_deinit(&file->processes);
}

static void take_mapping(struct hd_perf_file *file, struct perf_event_header header,
                         struct hd_cursor *fields)
{
    struct hd_intake *intake = file->intake;
    const uint32_t pid = hd_take_integer(fields, 8);
    const uint64_t start = hd_take_integer(fields, 8), size = hd_take_integer(fields, 8),
                   offset = hd_take_integer(fields, 8);
    const struct hd_bytes identity =
        hd_cursor_take(fields, header.type == PERF_RECORD_MMAP2 ? 32 : 0, "a mapping");
    const uint64_t path =
        hd_builder_string(intake->builder, hd_take_text(fields, hd_cursor_left(fields)));
    struct hd_perf_process *process = hd_perf_process(file, pid);
    if (!hd_cursor_ok(fields) || !process || header.misc & MISC_DATA ||
        (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return;
    const uint32_t listed_id =
        file->build_ids.at[hd_dict_find(&file->build_ids.dict, &path)].target;
    struct hd_wanted_binary wanted = {hd_builder_bytes(intake->builder, path).data,
                                      hd_builder_bytes(intake->builder, listed_id).data,
                                      .profiled_at = intake->written_at};
    struct hd_build_id_text own_id;
    if (identity.size && header.misc & MISC_BUILD_ID) {
        struct hd_build_id id = {HD_MIN((uint8_t)*identity.data, 20), {0}};
        memcpy(id.bytes, identity.data + 4, id.size);
        own_id = hd_build_id_text(&id);
        wanted.build_id = own_id.text;
    } else if (identity.size) {
        memcpy(&wanted.inode, identity.data + 8, sizeof wanted.inode);
    }
    if (hd_is_jit_dump(wanted.path))
        hd_open_jit_dump(&process->jit, wanted.path);
    else
        hd_space_map(&process->space, hd_foreign_binary(intake, &wanted), start, start + size,
                     offset);
}

static uint32_t *name_of_thread(struct hd_perf_file *file, uint64_t tid)
{
    return &((struct hd_perf_link *)hd_dict_entry(&file->thread_names.dict, &tid))->target;
}

static void name_thread(struct hd_perf_file *file, uint32_t pid, uint32_t tid, uint32_t name)
{
    struct hd_intake *intake = file->intake;
    *name_of_thread(file, tid) = name;
    // Those that are never sampled get no track.
    const uint32_t known =
        hd_dict_find(&intake->tracks.dict, (int64_t[]){HD_TRACK_THREAD, pid, tid});
    if (known)
        hd_intake_name_track(intake, intake->tracks.at[known].track,
                             hd_builder_bytes(intake->builder, name));
}

static void take_name(struct hd_perf_file *file, struct perf_event_header header,
                      struct hd_cursor *fields)
{
    const uint32_t pid = hd_take_integer(fields, 4), tid = hd_take_integer(fields, 4);
    struct hd_perf_process *process = hd_perf_process(file, pid);
    if (process && header.misc & MISC_EXEC)
        forget_code(process);
    name_thread(
        file, pid, tid,
        hd_builder_string(file->intake->builder, hd_take_text(fields, hd_cursor_left(fields))));
}

static void take_fork(struct hd_perf_file *file, struct hd_cursor *fields)
{
    const uint32_t pid = hd_take_integer(fields, 4), parent_pid = hd_take_integer(fields, 4);
    const uint32_t tid = hd_take_integer(fields, 4), parent_tid = hd_take_integer(fields, 4);
    struct hd_perf_process *process = hd_perf_process(file, pid),
                           *parent = hd_perf_process(file, parent_pid);
    if (process && parent && process != parent) {
        forget_code(process);
        hd_space_copy(&process->space, &parent->space);
    }
    name_thread(file, pid, tid, *name_of_thread(file, parent_tid));
}

static int64_t take_count(struct hd_cursor *fields)
{
    return (int64_t)(hd_take_integer(fields, 8) & INT64_MAX);
}

void hd_take_perf_record(struct hd_perf_file *file, struct hd_bytes record, uint64_t offset)
{
    struct perf_event_header header;
    memcpy(&header, record.data, sizeof header);
    struct hd_error error;
    error.kind = HD_OK;
    struct hd_cursor fields = hd_cursor_over(hd_after(record, sizeof header), &error);
    switch (header.type) {
    case PERF_RECORD_SAMPLE: hd_take_perf_sample(file, record, NULL, &error); break;
    case DEFERRED_CHAIN: hd_take_deferred_chain(file, &fields); break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: take_mapping(file, header, &fields); break;
    case PERF_RECORD_COMM: take_name(file, header, &fields); break;
    case PERF_RECORD_FORK: take_fork(file, &fields); break;
    case PERF_RECORD_LOST:
        hd_take_integer(&fields, 8);
        file->lost_records = hd_add(file->lost_records, take_count(&fields));
        break;
    case LOST_SAMPLES: file->lost_samples = hd_add(file->lost_samples, take_count(&fields)); break;
    case PERF_RECORD_THROTTLE:
        hd_count_flaws(file->intake, "throttled", HD_NOTE, 1,
                       "the kernel held sampling back, so amounts are too low");
        break;
    default: break;
    }
    if (error.kind)
        hd_flaw(file->intake, "bad_record", HD_ERROR, (int64_t)offset, "a record is skipped: %s",
                error.cause);
}
