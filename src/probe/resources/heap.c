// The wrappers of malloc and its family.
#include "probe/resources/resources.h"

#include <heddle.h>

// clang-format off
/** The name, and the size in terms of the arguments a, b and c. */
#define ALLOCATORS(X) \
    X(malloc, a) X(calloc, a * b) X(memalign, b) X(aligned_alloc, b) X(valloc, a) X(pvalloc, a)
#define RELEASERS(X) X(free) X(cfree) X(free_sized) X(free_aligned_sized)
/** These matter only in a library that has malloc too. Anywhere else they end in that. */
#define OWN_ALLOCATORS(X) \
    X(mallocx, a) \
    X(_Znwm, a) X(_ZnwmRKSt9nothrow_t, a) \
    X(_Znam, a) X(_ZnamRKSt9nothrow_t, a) \
    X(_ZnwmSt11align_val_t, a) X(_ZnwmSt11align_val_tRKSt9nothrow_t, a) \
    X(_ZnamSt11align_val_t, a) X(_ZnamSt11align_val_tRKSt9nothrow_t, a)
#define OWN_RELEASERS(X) \
    X(dallocx) X(sdallocx) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
#define ALL(X) \
    ALLOCATORS(X) RELEASERS(X) X(posix_memalign) X(realloc) \
    X(rallocx) OWN_ALLOCATORS(X) OWN_RELEASERS(X)
// clang-format on

#define PLACE(name, ...) OF_##name,
enum { ALL(PLACE) HOOKS };

static struct hd_hook hooks[HOOKS];
static uint64_t sample_period; // 0: every block is told.

/**
 * One of an allocator's functions may call another. The inner call counts, and the outer one sees
 * that by this count. A flag would stay set when operator new throws.
 */
static HD_THREAD_LOCAL uint64_t allocations;
static HD_THREAD_LOCAL hd_word being_released;

static inline hd_word call(int hook, hd_word a, hd_word b, hd_word c)
{
    return ((hd_word(*)(hd_word, hd_word, hd_word))hooks[hook].original)(a, b, c);
}

static void tell_allocation(hd_word block, uint64_t size, uint64_t before,
                            const struct hd_call_origin *caller)
{
    if (!block || allocations++ != before || !heddle_recording_ ||
        (sample_period && !hd_choose_block((void *)block, size, sample_period)))
        return;
    HD_KEEP_ERRNO;
    heddle_probe_post(HD_EVENT_ALLOCATE, block, hd_block_word(size, hd_chain_of(caller)));
}

static inline bool tell_release(hd_word block, enum hd_release how)
{
    if (!block || !heddle_recording_ || (sample_period && !hd_forget_block((void *)block)))
        return false;
    heddle_probe_post(HD_EVENT_RELEASE, block, how);
    return true;
}

#define ALLOCATOR(name, size)                                   \
    static hd_word wrap_##name(hd_word a, hd_word b, hd_word c) \
    {                                                           \
        const uint64_t before = allocations;                    \
        const hd_word block = call(OF_##name, a, b, c);         \
        tell_allocation(block, size, before, &HD_CALL_ORIGIN);  \
        return block;                                           \
    }
ALLOCATORS(ALLOCATOR)
OWN_ALLOCATORS(ALLOCATOR)

static void release(int hook, hd_word block, hd_word b, hd_word c)
{
    if (block != being_released)
        tell_release(block, HD_RELEASED);
    being_released = block;
    call(hook, block, b, c);
    being_released = 0;
}

#define RELEASER(name) \
    static void wrap_##name(hd_word a, hd_word b, hd_word c) { release(OF_##name, a, b, c); }
RELEASERS(RELEASER)
OWN_RELEASERS(RELEASER)

static int wrap_posix_memalign(hd_word *block, hd_word alignment, hd_word size)
{
    const uint64_t before = allocations;
    const int failure = (int)call(OF_posix_memalign, (hd_word)block, alignment, size);
    tell_allocation(failure ? 0 : *block, size, before, &HD_CALL_ORIGIN);
    return failure;
}

static inline __attribute__((always_inline)) hd_word
move(int hook, hd_word old, hd_word size, hd_word flags, const struct hd_call_origin *caller)
{
    const uint64_t before = allocations;
    const bool is_told = tell_release(old, HD_MOVING);
    const hd_word block = call(hook, old, size, flags);
    if (!block && size && is_told) {
        if (sample_period)
            hd_remember_block((void *)old);
        heddle_probe_post(HD_EVENT_RELEASE, old, HD_NOT_MOVED);
    }
    tell_allocation(block, size, before, caller);
    return block;
}

static hd_word wrap_realloc(hd_word old, hd_word size)
{
    return move(OF_realloc, old, size, 0, &HD_CALL_ORIGIN);
}

static hd_word wrap_rallocx(hd_word old, hd_word size, hd_word flags)
{
    return move(OF_rallocx, old, size, flags, &HD_CALL_ORIGIN);
}

void hd_watch_heap(const struct hd_control *control)
{
#define DESCRIBE(name, ...) hooks[OF_##name] = (struct hd_hook){#name, (hd_word)wrap_##name, 0};
    ALL(DESCRIBE)
    sample_period = control->heap_sample;
    struct hd_object allocator, definer;
    if (!hd_find_definer("malloc", NULL, &allocator) || !*allocator.path) {
        hd_tell_unwatched(
            "the heap was not recorded, because malloc lies in the program itself, where its calls "
            "cannot be seen; link the allocator or the sanitizer as a shared library");
        return;
    }
    // Without its releases, everything would look like a leak.
    const bool may_begin = hd_install_hook(&allocator, &hooks[OF_free]);
    for (int id = 0; may_begin && id < HOOKS; id++)
        if (id != OF_free && hd_find_definer(hooks[id].name, NULL, &definer) &&
            (id < OF_rallocx || definer.base == allocator.base))
            hd_install_hook(&definer, &hooks[id]);
    if (!hooks[OF_malloc].original)
        hd_tell_unwatched(
            "the heap was not recorded, because the allocator's symbols could not be changed");
    hd_rebind_hooks(hooks, HOOKS);
}
