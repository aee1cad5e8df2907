// The reader of unwind tables, against libdw's on real libraries.
#include "stacks/code_file.h"
#include "testing.h"
#include "unwind/row.h"
#include "unwind/rule.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <unistd.h>

static void compare_frame_address(Dwarf_Frame *frame, const struct hd_row *row)
{
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &operations, &count), 0);
    const bool is_simple = count == 1 && operations->atom == DW_OP_bregx;
    assert_int_equal(row->base_expression.size == 0, is_simple);
    assert_true(!is_simple || (row->base_register == operations->number &&
                               row->base_offset == operations->number2));
}

static void compare_saved(Dwarf_Frame *frame, const struct hd_row *row, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, room, &operations, &count), 0);
    const bool at_offset = operations == room && count && count <= 2 &&
                           operations[0].atom == DW_OP_call_frame_cfa &&
                           operations[count - 1].atom != DW_OP_stack_value;
    assert_int_equal(row->recipes[number].kind == HD_RECIPE_AT_OFFSET, at_offset);
    assert_true(!at_offset ||
                row->recipes[number].operand == (count == 2 ? operations[1].number : 0));
}

static void compare_library_of(void *function)
{
    Dl_info library;
    struct hd_elf_file file;
    struct hd_code_file code = {0};
    assert_true(dladdr(function, &library) && hd_elf_open_path(&file, library.dli_fname) &&
                hd_code_file_init(&code, file));
    Dwarf_CFI *theirs = dwarf_getcfi_elf(code.file.elf);
    size_t compared = 0;
    uint64_t seed = 1;
    HD_EACH(segment, code.segments) {
        for (uint64_t offset = 0; segment->is_code && offset < segment->memory.size;
             offset += 1 + random_below(&seed, 64)) {
            const uint64_t address = segment->memory.address + offset;
            struct hd_frame_entry entry;
            struct hd_row row;
            HD_AUTO_FREE Dwarf_Frame *frame = NULL;
            assert_int_equal(hd_code_find_entry(&code, address, &entry),
                             dwarf_cfi_addrframe(theirs, address, &frame) == 0);
            if (!frame)
                continue;
            assert_true(hd_row_at(&entry, address, &row));
            compare_frame_address(frame, &row);
            for (int number = 0; number <= HD_RETURN_COLUMN; number++)
                compare_saved(frame, &row, number);
            compared++;
        }
    }
    assert_true(compared > 1000);
    dwarf_cfi_end(theirs);
    hd_code_file_deinit(&code);
}

TEST(rows_agree_with_libdw)
{
    compare_library_of((void *)getpagesize);
    compare_library_of((void *)dwarf_getcfi_elf);
}

TEST(the_expression_of_a_plt_stub_depends_on_the_place_in_it)
{
    // sp + 8 + ((r0 & 15) >= 11) * 8, with r0 for the program counter.
    const uint8_t code[] = {DW_OP_breg0 + HD_STACK_POINTER,
                            8,
                            DW_OP_breg0,
                            0,
                            DW_OP_lit15,
                            DW_OP_and,
                            DW_OP_lit11,
                            DW_OP_ge,
                            DW_OP_lit3,
                            DW_OP_shl,
                            DW_OP_plus};
    for (uint64_t place = 0; place < 16; place++) {
        struct hd_registers registers = {0};
        hd_register_set(&registers, HD_STACK_POINTER, 1000);
        uint64_t frame;
        const struct hd_memory expression = {code, 0, sizeof code}, stack = {0};
        assert_false(hd_evaluate(expression, &registers, &stack, NULL, &frame));
        hd_register_set(&registers, 0, 0x4000 + place);
        assert_true(hd_evaluate(expression, &registers, &stack, NULL, &frame));
        assert_int_equal(frame, place < 11 ? 1008 : 1016);
    }
}

TEST(a_step_needs_its_return_address_within_the_copy)
{
    const uint64_t words[] = {0, 0x2000, 0x1234};
    const struct hd_rule rule = hd_guessed_rule(HD_GUESS_FRAME_POINTER);
    for (uint64_t size = 0; size <= sizeof words; size++) {
        struct hd_registers registers = {0};
        hd_register_set(&registers, HD_STACK_POINTER, 0x1000);
        hd_register_set(&registers, HD_FRAME_POINTER, 0x1008);
        const bool stepped = hd_step_simple(
            &rule, &registers, &(struct hd_memory){(const uint8_t *)words, 0x1000, size});
        assert_int_equal(stepped, size == sizeof words);
        assert_true(!stepped || (registers.value[HD_PROGRAM_COUNTER] == 0x1234 &&
                                 registers.value[HD_FRAME_POINTER] == 0x2000 &&
                                 registers.value[HD_STACK_POINTER] == 0x1018));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_agree_with_libdw),
        cmocka_unit_test(the_expression_of_a_plt_stub_depends_on_the_place_in_it),
        cmocka_unit_test(a_step_needs_its_return_address_within_the_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
