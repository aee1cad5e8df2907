/* The executable supplies the allocator, behind a lock that is not recursive.
 * Re-entry, or a pointer from some other allocator, is reported. With an
 * argument the allocator opens a region of its own while holding the lock. */
#include "hazard.h"
#include <stdint.h>

static _Alignas(4096) char arena[1 << 30]; /* address space only; never reused */
static size_t used;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static volatile int annotate;

static void die(const char *why) { _exit(write(1, why, strlen(why)) < 0 ? 2 : 1); }

void *memalign(size_t align, size_t size)
{
    if (pthread_mutex_lock(&lock))
        die("FAIL own_malloc: allocator re-entered\n");
    if (annotate)
        BEGIN("allocate");
    align = align < 16 ? 16 : align;
    char *p = (char *)(((uintptr_t)arena + used + 16 + align - 1) & -align);
    if (size > sizeof arena || (size_t)(p - arena) + size > sizeof arena) {
        p = NULL;
        errno = ENOMEM;
    } else {
        ((size_t *)p)[-1] = size;
        used = p - arena + size;
    }
    if (annotate)
        END("allocate");
    pthread_mutex_unlock(&lock);
    return p;
}

void free(void *p)
{
    if (p && (uintptr_t)p - (uintptr_t)arena > sizeof arena)
        die("FAIL own_malloc: foreign pointer\n");
}

size_t malloc_usable_size(void *p)
{
    free(p);
    return p ? ((size_t *)p)[-1] : 0;
}
void *malloc(size_t size) { return memalign(16, size); }
void *aligned_alloc(size_t align, size_t size) { return memalign(align, size); }
int posix_memalign(void **out, size_t align, size_t size)
{
    return (*out = memalign(align, size)) ? 0 : ENOMEM;
}
void *calloc(size_t n, size_t size)
{
    return size && n > SIZE_MAX / size ? NULL : memalign(16, n * size);
}

void *realloc(void *old, size_t size)
{
    size_t had = malloc_usable_size(old);
    void *p = memalign(16, size);
    if (p && old)
        memcpy(p, old, had < size ? had : size);
    return p;
}

int main(int argc, char **argv)
{
    BEGIN("main");
    annotate = argc > 1;
    for (int i = 0; i < 50000; i++) {
        char *volatile p = strdup("allocated inside libc");
        CHECK(p && malloc_usable_size(p) == 22);
        free(p);
    }
    annotate = 0;
    END("main");
    pass("own_malloc");
    return 0;
}
