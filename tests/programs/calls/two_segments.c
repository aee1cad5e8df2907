// Has code on both sides of its data, as programs have that BOLT has optimised.
#include <stdio.h>

static volatile int counter = 1;

__attribute__((noinline, section(".far"), aligned(16))) int far_away(int step)
{
    counter += step;
    return counter;
}

int main(void) { return printf("%d\n", far_away(1) + far_away(2)) < 0; }
