// Starts the process again, with libomp preloaded and with libgomp's defaults.
#include "probe/gomp/gomp.h"
#include "probe/probe.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MOST_ADDED = 12, TEXT_ROOM = 16 << 10, LARGEST_CPU_MASK = 1024 };

extern void *__libc_stack_end;

/** As the kernel laid it out on the stack. */
struct start {
    char **arguments, **environment;
    size_t variables;
    const ElfW(auxv_t) * vector;
};

/** A new environment. */
struct draft {
    char **next_entry;
    char *next_byte;
};

static struct hd_refusal refusal;

static const char *variable(const struct start *start, const char *name_and_sign)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < start->variables; i++)
        value = hd_after(start->environment[i], name_and_sign);
    return value;
}

static uintptr_t auxiliary(const struct start *start, unsigned type)
{
    const ElfW(auxv_t) *entry = start->vector;
    while (entry->a_type != AT_NULL && entry->a_type != type)
        entry++;
    return entry->a_un.a_val;
}

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (((const volatile char *)text)[length]) // Or the compiler would call strlen.
        length++;
    return length;
}

/** Goes on with the last entry. */
static void add_text(struct draft *draft, const char *text)
{
    while ((*draft->next_byte = *text++))
        draft->next_byte++;
}

static void add_entry(struct draft *draft, const char *text)
{
    *draft->next_entry++ = ++draft->next_byte;
    add_text(draft, text);
}

static void add_digits(struct draft *draft, uint64_t number, unsigned base, int least)
{
    if (number >= base || least > 1)
        add_digits(draft, number / base, base, least - 1);
    add_text(draft, (char[]){"0123456789abcdef"[number % base], '\0'});
}

static void add_cpus(struct draft *draft)
{
    static uint8_t mask[LARGEST_CPU_MASK];
    const long size = hd_kernel(SYS_sched_getaffinity, 0, sizeof mask, (long)mask, 0, 0);
    add_entry(draft, HD_SWAPPED_VARIABLE "=");
    for (long i = 0; i < size; i++)
        add_digits(draft, mask[i], 16, 2);
}

static void add_defaults(struct draft *draft, const struct start *start)
{
    add_entry(draft, "KMP_WARNINGS=false");
    add_entry(draft, "KMP_INHERIT_FP_CONTROL=false");
    if (!variable(start, "OMP_SCHEDULE="))
        add_entry(draft, "OMP_SCHEDULE=dynamic,1");
    // libgomp's idle threads spin for a few milliseconds, and libomp's for 200.
    if (!variable(start, "OMP_WAIT_POLICY="))
        add_entry(draft, "KMP_BLOCKTIME=5");
    static struct rlimit stack;
    if (!variable(start, "OMP_STACKSIZE=") && !variable(start, "GOMP_STACKSIZE=") &&
        !hd_kernel(SYS_prlimit64, 0, RLIMIT_STACK, 0, (long)&stack, 0) &&
        stack.rlim_cur != RLIM_INFINITY) {
        add_entry(draft, "OMP_STACKSIZE=");
        add_digits(draft, stack.rlim_cur >> 10, 10, 1);
    }
}

static bool is_word(const char *text, const char *word)
{
    while (*text == ' ')
        text++;
    for (; *word && (*text | ' ') == *word; word++)
        text++;
    while (*text == ' ')
        text++;
    return !*word && !*text;
}

/** Such as "4,2". */
static bool are_counts(const char *text)
{
    bool is_positive = false;
    for (; (*text >= '0' && *text <= '9') || *text == ' ' || (*text == ',' && is_positive); text++)
        is_positive = *text != ',' && (is_positive || *text > '0');
    return is_positive && !*text;
}

/** libomp would act on these, or abort. */
static bool is_nothing_to_libgomp(const char *entry)
{
    const char *value = hd_after(entry, "OMP_");
    while (value && *value && *value++ != '=')
        continue;
    if (!value)
        return hd_after(entry, "KMP_");
    if (hd_after(entry, "OMP_NESTED=") || hd_after(entry, "OMP_DYNAMIC="))
        return !is_word(value, "true") && !is_word(value, "false");
    return hd_after(entry, "OMP_NUM_THREADS=") || hd_after(entry, "OMP_THREAD_LIMIT=")
               ? !are_counts(value)
               : !*value;
}

