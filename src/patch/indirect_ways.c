// The ways into code that lie in data: pointers, the tables of switches, and landing pads.
#include "patch/survey.h"

enum { OMITTED = 0xff }; // As the encoding of a pointer.

static void mark_words(struct hd_survey *survey, struct hd_memory data)
{
    for (uint64_t at = -data.address % 8, word; at + sizeof word <= data.size; at += sizeof word) {
        memcpy(&word, data.bytes + at, sizeof word);
        hd_mark(survey, word, HD_MARK_POINTED);
    }
}

static void mark_relocations(struct hd_survey *survey, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL),
             *symbols = elf_getdata(elf_getscn(survey->code->file.elf, header->sh_link), NULL);
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol = {0};
        if (symbols)
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol);
        hd_mark(survey, symbol.st_value + relocation.r_addend, HD_MARK_POINTED);
    }
}

void hd_mark_pointers(struct hd_survey *survey)
{
    Elf *elf = survey->code->file.elf;
    GElf_Shdr header;
    // In a file that can be moved each pointer has a relocation, which may keep its value in place.
    bool has_values_in_place = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        has_values_in_place |=
            gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_REL || strstr(hd_elf_section_name(elf, &header), ".relr"));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_flags & SHF_EXECINSTR || header.sh_type == SHT_NOBITS)
            continue;
        if (header.sh_type == SHT_RELA)
            mark_relocations(survey, section, &header);
        else if (survey->has_fixed_addresses ||
                 (has_values_in_place && header.sh_flags & SHF_WRITE))
            mark_words(survey,
                       hd_code_between(survey, header.sh_addr, header.sh_addr + header.sh_size));
    }
    for (uint64_t at = 0; at < survey->high - survey->low; at++) {
        uint8_t *marks = &survey->marks[at];
        if (*marks & HD_MARK_POINTED)
            *marks = *marks & HD_MARK_START ? *marks | HD_MARK_ENTERED : *marks & ~HD_MARK_POINTED;
    }
}

static void link_to_part(struct hd_survey *survey, const struct hd_body *body, uint64_t address)
{
    const struct hd_body *other = hd_body_at(survey, address);
    if (other && other != body && !other->is_function && !other->is_linkage)
        HD_PUSH(survey->links,
                (struct hd_link){body - survey->bodies.at, other - survey->bodies.at, false});
}

/** Any address that code takes may be a table's. It goes on for as long as it makes sense. */
void hd_mark_cases(struct hd_survey *survey)
{
    HD_EACH(reference, survey->references) {
        const struct hd_body *body = &survey->bodies.at[reference->body];
        struct hd_dwarf_reader table =
            hd_dwarf_reader_at(hd_code_bytes(survey->code, reference->address), 0);
        if (reference->address % 4 || hd_body_at(survey, reference->address))
            continue;
        for (;;) {
            const uint64_t target = reference->address + hd_dwarf_signed(&table, 4);
            const bool is_start = hd_marks_at(survey, target) & HD_MARK_START;
            if (table.failed || (!is_start && target != body->end))
                break;
            // Cases that cannot occur may lead just past their function.
            if (target == body->end)
                continue;
            hd_mark(survey, target, HD_MARK_ENTERED | HD_MARK_CASE);
            link_to_part(survey, body, target);
        }
    }
}

/** Whether it has a landing pad for a fault, past its last call. Results are only saved there. */
static bool ends_in_fault(const struct hd_survey *survey, uint64_t start, uint64_t end)
{
    struct hd_instruction instruction;
    for (uint64_t at = end; at-- > start;) {
        if (!(hd_marks_at(survey, at) & HD_MARK_START))
            continue;
        if (!hd_decode(hd_code_between(survey, at, end), &instruction) || hd_is_call(&instruction))
            return false;
        if (instruction.may_fault && !instruction.uses_frame)
            return true;
    }
    return false;
}

static bool mark_pads_of(struct hd_survey *survey, const struct hd_body *body, uint64_t address)
{
    struct hd_dwarf_reader header = hd_dwarf_reader_at(hd_code_bytes(survey->code, address), 0);
    const uint8_t base_encoding = hd_dwarf_unsigned(&header, 1);
    const uint64_t base =
        base_encoding == OMITTED ? body->start : hd_dwarf_pointer(&header, base_encoding);
    if (hd_dwarf_unsigned(&header, 1) != OMITTED)
        hd_dwarf_uleb(&header); // Where the types are.
    const uint8_t encoding = hd_dwarf_unsigned(&header, 1);
    struct hd_dwarf_reader sites =
        hd_dwarf_reader_at(hd_dwarf_take(&header, hd_dwarf_uleb(&header)), 0);
    while (sites.memory.size) {
        const uint64_t start = body->start + hd_dwarf_pointer(&sites, encoding),
                       end = start + hd_dwarf_pointer(&sites, encoding),
                       pad = hd_dwarf_pointer(&sites, encoding);
        hd_dwarf_uleb(&sites);
        if (!pad || sites.failed)
            continue;
        hd_mark(survey, base + pad, HD_MARK_ENTERED);
        const struct hd_body *other = hd_body_at(survey, base + pad);
        if (other && other != body)
            HD_PUSH(survey->links,
                    (struct hd_link){body - survey->bodies.at, other - survey->bodies.at, false});
        survey->throws_from_faults |=
            start < end && end <= body->end && ends_in_fault(survey, start, end);
    }
    return !header.failed && !sites.failed;
}

void hd_mark_landing_pads(struct hd_survey *survey)
{
    struct hd_frame_entry entry;
    HD_EACH(body, survey->bodies)
        if (hd_code_find_entry(survey->code, body->start, &entry) && entry.language_data)
            body->is_unreadable |= !mark_pads_of(survey, body, entry.language_data);
}
