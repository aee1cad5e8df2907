#include "probe/loaded/objects.h"

struct search {
    bool (*visit)(const struct hd_object *object, void *state);
    void *state;
    struct hd_seen_objects *seen; // May be NULL.
    size_t place;
};

const ElfW(Phdr) * hd_segment_of(const struct hd_object *object, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == type &&
            (!address || address - object->base - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

/** The dynamic linker has moved the addresses in most dynamic sections, but not in all. */
static void *moved(const struct hd_object *object, uintptr_t address)
{
    return (void *)(hd_segment_of(object, PT_LOAD, address) ? address : address + object->base);
}

static void read_dynamic_section(struct hd_object *object, const ElfW(Dyn) * entry)
{
    struct hd_relocations *data = &object->relocations[0], *calls = &object->relocations[1];
    size_t relative = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        const uintptr_t value = entry->d_un.d_val;
        switch (entry->d_tag) {
        case DT_SYMTAB: object->symbols = moved(object, value); break;
        case DT_STRTAB: object->names = moved(object, value); break;
        case DT_GNU_HASH: object->gnu_hash = moved(object, value); break;
        case DT_HASH: object->hash = moved(object, value); break;
        case DT_RELA: data->at = moved(object, value); break;
        case DT_RELASZ: data->count = value / sizeof *data->at; break;
        case DT_RELACOUNT: relative = value; break;
        case DT_JMPREL: calls->at = moved(object, value); break;
        case DT_PLTRELSZ: calls->count = value / sizeof *calls->at; break;
        default: break;
        }
    }
    if (data->at && relative <= data->count)
        *data = (struct hd_relocations){data->at + relative, data->count - relative};
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    struct search *search = state;
    struct hd_seen_objects *seen = search->seen;
    if (seen) {
        // New ones come last, unless one has been unloaded.
        if (seen->unloads != info->dlpi_subs)
            *seen = (struct hd_seen_objects){.unloads = info->dlpi_subs};
        if (search->place++ < seen->count)
            return false;
        seen->count++;
    }
    struct hd_object object = {.base = info->dlpi_addr,
                               .path = info->dlpi_name,
                               .segments = info->dlpi_phdr,
                               .segment_count = info->dlpi_phnum};
    const ElfW(Phdr) *dynamic = hd_segment_of(&object, PT_DYNAMIC, 0);
    if (dynamic)
        read_dynamic_section(&object, (const ElfW(Dyn) *)(object.base + dynamic->p_vaddr));
    return search->visit(&object, search->state);
}

bool hd_find_new_object(struct hd_seen_objects *seen,
                        bool (*visit)(const struct hd_object *object, void *state), void *state)
{
    return dl_iterate_phdr(visit_object, &(struct search){visit, state, seen, 0});
}

bool hd_find_object(bool (*visit)(const struct hd_object *object, void *state), void *state)
{
    return hd_find_new_object(NULL, visit, state);
}

static bool defines(const struct hd_object *object, uint32_t index, const char *name)
{
    const char *own = object->names + object->symbols[index].st_name;
    while (*own && *own == *name) // The program's own strcmp may not be ready to run.
        own++, name++;
    return *own == *name && object->symbols[index].st_shndx != SHN_UNDEF;
}

static uint32_t find_by_gnu_hash(const struct hd_object *object, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t count = object->gnu_hash[0], first = object->gnu_hash[1],
                   *buckets = object->gnu_hash + 4 + (size_t)object->gnu_hash[2] * 2,
                   *chains = buckets + count;
    for (uint32_t index = count ? buckets[hash % count] : 0; index && index >= first; index++) {
        if ((chains[index - first] | 1) == (hash | 1) && defines(object, index, name))
            return index;
        if (chains[index - first] & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_old_hash(const struct hd_object *object, const char *name)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = hash * 16 + (uint8_t)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t count = object->hash[0], *buckets = object->hash + 2, *chains = buckets + count;
    uint32_t index = count ? buckets[hash % count] : 0;
    while (index && !defines(object, index, name))
        index = chains[index];
    return index;
}

ElfW(Sym) * hd_object_symbol(const struct hd_object *object, const char *name)
{
    const uint32_t index = !object->symbols || !object->names ? 0
                           : object->gnu_hash                 ? find_by_gnu_hash(object, name)
                           : object->hash                     ? find_by_old_hash(object, name)
                                                              : 0;
    return index ? &object->symbols[index] : NULL;
}

struct definition {
    const char *name;
    uintptr_t address;
};

static bool take_definition(const struct hd_object *object, void *state)
{
    struct definition *definition = state;
    const ElfW(Sym) *symbol = hd_object_symbol(object, definition->name);
    definition->address = symbol ? object->base + symbol->st_value : 0;
    return symbol != NULL;
}

uintptr_t hd_first_definition(const char *name)
{
    struct definition definition = {name, 0};
    hd_find_object(take_definition, &definition);
    return definition.address;
}

bool hd_unprotect(const struct hd_object *object, const void *start, const void *end, bool opens)
{
    const uintptr_t page = getpagesize(), first = (uintptr_t)start & -page;
    const ElfW(Phdr) *segment = hd_segment_of(object, PT_LOAD, (uintptr_t)start),
                     *sealed = hd_segment_of(object, PT_GNU_RELRO, (uintptr_t)start);
    if (!segment)
        return false;
    // The dynamic linker leaves a page open if that is only partly to be sealed.
    const bool is_sealed =
        sealed && first + page <= object->base + sealed->p_vaddr + sealed->p_memsz;
    if (segment->p_flags & PF_W && !is_sealed)
        return true;
    const int access =
        PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (opens ? PROT_WRITE : 0);
    return syscall(SYS_mprotect, first, (uintptr_t)end - first, access) == 0;
}

bool hd_overwrite(const struct hd_object *object, uintptr_t *word, uintptr_t value)
{
    if (!hd_unprotect(object, word, word + 1, true))
        return false;
    HD_STORE(*word, value);
    hd_unprotect(object, word, word + 1, false);
    return true;
}

bool hd_find_reference(const struct hd_object *object, void *state,
                       bool (*take)(const struct hd_object *, const char *, uintptr_t *, void *))
{
    for (size_t table = 0; object->symbols && object->names && table < 2; table++) {
        for (size_t i = 0; i < object->relocations[table].count; i++) {
            const ElfW(Rela) *relocation = &object->relocations[table].at[i];
            const char *name =
                object->names + object->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
            if (relocation->r_offset % sizeof(uintptr_t) == 0 &&
                take(object, name, (uintptr_t *)(object->base + relocation->r_offset), state))
                return true;
        }
    }
    return false;
}
