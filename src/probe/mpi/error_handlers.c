// Stands in front of the program's error handlers. Once one has returned, a current MPICH reports
// success: we would count a message that was never sent, and ask about its invalid arguments.
#include "probe/mpi/calls.h"

HD_THREAD_LOCAL int hd_handled_mpi_error;

/** What follows the code is MPI's own choice. */
typedef void handler_fn(void *communicator, int *code, ...);

enum { MOST_HANDLERS = 8 };

static handler_fn *handlers[MOST_HANDLERS];

#define RELAY(number)                                                                        \
    static void relay_##number(void *communicator, int *code, hd_word third, hd_word fourth) \
    {                                                                                        \
        const int error = *code;                                                             \
        HD_LOAD(handlers[number])(communicator, code, third, fourth);                        \
        hd_handled_mpi_error = error;                                                        \
    }
RELAY(0)
RELAY(1)
RELAY(2)
RELAY(3)
RELAY(4)
RELAY(5)
RELAY(6)
RELAY(7)

hd_word hd_relay_for_handler(hd_word handler)
{
    static __typeof__(relay_0) *const relays[MOST_HANDLERS] = {relay_0, relay_1, relay_2, relay_3,
                                                               relay_4, relay_5, relay_6, relay_7};
    for (size_t i = 0; handler && i < MOST_HANDLERS; i++) {
        HD_SET_ONCE(handlers[i], (handler_fn *)handler);
        if (HD_LOAD(handlers[i]) == (handler_fn *)handler)
            return (hd_word)relays[i];
    }
    return handler;
}
