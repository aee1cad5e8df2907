#include "probe/stubs.h"

#include "probe/stack_copy.h"

enum { PAGE = 4096, LOWEST_ADDRESS = 64 << 10, FIRST_STRIDE = 1 << 20 };

void heddle_probe_patched_entry(void), heddle_probe_patched_exit(void);

const struct hd_patch_order *hd_attach_order(int segment)
{
    enum { READ_ONLY = 010000 };
    const long order = syscall(SYS_shmat, segment, NULL, READ_ONLY);
    return order == -1 ? NULL : (const struct hd_patch_order *)order;
}

/** A call that has become a push and a jump would not get past the CPU's check of its return. */
static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); // rdsspq, or a no-op.
    return pointer;
}

/** The kernel takes the address as a hint. 0 if its choice is out of reach. */
static uintptr_t try_at(uintptr_t hint, size_t size, uintptr_t low, uintptr_t high)
{
    const long start = syscall(SYS_mmap, hint & -(uintptr_t)PAGE, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (start == -1)
        return 0;
    const uintptr_t end = start + size;
    if ((end > high ? end : high) - ((uintptr_t)start < low ? (uintptr_t)start : low) < INT32_MAX)
        return start;
    syscall(SYS_munmap, start, size);
    return 0;
}

/** Below the file if at all possible, since the heap grows upward from a program's end. */
static uintptr_t map_near(uintptr_t low, uintptr_t high, size_t size)
{
    uintptr_t start = 0;
    for (uintptr_t gap = PAGE; !start && gap < INT32_MAX && low > LOWEST_ADDRESS + size + gap;
         gap += gap / 4 + FIRST_STRIDE)
        start = try_at(low - gap - size, size, low, high);
    for (uintptr_t reach = INT32_MAX; !start && reach > high - low + size; reach -= reach / 16)
        start = try_at(low + reach - size - PAGE, size, low, high);
    return start;
}

enum hd_patch_outcome hd_map_stubs(const struct hd_patch_order *order, uintptr_t shift,
                                   uintptr_t *stubs)
{
    typedef uint32_t __attribute__((may_alias, aligned(1))) distance;
    if (has_shadow_stack())
        return HD_PATCH_SHADOW_STACK;
    const uintptr_t start = map_near(order->low + shift, order->high + shift, order->stubs_size);
    if (!start)
        return HD_PATCH_NO_ROOM;
    hd_copy_plainly((char *)start, (uintptr_t)hd_order_stubs(order), order->stubs_size);
    for (uint32_t i = 0; i < order->fixup_count; i++)
        *(distance *)(start + hd_order_fixups(order)[i]) += (uint32_t)(shift - start);
    for (uint32_t at = order->addresses_at; at < order->stubs_size; at += sizeof(uint64_t))
        *(uint64_t *)(start + at) += shift;
    *(volatile struct hd_stub_hooks *)start = (struct hd_stub_hooks){
        (uintptr_t)heddle_probe_patched_entry, (uintptr_t)heddle_probe_patched_exit};
    if (syscall(SYS_mprotect, start, order->stubs_size, PROT_READ | PROT_EXEC) != 0) {
        syscall(SYS_munmap, start, order->stubs_size);
        return HD_PATCH_FORBIDDEN;
    }
    *stubs = start;
    return HD_PATCHED;
}
