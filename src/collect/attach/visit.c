#include "collect/visit.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/running.h"
#include "collect/attach/live_patches.h"
#include "collect/attach/tracee.h"
#include "collect/patching/patching.h"
#include "collect/program.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

_Static_assert(sizeof(struct hd_joining) <= HD_LARGEST_ARGUMENT, "it must fit on a thread's stack");

static bool is_core_probe(const struct hd_binary *binary)
{
    return hd_starts_with(hd_base_name(binary->path), "libheddle.so");
}

static bool has_file(const struct hd_process *process, bool (*fits)(const struct hd_binary *))
{
    HD_EACH(mapping, process->space.mappings)
        if (mapping->binary && fits(mapping->binary))
            return true;
    return false;
}

static bool is_same_file(const char *one, const char *other)
{
    struct hd_file_identity first, second;
    return one && other && hd_identify_file(one, &first) && hd_identify_file(other, &second) &&
           first.device == second.device && first.inode == second.inode;
}

static bool shares_namespace(int pid, const char *kind)
{
    HD_AUTO_FREE char *ours = hd_format("/proc/self/ns/%s", kind);
    HD_AUTO_FREE char *theirs = hd_format("/proc/%d/ns/%s", pid, kind);
    return (ours && access(ours, F_OK) != 0) || is_same_file(ours, theirs);
}

static bool is_open_control(int segment)
{
    struct shmid_ds status;
    if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct hd_control))
        return false;
    const struct hd_control *control = shmat(segment, NULL, SHM_RDONLY);
    if ((intptr_t)control == -1)
        return false;
    const bool is_open = control->version == HD_WIRE_VERSION && !HD_LOAD(control->closed);
    shmdt(control);
    return is_open;
}

/** The probe would say so too, but a thread in another's patches is never seen at a safe point. */
static bool is_recorded(int pid)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (struct hd_bytes rest = hd_read_maps(pid, &text); rest.size;) {
        struct hd_bytes line = hd_take_until(&rest, '\n');
        for (int field = 0; field < 4; field++)
            hd_take_word(&line);
        uint64_t segment; // In the place of an inode.
        if (hd_take_number(&line, 10, &segment) && hd_begins(hd_trimmed(line), "/SYSV") &&
            is_open_control((int)segment))
            return true;
    }
    return false;
}

static bool refuse_recorded(int pid, struct hd_error *error)
{
    return hd_fail(error, HD_SYSTEM,
                   "process %d is being recorded by another heddle, or was by one that was killed",
                   pid);
}

/** What would make the probe's loading fail, or end the process. */
static bool check_process(const struct hd_process *process, struct hd_error *error)
{
    const int pid = process->pid;
    HD_AUTO_BUFFER struct hd_buffer status = {0};
    if (!has_file(process, hd_is_c_library))
        return hd_fail(error, HD_SYSTEM,
                       "--calls needs to load a library into process %d, which is static or does "
                       "not use glibc",
                       pid);
    if (!shares_namespace(pid, "ipc") || !shares_namespace(pid, "pid"))
        return hd_fail(error, HD_SYSTEM,
                       "process %d is in another ipc or pid namespace; for --calls, run heddle in "
                       "its container",
                       pid);
    if (hd_status_number(pid, "Seccomp") > hd_status_number(getpid(), "Seccomp") ||
        hd_status_number(pid, "Seccomp_filters") > hd_status_number(getpid(), "Seccomp_filters"))
        return hd_fail(error, HD_SYSTEM,
                       "process %d has a seccomp filter of its own, which might end it as it loads "
                       "the probe for --calls",
                       pid);
    if (hd_holds(hd_status_field(pid, "x86_Thread_features", &status), "shstk"))
        return hd_fail(error, HD_SYSTEM,
                       "process %d has a hardware shadow stack, which rules out --calls", pid);
    return !is_recorded(pid) || refuse_recorded(pid, error);
}

static bool load_probe(struct hd_collector *collector, struct hd_process *process,
                       struct hd_error *error)
{
    const uint64_t internal_flag = 0x80000000; // Before glibc 2.34 libc has only its own dlopen.
    HD_AUTO_FREE char *folder = hd_find_probes(error);
    HD_AUTO_FREE char *path = folder ? hd_format("%s/" HD_CORE_PROBE, folder) : NULL;
    if (!path || strlen(path) >= HD_LARGEST_ARGUMENT)
        return hd_fail(error, HD_SYSTEM, "heddle's own folder has too long a name");
    struct hd_remote_call call = {hd_find_function(process, hd_is_c_library, "dlopen"), path,
                                  strlen(path) + 1, RTLD_NOW};
    if (!call.function) {
        call.function = hd_find_function(process, hd_is_c_library, "__libc_dlopen_mode");
        call.second_argument |= internal_flag;
    }
    if (!call.function)
        return hd_fail(error, HD_SYSTEM,
                       "the C library of process %d has no dlopen, or cannot be read",
                       process->pid);
    struct hd_tracee tracee;
    if (!hd_stop_at_safe_point(collector, process, &tracee, error) ||
        !hd_call_in(collector, process, &tracee, call, error))
        return false;
    hd_resume_thread(&tracee);
    hd_read_mappings(collector, process, false);
    return has_file(process, is_core_probe) ||
           hd_fail(error, HD_SYSTEM,
                   "process %d could not load %s; it must be able to read that, at that path, and "
                   "have a descriptor and some memory to spare",
                   process->pid, path);
}

