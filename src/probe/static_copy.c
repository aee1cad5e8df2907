// Only in libheddle.a. Under `heddle record` a dynamic program has the shared library too, and
// two probes would give each thread two rings, so this copy hands its events to the other.
#include "probe/calls.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

// Weak, so that linking needs no -ldl: wherever libheddle.so is loaded, dlsym is too.
#pragma weak dlsym

hd_reserve_fn *hd_find_shared_probe(void)
{
    static hd_reserve_fn *found;
    static bool looked;
    if (!HD_LOAD(looked) && environ) {
        HD_KEEP_ERRNO;
        // A failed look-up would allocate, and leave an error behind for dlerror().
        const char *preloaded = getenv("LD_PRELOAD");
        if (dlsym && preloaded && strstr(preloaded, "libheddle") && getauxval(AT_BASE)) {
            hd_reserve_fn *(*shared)(void) =
                (hd_reserve_fn * (*)(void)) dlsym(RTLD_DEFAULT, "heddle_probe_shared");
            HD_STORE(found, shared ? shared() : NULL);
        }
        HD_STORE(looked, true);
    }
    return HD_LOAD(found);
}

void *hd_find_shared(void **cache, const char *name)
{
    HD_KEEP_ERRNO;
    if (!HD_LOAD(*cache) && dlsym && hd_find_shared_probe())
        HD_STORE(*cache, dlsym(RTLD_DEFAULT, name));
    return HD_LOAD(*cache);
}

const struct hd_hooks *hd_find_shared_hooks(void)
{
    return dlsym && hd_find_shared_probe() ? dlsym(RTLD_DEFAULT, "heddle_probe_hooks") : NULL;
}

static bool has_started;

// With the first priority that a program may use.
__attribute__((constructor(101))) static void note_start(void) { has_started = true; }

bool hd_probe_is_usable(void) { return has_started; }
