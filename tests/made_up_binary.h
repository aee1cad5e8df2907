// made_up_binary.h: an ELF file around some bytes of code, and a plan to patch all of it.
#pragma once
#include "patch/instruction.h"
#include "patch/plan.h"

enum { MADE_UP_CODE = 0x1000, MOST_MADE_UP_CODE = 2048, MOST_MADE_UP_BODIES = 16 };

struct made_up_entry {
    uint32_t length, common;
    uint64_t start, size;
    uint8_t data_size;
    uint8_t language_data[8];
    uint8_t padding[7];
};

struct made_up_file {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[4];
    char names[32];
    uint8_t common[24];
    struct made_up_entry entries[MOST_MADE_UP_BODIES + 1];
    _Alignas(MADE_UP_CODE) uint8_t code[MOST_MADE_UP_CODE];
};

struct made_up_plan {
    struct hd_code_file code;
    struct hd_stubs stubs;
    struct hd_buffer order;
    size_t size;
};

static inline enum hd_wish made_up_wish(void *state, uint64_t start, const char *symbol)
{
    (void)state;
    (void)symbol;
    return start % 7 ? HD_WISH_TRACED : HD_WISH_NOTHING;
}

static inline void made_up_refusal(void *state, uint64_t start, enum hd_unpatched_cause cause)
{
    (void)state;
    (void)start;
    (void)cause;
}

static inline void made_up_beat(void *state) { (void)state; }

/** Each function is a byte for its length, and its code. One of length 255 has landing pads. */
static inline size_t fill_made_up_file(struct made_up_file *file, const uint8_t *data, size_t size)
{
    size_t filled = 0;
    for (struct made_up_entry *entry = file->entries;
         size > 1 && entry < file->entries + MOST_MADE_UP_BODIES; entry++) {
        const size_t length =
            HD_MIN(HD_MIN((size_t)*data % 128 + 1, size - 1), MOST_MADE_UP_CODE - filled);
        const uint64_t pads = *data == 255 ? MADE_UP_CODE + filled + length : 0;
        *entry = (struct made_up_entry){sizeof *entry - 4, (uint8_t *)&entry->common - file->common,
                                        MADE_UP_CODE + filled, length, .data_size = 8};
        memcpy(entry->language_data, &pads, sizeof pads);
        memcpy(file->code + filled, data + 1, length);
        filled += length;
        data += length + 1;
        size -= length + 1;
    }
    return filled;
}

static inline void plan_made_up_binary(struct made_up_plan *plan, const uint8_t *data, size_t size)
{
    static struct made_up_file file;
    const uint64_t table = offsetof(struct made_up_file, common);
    file = (struct made_up_file){
        .header = {{"\177ELF\2\1\1"},
                   size % 2 ? ET_DYN : ET_EXEC,
                   HD_ELF_MACHINE,
                   1,
                   0,
                   sizeof file.header,
                   offsetof(struct made_up_file, sections),
                   0,
                   sizeof file.header,
                   sizeof file.segment,
                   1,
                   sizeof(Elf64_Shdr),
                   4,
                   3},
        .segment = {PT_LOAD, PF_R | PF_X, 0, 0, 0, sizeof file, sizeof file, MADE_UP_CODE},
        .names = "\0.text\0.eh_frame",
        // "zL", with the frame just above the return address.
        .common = "\24\0\0\0\0\0\0\0\1zL\0\1\170\20\1\0\14\7\10\220\1"};
    *plan = (struct made_up_plan){.size = fill_made_up_file(&file, data, size)};
    file.sections[1] = (Elf64_Shdr){1,
                                    SHT_PROGBITS,
                                    SHF_ALLOC | SHF_EXECINSTR,
                                    MADE_UP_CODE,
                                    MADE_UP_CODE,
                                    .sh_size = plan->size};
    file.sections[2] =
        (Elf64_Shdr){7,     SHT_PROGBITS, SHF_ALLOC,
                     table, table,        .sh_size = sizeof file.common + sizeof file.entries};
    file.sections[3] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                    .sh_offset = offsetof(struct made_up_file, names),
                                    .sh_size = sizeof file.names};
    static const struct hd_symbol_table no_symbols;
    struct hd_elf_file elf;
    struct hd_planner planner = {.code = &plan->code,
                                 .symbols = &no_symbols,
                                 .next_number = 1,
                                 .wish_for = made_up_wish,
                                 .leave_alone = made_up_refusal,
                                 .beat = made_up_beat};
    if (hd_elf_open_bytes(&elf, (struct hd_bytes){(const char *)&file, sizeof file}) &&
        hd_code_file_init(&plan->code, elf) &&
        !hd_plan_patches(&planner, &plan->stubs, &plan->order) && plan->order.count)
        plan->stubs.order = (struct hd_patch_order *)plan->order.at;
}

/** They lie within the code and apart, and each leads to the stubs, or to a door that does. */
static inline bool doors_are_sound(const struct made_up_plan *plan)
{
    const struct hd_patch_order *order = plan->stubs.order;
    uint64_t end = MADE_UP_CODE;
    for (uint32_t i = 0; order && i < order->door_count; i++) {
        const struct hd_door *door = &hd_order_doors(order)[i],
                             *onward = door->size == HD_LONG_DOOR
                                           ? door
                                           : hd_door_at(&plan->stubs,
                                                        door->address + door->size + door->target);
        if (door->address < end || !onward || onward->size != HD_LONG_DOOR ||
            (uint32_t)onward->target >= order->addresses_at ||
            (door != onward && door->target != (int8_t)door->target))
            return false;
        end = door->address + door->size;
    }
    return end <= MADE_UP_CODE + plan->size;
}

static inline void made_up_plan_deinit(struct made_up_plan *plan)
{
    hd_code_file_deinit(&plan->code);
    hd_buffer_deinit(&plan->order);
    free(plan->stubs.spots.at);
    free(plan->stubs.switches.at);
    free(plan->stubs.functions.at);
}