static void plan_files(struct hd_collector *collector, struct hd_process *process,
                       hd_prepared_files *files)
{
    HD_AUTO_FREE char *link = hd_format("/proc/%d/exe", process->pid);
    struct hd_file_identity program = {0};
    if (link)
        hd_identify_file(link, &program);
    const struct hd_mapping *last = NULL; // One file may have several.
    HD_EACH(mapping, process->space.mappings) {
        struct hd_binary *binary = mapping->binary;
        if (!binary || !hd_may_patch(collector->options) ||
            (last && last->shift == mapping->shift && last->binary == binary))
            continue;
        last = mapping;
        const bool is_program =
            binary->status.st_ino == program.inode && binary->status.st_dev == program.device;
        if (hd_wants_patches(collector, process, binary, is_program) &&
            hd_plan_for(collector, binary))
            HD_PUSH(*files, (struct hd_prepared_file){.mapping = *mapping});
    }
}

/** Has the probe join the recording, and map the stubs of some files. Those that fail keep 0. */
static bool join(struct hd_collector *collector, struct hd_process *process,
                 struct hd_tracee *tracee, hd_prepared_files *files, size_t first,
                 struct hd_error *error)
{
    struct hd_joining joining = {.file_count = HD_MIN(files->count - first, HD_FILES_IN_JOINING)};
    if (!first)
        snprintf(joining.segment, sizeof joining.segment, "%d:%" PRIu64, collector->rings.segment,
                 collector->rings.cookie);
    const size_t count = files->at ? joining.file_count : 0;
    for (size_t i = 0; i < count; i++) {
        const struct hd_mapping *mapping = &files->at[first + i].mapping;
        joining.files[i] = (struct hd_joining_file){.order = mapping->binary->stubs->segment,
                                                    .shift = mapping->shift};
    }
    const struct hd_remote_call call = {
        hd_find_function(process, is_core_probe, "heddle_probe_join"), &joining, sizeof joining, 0};
    if (!hd_call_in(collector, process, tracee, call, error))
        return false;
    if (!joining.has_joined) {
        hd_resume_thread(tracee);
        return refuse_recorded(process->pid, error);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t outcome = HD_MIN(joining.files[i].outcome, HD_PATCH_OUTCOME_COUNT - 1);
        if (outcome == HD_PATCHED)
            files->at[first + i].stubs = joining.files[i].stubs;
        else
            hd_note_patched(collector, process, files->at[first + i].mapping, 0, outcome);
    }
    return true;
}

bool hd_visit_for_calls(struct hd_collector *collector, struct hd_process *process,
                        struct hd_error *error)
{
    HD_AUTO_VECTOR hd_prepared_files files = {0}, ready = {0};
    if (!check_process(process, error))
        return false;
    plan_files(collector, process, &files);
    if (!has_file(process, is_core_probe) && !load_probe(collector, process, error))
        return false;
    if (!hd_find_function(process, is_core_probe, "heddle_probe_join"))
        return hd_fail(error, HD_SYSTEM,
                       "process %d has an older libheddle, which cannot be attached to",
                       process->pid);
    struct hd_tracee tracee;
    if (!hd_stop_at_safe_point(collector, process, &tracee, error))
        return false;
    for (size_t first = 0; !first || first < files.count; first += HD_FILES_IN_JOINING)
        if (!join(collector, process, &tracee, &files, first, error))
            return false;
    hd_resume_thread(&tracee);
    HD_EACH(file, files)
        if (file->stubs)
            HD_PUSH(ready, *file);
    return !ready.count || hd_patch_live(collector, process, &ready, error);
}

void hd_end_visit(struct hd_collector *collector)
{
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        struct hd_error error = {0};
        bool lives = false;
        for (const struct hd_thread *thread = process->threads; thread; thread = thread->next)
            lives |= !thread->has_ended;
        if (lives && process->space.stub_areas.count &&
            !hd_unpatch_live(collector, process, &error))
            hd_builder_problem(collector->builder, "still_patched", HD_NOTE, collector->now, 1,
                               "a process keeps its patches, which now do nothing but cost a few "
                               "nanoseconds a call: %s",
                               error.cause);
    }
}
