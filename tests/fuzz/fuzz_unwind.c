// Unwind tables: the input serves as the section, as a frame's program, and as the stack.
#include "fuzzing.h"
#include "unwind/rule.h"

static void step_through(const struct hd_frame_entry *entry, uint64_t address,
                         const struct hd_memory *stack)
{
    struct hd_registers registers = {.known = HD_ALL_REGISTERS};
    for (unsigned i = 0; i < HD_REGISTER_COUNT; i++)
        registers.value[i] = stack->address + i;
    const struct hd_rule rule = hd_rule_for(entry, address);
    if (rule.kind == HD_RULE_SIMPLE)
        hd_step_simple(&rule, &registers, stack);
    hd_step_complex(entry, address, &registers, stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct hd_memory bytes = {data, 0x1000, size};
    struct hd_frame_entry entry = {
        .program = bytes, .code_factor = 1, .data_factor = -8, .return_column = HD_RETURN_COLUMN};
    step_through(&entry, 40, &bytes);

    struct hd_frame_table table = {.section = bytes, .header = bytes, .is_debug_frame = size % 2};
    if (hd_frame_table_find(&table, 0x1010, &entry))
        step_through(&entry, 0x1010, &bytes);
    struct hd_frame_index_row row;
    table.index = &row;
    table.index_count = 1;
    for (uint64_t offset = 0; hd_frame_table_next(&table, &offset, &row);)
        if (hd_frame_table_find(&table, row.start, &entry))
            step_through(&entry, entry.end - 1, &bytes);
    return 0;
}
