// memory.h: allocation that remembers failure, and scope-bound cleanup.
//
// A container that cannot grow returns false, NULL or id 0 and stays usable. The failure also
// sticks to the process, so long computations test hd_memory_failed() once, before they show a
// result, instead of after every insertion.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define HD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HD_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for qsort. */
#define HD_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define HD_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HD_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HD_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/** Calls `deinit(&variable)` when the variable leaves its scope. */
#define HD_AUTO(deinit) __attribute__((cleanup(deinit)))
#define HD_AUTO_FREE HD_AUTO(hd_free_at)
/** Yields the pointer and forgets it, handing ownership over. */
#define HD_MOVE(pointer)                        \
    ({                                          \
        __typeof__(pointer) moved_ = (pointer); \
        (pointer) = NULL;                       \
        moved_;                                 \
    })

static inline void hd_free_at(void *address_of_pointer) { free(*(void **)address_of_pointer); }

/** Zeroed memory for `count` items; never NULL for a count of zero. */
void *hd_allocate(size_t count, size_t size);
/** Like realloc; the old block stays valid on failure. */
void *hd_reallocate(void *block, size_t count, size_t size);
char *hd_copy_text(const char *text, size_t size);
char *hd_format(const char *format, ...) HD_PRINTF(1, 2);

void hd_memory_note_failure(void);
bool hd_memory_failed(void);
