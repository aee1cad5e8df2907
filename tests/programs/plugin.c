// A library whose time goes to a function that the build names, with -DWORK=name.
#include "sampling/spin.h"

#ifndef WORK
#define WORK work
#endif

void run(void);

REAL_FRAME static void WORK(void) { spin_ms(100); }

void run(void)
{
    WORK();
    KEEP_FRAME();
}
