// A library that acts at exit, as a current MPICH does.
#include <stdio.h>

__attribute__((destructor)) static void sign_off(void) { fputs("signed off\n", stderr); }
