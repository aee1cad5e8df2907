// Patches each file as it is loaded, before any of its code runs.
#include "probe/stubs.h"
#include "wire/ticks.h"

#include <link.h>
#include <signal.h>
#include <sys/stat.h>

enum { MOST_FILES = 1 << 14, PAGE = 4096 };

struct file {
    uintptr_t shift, code; // The second is where its first segment of code starts.
    uint64_t name_hash;
    uintptr_t stubs, stubs_size, first_door;
    bool is_program, is_new, is_loaded;
};

static struct file *files;
static size_t file_count;
static unsigned long long changes_seen; // Loads and unloads.
static long holder;                     // The process in which a thread is at work here.

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0;
    while (text && *text)
        hash = hash * HD_CALL_MIX + (unsigned char)*text++;
    return hash;
}

/** A file may have been unloaded, and loaded again at the same place. */
static bool is_same(const struct file *known, const struct file *found,
                    const struct dl_phdr_info *info)
{
    if (known->code != found->code || known->name_hash != found->name_hash)
        return false;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr;
         known->stubs && segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            known->first_door - found->shift - segment->p_vaddr < segment->p_filesz)
            return (*(const uint8_t *)known->first_door | 2) == 0xeb; // A jump, short or long.
    return !known->stubs;
}

static int note_file(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    size_t *listed = state;
    if (!*listed && changes_seen == info->dlpi_adds + info->dlpi_subs)
        return 1;
    changes_seen = info->dlpi_adds + info->dlpi_subs;
    struct file found = {.shift = info->dlpi_addr,
                         .name_hash = hash_of(info->dlpi_name),
                         .is_program = !(*listed)++,
                         .is_new = true,
                         .is_loaded = true};
    for (size_t i = info->dlpi_phnum; i-- > 0;)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
            found.code = found.shift + info->dlpi_phdr[i].p_vaddr;
    struct file *known = files;
    while (known < files + file_count && !is_same(known, &found, info))
        known++;
    if (known < files + file_count)
        known->is_loaded = true;
    else if (found.code && file_count < MOST_FILES)
        files[file_count++] = found;
    return 0;
}

/** False if nothing has changed. */
static bool list_files(void)
{
    size_t listed = 0, kept = 0;
    for (size_t i = 0; i < file_count; i++)
        files[i].is_loaded = false;
    if (dl_iterate_phdr(note_file, &listed))
        return false;
    for (size_t i = 0; i < file_count; i++) {
        if (files[i].is_loaded)
            files[kept++] = files[i];
        else if (files[i].stubs)
            syscall(SYS_munmap, files[i].stubs, files[i].stubs_size);
    }
    file_count = kept;
    return true;
}

/** The code stays executable, since it may be the C library's. */
static bool open_code(const struct hd_patch_order *order, uintptr_t shift, bool opens)
{
    const struct hd_door *first = hd_order_doors(order), *end = first + order->door_count;
    bool is_done = true;
    for (const struct hd_door *last = first; last < end; last++) {
        if (!last->is_last)
            continue;
        const uintptr_t start = (first->address + shift) & -(uintptr_t)PAGE;
        is_done &= syscall(SYS_mprotect, start, last->address + shift + last->size - start,
                           PROT_READ | PROT_EXEC | (opens ? PROT_WRITE : 0)) == 0;
        first = last + 1;
    }
    return is_done;
}

static enum hd_patch_outcome prepare(const struct hd_patch_order *order, struct file *file)
{
    const struct hd_door *doors = hd_order_doors(order);
    for (const struct hd_door *door = doors; door < doors + order->door_count; door++)
        if (!hd_door_fits((const uint8_t *)(door->address + file->shift), door))
            return HD_PATCH_OTHER_CODE;
    enum hd_patch_outcome outcome = hd_map_stubs(order, file->shift, &file->stubs);
    if (outcome == HD_PATCHED && !open_code(order, file->shift, true)) {
        open_code(order, file->shift, false);
        syscall(SYS_munmap, file->stubs, order->stubs_size);
        file->stubs = 0;
        outcome = HD_PATCH_FORBIDDEN;
    }
    file->stubs_size = order->stubs_size;
    file->first_door = doors->address + file->shift;
    return outcome;
}

static void patch(struct hd_control *control, struct hd_ring *ring, struct file *file,
                  unsigned circumstances)
{
    const struct hd_question question = {
        HD_ASK_PATCHES,
        0,
        {file->code, (uintptr_t)patch, circumstances | (file->is_program ? HD_IS_PROGRAM : 0)}};
    if (!hd_ask(control, ring, question)) {
        hd_count_lost(&ring->lost_events);
        return;
    }
    if (!ring->answer[0])
        return;
    const struct hd_patch_order *order = hd_attach_order((int)ring->answer[0] - 1);
    const enum hd_patch_outcome outcome = order ? prepare(order, file) : HD_PATCH_NO_ROOM;
    hd_ask(control, ring,
           (struct hd_question){HD_TELL_PATCHED, 0, {file->code, file->stubs, outcome}});
    if (outcome == HD_PATCHED) {
        const struct hd_door *doors = hd_order_doors(order);
        for (const struct hd_door *door = doors; door < doors + order->door_count; door++)
            hd_write_door((uint8_t *)(door->address + file->shift), door,
                          file->stubs - file->shift);
        open_code(order, file->shift, false);
    }
    if (order)
        syscall(SYS_shmdt, order);
}

static bool is_alone(void)
{
    enum { OWN_LINKS = 2 };
    struct stat tasks;
    return syscall(SYS_newfstatat, 0, "/proc/self/task", &tasks, 0) == 0 &&
           tasks.st_nlink == OWN_LINKS + 1;
}

/** The dynamic linker's own lock keeps all but the program's start from coming here twice. */
static void take_turn(void)
{
    const long self = syscall(SYS_getpid);
    while (__atomic_exchange_n(&holder, self, __ATOMIC_ACQUIRE) == self)
        syscall(SYS_sched_yield);
}

void hd_patch_new_code(bool follows_load)
{
    struct hd_control *control = heddle_probe_control();
    if (!control || !control->patches_code || hd_decide_call_mode() == HD_CALLS_UNDECIDED)
        return;
    HD_KEEP_ERRNO;
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX),
                   began = hd_ticks(control->uses_cpu_ticks);
    take_turn();
    const unsigned circumstances =
        (is_alone() ? HD_IS_ALONE : 0) | (follows_load && files ? HD_FOLLOWS_LOAD : 0);
    if (!files)
        files = hd_map_memory(MOST_FILES * sizeof *files);
    struct hd_ring *ring = hd_own_ring(control);
    if (files && ring && list_files()) {
        for (struct file *file = files; file < files + file_count; file++) {
            if (file->is_new)
                patch(control, ring, file, circumstances);
            file->is_new = false;
        }
        hd_post_words(HD_EVENT_STALL, &began, sizeof began);
        if (!(circumstances & HD_FOLLOWS_LOAD))
            HD_INCREASE(hd_program_began, hd_ticks(control->uses_cpu_ticks) - began);
    }
    HD_STORE(holder, 0);
    hd_change_signal_mask(SIG_SETMASK, mask);
}

/** For a program whose own __gmon_start__ hides ours. */
__attribute__((constructor)) static void patch_at_start(void)
{
    heddle_probe_hide_calls(true);
    hd_patch_new_code(false);
    heddle_probe_hide_calls(false);
}
