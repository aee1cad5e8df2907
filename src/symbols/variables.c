#include "symbols/variables.h"

#include "unwind/registers.h"

#include <dwarf.h>
#include <inttypes.h>

enum { DEEPEST_ENTRY = 64, MOST_DIMENSIONS = 15 };

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

/** 0 if it is not known. */
static uint64_t size_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Word size;
    return type_of(entry, type) && dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static int64_t number_or(Dwarf_Die *entry, unsigned name, int64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? (int64_t)number
                                                                              : otherwise;
}

/** Fortran's first index runs fastest, and C's last. */
static bool add_indices(Dwarf_Die *array, uint64_t element, bool is_fortran, struct hd_buffer *name)
{
    int64_t lowest[MOST_DIMENSIONS], extent[MOST_DIMENSIONS], index[MOST_DIMENSIONS];
    int count = 0;
    Dwarf_Die range;
    for (bool more = dwarf_child(array, &range) == 0; more && count < MOST_DIMENSIONS;
         more = dwarf_siblingof(&range, &range) == 0, count++) {
        lowest[count] = number_or(&range, DW_AT_lower_bound, is_fortran);
        const uint64_t highest = number_or(&range, DW_AT_upper_bound, 0);
        extent[count] = number_or(&range, DW_AT_count, (int64_t)(highest - lowest[count] + 1));
        if (extent[count] <= 0)
            return false;
    }
    for (int i = 0; i < count; i++) {
        const int dimension = is_fortran ? i : count - 1 - i;
        index[dimension] = (int64_t)(lowest[dimension] + element % extent[dimension]);
        element /= extent[dimension];
    }
    for (int i = 0; i < count; i++)
        hd_buffer_print(name, "%s%" PRId64 "%s",
                        !is_fortran ? "["
                        : i         ? ","
                                    : "(",
                        index[i],
                        !is_fortran     ? "]"
                        : i + 1 < count ? ""
                                        : ")");
    return true;
}

/** Makes `type` that of the member at the offset, and the offset one within it. */
static bool add_member(Dwarf_Die *type, uint64_t *offset, bool is_fortran, struct hd_buffer *name)
{
    Dwarf_Die member, inner;
    for (bool more = dwarf_child(type, &member) == 0; more;
         more = dwarf_siblingof(&member, &member) == 0) {
        const int64_t start = number_or(&member, DW_AT_data_member_location, -1);
        if (start < 0 || *offset - start >= size_of(&member, &inner))
            continue;
        if (dwarf_diename(&member))
            hd_buffer_print(name, "%c%s", is_fortran ? '%' : '.', dwarf_diename(&member));
        *type = inner;
        *offset -= start;
        return true;
    }
    return false;
}

/** The start of a structure is taken to mean all of it, and that of an array its first element. */
static bool describe(Dwarf_Die *variable, uint64_t offset, struct hd_buffer *name)
{
    Dwarf_Die type, unit, element;
    if (!dwarf_diename(variable) || offset >= HD_MAX(size_of(variable, &type), 1))
        return false;
    hd_buffer_print(name, "%s", dwarf_diename(variable));
    const bool is_fortran = dwarf_diecu(variable, &unit, NULL, NULL) && hd_is_fortran(&unit);
    for (int depth = 0; depth < DEEPEST_ENTRY && (depth || size_of(variable, &type)); depth++) {
        const int tag = dwarf_tag(&type);
        const uint64_t stride = tag == DW_TAG_array_type ? size_of(&type, &element) : 0;
        if (stride && add_indices(&type, offset / stride, is_fortran, name)) {
            offset %= stride;
            type = element;
        } else if (!offset || (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
                   !add_member(&type, &offset, is_fortran, name)) {
            break;
        }
    }
    if (offset)
        hd_buffer_print(name, "+%" PRIu64, offset);
    return true;
}

/** Where an attribute puts something while the code is at `call`, if that takes one operation. */
static const Dwarf_Op *simple_location(Dwarf_Die *entry, unsigned name, uint64_t call,
                                       Dwarf_Attribute *attribute)
{
    Dwarf_Op *operations;
    size_t count;
    return dwarf_attr(entry, name, attribute) &&
                   dwarf_getlocation_addr(attribute, call, &operations, &count, 1) == 1 &&
                   count == 1
               ? operations
               : NULL;
}

static void index_globals(struct hd_variables *variables, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die entry;
    for (bool more = depth < DEEPEST_ENTRY && dwarf_child(parent, &entry) == 0; more;
         more = dwarf_siblingof(&entry, &entry) == 0) {
        const int tag = dwarf_tag(&entry);
        Dwarf_Attribute attribute, indexed;
        const Dwarf_Op *at =
            tag == DW_TAG_variable ? simple_location(&entry, DW_AT_location, 0, &attribute) : NULL;
        Dwarf_Addr address = at && at->atom == DW_OP_addr ? at->number : 0;
        if (at && (at->atom == DW_OP_addrx || at->atom == DW_OP_GNU_addr_index) &&
            dwarf_getlocation_attr(&attribute, at, &indexed) == 0)
            dwarf_formaddr(&indexed, &address);
        if (address)
            HD_PUSH(variables->globals, (struct hd_global){address, entry});
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
            tag == DW_TAG_lexical_block || tag == DW_TAG_common_block)
            index_globals(variables, &entry, depth + 1);
    }
}

