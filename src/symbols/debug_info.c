#include "symbols/debug_info.h"

#include <dwarf.h>

/** Bounds recursion over the nesting of entries, which the file chooses. */
enum { DEEPEST_ENTRY = 256 };

struct range {
    uint64_t start, end;
    uint64_t owner; // The index of a unit, or of a function's entry within its unit.
};

typedef HD_VECTOR(struct range) range_vector;

struct unit {
    Dwarf_Die top;     // Has the line table.
    Dwarf_Die content; // Has the functions; it differs from `top` with split DWARF.
    bool indexed;
    range_vector ranges;
    HD_VECTOR(Dwarf_Die) functions;
    HD_VECTOR(const char *) unplaced_bodies;
};

struct hd_debug_info {
    Dwarf *dwarf;
    HD_VECTOR(struct unit) units;
    range_vector ranges;
};

static bool add_ranges(range_vector *ranges, Dwarf_Die *entry, uint64_t owner)
{
    const size_t before = ranges->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) // Linkers move discarded code to 0 or 1.
            HD_PUSH(*ranges, (struct range){start, end, owner});
    return ranges->count > before;
}

static const struct range *find_range(const range_vector *ranges, uint64_t address)
{
    const size_t count = hd_count_at_most(ranges->at, ranges->count, sizeof *ranges->at, address);
    return count && address < ranges->at[count - 1].end ? &ranges->at[count - 1] : NULL;
}

struct hd_debug_info *hd_debug_info_open(Elf *elf)
{
    GElf_Shdr header;
    if (!elf || (!hd_elf_section(elf, ".debug_info", &header) &&
                 !hd_elf_section(elf, ".zdebug_info", &header)))
        return NULL;
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct hd_debug_info *info = dwarf ? hd_allocate(1, sizeof *info) : NULL;
    if (!info) {
        dwarf_end(dwarf);
        return NULL;
    }
    info->dwarf = dwarf;
    // clang writes no .debug_aranges, so the units are indexed here.
    struct unit unit = {0};
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit.top, NULL) == 0;)
        if (HD_PUSH(info->units, unit) &&
            !add_ranges(&info->ranges, &unit.top, info->units.count - 1))
            info->units.count--;
    HD_SORT(info->ranges, hd_compare_leading_u64);
    return info;
}

void hd_debug_info_close(struct hd_debug_info *info)
{
    if (!info)
        return;
    HD_EACH(unit, info->units) {
        free(unit->ranges.at);
        free(unit->functions.at);
        free(unit->unplaced_bodies.at);
    }
    free(info->units.at);
    free(info->ranges.at);
    dwarf_end(info->dwarf);
    free(info);
}

