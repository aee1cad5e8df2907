#include "collect/attach/live_patches.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/running.h"
#include "collect/attach/tracee.h"
#include "collect/patching/patching.h"

#include <errno.h>
#include <sys/ptrace.h>

enum { MOST_TRIES = 200 };

typedef HD_VECTOR(struct hd_tracee) tracee_vector;

static void resume_all(tracee_vector *stopped)
{
    HD_EACH(tracee, *stopped)
        hd_resume_thread(tracee);
    stopped->count = 0;
}

static bool has_stopped(const tracee_vector *stopped, uint32_t tid)
{
    HD_EACH(tracee, *stopped)
        if (tracee->tid == (int)tid)
            return true;
    return false;
}

/** Until a look finds no new thread, since those that run may start more. */
static bool stop_all(struct hd_collector *collector, int pid, tracee_vector *stopped,
                     struct hd_error *error)
{
    for (size_t before = SIZE_MAX; before != stopped->count;) {
        before = stopped->count;
        HD_AUTO_VECTOR hd_id_vector threads = hd_list_threads(pid);
        HD_EACH(tid, threads) {
            if (has_stopped(stopped, *tid))
                continue;
            const bool is_stopped =
                HD_RESERVE(*stopped, stopped->count + 1) &&
                hd_stop_thread(collector, (int)*tid, &stopped->at[stopped->count]);
            const int cause = errno;
            stopped->count += is_stopped;
            if (!is_stopped && cause != ESRCH && !hd_has_ended((int)*tid)) {
                resume_all(stopped);
                return hd_explain_ptrace_refusal((int)*tid, cause, error);
            }
        }
    }
    return true;
}

/** Where in its stubs a thread must go on, since the code at its address is moved; or 0. */
static uint64_t new_place(const struct hd_prepared_file *file, uint64_t address)
{
    const struct hd_stubs *stubs = file->mapping.binary->stubs;
    const uint64_t own = address - file->mapping.shift;
    if (own < stubs->order->low || own >= stubs->order->high)
        return 0;
    // At its own door it stays, since a system call that is made again starts just before that.
    const struct hd_door *door = hd_door_at(stubs, own);
    HD_EACH(spot, stubs->spots) {
        if (spot->is_copy && spot->address == own) {
            const bool is_own_door =
                door && (door->size == HD_SHORT_DOOR || door->target == (int32_t)spot->offset);
            return is_own_door ? 0 : file->stubs + spot->offset;
        }
    }
    return 0;
}

/** Whether a signal handler would return into code that is about to change. */
static bool is_in_the_way(struct hd_collector *collector, struct hd_process *process,
                          const tracee_vector *stopped, const hd_prepared_files *files)
{
    HD_EACH(tracee, *stopped) {
        const struct hd_sampled_stack *stack = hd_unwind_tracee(collector, process, tracee);
        if (stack->has_handler_at_door)
            return true;
        for (size_t i = 1; i < stack->frames.count; i++)
            HD_EACH(file, *files)
                if (stack->frames.at[i].is_exact &&
                    new_place(file, stack->frames.at[i].program_counter))
                    return true;
    }
    return false;
}

/** With none stopped, the process has ended. */
static bool stop_out_of_the_way(struct hd_collector *collector, struct hd_process *process,
                                const hd_prepared_files *files, tracee_vector *stopped,
                                struct hd_error *error)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (!stop_all(collector, process->pid, stopped, error))
            return false;
        if (!is_in_the_way(collector, process, stopped, files))
            return true;
        resume_all(stopped);
        nanosleep(&(struct timespec){.tv_nsec = HD_MILLISECOND}, NULL);
    }
    return hd_fail(error, HD_SYSTEM,
                   "a thread of process %d stays in a signal handler, which has interrupted code "
                   "that would have to be changed",
                   process->pid);
}

/** The code from the first door to the last. */
static uint8_t *read_code(int memory, const struct hd_patch_order *order, uint64_t shift)
{
    const struct hd_door *first = hd_order_doors(order), *last = first + order->door_count - 1;
    const size_t size = last->address + last->size - first->address;
    HD_AUTO_FREE uint8_t *code = hd_allocate(size, 1);
    return code && hd_read_at(memory, code, size, first->address + shift) == (ssize_t)size
               ? HD_MOVE(code)
               : NULL;
}

