// Whether libomp has all that a process takes from libgomp. Whatever it lacked would still go to
// libgomp, and two runtimes that share one program crash it.
#include "probe/gomp/gomp.h"

struct trial {
    struct hd_dynamic_symbols libgomp, libomp;
    bool cancels, is_used;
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

/** libomp has these, but aborts in them, or does nothing, for some of their uses. */
static bool is_unsound(const struct trial *trial, const char *name)
{
    static const char *const starts[] = {"GOMP_loop_start",          "GOMP_loop_ull_start",
                                         "GOMP_loop_ordered_start",  "GOMP_loop_ull_ordered_start",
                                         "GOMP_loop_doacross_start", "GOMP_loop_ull_doacross_start",
                                         "GOMP_sections2_start",     "GOMP_target"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (hd_after(name, starts[i]))
            return true;
    return hd_same_text(name, "GOMP_teams") || (trial->cancels && hd_after(name, "GOMP_cancel"));
}

static bool is_of_openmp(const char *name)
{
    return hd_after(name, "GOMP_") || hd_after(name, "omp_") || hd_after(name, "GOACC_") ||
           hd_after(name, "acc_");
}

static void try_symbol(struct trial *trial, const struct hd_dynamic_symbols *table, size_t index,
                       const char *path)
{
    const char *name = table->names + table->symbols[index].st_name;
    if (table->symbols[index].st_shndx != SHN_UNDEF) {
        if (hd_same_text(name, "__tsan_init") || hd_after(base_name(path), "vgpreload"))
            hd_refuse(trial->refusal, "it runs under ", base_name(path),
                      ", which a swap would upset");
        else if (hd_same_text(name, "__kmpc_fork_call") ||
                 (is_of_openmp(name) && hd_symbols_define(&trial->libgomp, name, NULL)))
            hd_refuse(trial->refusal, "", base_name(path),
                      " has OpenMP routines of its own, and only libgomp is ever swapped");
    } else if (is_of_openmp(name) && hd_symbols_define(&trial->libgomp, name, NULL)) {
        trial->is_used = true;
        if (is_unsound(trial, name) ||
            !hd_symbols_define(&trial->libomp, name, hd_symbol_version(table, index)))
            hd_refuse(trial->refusal, "it needs ", name,
                      ", in which libomp cannot stand in for libgomp");
    }
}

static void try_object(struct trial *trial, const char *path)
{
    struct hd_dynamic_symbols table;
    if (!hd_symbols_open(&table, path)) {
        hd_refuse(trial->refusal, "what ", path, " needs of libgomp could not be read");
        return;
    }
    for (size_t i = 1; i < table.count && !*trial->refusal->text; i++)
        try_symbol(trial, &table, i, path);
    hd_symbols_close(&table);
}

bool hd_libomp_can_stand_in(const struct link_map *libgomp, const char *libomp, bool cancels,
                            struct hd_refusal *refusal)
{
    struct trial trial;
    trial.cancels = cancels;
    trial.is_used = false;
    trial.refusal = refusal;
    if (!hd_symbols_open(&trial.libgomp, libgomp->l_name))
        return false;
    // Conda and NVIDIA offer other runtimes under its name.
    const bool is_gnu = hd_symbols_define(&trial.libgomp, "GOMP_barrier", "GOMP_1.0") &&
                        !hd_symbols_define(&trial.libgomp, "__kmpc_fork_call", NULL);
    if (is_gnu && hd_symbols_open(&trial.libomp, libomp)) {
        for (const struct link_map *object = _r_debug.r_map; object && !*refusal->text;
             object = object->l_next) {
            const bool is_file = base_name(object->l_name) != object->l_name; // The vDSO is none.
            if (object != libgomp && (is_file || !object->l_prev))
                try_object(&trial, is_file ? object->l_name : "/proc/self/exe");
        }
        hd_symbols_close(&trial.libomp);
    }
    hd_symbols_close(&trial.libgomp);
    return trial.is_used && !*refusal->text;
}
