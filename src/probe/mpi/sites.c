// The call stacks of MPI calls, exact and at almost no cost.
//
// A stack is unwound once. What is kept is where each of its return addresses lies: a later call
// with the same stack pointer has the same stack if they all still lie there. Threads share the
// table, which only grows, and takes no lock.
#include "probe/mpi/mpi.h"
#include "probe/mpi/objects.h"
#include "probe/stack_copy.h"
#include "unwind/rule.h"

enum {
    BUCKETS = 1 << 12,
    LONGEST_CHAIN = 256,
    ARENA = 32 << 20,
    PAGE = 4096,
    SAVED_REGISTERS = 512,    // They lie this near a frame's end.
    ALIGNED_FRAME = 64 << 10, // What is read of a frame whose rule is not simple.
};

struct evidence {
    const hd_word *place;
    hd_word value;
};

struct site {
    const struct site *next;
    const void *stack_pointer;
    hd_word return_address;
    uint32_t number, depth;
    struct evidence callers[];
};

struct table {
    const struct site *buckets[BUCKETS];
    uint64_t used;
    uint32_t sites;
    _Alignas(struct site) char arena[ARENA];
};

static struct table *table;

struct unwinding {
    struct hd_registers registers;
    struct evidence evidence;
    bool is_at_root, has_stepped;
};

/** Tables may be wrong, and we must not fault. */
static struct hd_memory readable_part(uint64_t start, uint64_t size)
{
    uint64_t end = start & -(uint64_t)PAGE;
    while (end < start + size && hd_is_readable(end))
        end += PAGE;
    return (struct hd_memory){(const uint8_t *)start, start, end > start ? end - start : 0};
}

static bool find_entry(const struct hd_object *object, uint64_t address,
                       struct hd_frame_entry *entry)
{
    const ElfW(Phdr) *index = hd_segment_of(object, PT_GNU_EH_FRAME, 0);
    if (!index)
        return false;
    const uint64_t header = object->base + index->p_vaddr;
    struct hd_frame_table frames = {.header = {(const uint8_t *)header, header, index->p_memsz}};
    uint64_t start = 0;
    const ElfW(Phdr) *segment = hd_frame_header_usable(frames.header, &start) && start
                                    ? hd_segment_of(object, PT_LOAD, start)
                                    : NULL;
    if (!segment)
        return false;
    frames.section = (struct hd_memory){(const uint8_t *)start, start,
                                        object->base + segment->p_vaddr + segment->p_memsz - start};
    return hd_frame_table_find(&frames, address, entry);
}

static bool step_simply(struct unwinding *unwinding, const struct hd_rule *rule)
{
    struct hd_registers *registers = &unwinding->registers;
    const uint64_t low = registers->value[HD_STACK_POINTER],
                   end = registers->value[rule->base_register] + rule->base_offset,
                   size =
                       HD_CALL_PUSHES && end - low > SAVED_REGISTERS ? SAVED_REGISTERS : end - low;
    const struct hd_memory stack = readable_part(end - size, size);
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
    const struct hd_memory stack = readable_part(registers->value[HD_STACK_POINTER], ALIGNED_FRAME);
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

static void publish(const struct site **bucket, const struct hd_mpi_call *call, uint32_t number,
                    const struct evidence *callers, uint32_t depth)
{
    const size_t size = sizeof(struct site) + depth * sizeof *callers;
    const uint64_t end = HD_INCREASE(table->used, size);
    if (end > ARENA)
        return;
    struct site *site = (struct site *)(table->arena + end - size);
    *site = (struct site){HD_LOAD(*bucket), call->stack_pointer, call->frame[1], number, depth};
    memcpy(site->callers, callers, depth * sizeof *callers);
    while (!__atomic_compare_exchange_n(bucket, &site->next, site, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

static __attribute__((noinline)) uint32_t add_site(const struct site **bucket,
                                                   const struct hd_mpi_call *call)
{
    HD_KEEP_ERRNO;
    if (HD_LOAD(table->used) >= ARENA || HD_LOAD(table->sites) >= HD_MOST_MPI_SITES)
        return 0;
    struct {
        struct hd_mpi_head head;
        uint64_t addresses[HD_DEEPEST_MPI_SITE];
    } event = {{.site = HD_INCREASE(table->sites, 1)}, {hd_plain_code_address(call->frame[1])}};
    struct evidence callers[HD_DEEPEST_MPI_SITE - 1];
    struct unwinding unwinding = {0};
    hd_register_set(&unwinding.registers, HD_PROGRAM_COUNTER, event.addresses[0]);
    hd_register_set(&unwinding.registers, HD_STACK_POINTER, (uintptr_t)call->stack_pointer);
    hd_register_set(&unwinding.registers, HD_FRAME_POINTER, call->frame[0]);
    uint32_t depth = 0;
    for (; depth < HD_DEEPEST_MPI_SITE - 1 && hd_find_object(step_if_within, &unwinding) &&
           unwinding.has_stepped;
         unwinding.has_stepped = false) {
        callers[depth++] = unwinding.evidence;
        event.addresses[depth] = unwinding.registers.value[HD_PROGRAM_COUNTER];
    }
    event.head.flag = unwinding.is_at_root;
    if (!hd_post(HD_EVENT_MPI_SITE, &event, sizeof event.head + (depth + 1) * sizeof(uint64_t)))
        return 0;
    publish(bucket, call, event.head.site, callers, depth);
    return event.head.site;
}

static __attribute__((noinline)) bool make_table(void)
{
    HD_KEEP_ERRNO;
    struct table *made = hd_map_memory(sizeof *made);
    if (made && !__sync_bool_compare_and_swap(&table, NULL, made))
        syscall(SYS_munmap, made, sizeof *made);
    return made != NULL;
}

static bool still_stands(const struct site *site)
{
    // From the inside, so that each place is known to be on the live stack before it is read.
    for (const struct evidence *caller = site->callers; caller < site->callers + site->depth;
         caller++)
        if (*caller->place != caller->value)
            return false;
    return true;
}

uint32_t hd_mpi_site(const struct hd_mpi_call *call)
{
    if (!HD_LOAD(table) && !make_table())
        return 0;
    const hd_word return_address = call->frame[1];
    const uint64_t mixed =
        (return_address * 31 + (uintptr_t)call->stack_pointer) * UINT64_C(0x9e3779b97f4a7c15);
    const struct site **bucket = &table->buckets[mixed / (UINT64_MAX / BUCKETS + 1)];
    size_t passed = 0;
    for (const struct site *site = HD_LOAD(*bucket); site; site = site->next, passed++)
        if (site->return_address == return_address && site->stack_pointer == call->stack_pointer &&
            still_stands(site))
            return site->number;
    return passed < LONGEST_CHAIN ? add_site(bucket, call) : 0;
}
