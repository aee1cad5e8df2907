#include "patch/route.h"

#include "wire/patches.h"

enum { MOST_MOVES_FOR_HOOK = 256 };

/** In a change: the step got an island. */
#define ISLAND (UINT32_C(1) << 31)

static bool is_led_to(const struct hd_route *route, uint32_t index)
{
    const struct hd_step *steps = route->steps.at;
    for (uint32_t source = steps[index].first_source; source != HD_NO_STEP;
         source = steps[source].next_source)
        if (!steps[source].is_moved)
            return true;
    return steps[index].is_entered;
}

static bool is_fallen_into(const struct hd_route *route, uint32_t index)
{
    const struct hd_step *before = index ? &route->steps.at[index - 1] : NULL;
    return before && !before->is_moved && !before->is_padding && hd_falls_through(&before->is);
}

bool hd_needs_door(const struct hd_route *route, uint32_t step)
{
    return route->steps.at[step].is_moved &&
           (is_led_to(route, step) || is_fallen_into(route, step));
}

static bool is_free_padding(const struct hd_route *route, uint64_t address)
{
    return (hd_marks_at(route->survey, address) & (HD_MARK_PADDING | HD_MARK_USED)) ==
           HD_MARK_PADDING;
}

/** The bytes that a door may take, up to five. `obstacle` becomes the step that ends them. */
static unsigned room_at(const struct hd_route *route, uint32_t door, uint32_t *obstacle)
{
    const struct hd_step *steps = route->steps.at;
    const uint64_t start = steps[door].is.address;
    uint64_t end = hd_end_of(&steps[door].is);
    *obstacle = HD_NO_STEP;
    for (uint32_t next = door + 1; end - start < HD_LONG_DOOR;) {
        while (next < route->steps.count && hd_end_of(&steps[next].is) <= end)
            next++;
        const bool is_live = next < route->steps.count && !steps[next].is_padding;
        if (is_live && (!steps[next].is_moved || hd_needs_door(route, next))) {
            *obstacle = next;
            break;
        }
        if (is_live ? hd_marks_at(route->survey, end) & HD_MARK_USED : !is_free_padding(route, end))
            break;
        end++;
    }
    return HD_MIN(end - start, HD_LONG_DOOR);
}

static bool can_move(const struct hd_route *route, uint32_t index)
{
    const struct hd_step *step = &route->steps.at[index];
    return step->is_moved || (!step->is.is_fixed && !hd_is_call(&step->is));
}

static bool move(struct hd_route *route, uint32_t index)
{
    struct hd_step *step = &route->steps.at[index];
    return step->is_moved || (step->is_moved = HD_PUSH(route->changes, index));
}

/** Moves all that leads to a step, if then it needs no door. */
static bool move_sources(struct hd_route *route, uint32_t index, bool and_jumps)
{
    const struct hd_step *steps = route->steps.at;
    if (steps[index].is_entered || index == route->entry ||
        (!and_jumps && is_led_to(route, index)) ||
        (is_fallen_into(route, index) && !can_move(route, index - 1)))
        return false;
    for (uint32_t i = steps[index].first_source; i != HD_NO_STEP; i = steps[i].next_source)
        if (!can_move(route, i))
            return false;
    bool has_moved = !is_fallen_into(route, index) || move(route, index - 1);
    for (uint32_t i = steps[index].first_source; i != HD_NO_STEP; i = steps[i].next_source)
        has_moved &= move(route, i);
    return has_moved;
}

static void mark_island(struct hd_route *route, uint64_t island, bool is_used)
{
    uint8_t *marks = &route->survey->marks[island - route->survey->low];
    for (unsigned i = 0; i < HD_LONG_DOOR; i++)
        marks[i] = is_used ? marks[i] | HD_MARK_USED : marks[i] & ~HD_MARK_USED;
}

/** From the end of its padding, whose start may be wanted for a door of its own. */
static bool find_island(struct hd_route *route, uint32_t door)
{
    struct hd_step *step = &route->steps.at[door];
    const uint64_t from = step->is.address + HD_SHORT_DOOR;
    unsigned run = 0;
    for (int distance = INT8_MAX + HD_LONG_DOOR - 1; distance >= INT8_MIN; distance--) {
        run = is_free_padding(route, from + distance) ? run + 1 : 0;
        if (run == HD_LONG_DOOR && HD_PUSH(route->changes, door | ISLAND)) {
            mark_island(route, step->island = from + distance, true);
            return true;
        }
    }
    return false;
}

/** The end of the steps from `first` on that would leave room for an island behind their door, or
 * 0. */
