// For builds without libiberty: the demangler of the C++ library, if the machine has one.
#include "symbols/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

const bool hd_has_rust_demangler = false;

typedef char *demangle_fn(const char *symbol, char *buffer, size_t *size, int *status);
static demangle_fn *demangle;

static void find_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangle = library ? (demangle_fn *)dlsym(library, "__cxa_demangle") : NULL;
}

char *hd_demangle(const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_demangler);
    return demangle && symbol[1] == 'Z' ? demangle(symbol, NULL, NULL, NULL) : NULL;
}
