/* Built as plugin1.so and plugin2.so: same symbols, different ID. Its region
 * names are literals that vanish when it is unloaded. */
#include "hazard.h"

#ifndef ID
#define ID 1
#endif

int identity(void) { return ID; } /* dl_storm defines this as well */
int plugin_id(void) { return ID; }

int plugin_run(void)
{
    BEGIN(ID == 1 ? "plugin_one" : "plugin_two");
    for (volatile int i = 0; i < 20000; i++) {
    }
    END(ID == 1 ? "plugin_one" : "plugin_two");
    return identity();
}

/* RTLD_DEFAULT includes the caller's own local scope. */
int plugin_finds_itself(void) { return dlsym(RTLD_DEFAULT, "plugin_id") != NULL; }

__attribute__((constructor)) static void load(void) { VISIT("plugin_load"); }
__attribute__((destructor)) static void unload(void) { VISIT("plugin_unload"); }
