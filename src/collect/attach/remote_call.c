// Has a stopped thread call a function, as if that were the handler of a signal.
//
// All of the thread's state is put on its stack in the kernel's own layout, and the function
// returns into sigreturn. So the thread finds its way back by itself if we die or give up. If we
// are still there, we catch it at that system call instead, since sigreturn forgets how much of a
// sleep is left.
#include "base/file.h"
#include "collect/attach/tracee.h"
#include "collect/patching/patching.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" // mov $15, %rax; syscall

// Requests that older headers lack.
#define GET_SIGNAL_MASK 0x420a
#define SET_SIGNAL_MASK 0x420b

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    DIRECTION_FLAG = 1 << 10,
    LARGEST_STATE = 16 << 10,
    // In the state that xsave writes.
    AT_KERNELS_WORDS = 464,
    AT_FEATURES = 512,
    SMALLEST_STATE = 576,
    FIRST_MAGIC = 0x46505853,
    LAST_MAGIC = 0x46505845,
};

struct signal_frame {
    uint64_t return_address;
    uint64_t flags, link;
    stack_t signal_stack;
    mcontext_t machine;
    uint64_t mask;
};

struct saved {
    _Alignas(64) uint8_t state[LARGEST_STATE];
    struct iovec state_size;
    uint64_t mask;
    uint64_t errno_at;
    int errno_value;
    uint64_t dlerror_at, dlerror_value; // What dlopen and dlsym would free.
};

uint64_t hd_find_function(const struct hd_process *process, bool (*fits)(const struct hd_binary *),
                          const char *name)
{
    HD_EACH(mapping, process->space.mappings) {
        if (!mapping->binary || !fits(mapping->binary))
            continue;
        HD_EACH(symbol, hd_functions_of(mapping->binary)->table.symbols)
            if (hd_starts_with(symbol->name, name) && strchr("@", symbol->name[strlen(name)]))
                return symbol->start + mapping->shift;
    }
    return 0;
}

static uint64_t find_signal_return(const struct hd_process *process)
{
    HD_EACH(mapping, process->space.mappings) {
        if (!mapping->binary || !hd_is_c_library(mapping->binary))
            continue;
        HD_EACH(segment, mapping->binary->code.segments) {
            const struct hd_memory code = segment->memory;
            const uint8_t *found = segment->is_code ? memmem(code.bytes, code.size, SIGNAL_RETURN,
                                                             sizeof SIGNAL_RETURN - 1)
                                                    : NULL;
            if (found)
                return code.address + (found - code.bytes) + mapping->shift;
        }
    }
    return 0;
}

/** __errno_location begins by loading its distance from the thread's pointer. 0 if it does not. */
static uint64_t find_errno(const struct hd_process *process, int memory,
                           const struct hd_tracee *tracee)
{
    const uint64_t function = hd_find_function(process, hd_is_c_library, "__errno_location");
    const struct hd_mapping *mapping = hd_space_find(&process->space, function);
    struct hd_instruction load = {.address = mapping ? function - mapping->shift : 0};
    for (int i = 0; mapping && i < 2 && !load.relative_at; i++)
        hd_decode(hd_code_bytes(&mapping->binary->code, hd_end_of(&load)), &load);
    uint64_t distance;
    return load.relative_at && hd_read_at(memory, &distance, sizeof distance,
                                          load.target + mapping->shift) == sizeof distance
               ? tracee->registers.fs_base + distance
               : 0;
}

/** From errno to the thread's pointer to its last error of dlopen; 0 before glibc 2.34. */
static uint64_t distance_to_dlerror(const struct hd_process *process)
{
    HD_EACH(mapping, process->space.mappings) {
        uint64_t of_errno, of_dlerror;
        if (mapping->binary && hd_is_c_library(mapping->binary) &&
            hd_elf_exports(mapping->binary->code.file.elf, "errno", &of_errno) &&
            hd_elf_exports(mapping->binary->code.file.elf, "__libc_dlerror_result", &of_dlerror))
            return of_dlerror - of_errno;
    }
    return 0;
}