/** Only the pages that have doors, since each becomes the process's own copy. */
static bool write_code(int memory, const struct hd_patch_order *order, uint64_t shift,
                       const uint8_t *code)
{
    const struct hd_door *doors = hd_order_doors(order), *end = doors + order->door_count;
    for (const struct hd_door *first = doors, *last = doors; first < end; first = ++last) {
        while (last + 1 < end && !last->is_last && last[1].address - last->address < HD_CODE_PAGE)
            last++;
        if (!hd_write_at(memory, code + (first->address - doors->address),
                         last->address + last->size - first->address, first->address + shift))
            return false;
    }
    return true;
}

/** They are gone if the process has called exec. */
static bool has_stubs(int memory, const struct hd_prepared_file *file)
{
    const struct hd_patch_order *order = file->mapping.binary->stubs->order;
    uint64_t found, own;
    memcpy(&own, hd_order_stubs(order) + order->addresses_at, sizeof own);
    return hd_read_at(memory, &found, sizeof found, file->stubs + order->addresses_at) ==
               sizeof found &&
           found == own + file->mapping.shift;
}

static enum hd_patch_outcome open_doors(int memory, const struct hd_prepared_file *file,
                                        tracee_vector *stopped)
{
    const struct hd_patch_order *order = file->mapping.binary->stubs->order;
    const struct hd_door *doors = hd_order_doors(order), *end = doors + order->door_count;
    const uint64_t shift = file->mapping.shift;
    HD_AUTO_FREE uint8_t *code = has_stubs(memory, file) ? read_code(memory, order, shift) : NULL;
    for (const struct hd_door *door = doors; door < end; door++) {
        if (!code || !hd_door_fits(code + (door->address - doors->address), door))
            return HD_PATCH_OTHER_CODE;
        hd_write_door(code + (door->address - doors->address), door, file->stubs - shift);
    }
    // The stubs work with the doors closed too, so threads go there first.
    HD_EACH(tracee, *stopped) {
        tracee->registers.rip = new_place(file, tracee->registers.rip) ?: tracee->registers.rip;
        ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->registers);
    }
    return write_code(memory, order, shift, code) ? HD_PATCHED : HD_PATCH_FORBIDDEN;
}

/** A file that has been unloaded is left alone. */
static void close_doors(int memory, const struct hd_stub_area *area)
{
    const struct hd_patch_order *order = area->binary->stubs->order;
    const struct hd_door *doors = hd_order_doors(order), *end = doors + order->door_count;
    HD_AUTO_FREE uint8_t *code = read_code(memory, order, area->shift);
    for (const struct hd_door *door = doors; door < end; door++) {
        uint8_t written[HD_LONG_DOOR];
        hd_write_door(written, door, area->start - area->shift);
        if (!code || memcmp(code + (door->address - doors->address), written, door->size) != 0)
            return;
        memcpy(code + (door->address - doors->address), door->original, door->size);
    }
    write_code(memory, order, area->shift, code);
}

bool hd_patch_live(struct hd_collector *collector, struct hd_process *process,
                   const hd_prepared_files *files, struct hd_error *error)
{
    HD_AUTO_VECTOR tracee_vector stopped = {0};
    if (!stop_out_of_the_way(collector, process, files, &stopped, error))
        return false;
    if (!stopped.count)
        return hd_explain_ptrace_refusal(process->pid, ESRCH, error);
    HD_AUTO_CLOSE int memory = hd_open_memory(stopped.at[0].tid);
    HD_EACH(file, *files)
        hd_note_patched(collector, process, file->mapping, file->stubs,
                        open_doors(memory, file, &stopped));
    resume_all(&stopped);
    return true;
}

bool hd_unpatch_live(struct hd_collector *collector, struct hd_process *process,
                     struct hd_error *error)
{
    HD_AUTO_VECTOR tracee_vector stopped = {0};
    if (!stop_out_of_the_way(collector, process, &(hd_prepared_files){0}, &stopped, error))
        return false;
    // One that is on an island would be in the middle of an instruction.
    HD_EACH(tracee, stopped) {
        if (!hd_is_blocked(tracee))
            tracee->registers.rip = hd_space_pass_door(&process->space, tracee->registers.rip);
        ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->registers);
    }
    HD_AUTO_CLOSE int memory = stopped.count ? hd_open_memory(stopped.at[0].tid) : -1;
    HD_EACH(area, process->space.stub_areas)
        close_doors(memory, area);
    hd_set_switches(collector, process, false);
    resume_all(&stopped);
    return true;
}
