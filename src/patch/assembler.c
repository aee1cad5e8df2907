#include "patch/assembler.h"

#include "base/hash.h"

#define STEP_OVER_RED_ZONE "\x48\x8d\x64\x24\x80" // lea -128(%rsp), %rsp
#define PUSH_NEAR "\xff\x35"                      // push distance(%rip)
#define PUSH_NUMBER "\x68"
#define CALL_NEAR "\xff\x15" // call *distance(%rip)
#define JUMP "\xe9"
#define TRAP "\xcc"

enum {
    SHORT_BRANCH = 0x70,
    LONG_BRANCH = 0x80,
    OPPOSITE = 1,          // Of a condition.
    CALL_TO_JUMP = 2 << 3, // In the ModRM byte.
    STUB_ALIGNMENT = 16,
};

#define PUT(assembler, text) hd_buffer_append(&(assembler)->code, text, sizeof(text) - 1)

/** A jump to a step that has no offset yet. */
struct forward {
    uint32_t place, step;
};

struct work {
    struct hd_assembler *assembler;
    struct hd_route *route;
    uint32_t number;
    HD_VECTOR(struct forward) forwards;
};

static void put_number(struct hd_assembler *assembler, uint32_t number)
{
    hd_buffer_append(&assembler->code, &number, sizeof number);
}

/** Fills in a distance from the end of its instruction, which is `tail` bytes after it. */
static void aim(struct hd_assembler *assembler, uint32_t place, uint64_t target, unsigned tail)
{
    const uint32_t distance = target - (place + sizeof distance + tail);
    if (place + sizeof distance <= assembler->code.count)
        memcpy(assembler->code.at + place, &distance, sizeof distance);
}

static uint32_t put_distance(struct hd_assembler *assembler, uint64_t target)
{
    const uint32_t place = assembler->code.count;
    put_number(assembler, 0);
    aim(assembler, place, target, 0);
    return place;
}

static void spot(struct hd_assembler *assembler, uint64_t address, uint32_t pushed, bool is_copy)
{
    HD_PUSH(assembler->stubs->spots,
            (struct hd_stub_spot){assembler->code.count, address, pushed, is_copy});
}

static void push_address(struct hd_assembler *assembler, uint64_t address)
{
    PUT(assembler, PUSH_NEAR);
    HD_PUSH(assembler->addresses, address);
    HD_PUSH(assembler->pushes, put_distance(assembler, 0));
}

static void call_hook(const struct work *work, uint64_t address, size_t hook)
{
    struct hd_assembler *assembler = work->assembler;
    PUT(assembler, HD_OPEN_SWITCH);
    HD_PUSH(assembler->stubs->switches,
            (struct hd_stub_switch){assembler->code.count - 1, work->number});
    PUT(assembler, STEP_OVER_RED_ZONE);
    spot(assembler, address, HD_STUB_RED_ZONE, false);
    push_address(assembler, address);
    spot(assembler, address, HD_STUB_RED_ZONE + 8, false);
    PUT(assembler, PUSH_NUMBER);
    put_number(assembler, work->number);
    spot(assembler, address, HD_STUB_PUSHED, false);
    PUT(assembler, CALL_NEAR);
    put_distance(assembler, hook);
    spot(assembler, address, 0, false);
}

/** Ends a jump or a branch. */
static void put_target(struct work *work, uint32_t step, uint64_t address)
{
    const uint32_t place = put_distance(work->assembler, address);
    if (step != HD_NO_STEP && work->route->steps.at[step].is_moved)
        HD_PUSH(work->forwards, (struct forward){place, step});
    else
        HD_PUSH(work->assembler->fixups, place);
}

static void copy_instruction(const struct work *work, const struct hd_instruction *instruction)
{
    struct hd_assembler *assembler = work->assembler;
    const uint32_t start = assembler->code.count;
    hd_buffer_append(&assembler->code,
                     hd_code_bytes(work->route->survey->code, instruction->address).bytes,
                     instruction->size);
    if (instruction->flow == HD_FLOW_INDIRECT_CALL && assembler->code.count > start)
        assembler->code.at[start + instruction->mode_at] += CALL_TO_JUMP;
    if (instruction->relative_at) {
        aim(assembler, start + instruction->relative_at, instruction->target,
            instruction->size - instruction->relative_at - sizeof(uint32_t));
        HD_PUSH(assembler->fixups, start + instruction->relative_at);
    }
}

static void put_branch(struct work *work, const struct hd_step *step)
{
    struct hd_assembler *assembler = work->assembler;
    const uint8_t condition = step->is.condition;
    if (!step->has_exit_hook) {
        hd_buffer_append(&assembler->code, (uint8_t[]){0x0f, LONG_BRANCH | condition}, 2);
        put_target(work, step->target, step->is.target);
        return;
    }
    hd_buffer_append(&assembler->code, (uint8_t[]){SHORT_BRANCH | (condition ^ OPPOSITE), 0}, 2);
    const size_t skipped_from = assembler->code.count;
    call_hook(work, step->is.address, offsetof(struct hd_stub_hooks, exit));
    PUT(assembler, JUMP);
    put_target(work, HD_NO_STEP, step->is.target);
    assembler->code.at[skipped_from - 1] = assembler->code.count - skipped_from;
}

