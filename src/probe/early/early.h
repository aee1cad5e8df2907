// early.h: for decisions that are taken while the dynamic linker relocates one of our libraries.
//
// All that the program links is mapped by then, and none of it has run, so the process can start
// again and nothing happens twice. libc is not ready at that moment, and the program's own strlen
// or open even less, so this code calls the kernel alone.
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#ifdef __x86_64__
#include "probe/early/kernel_x86_64.h"
#else
#include "probe/early/kernel_aarch64.h"
#endif

static inline bool hd_kernel_failed(long result) { return result < 0 && result > -4096; }

/** What follows the prefix, or NULL if the text does not start with it. */
static inline const char *hd_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

static inline bool hd_same_text(const char *a, const char *b)
{
    const char *rest = hd_after(a, b);
    return rest && !*rest;
}

static inline size_t hd_length_of(const char *text)
{
    size_t length = 0;
    while (((const volatile char *)text)[length]) // Or the compiler would call strlen.
        length++;
    return length;
}

// process_start.c
/** As the kernel laid it out on the stack. */
struct hd_process_start {
    char **arguments, **environment;
    size_t variables;
    const ElfW(auxv_t) * vector;
};

bool hd_find_process_start(struct hd_process_start *start);
const char *hd_start_variable(const struct hd_process_start *start, const char *name_and_sign);
/** NULL for a script's interpreter, or under `ld.so PROGRAM`: their arguments have changed. */
const char *hd_program_to_restart(const struct hd_process_start *start);
/** NULL for the vDSO, which has no file. */
const char *hd_object_path(const struct link_map *object);

// dynamic_symbols.c
struct hd_dynamic_symbols {
    const char *file;
    size_t file_size, count;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;  // May be NULL, as may the next two.
    const char *defined, *needed; // Lists of versions.
    const uint32_t *hashes;       // Of the names from `first_hashed` on, but for their lowest bit.
    size_t first_hashed;          // `count` if there are none.
};

/** For files that the dynamic linker has accepted, or will. False if it cannot be read. */
bool hd_symbols_open(struct hd_dynamic_symbols *table, const char *path);
void hd_symbols_close(const struct hd_dynamic_symbols *table);
/** NULL if the symbol has none. */
const char *hd_symbol_version(const struct hd_dynamic_symbols *table, size_t index);
/** With a NULL version, any will do. */
bool hd_symbols_define(const struct hd_dynamic_symbols *table, const char *name,
                       const char *version);
