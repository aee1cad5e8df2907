// Finds the library that holds MPI, and leads all its callers to our wrappers.
//
// Its symbol table is changed in memory, so the dynamic linker and dlsym do the rest by their own
// rules: a tool that defines MPI_Send still comes first, and reaches us through PMPI_Send, as the
// Fortran bindings do. Only what was bound before we came has to be changed by hand.
#include "probe/early/early.h"
#include "probe/loaded/objects.h"
#include "probe/mpi/mpi.h"

hd_word hd_mpi_originals[HD_REDIRECTED_COUNT];
struct hd_mpi_library hd_mpi_library;

struct redirection {
    struct hd_object library;
    bool undoes;
};

static bool names_mpi(const char *name)
{
    name += *name == 'P';
    return name[0] == 'M' && name[1] == 'P' && name[2] == 'I';
}

static hd_word replacement_for(hd_word address, bool undoes)
{
    for (int id = 0; address && id < HD_REDIRECTED_COUNT; id++)
        if (hd_mpi_originals[id] && address == (undoes ? hd_mpi_wrapper(id) : hd_mpi_originals[id]))
            return undoes ? hd_mpi_originals[id] : hd_mpi_wrapper(id);
    return 0;
}

static bool rebind(const struct hd_object *object, const char *name, uintptr_t *word, void *state)
{
    const hd_word replacement = names_mpi(name) || hd_same_text(name, HD_OPEN_MPI_MAKER_NAME)
                                    ? replacement_for(*word, ((struct redirection *)state)->undoes)
                                    : 0;
    if (replacement)
        hd_overwrite(object, word, replacement);
    return false;
}

static bool rebind_object(const struct hd_object *object, void *state)
{
    return object->base != ((struct redirection *)state)->library.base &&
           hd_find_reference(object, state, rebind);
}

/** A function has two names. NULL if the library lacks that one, or picks its code as it loads. */
static ElfW(Sym) * symbol_of(const struct hd_object *library, int id, bool is_profiling_name)
{
    ElfW(Sym) *symbol = hd_object_symbol(library, hd_mpi_name(id) + !is_profiling_name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol : NULL;
}

static void redirect(struct redirection *redirection)
{
    const struct hd_object *library = &redirection->library;
    const ElfW(Sym) *last = library->symbols;
    for (int i = 0; i < 2 * HD_REDIRECTED_COUNT; i++) {
        const ElfW(Sym) *symbol = symbol_of(library, i / 2, i % 2);
        last = symbol && symbol > last ? symbol : last;
    }
    if (!hd_unprotect(library, library->symbols, last + 1, true))
        return;
    for (int id = 0; id < HD_REDIRECTED_COUNT; id++) {
        ElfW(Sym) * symbols[] = {symbol_of(library, id, false), symbol_of(library, id, true)};
        const ElfW(Sym) *first = symbols[0] ? symbols[0] : symbols[1];
        if (!redirection->undoes)
            hd_mpi_originals[id] = first ? library->base + first->st_value : 0;
        const hd_word from = redirection->undoes ? hd_mpi_wrapper(id) : hd_mpi_originals[id],
                      to = redirection->undoes ? hd_mpi_originals[id] : hd_mpi_wrapper(id);
        // A second name with code of its own keeps it: a tool may rely on the difference.
        for (size_t i = 0; i < 2; i++)
            if (symbols[i] && library->base + symbols[i]->st_value == from)
                HD_STORE(symbols[i]->st_value, to - library->base);
    }
    hd_unprotect(library, library->symbols, last + 1, false);
    hd_find_object(rebind_object, redirection);
}

static bool is_profiling_name(const struct hd_object *object, const char *name, uintptr_t *word,
                              void *state)
{
    (void)object;
    (void)word;
    (void)state;
    return *name == 'P' && names_mpi(name);
}

static bool keep(const struct hd_object *object, void *copy)
{
    *(struct hd_object *)copy = *object;
    return true;
}

static bool is_full_mpi(const struct hd_object *object, void *copy)
{
    return hd_object_symbol(object, "PMPI_Init") && hd_object_symbol(object, "PMPI_Comm_rank") &&
           keep(object, copy);
}

/** One that uses the profiling names is a tool, whose MPI may yet be loaded. */
static bool is_stub(const struct hd_object *object, void *copy)
{
    return hd_object_symbol(object, "MPI_Init") && hd_object_symbol(object, "MPI_Comm_rank") &&
           !hd_find_reference(object, NULL, is_profiling_name) && keep(object, copy);
}

static bool is_redirected(const struct hd_object *object, void *copy)
{
    for (int i = 0; i < 2; i++) {
        const ElfW(Sym) *symbol = symbol_of(object, HD_ID_OF_Init, i);
        if (symbol && object->base + symbol->st_value == hd_mpi_wrapper(HD_ID_OF_Init))
            return keep(object, copy);
    }
    return false;
}

static void look_for_mpi(void)
{
    struct redirection old = {.undoes = true}, new = {0};
    const bool has_old = hd_find_object(is_redirected, &old.library);
    if (has_old && hd_mpi_library.has_profiling_names)
        return;
    const bool is_full = hd_find_object(is_full_mpi, &new.library);
    if (!is_full && (has_old || !hd_find_object(is_stub, &new.library)))
        return;
    if (has_old)
        redirect(&old);
    hd_mpi_library = (struct hd_mpi_library){new.library.path, is_full,
                                             hd_object_symbol(&new.library, "ompi_mpi_comm_world"),
                                             hd_object_symbol(&new.library, "MPIR_Dup_fn")};
    HD_STORE(hd_mpi_state, HD_MPI_UNEXAMINED);
    redirect(&new);
}

static bool note_mpi(const struct hd_object *object, void *has_news)
{
    *(bool *)has_news |=
        hd_object_symbol(object, "MPI_Init") || hd_object_symbol(object, "PMPI_Init");
    return false;
}

__attribute__((constructor)) void heddle_probe_library_loaded(void)
{
    static struct hd_seen_objects seen;
    static bool is_busy;
    HD_KEEP_ERRNO;
    const struct hd_control *control = heddle_probe_control();
    if (!control || control->skips_mpi || __atomic_exchange_n(&is_busy, true, __ATOMIC_ACQUIRE))
        return;
    bool has_news = false;
    hd_find_new_object(&seen, note_mpi, &has_news);
    if (has_news)
        look_for_mpi();
    HD_STORE(is_busy, false);
}
