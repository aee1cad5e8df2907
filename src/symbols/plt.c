// Names the stubs through which a binary calls into others: by the slot that each one jumps
// through.
#include "base/file.h"
#include "symbols/symbol_table.h"

enum { USUAL_STUB = 16 };

/** Looks for `jmp *slot(%rip)`, which may follow an endbr64 and a prefix. */
static uint64_t slot_of_x86_64(const uint8_t *stub, size_t size, uint64_t address)
{
    size_t at = size >= 4 && memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += at < size && stub[at] == 0xf2;
    int32_t distance;
    if (at + 6 > size || stub[at] != 0xff || stub[at + 1] != 0x25)
        return 0;
    memcpy(&distance, stub + at + 2, sizeof distance);
    return address + at + 6 + distance;
}

/** Looks for `adrp x16, page` and `ldr x17, [x16, offset]`. */
static uint64_t slot_of_aarch64(const uint8_t *stub, size_t size, uint64_t address)
{
    uint32_t code[2];
    if (size < sizeof code)
        return 0;
    memcpy(code, stub, sizeof code);
    if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
        return 0;
    const int64_t pages = (int32_t)((code[0] >> 5 << 2 | (code[0] >> 29 & 3)) << 11) >> 11;
    return (address & ~UINT64_C(4095)) + pages * 4096 + (uint64_t)(code[1] >> 10 & 4095) * 8;
}

static uint64_t slot_for(Elf *elf, uint64_t address)
{
    GElf_Ehdr file;
    for (Elf_Scn *section = NULL;
         gelf_getehdr(elf, &file) && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || address - header.sh_addr >= header.sh_size ||
            !hd_starts_with(hd_elf_section_name(elf, &header), ".plt"))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        const size_t size = header.sh_entsize ? header.sh_entsize : USUAL_STUB;
        const size_t start = (address - header.sh_addr) / size * size;
        if (!data || !data->d_buf || start > data->d_size || size > data->d_size - start)
            return 0;
        return (file.e_machine == EM_AARCH64 ? slot_of_aarch64 : slot_of_x86_64)(
            (const uint8_t *)data->d_buf + start, size, header.sh_addr + start);
    }
    return 0;
}

static const char *relocated_name(Elf *elf, const struct hd_symbol_table *table,
                                  const GElf_Shdr *header, const GElf_Rela *relocation)
{
    if (!GELF_R_SYM(relocation->r_info)) // An indirect function, known by its resolver.
        return hd_symbol_at(table, relocation->r_addend, relocation->r_addend);
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    GElf_Shdr symbols_header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &symbols_header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
}

const char *hd_plt_target(Elf *elf, const struct hd_symbol_table *table, uint64_t address)
{
    const uint64_t slot = slot_for(elf, address);
    for (Elf_Scn *section = NULL; slot && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return relocated_name(elf, table, &header, &relocation);
    }
    return NULL;
}
