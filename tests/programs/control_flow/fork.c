/* fork two frames down. The child returns through frames that only the parent entered and ends
 * with _exit, so nothing registered with atexit runs in it. */
#include "cf.h"
#include <sys/wait.h>
#include <unistd.h>

FN void before_fork(void) { TICK(); }
FN void parent_work(void) { TICK(); }
FN void child_work(void) { TICK(); }
FN pid_t spawn(void)
{
    pid_t p = fork();
    if (p == 0)
        child_work();
    NO_TAIL();
    return p;
}

FN void run(void)
{
    int status;
    pid_t p = spawn();
    CHECK(p >= 0);
    if (p == 0) {
        for (int i = 0; i < 6; i++)
            child_work();
        _exit(ticks == 3 + 7 ? 0 : 1);
    }
    CHECK(waitpid(p, &status, 0) == p && status == 0);
    for (int i = 0; i < 4; i++)
        parent_work();
    NO_TAIL();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        before_fork();
    run();
    FINISH(7);
}
