// Keeps each process's mappings of code, from the kernel's records or from /proc.
#include "base/file.h"
#include "collect/calls.h"
#include "collect/jit_folder.h"
#include "collect/run_description.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_gpu_runtime(const char *path)
{
    // Not libOpenCL: that is only a loader, which hwloc opens on machines without any device.
    static const char *const names[] = {
        "libcuda.so",          "libcudart.so",    "libamdhip64.so",
        "libhsa-runtime64.so", "libze_loader.so", "libze_intel_gpu.so",
        "libnvidia-opencl.so", "libamdocl64.so",  "libigdrcl.so"};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (hd_starts_with(hd_base_name(path), names[i]))
            return true;
    return false;
}

/** They go by addresses, at which there is now other code. */
static void forget_shortcuts(struct hd_collector *collector, struct hd_process *process)
{
    hd_forget_directives(process);
    if (collector->calls)
        memset(collector->calls->shortcuts, 0, sizeof collector->calls->shortcuts);
}

void hd_add_mapping(struct hd_collector *collector, struct hd_process *process,
                    const struct hd_mapping_report *report)
{
    if (!collector->has_gpu_runtime && is_gpu_runtime(report->path)) {
        collector->has_gpu_runtime = true;
        hd_builder_problem(collector->builder, "gpu_not_recorded", HD_NOTE, collector->now, 1,
                           "the program loaded a GPU runtime (%s); device time was not recorded",
                           hd_base_name(report->path));
    }
    hd_note_library(collector, process, report->path);
    if (hd_is_jit_dump(report->path) && !process->jit.dump.fd_plus_one) {
        hd_open_jit_dump(&process->jit, report->path);
        hd_remove_jit_dump(collector->rings.cookie, report->path);
    }
    if (hd_space_overlaps(&process->space, report->start, report->end))
        forget_shortcuts(collector, process);
    hd_space_map(&process->space, hd_binary_for(collector->binaries, report), report->start,
                 report->end, report->offset);
    const struct hd_mapping *mapping = hd_space_find(&process->space, report->start);
    if (mapping && mapping->binary)
        hd_describe_library(collector, mapping->binary);
    if (mapping)
        hd_set_breakpoints(collector, process, mapping);
}

bool hd_parse_mapping(char *line, struct hd_mapping_report *report)
{
    char *rest;
    report->start = strtoull(line, &rest, 16);
    if (*rest++ != '-')
        return false;
    report->end = strtoull(rest, &rest, 16);
    if (strnlen(rest, 6) < 6 || rest[3] != 'x') // " r-xp "
        return false;
    report->offset = strtoull(rest + 6, &rest, 16);
    rest += strspn(rest, " ");
    rest += strcspn(rest, " "); // The device.
    report->inode = strtoull(rest, &rest, 10);
    report->path = rest + strspn(rest, " ");
    return report->start < report->end;
}

typedef HD_VECTOR(struct hd_mapping_report) report_vector;

static void list_mappings(struct hd_collector *collector, struct hd_process *process,
                          struct hd_buffer *text, report_vector *reports)
{
    process->maps_read_in_pass = collector->pass;
    // Through a living thread: once the first one has ended, the process's own file is empty.
    const struct hd_thread *thread = process->threads;
    while (thread && thread->next && (!thread->ring || hd_ring_owner_is_dead(thread->ring)))
        thread = thread->next;
    if (!hd_read_maps(thread && thread->ring ? thread->tid : process->pid, text).size)
        return;
    char *rest = NULL;
    for (char *line = strtok_r((char *)text->at, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        struct hd_mapping_report report = {.pid = process->pid};
        if (hd_parse_mapping(line, &report))
            HD_PUSH(*reports, report);
    }
}

static void take_mappings(struct hd_collector *collector, struct hd_process *process,
                          const report_vector *reports, bool replace)
{
    if (replace && reports->count) {
        hd_space_forget_mappings(&process->space);
        forget_shortcuts(collector, process);
    }
    HD_EACH(report, *reports)
        if (!hd_space_find(&process->space, report->start) ||
            !hd_space_find(&process->space, report->end - 1))
            hd_add_mapping(collector, process, report);
}

void hd_read_mappings(struct hd_collector *collector, struct hd_process *process, bool replace)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_AUTO_VECTOR report_vector reports = {0};
    if (process->pid_is_ours || hd_uses_perf(collector))
        list_mappings(collector, process, &text, &reports);
    take_mappings(collector, process, &reports, replace);
}

void hd_read_proven_mappings(struct hd_collector *collector, struct hd_process *process,
                             uint64_t address)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_AUTO_VECTOR report_vector reports = {0};
    list_mappings(collector, process, &text, &reports);
    process->pid_is_ours = false;
    HD_EACH(report, reports)
        process->pid_is_ours |=
            address >= report->start && address < report->end && strstr(report->path, "libheddle");
    if (process->pid_is_ours)
        take_mappings(collector, process, &reports, true);
}

bool hd_look_for_new_code(struct hd_collector *collector, struct hd_process *process)
{
    if (!collector->may_lack_mappings || process->maps_read_in_pass == collector->pass)
        return false;
    hd_read_mappings(collector, process, false);
    return true;
}

struct hd_code hd_code_in(struct hd_collector *collector, struct hd_process *process,
                          uint64_t address)
{
    const struct hd_code code = hd_code_at(&process->space, address);
    return code.is_mapped || hd_is_no_code(collector, address + 1) ||
                   !hd_look_for_new_code(collector, process)
               ? code
               : hd_code_at(&process->space, address);
}

const struct hd_sampled_stack *hd_unwind_in(struct hd_collector *collector,
                                            struct hd_process *process,
                                            struct hd_registers registers,
                                            const struct hd_memory *copy)
{
    struct hd_sampled_stack *stack = &collector->stack;
    hd_unwind(stack, &process->space, &process->jit, registers, copy);
    if (stack->ending == HD_STACK_UNKNOWN_CODE && hd_look_for_new_code(collector, process))
        hd_unwind(stack, &process->space, &process->jit, registers, copy);
    return stack;
}

bool hd_is_no_code(const struct hd_collector *collector, uint64_t address)
{
    enum { LOWEST_MAPPING = 4096 };
    return !collector->may_lack_mappings || address < LOWEST_MAPPING;
}
