// patches.h: how the collector tells a probe to patch one loaded file.
//
// An order lies in a segment of its own, and serves any process that has the file. It is this
// header, the stubs, the places in them to adjust, and the doors: jumps that lead from the file's
// code into the stubs. Addresses are the file's own, and the stubs are made as if they lay at 0.
#pragma once

// A stub steps over the red zone, pushes the address that it stands for and the function's number,
// and calls a hook. That returns past all three.
#define HD_STUB_RED_ZONE 128
#define HD_STUB_PUSHED (HD_STUB_RED_ZONE + 16)

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HD_SHORT_DOOR = 2,
    HD_LONG_DOOR = 5,
    HD_MOST_MUTED = 1 << 20, // Functions past so many all have the number 0, which is never muted.
};

/** What the stubs begin with. The probe fills it in. */
struct hd_stub_hooks {
    uint64_t entry, exit;
};

struct hd_door {
    uint64_t address;
    int32_t target; // In the stubs. For a short door: its distance to a long one, an island.
    uint8_t size;
    uint8_t live_size; // So many of its bytes are code, and not padding.
    uint8_t original[HD_LONG_DOOR];
    uint8_t is_last; // In its segment. Data may lie between two of those.
};

struct hd_patch_order {
    uint64_t low, high; // All that the stubs must reach.
    uint64_t checksum;  // Of the stubs.
    uint32_t stubs_size;
    uint32_t addresses_at; // From there on the stubs hold addresses, of 8 bytes each.
    uint32_t fixup_count;  // Even. Each is the place of a 32-bit distance to the file.
    uint32_t door_count;   // They are in the order of their addresses.
};

/** Of the question HD_ASK_PATCHES. */
enum hd_patch_circumstance {
    HD_IS_PROGRAM = 1,
    HD_IS_ALONE = 2,     // There is no other thread.
    HD_FOLLOWS_LOAD = 4, // A library has just called __gmon_start__, after the program's start.
};

enum hd_patch_outcome {
    HD_PATCHED,
    HD_PATCH_NO_ROOM,
    HD_PATCH_FORBIDDEN,
    HD_PATCH_OTHER_CODE,
    HD_PATCH_SHADOW_STACK,
    HD_PATCH_OUTCOME_COUNT
};

enum { HD_FILES_IN_JOINING = 32 };

/** The argument of heddle_probe_join(), which the collector calls in a process that runs already.
 */
struct hd_joining {
    char segment[48]; // As HD_SEGMENT_VARIABLE has it. Empty if only more files are to be given.
    uint32_t file_count;
    uint32_t has_joined; // The probe sets this, and the outcome and the stubs of each file.
    struct hd_joining_file {
        int32_t order;
        uint32_t outcome;
        uint64_t shift, stubs;
    } files[HD_FILES_IN_JOINING];
};

static inline const uint8_t *hd_order_stubs(const struct hd_patch_order *order)
{
    return (const uint8_t *)(order + 1);
}

static inline const uint32_t *hd_order_fixups(const struct hd_patch_order *order)
{
    return (const uint32_t *)(hd_order_stubs(order) + order->stubs_size);
}

static inline const struct hd_door *hd_order_doors(const struct hd_patch_order *order)
{
    return (const struct hd_door *)(hd_order_fixups(order) + order->fixup_count);
}

/** `stubs` is where those lie, in the file's numbering. */
static inline void hd_write_door(volatile uint8_t *to, const struct hd_door *door, uint64_t stubs)
{
    const bool is_short = door->size == HD_SHORT_DOOR;
    const uint64_t distance = door->target + (is_short ? 0 : stubs - (door->address + door->size));
    to[0] = is_short ? 0xeb : 0xe9;
    for (unsigned i = 1; i < door->size; i++)
        to[i] = (uint8_t)(distance >> 8 * (i - 1));
}

static inline bool hd_door_fits(const volatile uint8_t *code, const struct hd_door *door)
{
    for (unsigned i = 0; i < door->live_size; i++)
        if (code[i] != door->original[i])
            return false;
    return true;
}
#endif
