// Two Boost.Context fibers. One runs to its end; the other is destroyed while suspended, which
// Boost does by throwing an exception on the fiber's stack.
#include "cf.h"
#include <boost/context/fiber.hpp>
using boost::context::fiber;

FN void work() { TICK(); }
FN void main_work() { TICK(); }
FN void fiber_yield(fiber &to)
{
    to = std::move(to).resume();
    NO_TAIL();
}
FN void produce(fiber &to)
{
    work();
    fiber_yield(to);
    work();
    NO_TAIL();
}
FN void finite_body(fiber &to)
{
    for (int i = 0; i < 4; i++)
        produce(to);
    NO_TAIL();
}
FN void endless_body(fiber &to)
{
    for (;;)
        produce(to);
}
FN void resume(fiber &f)
{
    f = std::move(f).resume();
    main_work();
    NO_TAIL();
}

FN void drive()
{
    fiber a{[](fiber &&to) {
        finite_body(to);
        return std::move(to);
    }};
    fiber b{[](fiber &&to) {
        endless_body(to);
        return std::move(to);
    }};
    while (a) {
        resume(a);
        resume(b);
    }
}

int main()
{
    drive();
    main_work();
    FINISH(8 + 9 + 11);
}
