#include "base/memory.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_bool failed;

void hd_memory_note_failure(void) { failed = true; }
bool hd_memory_failed(void) { return failed; }

static void *checked(void *block)
{
    if (!block)
        hd_memory_note_failure();
    return block;
}

/** Large tables are read at random, which on small pages costs a fault and a TLB miss at a time. */
static void *on_large_pages(void *block, size_t size)
{
    enum { WORTHWHILE = 4 << 20 };
    const size_t before = (uintptr_t)block % getpagesize();
    if (block && size >= WORTHWHILE)
        madvise((char *)block - before, size + before, MADV_HUGEPAGE);
    return block;
}

void *hd_allocate(size_t count, size_t size)
{
    return checked(on_large_pages(calloc(count ? count : 1, size), count * size));
}

void *hd_reallocate(void *block, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    return checked(on_large_pages(realloc(block, bytes ? bytes : 1), bytes));
}

char *hd_copy_text(const char *text, size_t size)
{
    char *copy = hd_allocate(size + 1, 1);
    if (copy && size)
        memcpy(copy, text, size);
    return copy;
}

char *hd_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    return checked(text);
}