static uint32_t end_of_spare_run(const struct hd_route *route, uint32_t first, bool may_move_call)
{
    const struct hd_step *steps = route->steps.at;
    const uint64_t start = steps[first].is.address, end = start + 2 * (uint64_t)HD_LONG_DOOR;
    for (uint64_t address = start; address < end; address++)
        if (hd_marks_at(route->survey, address) & HD_MARK_USED)
            return 0;
    for (uint32_t i = first; i < route->steps.count; i++) {
        const bool is_movable = can_move(route, i) || (may_move_call && !steps[i].is.is_fixed);
        if (!is_movable || steps[i].is_padding || (i > first && is_led_to(route, i)))
            return 0;
        if (hd_end_of(&steps[i].is) >= end)
            return i + 1;
    }
    return 0;
}

/** Where there is no padding, some is made: of ten bytes that move, a door takes only five. */
static bool make_island(struct hd_route *route, uint32_t door, bool may_move_call)
{
    struct hd_step *steps = route->steps.at;
    const uint64_t from = steps[door].is.address + HD_SHORT_DOOR;
    uint32_t first = door;
    while (first && steps[first - 1].is.address + HD_LONG_DOOR >= from + INT8_MIN)
        first--;
    for (; first < route->steps.count && steps[first].is.address + HD_LONG_DOOR <= from + INT8_MAX;
         first++) {
        const uint32_t end = end_of_spare_run(route, first, may_move_call);
        if (!end)
            continue;
        for (uint32_t i = first; i < end; i++)
            if (!move(route, i))
                return false;
        if (!HD_PUSH(route->changes, door | ISLAND))
            return false;
        mark_island(route, steps[door].island = steps[first].is.address + HD_LONG_DOOR, true);
        return true;
    }
    return false;
}

/** One step toward room for a door, the cheapest first. False if there is none. */
static bool make_room(struct hd_route *route, uint32_t door, unsigned room, uint32_t obstacle)
{
    const struct hd_step *next = obstacle == HD_NO_STEP ? NULL : &route->steps.at[obstacle];
    const bool is_in_way =
        next && !next->is_moved && !is_led_to(route, obstacle) && !next->is.is_fixed;
    if (is_in_way && can_move(route, obstacle))
        return move(route, obstacle);
    if (move_sources(route, door, false))
        return true;
    const bool may_be_short =
        route->is_last_resort && room >= HD_SHORT_DOOR && !route->steps.at[door].island;
    if (may_be_short && (find_island(route, door) || make_island(route, door, false)))
        return true;
    if (next && !next->is_entered && can_move(route, obstacle) &&
        move_sources(route, obstacle, true))
        return move(route, obstacle);
    if (move_sources(route, door, true))
        return true;
    // A call that is moved becomes a push and a jump, which upsets the prediction of returns.
    if (route->is_last_resort && is_in_way)
        return move(route, obstacle);
    if (route->is_last_resort && next && !next->is_moved && !next->is.is_fixed &&
        move_sources(route, obstacle, true))
        return move(route, obstacle);
    return may_be_short && make_island(route, door, true);
}

static void undo_to(struct hd_route *route, size_t count)
{
    while (route->changes.count > count) {
        const uint32_t change = route->changes.at[--route->changes.count];
        struct hd_step *step = &route->steps.at[change & ~ISLAND];
        if (change & ISLAND)
            mark_island(route, step->island, false);
        else
            step->is_moved = false;
        step->island = 0;
    }
}

void hd_route_undo(struct hd_route *route) { undo_to(route, 0); }

/** Finds room for all doors, or goes back to `before` changes. */
static bool settle(struct hd_route *route, size_t before)
{
    for (size_t i = route->changes.count; i-- > 0;) {
        const uint32_t door = route->changes.at[i];
        if (door & ISLAND || !hd_needs_door(route, door))
            continue;
        uint32_t obstacle;
        const unsigned room = room_at(route, door, &obstacle);
        if (room >= (route->steps.at[door].island ? HD_SHORT_DOOR : HD_LONG_DOOR))
            continue;
        if (route->changes.count - before > MOST_MOVES_FOR_HOOK ||
            !make_room(route, door, room, obstacle)) {
            undo_to(route, before);
            return false;
        }
        i = route->changes.count; // Any door may have lost by it.
    }
    return true;
}

bool hd_route_entry(struct hd_route *route)
{
    struct hd_step *steps = route->steps.at;
    const uint32_t entry = steps[0].is.is_branch_mark;
    if (entry == route->steps.count || steps[entry].is.is_fixed ||
        (hd_is_call(&steps[entry].is) && !route->is_last_resort))
        return false;
    const size_t before = route->changes.count;
    bool is_possible = move(route, entry);
    // A loop back to the start is no new call, so it must go past the hook.
    for (uint32_t i = steps[entry].first_source; i != HD_NO_STEP; i = steps[i].next_source)
        is_possible = is_possible && can_move(route, i) && move(route, i);
    route->entry = entry;
    if (is_possible && settle(route, before))
        return true;
    undo_to(route, before);
    route->entry = HD_NO_STEP;
    return false;
}

bool hd_route_exit(struct hd_route *route, uint32_t step)
{
    const size_t before = route->changes.count;
    return route->steps.at[step].has_exit_hook =
               can_move(route, step) && move(route, step) && settle(route, before);
}
