// Whether libomp has all that a process takes from libgomp. Whatever it lacked would still go to
// libgomp, and two runtimes that share one program crash it.
#include "probe/swap/swap.h"

enum { SIEVE_BITS = 1 << 16 };

static const char checkers[][12] = {"__tsan_init", "__lsan_init", "__asan_init"};
#define OTHER_RUNTIME "__kmpc_fork_call"

/** The hashes of the names whose definition matters. Reading all names takes milliseconds. */
static uint8_t sieve[SIEVE_BITS / 8];

struct trial {
    struct hd_dynamic_symbols libgomp, libomp;
    struct hd_swap_terms terms;
    bool is_used, makes_tasks, starts_threads;
    struct hd_refusal *refusal;
};

void hd_refuse(struct hd_refusal *refusal, const char *before, const char *name, const char *after)
{
    const char *parts[] = {before, name, after};
    size_t size = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        for (const char *next = parts[i]; *next && size + 1 < sizeof refusal->text;)
            refusal->text[size++] = *next++;
    refusal->text[size] = '\0';
}

static const char *base_name(const char *path)
{
    for (const char *next = path; *next; next++)
        path = *next == '/' ? next + 1 : path;
    return path;
}

const struct link_map *hd_find_libgomp(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (hd_after(base_name(object->l_name), "libgomp"))
            return object;
    return NULL;
}

#define LOOPS "a loop with scan, a task reduction or a conditional lastprivate"

/** What libomp has, but aborts in or does otherwise, in the words of the program; else NULL. */
static const char *unsound_use(const struct trial *trial, const char *name)
{
    static const struct {
        char start[32];
        char use[64];
    } uses[] = {
        {"GOMP_loop_start", LOOPS},
        {"GOMP_loop_ull_start", LOOPS},
        {"GOMP_loop_ordered_start", LOOPS},
        {"GOMP_loop_ull_ordered_start", LOOPS},
        {"GOMP_loop_doacross_", "a doacross loop"},
        {"GOMP_loop_ull_doacross_", "a doacross loop"},
        {"GOMP_sections2_start", "sections with a task reduction or a conditional lastprivate"},
        {"GOMP_target", "target"},
        {"GOMP_teams", "teams"},
        {"omp_get_partition_", "the routines for partitions of places"},
        {"omp_display_", "the routines that display settings"},
        {"omp_capture_affinity", "omp_capture_affinity"},
    };
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        if (hd_after(name, uses[i].start))
            return uses[i].use;
    return trial->terms.cancels && hd_after(name, "GOMP_cancel") ? "cancel" : NULL;
}

static bool is_of_openmp(const char *name)
{
    return hd_after(name, "GOMP_") || hd_after(name, "omp_") || hd_after(name, "GOACC_") ||
           hd_after(name, "acc_");
}

static unsigned bit_of(uint32_t hash) { return hash / 2 % SIEVE_BITS; }

static void add_to_sieve(const char *name)
{
    uint32_t hash = 5381;
    while (*name)
        hash = hash * 33 + (uint8_t)*name++;
    sieve[bit_of(hash) / 8] |= 1 << bit_of(hash) % 8;
}

static void fill_sieve(const struct hd_dynamic_symbols *libgomp)
{
    for (size_t i = 1; i < libgomp->count; i++)
        if (is_of_openmp(libgomp->names + libgomp->symbols[i].st_name))
            add_to_sieve(libgomp->names + libgomp->symbols[i].st_name);
    for (size_t i = 0; i < sizeof checkers / sizeof *checkers; i++)
        add_to_sieve(checkers[i]);
    add_to_sieve(OTHER_RUNTIME);
}

static bool may_matter(const struct hd_dynamic_symbols *table, size_t index)
{
    if (index < table->first_hashed)
        return true;
    const unsigned bit = bit_of(table->hashes[index - table->first_hashed]);
    return sieve[bit / 8] >> bit % 8 & 1;
}

static bool is_of_checker(const char *name)
{
    for (size_t i = 0; i < sizeof checkers / sizeof *checkers; i++)
        if (hd_same_text(name, checkers[i]))
            return true;
    return false;
}

