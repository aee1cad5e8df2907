#include "patch/survey.h"

#include "base/file.h"
#include "symbols/function_list.h"
#include "unwind/row.h"

enum { LARGEST_CODE = 1 << 30, BODIES_BETWEEN_BEATS = 256, LONGEST_SLED = 64 };

struct hd_body *hd_body_at(const struct hd_survey *survey, uint64_t address)
{
    const size_t count =
        hd_count_at_most(survey->bodies.at, survey->bodies.count, sizeof(struct hd_body), address);
    return count && address < survey->bodies.at[count - 1].end ? &survey->bodies.at[count - 1]
                                                               : NULL;
}

struct hd_memory hd_code_between(const struct hd_survey *survey, uint64_t address, uint64_t end)
{
    struct hd_memory code = hd_code_bytes(survey->code, address);
    code.size = HD_MIN(code.size, end - address);
    return code;
}

uint64_t hd_frame_state(const struct hd_survey *survey, uint64_t address)
{
    struct hd_frame_entry entry;
    struct hd_row row;
    if (!hd_code_find_entry(survey->code, address, &entry) || !hd_row_at(&entry, address, &row) ||
        row.recipes[HD_RETURN_COLUMN].kind == HD_RECIPE_UNDEFINED)
        return 0;
    return row.base_expression.size ? 1 : row.base_register << 32 | (uint32_t)row.base_offset;
}

static bool is_code_section(const GElf_Shdr *header)
{
    return header->sh_type == SHT_PROGBITS && header->sh_size &&
           (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == (SHF_ALLOC | SHF_EXECINSTR);
}

static bool has_relocations_in_code(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = hd_elf_section(elf, ".dynamic", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    return false;
}

static const char *find_code(struct hd_survey *survey)
{
    Elf *elf = survey->code->file.elf;
    GElf_Ehdr file;
    GElf_Shdr header;
    survey->has_fixed_addresses = gelf_getehdr(elf, &file) && file.e_type == ET_EXEC;
    survey->low = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !is_code_section(&header))
            continue;
        if (hd_code_bytes(survey->code, header.sh_addr).size < header.sh_size ||
            header.sh_addr + header.sh_size < header.sh_addr || header.sh_flags & SHF_WRITE)
            return "its code is not all read-only and in the file";
        survey->low = HD_MIN(survey->low, header.sh_addr);
        survey->high = HD_MAX(survey->high, header.sh_addr + header.sh_size);
    }
    if (survey->low >= survey->high)
        return "it has no table of sections to tell its code from its data";
    if (survey->high - survey->low > LARGEST_CODE)
        return "it has over 1 GiB of code";
    if (has_relocations_in_code(elf))
        return "the dynamic linker changes its code (it was built without -fPIC)";
    survey->marks = hd_allocate(survey->high - survey->low, 1);
    return survey->marks ? NULL : "memory ran out";
}

static void find_bodies(struct hd_survey *survey)
{
    struct hd_code_file *code = survey->code;
    struct hd_frame_entry entry;
    hd_code_find_entry(code, 0, &entry); // It finds the tables.
    // Without .debug_frame, where Go has its functions, whose stacks have no room for hooks.
    for (size_t i = 0, count = hd_frame_table_count(&code->table); i < count; i++) {
        if (!hd_frame_table_at(&code->table, i, &entry) || entry.start >= entry.end ||
            entry.start < survey->low || entry.end > survey->high)
            continue;
        struct hd_body *last =
            survey->bodies.count ? &survey->bodies.at[survey->bodies.count - 1] : NULL;
        if (last && entry.start < last->end) {
            last->is_unreadable = true;
            last->end = HD_MAX(last->end, entry.end);
            continue;
        }
        const bool is_stub = entry.start >= code->stubs_start && entry.start < code->stubs_end;
        HD_PUSH(survey->bodies,
                (struct hd_body){entry.start, entry.end,
                                 .is_linkage = is_stub || entry.is_signal_frame ||
                                               entry.start == code->entry_point ||
                                               !hd_frame_state(survey, entry.start)});
    }
}

static void note_jump(struct hd_survey *survey, struct hd_body *body,
                      const struct hd_instruction *jump)
{
    if (body && jump->target >= body->start && jump->target < body->end)
        return;
    hd_mark(survey, jump->target, HD_MARK_ENTERED);
    struct hd_body *other = hd_body_at(survey, jump->target);
    if (!body || !other || other->is_linkage)
        return;
    const bool is_to_start = jump->target == other->start;
    other->seems_part |= is_to_start && jump->flow == HD_FLOW_BRANCH;
    HD_PUSH(survey->links,
            (struct hd_link){body - survey->bodies.at, other - survey->bodies.at, is_to_start});
}

static void note_read(struct hd_survey *survey, uint64_t address)
{
    struct hd_body *holder = hd_body_at(survey, address);
    if (holder)
        holder->is_unreadable = true;
    hd_mark(survey, address, HD_MARK_ENTERED);
}

/** `body` is NULL between bodies. */
static void note_instruction(struct hd_survey *survey, struct hd_body *body,
                             const struct hd_instruction *instruction)
{
    const uint64_t target = instruction->target;
    hd_mark(survey, instruction->address, HD_MARK_START);
    if (hd_is_direct_jump(instruction)) {
        note_jump(survey, body, instruction);
    } else if (instruction->flow == HD_FLOW_CALL) {
        hd_mark(survey, target, HD_MARK_ENTERED | HD_MARK_CALLED);
    } else if (instruction->relative_at && instruction->takes_address) {
        hd_mark(survey, target, HD_MARK_ENTERED | HD_MARK_TAKEN);
        if (body)
            HD_PUSH(survey->references, (struct hd_reference){body - survey->bodies.at, target});
    } else if (instruction->relative_at && body && target >= survey->low && target < survey->high) {
        note_read(survey, target);
    }
    if (survey->has_fixed_addresses) {
        hd_mark(survey, instruction->immediate, HD_MARK_POINTED);
        hd_mark(survey, instruction->displacement, HD_MARK_POINTED);
    }
}