static void hide_variables(const struct start *start, bool hides)
{
    for (char **entry = start->environment; *entry; entry++)
        if (hides ? is_nothing_to_libgomp(*entry)
                  : **entry == HD_HIDDEN('K') || **entry == HD_HIDDEN('O'))
            **entry = HD_HIDDEN(**entry);
}

/** Returns only if it fails. */
static void restart(const struct start *start, const char *program, const char *swap)
{
    const char *preloaded = variable(start, "LD_PRELOAD=");
    preloaded = preloaded ? preloaded : "";
    const size_t entries = start->variables + MOST_ADDED,
                 size =
                     entries * sizeof(char *) + TEXT_ROOM + length_of(preloaded) + length_of(swap);
    const long memory =
        hd_kernel(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (hd_kernel_failed(memory))
        return;
    struct draft draft = {(char **)memory, (char *)((char **)memory + entries)};
    for (size_t i = 0; i < start->variables; i++)
        *draft.next_entry++ = ((char *volatile *)start->environment)[i];
    hide_variables(start, true);
    add_cpus(&draft);
    add_defaults(&draft, start);
    // The dynamic linker takes the last of a name, and the program will see only the first.
    add_entry(&draft, "LD_PRELOAD=");
    add_text(&draft, preloaded);
    add_text(&draft, ":");
    add_text(&draft, swap);
    hd_kernel(SYS_execve, (long)program, (long)start->arguments, memory, 0, 0);
    hide_variables(start, false);
    hd_kernel(SYS_munmap, memory, (long)size, 0, 0, 0);
}

/** Not so for a script's interpreter, or under `ld.so PROGRAM`: their arguments have changed. */
static bool is_own_file(const char *path)
{
    static struct stat named, running;
    return path && !hd_kernel(SYS_newfstatat, AT_FDCWD, (long)path, (long)&named, 0, 0) &&
           !hd_kernel(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/exe", (long)&running, 0, 0) &&
           named.st_dev == running.st_dev && named.st_ino == running.st_ino;
}

static void consider_swap(const struct start *start, const struct link_map *libgomp)
{
    const char *swap = variable(start, HD_SWAP_VARIABLE "="), *libomp = swap;
    const char *tool = variable(start, "OMP_TOOL="),
               *cancels = variable(start, "OMP_CANCELLATION=");
    if (!swap || variable(start, HD_SWAPPED_VARIABLE "="))
        return;
    while (*libomp && *libomp++ != ':')
        continue;
    const struct hd_swap_terms terms = {cancels != NULL,
                                        variable(start, HD_DARE_VARIABLE "=1") != NULL};
    if (!hd_libomp_can_stand_in(libgomp, libomp, terms, &refusal))
        return;
    const char *program = (const char *)auxiliary(start, AT_EXECFN);
    if (tool && (*tool | ' ') == 'd')
        hd_refuse(&refusal, "OMP_TOOL is ", tool, "");
    else if (variable(start, "OMP_DISPLAY_"))
        hd_refuse(&refusal, "OMP_DISPLAY_ENV or OMP_DISPLAY_AFFINITY is set, and libomp would ",
                  "print something else", "");
    else if (!is_own_file(program))
        hd_refuse(&refusal, "it was started through a #! line or by the dynamic linker; ",
                  "name the program itself", "");
    else
        restart(start, program, swap);
    if (!*refusal.text)
        hd_refuse(&refusal, "it could not be started again on libomp", "", "");
}

static void tell_refusal(void)
{
    if (*refusal.text)
        hd_post(HD_EVENT_NO_TASKS, refusal.text, length_of(refusal.text));
}

/** The dynamic linker calls this to learn what `hd_tell` stands for. */
static __attribute__((used)) void (*decide(void))(void)
{
    const struct link_map *libgomp = hd_find_libgomp();
    const long *stack = __libc_stack_end;
    if (libgomp && stack) {
        struct start start = {(char **)stack + 1, (char **)stack + stack[0] + 2, 0, NULL};
        while (start.environment[start.variables])
            start.variables++;
        start.vector = (const ElfW(auxv_t) *)(start.environment + start.variables + 1);
        consider_swap(&start, libgomp);
    }
    return tell_refusal;
}

void hd_tell(void) __attribute__((ifunc("decide")));

__attribute__((constructor)) static void start_probe(void)
{
    HD_KEEP_ERRNO;
    hd_tell();
}