/** The process may have called exec since its mappings were read. */
static bool is_still_there(const struct hd_process *process, int memory, uint64_t function)
{
    uint8_t found[16];
    const struct hd_mapping *mapping = hd_space_find(&process->space, function);
    const struct hd_memory code =
        mapping && mapping->binary
            ? hd_code_bytes(&mapping->binary->code, function - mapping->shift)
            : (struct hd_memory){0};
    return code.size >= sizeof found &&
           hd_read_at(memory, found, sizeof found, function) == sizeof found &&
           memcmp(found, code.bytes, sizeof found) == 0;
}

/** Writes the vector registers below `top`, with the words by which sigreturn knows their size. */
static uint64_t put_state(int memory, const struct saved *saved, uint64_t top)
{
    uint8_t state[LARGEST_STATE + sizeof(uint32_t)];
    memcpy(state, saved->state, LARGEST_STATE);
    uint64_t features;
    memcpy(&features, state + AT_FEATURES, sizeof features);
    uint32_t size = SMALLEST_STATE;
    for (unsigned feature = 2, length, offset, unused; feature < 64; feature++) {
        if (features >> feature & 1) {
            __cpuid_count(0xd, feature, length, offset, unused, unused);
            size = HD_MIN(HD_MAX(size, offset + length), LARGEST_STATE);
        }
    }
    const uint32_t words[12] = {FIRST_MAGIC, size + sizeof(uint32_t), features | 3, features >> 32,
                                size};
    memcpy(state + AT_KERNELS_WORDS, words, sizeof words);
    memcpy(state + size, &(uint32_t){LAST_MAGIC}, sizeof(uint32_t));
    const uint64_t address = (top - size - sizeof(uint32_t)) & -UINT64_C(64);
    return hd_write_at(memory, state, size + sizeof(uint32_t), address) ? address : 0;
}

static mcontext_t context_of(struct user_regs_struct from, uint64_t state)
{
    const uint64_t values[] = {from.r8,
                               from.r9,
                               from.r10,
                               from.r11,
                               from.r12,
                               from.r13,
                               from.r14,
                               from.r15,
                               from.rdi,
                               from.rsi,
                               from.rbp,
                               from.rbx,
                               from.rdx,
                               from.rax,
                               from.rcx,
                               from.rsp,
                               from.rip,
                               from.eflags,
                               from.cs | from.ss << 48};
    mcontext_t context = {.fpregs = (fpregset_t)state};
    memcpy(context.gregs, values, sizeof values);
    return context;
}

/** Fills in the registers for the call. Nothing that the thread could notice has changed yet. */
static bool prepare(const struct hd_process *process, int memory, const struct hd_tracee *tracee,
                    const struct hd_remote_call *call, struct saved *saved,
                    struct user_regs_struct *registers)
{
    saved->state_size = (struct iovec){saved->state, sizeof saved->state};
    saved->errno_at = find_errno(process, memory, tracee);
    const uint64_t data = (tracee->registers.rsp - HD_RED_ZONE - call->size) & -UINT64_C(16);
    if (!saved->errno_at ||
        hd_read_at(memory, &saved->errno_value, sizeof(int), saved->errno_at) != sizeof(int) ||
        ptrace(PTRACE_GETREGSET, tracee->tid, (long)NT_X86_XSTATE, &saved->state_size) != 0 ||
        ptrace(GET_SIGNAL_MASK, tracee->tid, sizeof saved->mask, &saved->mask) != 0 ||
        !hd_write_at(memory, call->data, call->size, data))
        return false;
    const uint64_t distance = distance_to_dlerror(process);
    if (distance && hd_read_at(memory, &saved->dlerror_value, sizeof(uint64_t),
                               saved->errno_at + distance) == sizeof(uint64_t))
        saved->dlerror_at = saved->errno_at + distance;
    const uint64_t state = put_state(memory, saved, data);
    const struct signal_frame frame = {
        .return_address = find_signal_return(process),
        .signal_stack = {.ss_flags = -1}, // Invalid, and so left as it is.
        .machine = context_of(hd_registers_to_retry(tracee), state),
        .mask = saved->mask};
    *registers = tracee->registers;
    registers->rsp =
        ((state - sizeof frame - sizeof(siginfo_t)) & -UINT64_C(16)) - sizeof(uint64_t);
    registers->rip = call->function;
    registers->rdi = data;
    registers->rsi = call->second_argument;
    registers->orig_rax = -1;
    registers->eflags &= ~DIRECTION_FLAG;
    return state && frame.return_address &&
           hd_write_at(memory, &frame, sizeof frame, registers->rsp);
}

