// Only in libheddle.so, which defers to nobody.
#include "probe/calls.h"

#include <dlfcn.h>

hd_profile_hook __cyg_profile_func_enter, __cyg_profile_func_exit;
void __fentry__(void), __return__(void);

hd_reserve_fn *hd_find_shared_probe(void) { return NULL; }
void *hd_find_shared(void **cache, const char *name)
{
    (void)cache;
    (void)name;
    return NULL;
}

const struct hd_hooks *hd_find_shared_hooks(void) { return NULL; }

HD_EXPORT hd_reserve_fn *heddle_probe_shared(void);
hd_reserve_fn *heddle_probe_shared(void) { return heddle_probe_reserve; }

HD_EXPORT const struct hd_hooks heddle_probe_hooks = {
#ifdef __x86_64__
    .enter = __fentry__,
    .exit = __return__,
#endif
    .profile_enter = __cyg_profile_func_enter,
    .profile_exit = __cyg_profile_func_exit};

/** A library of the program's may have hooks of its own, which must still be called. */
__attribute__((constructor)) static void find_hidden_hooks(void)
{
    HD_KEEP_ERRNO;
    hd_profile_hook *enter = (hd_profile_hook *)dlsym(RTLD_NEXT, "__cyg_profile_func_enter");
    hd_profile_hook *leave = (hd_profile_hook *)dlsym(RTLD_NEXT, "__cyg_profile_func_exit");
    if (enter != leave) // Those of libc are one function, which does nothing.
        hd_next_hooks = (struct hd_hooks){.profile_enter = enter, .profile_exit = leave};
}

bool hd_probe_is_usable(void)
{
    // Another library may be relocated first, and call us from a resolver.
    static const void *volatile self = (const void *)&self;
    return self == (const void *)&self && HD_LOAD(environ); // A plain load may come first.
}
