/* A program with no signal handlers has no reason to expect EINTR, and errno
 * must survive region calls. SA_RESTART does not restart nanosleep or poll. */
#include "hazard.h"
#include <poll.h>

int main(void)
{
    struct timespec t = {0, 150000000};
    BEGIN("main");
    CHECK(nanosleep(&t, NULL) == 0);
    CHECK(poll(NULL, 0, 150) == 0);
    errno = EDOM;
    VISIT("inner");
    CHECK(errno == EDOM);
    END("main");
    pass("sleep_eintr");
    return 0;
}
