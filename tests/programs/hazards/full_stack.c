/* Works, and opens its thread's first regions, with little of its stack left: less than the
 * kernel needs to deliver a signal on a CPU with wide vectors. Link with -z now, since the dynamic
 * linker's own lazy binding would not fit either. */
#include "hazard.h"
#include <alloca.h>

enum { SPARE = 1024 };

static __attribute__((noinline)) void work(void)
{
    for (int i = 0; i < 100; i++) {
        BEGIN("cramped");
        burn(1);
        END("cramped");
        VISIT("a name that is too long for the quickest ways to write an event");
    }
}

static void *fill_stack(void *unused)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
          pthread_attr_getstack(&attributes, &bottom, &size) == 0);
    char *filler = alloca((char *)__builtin_frame_address(0) - (char *)bottom - SPARE);
    __asm__ volatile("" : : "r"(filler) : "memory");
    work();
    __asm__ volatile("" : : "r"(filler) : "memory");
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, fill_stack, NULL) == 0);
    pthread_join(thread, NULL);
    pass("full_stack");
    return 0;
}
