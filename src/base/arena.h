// arena.h: many small blocks that never move and are freed together. A zeroed arena is empty.
#pragma once
#include "base/memory.h"

struct hd_arena {
    struct hd_arena_page *pages;
    char *next;
    size_t left;
};

/** A NUL-terminated copy, aligned to four bytes; NULL when memory runs out. */
char *hd_arena_copy(struct hd_arena *arena, const void *bytes, size_t size);
void hd_arena_deinit(struct hd_arena *arena);