static void put_step(struct work *work, struct hd_step *step)
{
    struct hd_assembler *assembler = work->assembler;
    const struct hd_instruction *is = &step->is;
    step->door_offset = assembler->code.count;
    spot(assembler, is->address, 0, true);
    if (step - work->route->steps.at == work->route->entry)
        call_hook(work, is->address, offsetof(struct hd_stub_hooks, entry));
    step->offset = assembler->code.count;
    if (step->has_exit_hook && is->flow != HD_FLOW_BRANCH)
        call_hook(work, is->address, offsetof(struct hd_stub_hooks, exit));
    if (hd_is_call(is)) {
        push_address(assembler, hd_end_of(is));
        spot(assembler, is->address, 8, false);
    }
    if (is->flow == HD_FLOW_BRANCH) {
        put_branch(work, step);
    } else if (is->flow == HD_FLOW_JUMP || is->flow == HD_FLOW_CALL) {
        PUT(assembler, JUMP);
        put_target(work, step->target, is->target);
    } else if (!is->is_filler) {
        copy_instruction(work, is);
    }
    const bool is_last = step + 1 == work->route->steps.at + work->route->steps.count;
    if (hd_falls_through(is) && !hd_is_call(is) && (is_last || !step[1].is_moved)) {
        spot(assembler, hd_end_of(is), 0, false);
        PUT(assembler, JUMP);
        put_target(work, HD_NO_STEP, hd_end_of(is));
    }
}

static void add_door(const struct work *work, uint64_t address, unsigned size, int32_t target)
{
    struct hd_survey *survey = work->route->survey;
    struct hd_door door = {.address = address, .target = target, .size = size};
    memcpy(door.original, hd_code_bytes(survey->code, address).bytes, size);
    while (door.live_size < size &&
           !(hd_marks_at(survey, address + door.live_size) & HD_MARK_PADDING))
        door.live_size++;
    for (unsigned i = 0; i < size; i++)
        hd_mark(survey, address + i, HD_MARK_USED);
    HD_PUSH(work->assembler->doors, door);
}

void hd_assemble(struct hd_assembler *assembler, struct hd_route *route, uint32_t number)
{
    struct work work = {assembler, route, number, {0}};
    if (!assembler->code.count)
        hd_buffer_append(&assembler->code, &(struct hd_stub_hooks){0},
                         sizeof(struct hd_stub_hooks));
    while (assembler->code.count % STUB_ALIGNMENT && !hd_memory_failed())
        PUT(assembler, TRAP);
    HD_EACH(step, route->steps) {
        if (!step->is_moved || hd_memory_failed())
            continue;
        put_step(&work, step);
        if (!hd_needs_door(route, step - route->steps.at))
            continue;
        if (step->island)
            add_door(&work, step->is.address, HD_SHORT_DOOR,
                     (int32_t)(step->island - step->is.address - HD_SHORT_DOOR));
        add_door(&work, step->island ? step->island : step->is.address, HD_LONG_DOOR,
                 (int32_t)step->door_offset);
    }
    HD_EACH(forward, work.forwards)
        aim(assembler, forward->place, route->steps.at[forward->step].offset, 0);
    free(work.forwards.at);
}

void hd_finish_order(struct hd_assembler *assembler, struct hd_buffer *order)
{
    while (assembler->code.count % sizeof(uint64_t) && !hd_memory_failed())
        PUT(assembler, TRAP);
    struct hd_patch_order header = {.addresses_at = assembler->code.count};
    for (size_t i = 0; i < assembler->addresses.count && !hd_memory_failed(); i++) {
        aim(assembler, assembler->pushes.at[i], assembler->code.count, 0);
        hd_buffer_append(&assembler->code, &assembler->addresses.at[i], sizeof(uint64_t));
    }
    if (assembler->fixups.count % 2) // The hooks are written there afterwards.
        HD_PUSH(assembler->fixups, 0);
    HD_SORT(assembler->doors, hd_compare_leading_u64);
    header.checksum = XXH3_64bits(assembler->code.at, assembler->code.count);
    header.stubs_size = assembler->code.count;
    header.fixup_count = assembler->fixups.count;
    header.door_count = assembler->doors.count;
    hd_buffer_append(order, &header, sizeof header);
    hd_buffer_append(order, assembler->code.at, assembler->code.count);
    hd_buffer_append(order, assembler->fixups.at, header.fixup_count * sizeof(uint32_t));
    hd_buffer_append(order, assembler->doors.at, header.door_count * sizeof(struct hd_door));
}

void hd_assembler_deinit(struct hd_assembler *assembler)
{
    hd_buffer_deinit(&assembler->code);
    free(assembler->addresses.at);
    free(assembler->pushes.at);
    free(assembler->fixups.at);
    free(assembler->doors.at);
}
