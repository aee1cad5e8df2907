// A preloaded stand-in keeps the real Caliper from being loaded. A program that needs more of
// Caliper than we have would die at that call, hours later perhaps. It starts again without us.
#include "probe/early/early.h"

#include <sys/uio.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define OWN_NAME "libcaliper.so"

static bool is_of_caliper(const char *name)
{
    static const char beginnings[][16] = {"cali_",       "_ZN4cali",      "_ZNK4cali",
                                          "_ZTVN4cali",  "_ZTIN4cali",    "__caliper_mod",
                                          "caliper_mod", "_QMcaliper_mod"};
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++)
        if (hd_after(name, beginnings[i]))
            return true;
    return false;
}

static bool open_symbols(struct hd_dynamic_symbols *table, const struct link_map *object)
{
    const char *path = hd_object_path(object);
    return path && hd_symbols_open(table, path);
}

static bool defines(const struct link_map *object, const char *name)
{
    struct hd_dynamic_symbols table;
    if (!open_symbols(&table, object))
        return false;
    const bool found = hd_symbols_define(&table, name, NULL);
    hd_symbols_close(&table);
    return found;
}

/** As a preload we come right after the program, so most searches are short. */
static bool is_defined(const char *name)
{
    const struct link_map *object = _r_debug.r_map;
    for (const struct link_map *library = object->l_next; library; library = library->l_next)
        if (defines(library, name))
            return true;
    return defines(object, name);
}

/** Its file stays mapped for the sake of the name. */
static const char *find_lacking(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        struct hd_dynamic_symbols table;
        if (!open_symbols(&table, object))
            continue;
        for (const ElfW(Sym) *symbol = table.symbols; symbol < table.symbols + table.count;
             symbol++) {
            const char *name = table.names + symbol->st_name;
            if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL &&
                is_of_caliper(name) && !is_defined(name))
                return name;
        }
        hd_symbols_close(&table);
    }
    return NULL;
}

static bool is_separator(char letter) { return !letter || letter == ':' || letter == ' '; }

/** Where our file's name begins in a list of preloads, or NULL. */
static const char *find_own_name(const char *list)
{
    for (const char *next = list; *next; next++)
        if ((next == list || next[-1] == '/' || is_separator(next[-1])) && hd_after(next, OWN_NAME))
            return next;
    return NULL;
}

/** Separators take the place of each entry for us. */
static void strike_out(char *list)
{
    for (char *next; (next = (char *)find_own_name(list));) {
        while (next > list && !is_separator(next[-1]))
            next--;
        while (!is_separator(*next))
            *next++ = ':';
    }
}

static void say(const char *before, const char *name, const char *after)
{
    const struct iovec parts[] = {{(char *)before, hd_length_of(before)},
                                  {(char *)name, hd_length_of(name)},
                                  {(char *)after, hd_length_of(after)}};
    hd_kernel(SYS_writev, STDERR_FILENO, (long)parts, sizeof parts / sizeof *parts, 0, 0);
}

static void withdraw(const struct hd_process_start *start, const char *lacking)
{
    const char *program = hd_program_to_restart(start);
    say("heddle: the program calls ", lacking,
        program ? ", which heddle's Caliper lacks, so it runs on its own Caliper\n"
                : ", which heddle's Caliper lacks; run it without the preload\n");
    if (!program)
        return;
    for (char **entry = start->environment; *entry; entry++)
        if (hd_after(*entry, PRELOAD))
            strike_out(*entry + sizeof PRELOAD - 1);
    hd_kernel(SYS_execve, (long)program, (long)start->arguments, (long)start->environment, 0, 0);
}

static void do_nothing(void) {}

/** The dynamic linker calls this to learn what `hd_cali_settle` stands for. */
static __attribute__((used)) void (*decide(void))(void)
{
    if (environ) // libc has been set up, so this is a dlopen, and the program has run.
        return do_nothing;
    struct hd_process_start start;
    const char *preloads =
        hd_find_process_start(&start) ? hd_start_variable(&start, PRELOAD) : NULL;
    const char *lacking = preloads && find_own_name(preloads) ? find_lacking() : NULL;
    if (lacking)
        withdraw(&start, lacking);
    return do_nothing;
}

void hd_cali_settle(void) __attribute__((ifunc("decide")));

__attribute__((constructor)) static void refer_to_decision(void) { hd_cali_settle(); }
