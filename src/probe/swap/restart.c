// Starts the process again, with libomp preloaded and with libgomp's defaults.
#include "probe/probe.h"
#include "probe/swap/swap.h"

#include <sys/resource.h>

enum { MOST_ADDED = 12, TEXT_ROOM = 16 << 10, LARGEST_CPU_MASK = 1024 };

/** A new environment. */
struct draft {
    char **next_entry;
    char *next_byte;
};

static struct hd_refusal refusal;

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

static void add_defaults(struct draft *draft, const struct hd_process_start *start)
{
    add_entry(draft, "KMP_WARNINGS=false");
    add_entry(draft, "KMP_INHERIT_FP_CONTROL=false");
    if (!hd_start_variable(start, "OMP_SCHEDULE="))
        add_entry(draft, "OMP_SCHEDULE=dynamic,1");
    // libgomp's idle threads spin for a few milliseconds, and libomp's for 200.
    if (!hd_start_variable(start, "OMP_WAIT_POLICY="))
        add_entry(draft, "KMP_BLOCKTIME=5");
    static struct rlimit stack;
    if (!hd_start_variable(start, "OMP_STACKSIZE=") &&
        !hd_start_variable(start, "GOMP_STACKSIZE=") &&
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

static void hide_variables(const struct hd_process_start *start, bool hides)
{
    for (char **entry = start->environment; *entry; entry++)
        if (hides ? is_nothing_to_libgomp(*entry)
                  : **entry == HD_HIDDEN('K') || **entry == HD_HIDDEN('O'))
            **entry = HD_HIDDEN(**entry);
}

/** Returns only if it fails. */
static void restart(const struct hd_process_start *start, const char *program, const char *swap)
{
    const char *preloaded = hd_start_variable(start, "LD_PRELOAD=");
    preloaded = preloaded ? preloaded : "";
    const size_t entries = start->variables + MOST_ADDED,
                 size = entries * sizeof(char *) + TEXT_ROOM + hd_length_of(preloaded) +
                        hd_length_of(swap);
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

static void consider_swap(const struct hd_process_start *start, const struct link_map *libgomp)
{
    const char *swap = hd_start_variable(start, HD_SWAP_VARIABLE "="), *libomp = swap;
    const char *tool = hd_start_variable(start, "OMP_TOOL="),
               *cancels = hd_start_variable(start, "OMP_CANCELLATION=");
    if (!swap || hd_start_variable(start, HD_SWAPPED_VARIABLE "="))
        return;
    while (*libomp && *libomp++ != ':')
        continue;
    const struct hd_swap_terms terms = {cancels != NULL,
                                        hd_start_variable(start, HD_DARE_VARIABLE "=1") != NULL};
    if (!hd_libomp_can_stand_in(libgomp, libomp, terms, &refusal))
        return;
    const char *program = hd_program_to_restart(start);
    if (tool && (*tool | ' ') == 'd')
        hd_refuse(&refusal, "OMP_TOOL is ", tool, "");
    else if (hd_start_variable(start, "OMP_DISPLAY_"))
        hd_refuse(&refusal, "OMP_DISPLAY_ENV or OMP_DISPLAY_AFFINITY is set, and libomp would ",
                  "print something else", "");
    else if (!program)
        hd_refuse(&refusal, "it was started through a #! line or by the dynamic linker; ",
                  "name the program itself", "");
    else
        restart(start, program, swap);
    if (!*refusal.text)
        hd_refuse(&refusal, "it could not be started again on libomp", "", "");
}

static const char *text_of_refusal(void) { return refusal.text; }

/** The dynamic linker calls this to learn what `hd_decided_refusal` stands for. */
static __attribute__((used)) const char *(*decide(void))(void)
{
    const struct link_map *libgomp = hd_find_libgomp();
    struct hd_process_start start;
    if (libgomp && hd_find_process_start(&start))
        consider_swap(&start, libgomp);
    return text_of_refusal;
}

const char *hd_decided_refusal(void) __attribute__((ifunc("decide")));

HD_EXPORT const char *heddle_swap_refusal(void) { return hd_decided_refusal(); }
