// next.h: the function that one of our wrappers stands in front of.
#pragma once
#include "probe/probe.h"

#include <dlfcn.h>

static inline void *hd_find_next(void **cache, const char *name)
{
    void *next = HD_LOAD(*cache);
    if (!next) {
        HD_KEEP_ERRNO;
        next = dlsym(RTLD_NEXT, name);
        HD_STORE(*cache, next);
    }
    return next;
}

/** Looked up at the first call, which may come before our constructors have run. */
#define HD_NEXT(function)                                         \
    ({                                                            \
        static void *next_;                                       \
        (__typeof__(&(function)))hd_find_next(&next_, #function); \
    })
