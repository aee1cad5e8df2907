#include "probe/mpi/sites.h"

#include "probe/loaded/objects.h"
#include "probe/loaded/own_frames.h"

enum { LONGEST_CHAIN = 256, ARENA = 32 << 20 };

const struct hd_mpi_site *hd_mpi_sites[HD_SITE_BUCKETS];

static char *arena;
static uint64_t arena_used;
static uint32_t site_count;

struct unwinding {
    struct hd_registers registers;
    struct hd_evidence_of_frame evidence;
    bool is_at_root, has_stepped;
};

static bool find_entry(const struct hd_object *object, uint64_t address,
                       struct hd_frame_entry *entry)
{
    const struct hd_frame_table table =
        hd_loaded_frame_table(object->base, object->segments, object->segment_count);
    return table.section.size && hd_frame_table_find(&table, address, entry);
}

static bool step_simply(struct unwinding *unwinding, const struct hd_rule *rule)
{
    struct hd_registers *registers = &unwinding->registers;
    const uint64_t end = registers->value[rule->base_register] + rule->base_offset;
    const struct hd_memory stack = hd_saved_registers(rule, registers);
    for (unsigned i = 0; i < rule->saved_count; i++) {
        const uint64_t place = end + rule->saved_offset[i];
        if (rule->saved_register[i] == HD_RETURN_COLUMN &&
            hd_memory_word(&stack, place, &unwinding->evidence.value)) {
            unwinding->evidence.place = (const hd_word *)place;
            return hd_step_simple(rule, registers, &stack);
        }
    }
    return false;
}

static bool step_by_row(struct unwinding *unwinding, const struct hd_frame_entry *entry,
                        uint64_t address)
{
    struct hd_registers *registers = &unwinding->registers;
    const struct hd_memory stack =
        hd_readable_part(registers->value[HD_STACK_POINTER], HD_ALIGNED_FRAME);
    if (!hd_step_complex(entry, address, registers, &stack))
        return false;
    const uint64_t place = registers->value[HD_STACK_POINTER] - sizeof(hd_word);
    unwinding->evidence.place = (const hd_word *)place;
    return hd_memory_word(&stack, place, &unwinding->evidence.value) &&
           unwinding->evidence.value == registers->value[HD_PROGRAM_COUNTER];
}

static bool step_if_within(const struct hd_object *object, void *state)
{
    struct unwinding *unwinding = state;
    const uint64_t address = unwinding->registers.value[HD_PROGRAM_COUNTER] - 1;
    struct hd_frame_entry entry;
    if (!address || !hd_segment_of(object, PT_LOAD, address))
        return false;
    if (!find_entry(object, address, &entry) || entry.is_signal_frame)
        return true;
    const struct hd_rule rule = hd_rule_for(&entry, address);
    unwinding->is_at_root = rule.kind == HD_RULE_ROOT;
    unwinding->has_stepped =
        rule.kind == HD_RULE_SIMPLE
            ? hd_register_known(&unwinding->registers, rule.base_register) &&
                  step_simply(unwinding, &rule)
            : rule.kind == HD_RULE_COMPLEX && step_by_row(unwinding, &entry, address);
    return true;
}

static struct unwinding from_caller(const hd_word *frame, const void *stack_pointer)
{
    struct unwinding unwinding = {0};
    hd_set_frame(&unwinding.registers, hd_plain_code_address(frame[1]), (uintptr_t)stack_pointer,
                 frame[0]);
    return unwinding;
}

static bool step(struct unwinding *unwinding)
{
    unwinding->has_stepped = false;
    return hd_find_object(step_if_within, unwinding) && unwinding->has_stepped;
}

static void publish(const hd_word *frame, const void *stack_pointer, uint32_t number,
                    const struct hd_evidence_of_frame *callers, uint32_t depth)
{
    const struct hd_mpi_site **bucket = hd_site_bucket(frame[1], stack_pointer);
    const size_t size = sizeof(struct hd_mpi_site) + depth * sizeof *callers;
    const uint64_t end = HD_INCREASE(arena_used, size);
    if (end > ARENA)
        return;
    struct hd_mpi_site *site = (struct hd_mpi_site *)(arena + end - size);
    *site = (struct hd_mpi_site){HD_LOAD(*bucket), stack_pointer, frame[1], number, depth};
    memcpy(site->callers, callers, depth * sizeof *callers);
    while (!__atomic_compare_exchange_n(bucket, &site->next, site, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

static bool has_room(const struct hd_mpi_site *bucket)
{
    char *made = HD_LOAD(arena) ? NULL : hd_map_memory(ARENA);
    if (made && !__sync_bool_compare_and_swap(&arena, NULL, made))
        syscall(SYS_munmap, made, ARENA);
    size_t chain = 0;
    for (; bucket; bucket = bucket->next)
        chain++;
    return HD_LOAD(arena) && chain < LONGEST_CHAIN && HD_LOAD(arena_used) < ARENA &&
           HD_LOAD(site_count) < HD_MOST_MPI_SITES;
}

uint32_t hd_add_mpi_site(const hd_word *frame, const void *stack_pointer)
{
    HD_KEEP_ERRNO;
    if (!has_room(HD_LOAD(*hd_site_bucket(frame[1], stack_pointer))))
        return 0;
    struct {
        struct hd_mpi_head head;
        uint64_t addresses[HD_DEEPEST_MPI_SITE];
    } event = {{.site = HD_INCREASE(site_count, 1)}, {hd_plain_code_address(frame[1])}};
    struct hd_evidence_of_frame callers[HD_DEEPEST_MPI_SITE - 1];
    struct unwinding unwinding = from_caller(frame, stack_pointer);
    uint32_t depth = 0;
    while (depth < HD_DEEPEST_MPI_SITE - 1 && step(&unwinding)) {
        callers[depth++] = unwinding.evidence;
        event.addresses[depth] = unwinding.registers.value[HD_PROGRAM_COUNTER];
    }
    event.head.flag = unwinding.is_at_root;
    if (!hd_post(HD_EVENT_MPI_SITE, &event, sizeof event.head + (depth + 1) * sizeof(uint64_t)))
        return 0;
    publish(frame, stack_pointer, event.head.site, callers, depth);
    return event.head.site;
}

bool hd_passes_over(const hd_word *frame, const void *stack_pointer, const hd_word *outer)
{
    hd_mpi_site_of(frame, stack_pointer);
    const struct hd_mpi_site *site = hd_find_mpi_site(frame, stack_pointer);
    for (uint32_t i = 0; site && i < site->depth; i++)
        if (site->callers[i].place > outer)
            return site->callers[i].place != outer + 1;
    if (site && site->depth < HD_DEEPEST_MPI_SITE - 1)
        return false;
    // The stack goes on beyond what is kept of it.
    HD_KEEP_ERRNO;
    struct unwinding unwinding = from_caller(frame, stack_pointer);
    for (const hd_word *below = frame; step(&unwinding) && unwinding.evidence.place > below;) {
        if ((below = unwinding.evidence.place) > outer)
            return below != outer + 1;
    }
    return false;
}
