// objects.h: the program's loaded files, read and changed in memory.
//
// dlopen and dlsym would do for some of it, but they may run constructors out of turn, and change
// what dlerror says.
#pragma once
#include "probe/probe.h"

#include <link.h>

struct hd_object {
    uintptr_t base;
    const char *path;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    ElfW(Sym) * symbols; // NULL if it has none.
    const char *names;
    const uint32_t *gnu_hash, *hash; // Either may be NULL.
    struct hd_relocations {
        const ElfW(Rela) * at;
        size_t count;
    } relocations[2]; // Without those that name no symbol.
};

/** Visits objects in the order of loading, until `visit` is true for one. */
bool hd_find_object(bool (*visit)(const struct hd_object *object, void *state), void *state);

/** Zeroed at first. */
struct hd_seen_objects {
    size_t count;
    uint64_t unloads;
};

/** The same for those that have not been visited with `seen`, and for all after an unloading. */
bool hd_find_new_object(struct hd_seen_objects *seen,
                        bool (*visit)(const struct hd_object *object, void *state), void *state);

/** NULL unless the object defines it. */
ElfW(Sym) * hd_object_symbol(const struct hd_object *object, const char *name);
/** The address of the first definition in any object, or 0. */
uintptr_t hd_first_definition(const char *name);
/** NULL if there is none of that type that holds the address; with address 0, any will do. */
const ElfW(Phdr) * hd_segment_of(const struct hd_object *object, uint32_t type, uintptr_t address);

/** Makes a stretch of one segment writable, or as it was. */
bool hd_unprotect(const struct hd_object *object, const void *start, const void *end, bool opens);
/** Changes one word of the object, however that is protected. */
bool hd_overwrite(const struct hd_object *object, uintptr_t *word, uintptr_t value);
/** Calls `take` with each word of the object that stands for a name, until it is true. */
bool hd_find_reference(const struct hd_object *object, void *state,
                       bool (*take)(const struct hd_object *, const char *, uintptr_t *, void *));