/** False if the thread has ended, or is still busy. */
static bool run_to_signal_return(struct hd_collector *collector, int tid, uint64_t frame)
{
    for (long signal = 0; ptrace(PTRACE_SYSCALL, tid, NULL, signal) == 0;) {
        const int status = hd_await_stop(collector, tid);
        struct user_regs_struct now;
        if (status < 0 || ptrace(PTRACE_GETREGS, tid, NULL, &now) != 0)
            return false;
        const bool is_system_call = WSTOPSIG(status) == SYSTEM_CALL_STOP;
        if (is_system_call && now.orig_rax == SYS_rt_sigreturn && now.rsp == frame + sizeof frame)
            return true;
        signal = is_system_call || status >> 16 ? 0 : WSTOPSIG(status);
    }
    return false;
}

bool hd_call_in(struct hd_collector *collector, struct hd_process *process,
                struct hd_tracee *tracee, struct hd_remote_call call, struct hd_error *error)
{
    const int tid = tracee->tid;
    HD_AUTO_CLOSE int memory = hd_open_memory(tid);
    struct saved saved = {0};
    struct user_regs_struct registers;
    if (memory >= 0 && !is_still_there(process, memory, call.function)) {
        hd_resume_thread(tracee);
        return hd_fail(error, HD_SYSTEM,
                       "the code of process %d has changed, as by exec, while heddle attached",
                       process->pid);
    }
    if (memory < 0 || !prepare(process, memory, tracee, &call, &saved, &registers)) {
        hd_resume_thread(tracee);
        return hd_fail(error, HD_SYSTEM,
                       "the state of a thread of process %d could not be saved; attaching for "
                       "calls needs glibc, Linux 3.11 and a CPU with xsave",
                       process->pid);
    }
    if (saved.dlerror_at)
        hd_write_at(memory, &(uint64_t){0}, sizeof(uint64_t), saved.dlerror_at);
    // In this order, so that at any moment the thread can go on without us.
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
    ptrace(SET_SIGNAL_MASK, tid, sizeof saved.mask, &(uint64_t){UINT64_MAX});
    if (!run_to_signal_return(collector, tid, registers.rsp))
        return hd_explain_ptrace_refusal(process->pid, errno, error);
    hd_read_at(memory, call.data, call.size, registers.rdi);
    hd_write_at(memory, &saved.errno_value, sizeof(int), saved.errno_at);
    if (saved.dlerror_at)
        hd_write_at(memory, &saved.dlerror_value, sizeof(uint64_t), saved.dlerror_at);
    ptrace(PTRACE_SETREGSET, tid, (long)NT_X86_XSTATE, &saved.state_size);
    ptrace(SET_SIGNAL_MASK, tid, sizeof saved.mask, &saved.mask);
    registers = hd_registers_to_retry(tracee);
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
    // This stop comes before any signal's, and is one from which the kernel restarts a call.
    return (hd_interrupt(collector, tracee, true) &&
            ptrace(PTRACE_SETREGS, tid, NULL, &tracee->registers) == 0) ||
           hd_explain_ptrace_refusal(process->pid, errno, error);
}