static void sweep(struct hd_survey *survey, struct hd_body *body, uint64_t start, uint64_t end)
{
    struct hd_instruction instruction = {0};
    for (struct hd_memory code = hd_code_between(survey, start, end); code.size;) {
        const bool is_valid = hd_decode(code, &instruction);
        if (is_valid)
            note_instruction(survey, body, &instruction);
        else if (body)
            body->is_unreadable = true;
        code = hd_dwarf_reader_at(code, is_valid ? instruction.size : 1).memory;
    }
    if (body)
        body->ends_open = hd_falls_through(&instruction);
}

static void sweep_all(struct hd_survey *survey)
{
    Elf *elf = survey->code->file.elf;
    HD_EACH(body, survey->bodies) {
        if ((body - survey->bodies.at) % BODIES_BETWEEN_BEATS == 0)
            survey->beat(survey->state);
        sweep(survey, body, body->start, body->end);
    }
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !is_code_section(&header))
            continue;
        const uint64_t end = header.sh_addr + header.sh_size;
        const struct hd_body *bodies = survey->bodies.at;
        size_t next =
            hd_count_at_most(bodies, survey->bodies.count, sizeof *bodies, header.sh_addr);
        for (uint64_t at = HD_MAX(header.sh_addr, next ? bodies[next - 1].end : 0); at < end;) {
            const bool is_last = next == survey->bodies.count;
            sweep(survey, NULL, at, is_last ? end : HD_MIN(bodies[next].start, end));
            at = is_last ? end : bodies[next++].end;
        }
    }
}

/** Where fillers from `start` on end, if that is before `end`. Those that are entered count not. */
static uint64_t end_of_fillers(const struct hd_survey *survey, uint64_t start, uint64_t end)
{
    struct hd_instruction filler;
    while (start < end && hd_marks_at(survey, start) == HD_MARK_START &&
           hd_decode(hd_code_between(survey, start, end), &filler) && filler.is_filler) {
        for (uint64_t inner = start + 1; inner < hd_end_of(&filler); inner++)
            if (hd_marks_at(survey, inner) & HD_MARK_ENTERED)
                return start;
        start += filler.size;
    }
    return start;
}

static void mark_padding(struct hd_survey *survey)
{
    HD_EACH(body, survey->bodies) {
        const bool is_last = body + 1 == survey->bodies.at + survey->bodies.count;
        const uint64_t end =
            body->ends_open || body->is_unreadable
                ? body->end
                : end_of_fillers(survey, body->end, is_last ? survey->high : body[1].start);
        for (uint64_t address = body->end; address < end; address++)
            hd_mark(survey, address, HD_MARK_PADDING);
    }
}

static void take_symbols(struct hd_survey *survey, const struct hd_symbol_table *table)
{
    HD_EACH(symbol, table->symbols) {
        hd_mark(survey, symbol->start, HD_MARK_ENTERED);
        const size_t count = hd_count_at_most(survey->bodies.at, survey->bodies.count,
                                              sizeof(struct hd_body), symbol->start + LONGEST_SLED);
        // Some compilers leave a sled of no-ops out of the unwind table.
        for (size_t i = count; i-- > 0 && survey->bodies.at[i].start >= symbol->start;) {
            struct hd_body *body = &survey->bodies.at[i];
            if (body->start == symbol->start ||
                (body->start - symbol->start < symbol->size && !hd_body_at(survey, symbol->start)))
                body->symbol = symbol->name;
        }
    }
}

/** Without a symbol, a part that has no frame differs from a function only in how it is reached. */
static void find_functions(struct hd_survey *survey)
{
    HD_EACH(link, survey->links) {
        struct hd_body *from = &survey->bodies.at[link->from];
        from->seems_part |= !link->is_tail_call && link->to > link->from;
    }
    HD_EACH(body, survey->bodies) {
        const bool is_called =
            hd_marks_at(survey, body->start) & (HD_MARK_CALLED | HD_MARK_TAKEN | HD_MARK_POINTED);
        body->is_function = !body->is_linkage &&
                            (body->symbol ? !hd_symbol_is_fragment(body->symbol)
                                          : is_called || !body->seems_part) &&
                            hd_frame_state(survey, body->start) == HD_FRAME_OF_ENTRY;
    }
    HD_EACH(link, survey->links)
        link->is_tail_call &= survey->bodies.at[link->to].is_function;
}

const char *hd_survey(struct hd_survey *survey, const struct hd_symbol_table *symbols)
{
    const char *fault = find_code(survey);
    if (fault)
        return fault;
    find_bodies(survey);
    sweep_all(survey);
    take_symbols(survey, symbols);
    hd_mark_pointers(survey);
    hd_mark_landing_pads(survey);
    find_functions(survey);
    hd_mark_cases(survey);
    mark_padding(survey);
    HD_SORT(survey->links, hd_compare_leading_u64);
    return hd_memory_failed() ? "memory ran out" : NULL;
}

void hd_survey_deinit(struct hd_survey *survey)
{
    free(survey->marks);
    free(survey->bodies.at);
    free(survey->links.at);
    free(survey->references.at);
}
