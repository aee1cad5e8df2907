// Keeps each process's mappings of code, from the kernel's records or from /proc.
#include "base/file.h"
#include "collect/collector.h"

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

void hd_add_mapping(struct hd_collector *collector, struct hd_process *process,
                    const struct hd_mapping_report *report)
{
    if (!collector->has_gpu_runtime && is_gpu_runtime(report->path)) {
        collector->has_gpu_runtime = true;
        hd_builder_problem(collector->builder, "gpu_not_recorded", HD_NOTE, collector->now, 1,
                           "the program loaded a GPU runtime (%s); device time was not recorded",
                           hd_base_name(report->path));
    }
    if (collector->sampler != HD_SAMPLER_NONE)
        hd_space_map(&process->space, hd_binary_for(collector->binaries, report), report->start,
                     report->end, report->offset);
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
    char path[64], *rest;
    snprintf(path, sizeof path, "/proc/%d/maps",
             thread && thread->ring ? thread->tid : process->pid);
    if (!hd_read_file(path, text) || !*hd_buffer_text(text))
        return;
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
    if (replace && reports->count)
        hd_space_clear(&process->space);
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
