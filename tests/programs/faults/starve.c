// Preloaded, it fails the allocation whose number is in FAILING_ALLOCATION, and only that one.
// With 0 it fails none, and prints how many there were.
//
// glibc's regcomp frees twice after a failure, and libdw's tables abort. So there it says
// "excused".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");

static _Thread_local bool is_in_regcomp;
static _Atomic long made;
static long failing = -1; // Until the libraries have started.

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAILING_ALLOCATION");
    failing = number ? strtol(number, NULL, 10) : 0;
}

__attribute__((destructor)) static void finish(void)
{
    if (!failing)
        fprintf(stderr, "\n%ld\n", made);
}

int regcomp(regex_t *compiled, const char *pattern, int flags)
{
    __typeof__(regcomp) *real = dlsym(RTLD_NEXT, "regcomp");
    is_in_regcomp = true;
    const int result = real(compiled, pattern, flags);
    is_in_regcomp = false;
    return result;
}

static bool fails(const void *caller)
{
    if (failing < 0 || ++made != failing)
        return false;
    Dl_info place;
    if (is_in_regcomp || (dladdr(caller, &place) && strstr(place.dli_fname, "/libdw")))
        fputs("excused\n", stderr);
    errno = ENOMEM;
    return true;
}

#define UNLESS_IT_FAILS(block) (fails(__builtin_return_address(0)) ? NULL : (block))

void *malloc(size_t size) { return UNLESS_IT_FAILS(glibc_malloc(size)); }
void *calloc(size_t count, size_t size) { return UNLESS_IT_FAILS(glibc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return UNLESS_IT_FAILS(glibc_realloc(block, size)); }
