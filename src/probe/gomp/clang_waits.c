// When a tool listens, libomp overruns a buffer in a wait for mutexinoutset or inoutset, as before
// a task with if(0). Such a clause becomes inout here, which is what libomp waits for in any case.
// This is for programs built by clang. It lies in this library because that is always preloaded.
#include "probe/probe.h"

#include <dlfcn.h>

struct clause {
    uintptr_t address, size;
    uint8_t access;
};

enum { INOUT = 3, MUTEXINOUTSET = 4, INOUTSET = 8 };

/** The second has one more argument, which does the first no harm. */
typedef void wait_fn(void *place, int thread, int count, struct clause *clauses, int more_count,
                     struct clause *more, int is_nowait);
HD_EXPORT wait_fn __kmpc_omp_wait_deps, __kmpc_omp_taskwait_deps_51;

struct search {
    const char *name;
    void *global;
};

/** A library that was opened on its own, as by Python, may have a runtime that only it sees. */
static __attribute__((noinline)) void *find_for(struct search *search, const void *caller)
{
    HD_KEEP_ERRNO;
    void *found = dlsym(RTLD_NEXT, search->name);
    HD_STORE(search->global, found);
    Dl_info library;
    void *handle = !found && dladdr(caller, &library)
                       ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    if (handle) {
        found = dlsym(handle, search->name);
        dlclose(handle);
    }
    if (!found) // Without us, the dynamic linker would have ended the program here.
        __builtin_trap();
    return found;
}

#define WRAP(name)                                                                                 \
    void name(void *place, int thread, int count, struct clause *clauses, int more_count,          \
              struct clause *more, int is_nowait)                                                  \
    {                                                                                              \
        static struct search search = {#name, NULL};                                               \
        for (int i = 0; i < count; i++)                                                            \
            clauses[i].access =                                                                    \
                clauses[i].access & (MUTEXINOUTSET | INOUTSET) ? INOUT : clauses[i].access;        \
        wait_fn *wait =                                                                            \
            (wait_fn *)(HD_LOAD(search.global) ?: find_for(&search, __builtin_return_address(0))); \
        wait(place, thread, count, clauses, more_count, more, is_nowait);                          \
    }

WRAP(__kmpc_omp_wait_deps)
WRAP(__kmpc_omp_taskwait_deps_51)
