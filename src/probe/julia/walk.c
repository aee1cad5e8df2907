// Unwinds by tables, and where there are none by the frame pointer.
#include "probe/julia/julia.h"
#include "probe/own_frames.h"

enum { MOST_OBJECTS = 2048 };

static struct object {
    uint64_t start, size; // Of its code.
    struct hd_frame_table table;
} objects[MOST_OBJECTS];
static size_t object_count;

static int note_object(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    (void)state;
    for (size_t i = 0; i < info->dlpi_phnum && object_count < MOST_OBJECTS; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            objects[object_count++] = (struct object){
                info->dlpi_addr + segment->p_vaddr, segment->p_memsz,
                hd_loaded_frame_table(info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum)};
    }
    return 0;
}

void hd_note_objects(void)
{
    object_count = 0;
    dl_iterate_phdr(note_object, NULL);
}

static bool step_simply(const struct hd_rule *rule, struct hd_registers *registers)
{
    if (!hd_register_known(registers, rule->base_register))
        return false;
    const struct hd_memory stack = hd_saved_registers(rule, registers);
    return hd_step_simple(rule, registers, &stack);
}

static bool find_entry(uint64_t address, struct hd_frame_entry *entry)
{
    for (const struct object *object = objects; object < objects + object_count; object++)
        if (address - object->start < object->size) // Its header tells whether it is still loaded.
            return object->table.section.size && hd_is_readable(object->table.header.address) &&
                   hd_frame_table_find(&object->table, address, entry);
    return false;
}

/** `is_exact`: the address is that of the next instruction, and not one to return to. */
static bool step(struct hd_registers *registers, uint64_t *address, bool *is_exact,
                 uint64_t *is_at_root)
{
    struct hd_frame_entry entry;
    if (!find_entry(*address, &entry)) {
        uint32_t code = 0;
        if (*is_exact && hd_readable_part(*address, sizeof code).size >= sizeof code)
            __builtin_memcpy(&code, (const void *)*address, sizeof code);
        const struct hd_rule rule = hd_guessed_rule(hd_state_of_frame(code));
        *address |= HD_LACKS_TABLE;
        *is_exact = false;
        return step_simply(&rule, registers);
    }
    const struct hd_rule rule = hd_rule_for(&entry, *address);
    *is_exact = entry.is_signal_frame;
    *is_at_root = rule.kind == HD_RULE_ROOT;
    if (rule.kind != HD_RULE_COMPLEX)
        return rule.kind == HD_RULE_SIMPLE && step_simply(&rule, registers);
    const struct hd_memory stack =
        hd_readable_part(registers->value[HD_STACK_POINTER], HD_ALIGNED_FRAME);
    return hd_step_complex(&entry, *address, registers, &stack);
}

void hd_walk_own_stack(struct hd_registers registers, struct hd_julia_sample *sample,
                       uint64_t *addresses, size_t room)
{
    for (bool is_exact = true, goes_on = true; goes_on && sample->depth < room;) {
        uint64_t *address = &addresses[sample->depth++];
        *address = (registers.value[HD_PROGRAM_COUNTER] - !is_exact) & ~HD_LACKS_TABLE;
        goes_on = step(&registers, address, &is_exact, &sample->is_whole) &&
                  registers.value[HD_PROGRAM_COUNTER];
    }
}
