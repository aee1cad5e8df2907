// In a process that probe/swap has started again on libomp: makes that runtime start as libgomp
// would have, and then hides the traces of the swap.
#include "probe/cpu.h"
#include "probe/openmp/gcc.h"

#include <stdio.h>

enum { LARGEST_CPU_MASK = 1024 };

extern int kmp_get_stacksize(void) __attribute__((weak));

static bool stands_in;
static uint64_t float_modes;

void hd_offer_float_modes(void)
{
    if (stands_in && HD_LOAD(float_modes) != hd_float_modes())
        HD_STORE(float_modes, hd_float_modes());
}

void hd_adopt_float_modes(void)
{
    if (HD_LOAD(float_modes))
        hd_set_float_modes(HD_LOAD(float_modes));
}

/** The swap's first entry in the environment, or NULL. All after it are its too. */
static char **added_entries(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, HD_SWAPPED_VARIABLE "=", sizeof HD_SWAPPED_VARIABLE) == 0)
            return entry;
    return NULL;
}

/** Under OMP_PROC_BIND libgomp has bound us to one CPU, which libomp would take for all. */
static void restore_cpus(const char *digits)
{
    uint8_t mask[LARGEST_CPU_MASK];
    size_t size = 0;
    for (; size < sizeof mask && digits[0] && digits[1]; digits += 2) {
        const unsigned high = digits[0] - (digits[0] > '9' ? 'a' - 10 : '0');
        mask[size++] = high << 4 | (digits[1] - (digits[1] > '9' ? 'a' - 10 : '0'));
    }
    syscall(SYS_sched_setaffinity, 0, size, mask);
}

bool hd_prepare_stand_in(void)
{
    static bool has_prepared;
    char **added = added_entries();
    if (added && !has_prepared)
        restore_cpus(*added + sizeof HD_SWAPPED_VARIABLE);
    has_prepared = true;
    stands_in |= added != NULL;
    return stands_in;
}

void *hd_find_wrapped(struct hd_wrapped *wrapped)
{
    HD_KEEP_ERRNO;
    void *libgomp = wrapped->is_libgomps ? dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (libgomp)
        HD_STORE(wrapped->function, dlsym(libgomp, wrapped->name));
    return hd_find_next(&wrapped->function, wrapped->name);
}

static void find_all_wrapped(void)
{
    extern struct hd_wrapped __start_heddle_wrapped[] __attribute__((visibility("hidden"))),
        __stop_heddle_wrapped[] __attribute__((visibility("hidden")));
    for (struct hd_wrapped *next = __start_heddle_wrapped; next < __stop_heddle_wrapped; next++)
        hd_find_wrapped(next);
    dlerror(); // An older libomp lacks some.
}

/** libomp leaves this file behind at any sudden end, and aborts a second runtime that finds it. */
static void remove_registration(void)
{
    char path[80];
    snprintf(path, sizeof path, "/dev/shm/__KMP_REGISTERED_LIB_%ld_%ld", syscall(SYS_getpid),
             syscall(SYS_getuid));
    unlink(path);
}

__attribute__((constructor)) static void start_stand_in(void)
{
    HD_KEEP_ERRNO;
    if (!hd_prepare_stand_in())
        return;
    struct hd_control *control = heddle_probe_control();
    if (control)
        HD_INCREASE(control->programs, 1); // The kernel has seen two start.
    // libgomp reads the environment as it loads. This makes libomp read it now too.
    if (kmp_get_stacksize)
        kmp_get_stacksize();
    hd_reserve_zero_lock();
    find_all_wrapped();
    remove_registration();
    for (char **entry = environ; *entry; entry++)
        if (**entry == HD_HIDDEN('K') || **entry == HD_HIDDEN('O'))
            **entry = HD_HIDDEN(**entry);
    // An earlier constructor, or libomp, may have set variables since.
    char **kept = added_entries(), **next = kept;
    while (next && *next && strncmp(*next++, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
        continue;
    while (kept && (*kept++ = *next++))
        continue;
}