static bool name_global(struct hd_variables *variables, Dwarf *dwarf, uint64_t address,
                        struct hd_buffer *name)
{
    if (!variables->is_indexed) {
        Dwarf_Die top, content;
        uint8_t type;
        for (Dwarf_CU *unit = NULL;
             dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &content) == 0;)
            index_globals(variables, type == DW_UT_skeleton && content.cu ? &content : &top, 0);
        HD_SORT(variables->globals, hd_compare_leading_u64);
        variables->is_indexed = true;
    }
    const size_t count = hd_count_at_most(variables->globals.at, variables->globals.count,
                                          sizeof *variables->globals.at, address);
    struct hd_global *global = count ? &variables->globals.at[count - 1] : NULL;
    return global && describe(&global->entry, address - global->address, name);
}

/** False unless the operation gives an address in the frame. `base` is that of DW_OP_fbreg. */
static bool address_in_frame(const Dwarf_Op *at, const struct hd_variable_place *place,
                             const uint64_t *base, uint64_t *address)
{
    if (at && at->atom == DW_OP_fbreg && base)
        *address = *base + at->number;
    else if (at && at->atom == DW_OP_breg0 + HD_STACK_POINTER)
        *address = at->number;
    else if (at && at->atom == DW_OP_breg0 + HD_FRAME_POINTER)
        *address = place->frame_pointer + at->number;
    else
        return false;
    return true;
}

static bool name_local(Dwarf_Die *scope, const struct hd_variable_place *place,
                       const uint64_t *base, struct hd_buffer *name, unsigned depth)
{
    Dwarf_Die entry;
    for (bool more = depth < DEEPEST_ENTRY && dwarf_child(scope, &entry) == 0; more;
         more = dwarf_siblingof(&entry, &entry) == 0) {
        const int tag = dwarf_tag(&entry);
        Dwarf_Attribute attribute;
        uint64_t address;
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
            address_in_frame(simple_location(&entry, DW_AT_location, place->call, &attribute),
                             place, base, &address) &&
            describe(&entry, place->address - address, name))
            return true;
        // Blocks that do not hold the call may share their room with those that do.
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&entry, place->call) != 0 &&
            name_local(&entry, place, base, name, depth + 1))
            return true;
    }
    return false;
}

bool hd_name_variable(struct hd_variables *variables, struct hd_debug_info *info,
                      const struct hd_variable_place *place, struct hd_buffer *name)
{
    if (!place->call)
        return name_global(variables, hd_debug_info_dwarf(info), place->address, name);
    Dwarf_Die *function = hd_debug_info_function(info, place->call);
    Dwarf_Attribute attribute;
    const Dwarf_Op *at =
        function ? simple_location(function, DW_AT_frame_base, place->call, &attribute) : NULL;
    const uint64_t *base = !at                                         ? NULL
                           : at->atom == DW_OP_call_frame_cfa          ? &place->frame_address
                           : at->atom == DW_OP_reg0 + HD_FRAME_POINTER ? &place->frame_pointer
                           : at->atom == DW_OP_reg0 + HD_STACK_POINTER ? &(const uint64_t){0}
                                                                       : NULL;
    return function && name_local(function, place, base, name, 0);
}
