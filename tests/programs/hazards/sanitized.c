/* Built with a sanitizer, whose runtime wants to be loaded first, wraps the same calls as a
 * profiler does, and objects to reads of the stack's red zones. */
#include "hazard.h"

static void *work(void *unused)
{
    char on_stack[40];
    for (int i = 0; i < 50; i++) {
        char *name = strdup("work");
        CHECK(name);
        snprintf(on_stack, sizeof on_stack, "%s", name);
        BEGIN(name);
        burn(1);
        END(on_stack);
        free(name);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    pthread_join(thread, NULL);
    pass("sanitized");
    return 0;
}
