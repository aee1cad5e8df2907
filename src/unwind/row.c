// The interpreter of call frame instructions (DWARF 5, section 6.4.2).
#include "unwind/row.h"

enum instruction {
    NOP,
    SET_LOC,
    ADVANCE_LOC1,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE,
    GNU_NEGATIVE_OFFSET_EXTENDED,
    // These three carry an operand in their low six bits.
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

enum { MOST_REMEMBERED = 4 }; // Compilers nest one deep.

struct machine {
    const struct hd_frame_entry *entry;
    struct hd_dwarf_reader code;
    uint64_t location;
    struct hd_row *row;
    struct hd_row initial, remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

/** Vector registers and the like are of no use for finding callers. */
static void set_recipe(struct machine *machine, uint64_t number, struct hd_recipe recipe)
{
    if (number < HD_REGISTER_COUNT)
        machine->row->recipes[number] = recipe;
}

static void restore_recipe(struct machine *machine, uint64_t number)
{
    if (number < HD_REGISTER_COUNT)
        machine->row->recipes[number] = machine->initial.recipes[number];
}

static uint64_t read_offset(struct machine *machine, bool is_signed)
{
    return hd_dwarf_leb(&machine->code, is_signed) * machine->entry->data_factor;
}

static struct hd_memory read_block(struct machine *machine)
{
    return hd_dwarf_take(&machine->code, hd_dwarf_uleb(&machine->code));
}

/** Reads what follows the register's number. */
static struct hd_recipe read_recipe(struct machine *machine, enum instruction instruction)
{
    switch (instruction) {
    case UNDEFINED: return (struct hd_recipe){.kind = HD_RECIPE_UNDEFINED};
    case REGISTER:
        return (struct hd_recipe){HD_RECIPE_IN_REGISTER, hd_dwarf_uleb(&machine->code), NULL};
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return (struct hd_recipe){HD_RECIPE_AT_OFFSET,
                                  read_offset(machine, instruction == OFFSET_EXTENDED_SF), NULL};
    case GNU_NEGATIVE_OFFSET_EXTENDED:
        return (struct hd_recipe){HD_RECIPE_AT_OFFSET, -read_offset(machine, false), NULL};
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return (struct hd_recipe){HD_RECIPE_IS_OFFSET,
                                  read_offset(machine, instruction == VAL_OFFSET_SF), NULL};
    case EXPRESSION:
    case VAL_EXPRESSION: {
        const struct hd_memory block = read_block(machine);
        return (struct hd_recipe){instruction == EXPRESSION ? HD_RECIPE_AT_EXPRESSION
                                                            : HD_RECIPE_IS_EXPRESSION,
                                  block.size, block.bytes};
    }
    default: return (struct hd_recipe){.kind = HD_RECIPE_SAME};
    }
}

static bool execute_extended(struct machine *machine, enum instruction instruction)
{
    struct hd_dwarf_reader *code = &machine->code;
    struct hd_row *row = machine->row;
    switch (instruction) {
    case NOP:
    case NEGATE_RA_STATE: return true; // Return addresses lose their signatures in any case.
    case GNU_ARGS_SIZE: hd_dwarf_uleb(code); return true;
    case SET_LOC:
        machine->location = hd_dwarf_pointer(code, machine->entry->pointer_encoding);
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location += hd_dwarf_unsigned(code, 1u << (instruction - ADVANCE_LOC1)) *
                             machine->entry->code_factor;
        return true;
    case RESTORE_EXTENDED: restore_recipe(machine, hd_dwarf_uleb(code)); return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
        row->base_register = hd_dwarf_uleb(code);
        row->base_expression.size = 0;
        if (instruction != DEF_CFA_REGISTER)
            row->base_offset =
                instruction == DEF_CFA ? hd_dwarf_uleb(code) : read_offset(machine, true);
        return true;
    case DEF_CFA_OFFSET: row->base_offset = hd_dwarf_uleb(code); return true;
    case DEF_CFA_OFFSET_SF: row->base_offset = read_offset(machine, true); return true;
    case DEF_CFA_EXPRESSION: row->base_expression = read_block(machine); return true;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
    case GNU_NEGATIVE_OFFSET_EXTENDED:
    case UNDEFINED:
    case SAME_VALUE:
    case REGISTER:
    case EXPRESSION:
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
    case VAL_EXPRESSION: {
        const uint64_t number = hd_dwarf_uleb(code);
        set_recipe(machine, number, read_recipe(machine, instruction));
        return true;
    }
    default: return false;
    }
}

static bool run(struct machine *machine, struct hd_memory program, uint64_t address)
{
    machine->code = hd_dwarf_reader_at(program, 0);
    while (machine->code.memory.size && machine->location <= address) {
        const unsigned byte = hd_dwarf_unsigned(&machine->code, 1), operand = byte & 0x3f;
        if (byte >= RESTORE)
            restore_recipe(machine, operand);
        else if (byte >= OFFSET)
            set_recipe(machine, operand, read_recipe(machine, OFFSET_EXTENDED));
        else if (byte >= ADVANCE_LOC)
            machine->location += operand * machine->entry->code_factor;
        else if (!execute_extended(machine, byte))
            return false;
    }
    return !machine->code.failed;
}

bool hd_row_at(const struct hd_frame_entry *entry, uint64_t address, struct hd_row *row)
{
    struct machine machine;
    machine.entry = entry;
    machine.location = entry->start;
    machine.row = row;
    machine.remembered_count = 0;
    machine.initial = *row = (struct hd_row){.base_register = HD_REGISTER_COUNT};
    if (!run(&machine, entry->initial_program, address))
        return false;
    machine.initial = *row;
    return run(&machine, entry->program, address);
}
