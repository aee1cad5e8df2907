#include "stacks/address_space.h"

static size_t count_up_to(const struct hd_address_space *space, uint64_t address)
{
    return hd_count_at_most(space->mappings.at, space->mappings.count, sizeof(struct hd_mapping),
                            address);
}

static void count_user(const struct hd_mapping *mapping, int change)
{
    if (mapping->binary)
        mapping->binary->users += change;
}

void hd_space_map(struct hd_address_space *space, struct hd_binary *binary, uint64_t start,
                  uint64_t end, uint64_t offset)
{
    if (start >= end || !HD_RESERVE(space->mappings, space->mappings.count + 2))
        return;
    if (binary) // They were those of a library that has been unloaded.
        hd_space_forget_stubs(space, start, end);
    struct hd_mapping *all = space->mappings.at;
    size_t first = count_up_to(space, start);
    first -= first && all[first - 1].end > start;
    const size_t past = count_up_to(space, end - 1);

    struct hd_mapping pieces[3];
    size_t count = 0;
    if (first < past && all[first].start < start) {
        pieces[count] = all[first];
        pieces[count++].end = start;
    }
    const uint64_t own_start =
        binary ? hd_code_address_of(&binary->code, offset, end - start) : start;
    pieces[count++] = (struct hd_mapping){start, end, start - own_start, binary};
    if (first < past && all[past - 1].end > end) {
        pieces[count] = all[past - 1];
        pieces[count++].start = end;
    }

    for (size_t i = 0; i < count; i++)
        count_user(&pieces[i], 1);
    for (size_t i = first; i < past; i++)
        count_user(&all[i], -1);
    memmove(all + first + count, all + past, (space->mappings.count - past) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += count - (past - first);
}

const struct hd_mapping *hd_space_find(const struct hd_address_space *space, uint64_t address)
{
    const size_t count = count_up_to(space, address);
    return count && address < space->mappings.at[count - 1].end ? &space->mappings.at[count - 1]
                                                                : NULL;
}

bool hd_space_overlaps(const struct hd_address_space *space, uint64_t start, uint64_t end)
{
    const size_t count = count_up_to(space, end - 1);
    return count && space->mappings.at[count - 1].end > start;
}

void hd_space_copy(struct hd_address_space *to, const struct hd_address_space *from)
{
    hd_space_clear(to);
    HD_EACH(mapping, from->mappings)
        if (HD_PUSH(to->mappings, *mapping))
            count_user(mapping, 1);
    HD_EACH(area, from->stub_areas)
        hd_space_add_stubs(to, *area);
}

void hd_space_add_stubs(struct hd_address_space *space, struct hd_stub_area area)
{
    hd_space_forget_stubs(space, area.start, area.end);
    HD_EACH(old, space->stub_areas) {
        if (old->shift == area.shift) { // Of a file that lay there before.
            hd_space_forget_stubs(space, old->start, old->end);
            break;
        }
    }
    area.binary->users += HD_PUSH(space->stub_areas, area);
}

void hd_space_forget_stubs(struct hd_address_space *space, uint64_t start, uint64_t end)
{
    for (size_t i = space->stub_areas.count; i-- > 0;) {
        struct hd_stub_area *old = &space->stub_areas.at[i];
        if (old->start < end && start < old->end) {
            old->binary->users--;
            *old = space->stub_areas.at[--space->stub_areas.count];
        }
    }
}

const struct hd_stub_area *hd_space_find_stubs(const struct hd_address_space *space,
                                               uint64_t address)
{
    HD_EACH(area, space->stub_areas)
        if (address >= area->start && address < area->end)
            return area;
    return NULL;
}

uint64_t hd_space_pass_door(const struct hd_address_space *space, uint64_t address)
{
    const struct hd_mapping *mapping =
        space->stub_areas.count ? hd_space_find(space, address) : NULL;
    HD_EACH(area, space->stub_areas) {
        const struct hd_door *door =
            mapping && mapping->binary == area->binary && mapping->shift == area->shift
                ? hd_door_at(area->binary->stubs, address - area->shift)
                : NULL;
        if (door && door->size == HD_LONG_DOOR)
            return area->start + door->target;
    }
    return address;
}

void hd_space_forget_mappings(struct hd_address_space *space)
{
    HD_EACH(mapping, space->mappings)
        count_user(mapping, -1);
    space->mappings.count = 0;
}

void hd_space_clear(struct hd_address_space *space)
{
    hd_space_forget_mappings(space);
    hd_space_forget_stubs(space, 0, UINT64_MAX);
    free(space->stub_areas.at);
    free(space->mappings.at);
    *space = (struct hd_address_space){0};
}
