// A library with hooks of its own, which counts entries.
#include <stdio.h>

static long entries;

void __cyg_profile_func_enter(void *function, void *caller) { entries++; }
void __cyg_profile_func_exit(void *function, void *caller) {}

__attribute__((destructor)) static void tell(void) { printf("%ld entries\n", entries); }
