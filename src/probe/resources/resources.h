// resources.h: the probe for --heap and --io, in libheddle-resources.so.
//
// It exports no name of libc's. As the MPI probe does, it points the real functions' own dynamic
// symbols at its wrappers. So it follows whichever allocator the program has chosen, in whatever
// order libraries are preloaded, and needs no dlsym, which would call malloc.
#pragma once
#include "probe/loaded/objects.h"
#include "wire/resources.h"

typedef uintptr_t hd_word;

struct hd_hook {
    const char *name;
    hd_word wrapper, original; // The second is 0 unless it has been installed.
};

/** False if the object lacks it, or cannot be changed. */
bool hd_install_hook(const struct hd_object *object, struct hd_hook *hook);
/** Changes what was bound to them before. */
void hd_rebind_hooks(const struct hd_hook *hooks, size_t count);
/** The first object that defines a name, and whose file's name has one of two beginnings, if given.
 */
bool hd_find_definer(const char *name, const char *const beginnings[2], struct hd_object *found);
/** Tells the collector what will be missing, and why. */
void hd_tell_unwatched(const char *message);

void hd_watch_heap(const struct hd_control *control);
void hd_watch_io(const struct hd_control *control);

/** Where a wrapper was called from. */
struct hd_call_origin {
    hd_word address, stack_pointer, frame_pointer;
};

#define HD_CALL_ORIGIN                                                                             \
    ((struct hd_call_origin){(hd_word)__builtin_return_address(0), (hd_word)__builtin_dwarf_cfa(), \
                             *(const hd_word *)__builtin_frame_address(0)})

/** The number of its call stack, which the collector has been told of; or 0. May change errno. */
uint32_t hd_chain_of(const struct hd_call_origin *caller);

// sampled_blocks.c: for a heap that is sampled once in `period` bytes, on average.
bool hd_choose_block(const void *block, uint64_t size, uint64_t period);
/** False if it was certainly not chosen. */
bool hd_forget_block(const void *block);
void hd_remember_block(const void *block);
