/* Loads a plug-in, calls it, unloads it; then the same with another, which the loader normally
 * puts at the same address. Neither is mapped at exit. Run it in the plug-ins' directory. */
#include "cf.h"
#include <dlfcn.h>

FN void callback(void) { TICK(); }

FN void use_plugin(const char *file, const char *name, int times)
{
    void *lib = dlopen(file, RTLD_NOW);
    CHECK(lib);
    void (*entry)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(lib, name);
    CHECK(entry);
    while (times--)
        entry(callback);
    CHECK(!dlclose(lib));
}

int main(void)
{
    use_plugin("./plugin_alpha.so", "alpha_entry", 3);
    use_plugin("./plugin_omega.so", "omega_entry", 5);
    FINISH(8);
}