static void refuse_checker(struct trial *trial, const char *path)
{
    hd_refuse(trial->refusal, "it runs under ", base_name(path), ", which a swap would upset");
}

static void try_symbol(struct trial *trial, const struct hd_dynamic_symbols *table, size_t index,
                       const char *path)
{
    const char *name = table->names + table->symbols[index].st_name;
    if (table->symbols[index].st_shndx != SHN_UNDEF) {
        if (is_of_checker(name))
            refuse_checker(trial, path);
        else if (hd_same_text(name, OTHER_RUNTIME) ||
                 (is_of_openmp(name) && hd_symbols_define(&trial->libgomp, name, NULL)))
            hd_refuse(trial->refusal, "", base_name(path),
                      " has OpenMP routines of its own, and only libgomp is ever swapped");
    } else if (is_of_openmp(name) && hd_symbols_define(&trial->libgomp, name, NULL)) {
        trial->is_used = true;
        trial->makes_tasks |= hd_same_text(name, "GOMP_task") || hd_after(name, "GOMP_taskloop");
        const char *use = unsound_use(trial, name);
        if (use || !hd_symbols_define(&trial->libomp, name, hd_symbol_version(table, index)))
            hd_refuse(
                trial->refusal, "it uses ", use ? use : name,
                ", in which libomp cannot stand in for libgomp. A build by clang needs no swap");
    }
}

static bool starts_thread(const char *name)
{
    return hd_same_text(name, "pthread_create") || hd_same_text(name, "thrd_create") ||
           hd_after(name, "_ZNSt6thread15_M_start_thread");
}

static void try_object(struct trial *trial, const char *path, bool is_program)
{
    struct hd_dynamic_symbols table;
    if (!hd_symbols_open(&table, path)) {
        hd_refuse(trial->refusal, "what ", path, " needs of libgomp could not be read");
        return;
    }
    if (hd_after(base_name(path), "vgpreload"))
        refuse_checker(trial, path);
    bool may_make_tasks = is_program, has_threads = false;
    for (size_t i = 1; i < table.count && !*trial->refusal->text; i++) {
        // A library hashes only what it defines, but a program also what it takes the address of.
        if (!is_program && !may_matter(&table, i))
            continue;
        try_symbol(trial, &table, i, path);
        const char *needed =
            table.symbols[i].st_shndx == SHN_UNDEF ? table.names + table.symbols[i].st_name : "";
        may_make_tasks |= hd_after(needed, "GOMP_task") != NULL;
        has_threads |= starts_thread(needed);
    }
    trial->starts_threads |= may_make_tasks && has_threads;
    hd_symbols_close(&table);
}

bool hd_libomp_can_stand_in(const struct link_map *libgomp, const char *libomp,
                            struct hd_swap_terms terms, struct hd_refusal *refusal)
{
    struct trial trial;
    trial.terms = terms;
    trial.is_used = trial.makes_tasks = trial.starts_threads = false;
    trial.refusal = refusal;
    if (!hd_symbols_open(&trial.libgomp, libgomp->l_name))
        return false;
    // Conda and NVIDIA offer other runtimes under its name.
    const bool is_gnu = hd_symbols_define(&trial.libgomp, "GOMP_barrier", "GOMP_1.0") &&
                        !hd_symbols_define(&trial.libgomp, OTHER_RUNTIME, NULL);
    if (is_gnu && hd_symbols_open(&trial.libomp, libomp)) {
        fill_sieve(&trial.libgomp);
        for (const struct link_map *object = _r_debug.r_map; object && !*refusal->text;
             object = object->l_next) {
            if (object != libgomp && hd_object_path(object))
                try_object(&trial, hd_object_path(object), !object->l_prev);
        }
        hd_symbols_close(&trial.libomp);
        if (trial.makes_tasks && trial.starts_threads && !terms.dares_threads && !*refusal->text)
            hd_refuse(refusal,
                      "it starts threads of its own, and libomp crashes after one that made tasks "
                      "has ended. If none does, set ",
                      HD_DARE_VARIABLE, "=1");
    }
    hd_symbols_close(&trial.libgomp);
    return trial.is_used && !*refusal->text;
}
