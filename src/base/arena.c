#include "base/arena.h"

#include <string.h>

enum { FIRST_PAGE = 1 << 10, LARGEST_PAGE = 1 << 18 };

struct hd_arena_page {
    struct hd_arena_page *previous;
    size_t size;
    char bytes[];
};

char *hd_arena_copy(struct hd_arena *arena, const void *bytes, size_t size)
{
    const size_t taken = (size + 4) & ~(size_t)3;
    if (taken > arena->left) {
        const size_t usual =
            arena->pages ? HD_MIN(arena->pages->size * 2, LARGEST_PAGE) : FIRST_PAGE;
        const size_t page_size = HD_MAX(usual, taken);
        struct hd_arena_page *page = hd_reallocate(NULL, 1, sizeof *page + page_size);
        if (!page)
            return NULL;
        *page = (struct hd_arena_page){arena->pages, page_size};
        *arena = (struct hd_arena){page, page->bytes, page_size};
    }
    char *copy = arena->next;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    arena->next += taken;
    arena->left -= taken;
    return copy;
}

void hd_arena_deinit(struct hd_arena *arena)
{
    while (arena->pages) {
        struct hd_arena_page *previous = arena->pages->previous;
        free(arena->pages);
        arena->pages = previous;
    }
    *arena = (struct hd_arena){0};
}
