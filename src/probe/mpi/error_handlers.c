// Stands in front of the program's error handlers. Once one has returned, a current MPICH reports
// success, as any MPI does if the handler has cleared the code. We would then count a message that
// was never sent, and ask about its invalid arguments, which can end the program.
#include "probe/mpi/calls.h"

HD_THREAD_LOCAL int hd_handled_mpi_error;

enum { MOST_HANDLERS = 16 };

/** Its second argument points to the code, or is the code. What follows is MPI's own choice. */
typedef void handler_fn(hd_word, hd_word, ...);
typedef hd_word maker_fn(hd_word, hd_word, hd_word, hd_word, hd_word, hd_word);

static struct {
    hd_word function;
    bool takes_value;
} handlers[MOST_HANDLERS];

static void relay(size_t number, hd_word communicator, hd_word code, hd_word third, hd_word fourth)
{
    const int error = HD_LOAD(handlers[number].takes_value) ? (int)code : *(const int *)code;
    ((handler_fn *)HD_LOAD(handlers[number].function))(communicator, code, third, fourth);
    hd_handled_mpi_error = error;
}

#define EACH_RELAY(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_RELAY(number)                                                                      \
    static void relay_##number(hd_word communicator, hd_word code, hd_word third, hd_word fourth) \
    {                                                                                             \
        relay(number, communicator, code, third, fourth);                                         \
    }
#define ADDRESS_OF_RELAY(number) (hd_word) relay_##number,
EACH_RELAY(DEFINE_RELAY)

/** What to give MPI in the place of a handler. */
static hd_word relay_for(hd_word handler, bool takes_value)
{
    const hd_word relays[MOST_HANDLERS] = {EACH_RELAY(ADDRESS_OF_RELAY)};
    if (!handler)
        return 0;
    for (size_t i = 0; i < MOST_HANDLERS; i++) {
        if (handler == relays[i]) // One maker has called another.
            return handler;
        HD_SET_ONCE(handlers[i].function, handler);
        if (HD_LOAD(handlers[i].function) == handler) {
            HD_STORE(handlers[i].takes_value, takes_value);
            return relays[i];
        }
    }
    hd_beware_of_unseen_handlers();
    return handler;
}

// (function, handler)
void hd_mpi_make_handler(struct hd_mpi_call *call)
{
    call->arguments[0] = relay_for(call->arguments[0], false);
    hd_run_mpi_call(call);
}

hd_word hd_make_mpich_handler(hd_word function, hd_word destructor, hd_word state, hd_word handler)
{
    return ((maker_fn *)hd_mpi_originals[HD_MPICH_MAKER])(relay_for(function, true), destructor,
                                                          state, handler, 0, 0);
}

hd_word hd_make_open_mpi_handler(hd_word kind, hd_word function, hd_word language, hd_word fourth,
                                 hd_word fifth, hd_word sixth)
{
    enum { FOR_COMMUNICATORS = 1 };
    if ((int)kind == FOR_COMMUNICATORS)
        function = relay_for(function, false);
    return ((maker_fn *)hd_mpi_originals[HD_OPEN_MPI_MAKER])(kind, function, language, fourth,
                                                             fifth, sixth);
}
