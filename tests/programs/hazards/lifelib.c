/* Regions in a shared library's constructor and destructor. */
#include "hazard.h"

int library_loaded;
__attribute__((constructor)) static void load(void)
{
    VISIT("lib_ctor");
    library_loaded = 1;
}
__attribute__((destructor)) static void unload(void)
{
    VISIT("lib_dtor");
    pass("lifecycle");
}
