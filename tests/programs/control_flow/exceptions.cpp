// A throw through a destructor and a rethrow; then a throw from a recursion that an outer level
// of the same function catches.
#include "cf.h"

FN void work() { TICK(); }
FN void cleanup() { TICK(); }
FN void on_rethrow() { TICK(); }
FN void on_catch() { TICK(); }
struct Guard {
    __attribute__((always_inline, no_instrument_function)) ~Guard() { cleanup(); }
};

FN void thrower()
{
    work();
    throw 1;
}
FN void guarded()
{
    Guard g;
    thrower();
    NO_TAIL();
}
FN void rethrower()
{
    try {
        guarded();
    } catch (...) {
        on_rethrow();
        throw;
    }
}
FN void catcher()
{
    try {
        rethrower();
    } catch (int) {
        on_catch();
    }
    NO_TAIL();
}

FN void nest(int depth)
{
    if (depth == 4)
        throw 2;
    if (depth == 2) {
        try {
            nest(3);
        } catch (int) {
            on_catch();
        }
    } else
        nest(depth + 1);
    NO_TAIL();
}

int main()
{
    for (int i = 0; i < 10; i++)
        catcher();
    nest(1);
    work();
    FINISH(42);
}
