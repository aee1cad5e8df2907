// Tells what became of a process's OpenMP runtime: swapped, or why it gave no tasks.
#include "base/file.h"
#include "collect/libomp.h"
#include "collect/tasking/tasking.h"

static const char libgomp[] = "libgomp", libnvomp[] = "libnvomp";

void hd_note_library(struct hd_collector *collector, struct hd_process *process, const char *path)
{
    static const char *const runtimes[] = {libgomp,    libnvomp,    "libomp",
                                           "libiomp5", "libcraymp", "libxlsmp"};
    const char *name = hd_base_name(path);
    for (size_t i = 0; i < HD_COUNT(runtimes) && !collector->options->skips_openmp; i++)
        if (hd_starts_with(name, runtimes[i]) && strchr(".-", name[strlen(runtimes[i])]) &&
            (!process->silent_runtime || process->silent_runtime == libgomp))
            process->silent_runtime = runtimes[i];
    collector->expects_tasks |= process->silent_runtime != NULL;
}

static const char *name_of(const struct hd_collector *collector, const struct hd_process *process)
{
    const struct hd_thread *first = hd_find_thread(&collector->followed, process->pid);
    return first && first->process == process && *first->name ? first->name : "a process";
}

void hd_note_tasks_begin(struct hd_collector *collector, struct hd_process *process, int64_t time,
                         uint64_t source)
{
    collector->expects_tasks = true;
    process->has_openmp_verdict |= source != HD_TASKS_OF_API;
    if (source == HD_TASKS_OF_SWAPPED_OPENMP)
        hd_builder_problem(collector->builder, "runtime_swapped", HD_NOTE, time, 1,
                           "%s ran on LLVM's libomp in place of gcc's libgomp, which tells nothing "
                           "of tasks; --no-openmp keeps libgomp",
                           name_of(collector, process));
}

void hd_note_no_tasks(struct hd_collector *collector, struct hd_process *process, int64_t time,
                      struct hd_bytes reason)
{
    process->has_openmp_verdict = true;
    hd_builder_problem(
        collector->builder, "no_tasks", HD_NOTE, time, 1,
        "OpenMP tasks were not recorded, and the program ran on its own runtime: %.*s",
        (int)HD_MIN(reason.size, 500), reason.data);
}

static const char *why_silent(const struct hd_collector *collector, const char *runtime)
{
    const char *setting = getenv("OMP_TOOL");
    if (runtime == libgomp && !collector->options->libomp)
        return "tells nothing of tasks, and no runtime was found to stand "
               "in. " HD_HOW_TO_GET_LIBOMP;
    if (runtime == libgomp)
        return "tells nothing of tasks. It is swapped for libomp only where a program links it and "
               "uses it, and not where it is loaded later";
    if (runtime == libnvomp)
        return "never started heddle's tool. Build with -mp=ompt";
    return setting && strcasecmp(setting, "disabled") == 0
               ? "started no tool, because OMP_TOOL is disabled"
               : "never started heddle's tool: no OpenMP code was reached, another tool came "
                 "first, or it was built without OMPT";
}

void hd_note_silent_runtime(struct hd_collector *collector, struct hd_process *process)
{
    if (process->silent_runtime && !process->has_openmp_verdict) {
        HD_AUTO_FREE char *reason = hd_format("%s %s", process->silent_runtime,
                                              why_silent(collector, process->silent_runtime));
        hd_note_no_tasks(collector, process, collector->now, hd_bytes_of(reason));
    }
    process->silent_runtime = NULL;
    process->has_openmp_verdict = false;
}