/** gcc names the function that it makes of an OpenMP directive after the one that holds it. */
static void note_unplaced_body(struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(function, DW_AT_name, &attribute));
    if (name && strstr(name, "._omp_fn.") && !dwarf_hasattr(function, DW_AT_low_pc) &&
        !dwarf_hasattr(function, DW_AT_ranges))
        HD_PUSH(unit->unplaced_bodies, name);
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_ENTRY || dwarf_child(parent, &entry) != 0)
        return;
    do {
        const int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram && HD_PUSH(unit->functions, entry) &&
            !add_ranges(&unit->ranges, &entry, unit->functions.count - 1)) {
            unit->functions.count--;
            note_unplaced_body(unit, &entry);
        }
        // Functions nest in namespaces, modules, classes, blocks and other functions.
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type &&
            dwarf_haschildren(&entry) > 0)
            index_functions(unit, &entry, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static void index_unit(struct unit *unit)
{
    uint8_t type;
    if (dwarf_cu_info(unit->top.cu, NULL, &type, NULL, &unit->content, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton || !unit->content.cu)
        unit->content = unit->top;
    index_functions(unit, &unit->content, 0);
    HD_SORT(unit->ranges, hd_compare_leading_u64);
    unit->indexed = true;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static bool number_attribute(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

bool hd_is_fortran(Dwarf_Die *unit)
{
    const int language = dwarf_srclang(unit);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static struct hd_source_frame frame_for(struct unit *unit, Dwarf_Die *function)
{
    struct hd_source_frame frame = {.folder = text_attribute(&unit->top, DW_AT_comp_dir),
                                    .is_fortran = hd_is_fortran(&unit->content),
                                    .is_julia = dwarf_srclang(&unit->content) == DW_LANG_Julia};
    if (function) {
        frame.name = text_attribute(function, DW_AT_name);
        frame.linkage_name = text_attribute(function, DW_AT_linkage_name);
        if (!frame.linkage_name)
            frame.linkage_name = text_attribute(function, DW_AT_MIPS_linkage_name);
    }
    return frame;
}

/** An inlined function's entry says where in its caller the call stands. */
static void place_call(struct unit *unit, Dwarf_Die *inlined, struct hd_source_frame *caller)
{
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (number_attribute(inlined, DW_AT_call_line, &line))
        caller->line = line;
    if (number_attribute(inlined, DW_AT_call_file, &file) &&
        dwarf_getsrcfiles(&unit->top, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
}

static bool add_inlined(struct unit *unit, Dwarf_Die *scope, uint64_t address,
                        hd_source_frames *frames, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_ENTRY || dwarf_child(scope, &entry) != 0)
        return false;
    do {
        const int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&entry, address) > 0) {
            place_call(unit, &entry, &frames->at[frames->count - 1]);
            if (HD_PUSH(*frames, frame_for(unit, &entry)))
                add_inlined(unit, &entry, address, frames, depth + 1);
            return true;
        }
        // A block's own ranges may be absent, so each one is searched.
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
            add_inlined(unit, &entry, address, frames, depth + 1))
            return true;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

static struct unit *unit_at(struct hd_debug_info *info, uint64_t address)
{
    const struct range *range = find_range(&info->ranges, address);
    struct unit *unit = range ? &info->units.at[range->owner] : NULL;
    if (unit && !unit->indexed)
        index_unit(unit);
    return unit;
}

Dwarf *hd_debug_info_dwarf(const struct hd_debug_info *info) { return info->dwarf; }

Dwarf_Die *hd_debug_info_function(struct hd_debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);
    const struct range *range = unit ? find_range(&unit->ranges, address) : NULL;
    return range ? &unit->functions.at[range->owner] : NULL;
}

const char *hd_debug_info_take_unplaced_body(struct hd_debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);
    return unit && unit->unplaced_bodies.count
               ? unit->unplaced_bodies.at[--unit->unplaced_bodies.count]
               : NULL;
}

void hd_debug_info_first_line(struct hd_debug_info *info, uint64_t start,
                              struct hd_source_frame *frame)
{
    struct unit *unit = unit_at(info, start);
    Dwarf_Lines *rows;
    size_t count = 0;
    if (!unit || dwarf_getsrclines(&unit->top, &rows, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr address;
        bool ends, is_statement;
        int line;
        if (dwarf_lineaddr(row, &address) == 0 && address == start &&
            dwarf_lineendsequence(row, &ends) == 0 && !ends &&
            dwarf_linebeginstatement(row, &is_statement) == 0 && is_statement &&
            dwarf_lineno(row, &line) == 0) {
            frame->file = dwarf_linesrc(row, NULL, NULL);
            frame->line = line;
            return;
        }
    }
}

void hd_debug_info_look_up(struct hd_debug_info *info, uint64_t address, hd_source_frames *frames)
{
    frames->count = 0;
    struct unit *unit = unit_at(info, address);
    if (!unit)
        return;
    Dwarf_Die *function = hd_debug_info_function(info, address);
    if (!HD_PUSH(*frames, frame_for(unit, function)))
        return;
    if (function)
        add_inlined(unit, function, address, frames, 0);

    struct hd_source_frame *innermost = &frames->at[frames->count - 1];
    Dwarf_Line *row = dwarf_getsrc_die(&unit->top, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        innermost->file = dwarf_linesrc(row, NULL, NULL);
        innermost->line = line;
    }
}
