// stack_copy.h: copies the thread's stack into an event, without ever faulting. May change errno.
#pragma once
#include "probe/probe.h"

#include <sys/uio.h>

/** Moves of our own: a sanitizer's memcpy would take offence at the stack's red zones. */
static inline void hd_copy_plainly(char *to, uintptr_t from, size_t size)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    for (size_t i = 0; i + sizeof(word) <= size; i += sizeof(word))
        *(volatile word *)(to + i) = *(const word *)(from + i);
}

/** The kernel reads the new mask before it looks at the mode, which is invalid here. */
static inline bool hd_is_readable(uintptr_t address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
}

/** Any page may be a guard, even within the stack, so the kernel does the copying where it will. */
static inline size_t hd_copy_stack(char *to, uintptr_t stack_pointer, size_t size,
                                   bool is_own_stack)
{
    enum { PAGE = 4096 };
    const struct iovec local = {to, size}, remote = {(void *)stack_pointer, size};
    const long copied =
        syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, &remote, 1, 0L);
    if (copied > 0)
        return copied;
    // Where a stack's end is not known, the next page could be another thread's to unmap.
    const uintptr_t first_page = stack_pointer & -(uintptr_t)PAGE, wanted = stack_pointer + size,
                    end = is_own_stack || wanted < first_page + PAGE ? wanted : first_page + PAGE;
    uintptr_t readable = first_page;
    while (readable < end && hd_is_readable(readable))
        readable += PAGE;
    size = readable < stack_pointer ? 0 : (readable < end ? readable : end) - stack_pointer;
    hd_copy_plainly(to, stack_pointer, size);
    return size;
}
