/* At -O2 every call marked "jump" is a jump: a chain, an indirect one, one into the C library,
 * and two functions that jump to each other 1000 times in constant stack space. */
#include "cf.h"
#include <unistd.h>

FN int work(void)
{
    TICK();
    return 1;
}
FN int last(int x)
{
    x += work();
    NO_TAIL();
    return x;
}
FN int middle(int x) { return last(x + 1); /* jump */ }
FN int first(int x) { return middle(x + 1); /* jump */ }
static int (*volatile target)(int) = last;
FN int indirect(int x) { return target(x); /* jump */ }
FN int into_libc(void) { return getpid(); /* jump */ }
FN int is_odd(int n);
FN int is_even(int n) { return n ? is_odd(n - 1) /* jump */ : 1; }
FN int is_odd(int n) { return n ? is_even(n - 1) /* jump */ : 0; }
static volatile int zero, bounces = 1000;

int main(void)
{
    for (int i = 0; i < 10; i++) {
        CHECK(first(zero) == 3);
        CHECK(indirect(zero) == 1);
        CHECK(into_libc() > 0);
    }
    CHECK(is_even(bounces));
    work();
    FINISH(21);
}
