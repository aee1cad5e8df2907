// stubs.h: what is known of a binary that is patched, and of the stubs that go with it.
#pragma once
#include "base/vector.h"
#include "wire/patches.h"

/** From its offset in the stubs up to the next one's, the thread is as good as at `address`. */
struct hd_stub_spot {
    uint64_t offset, address;
    uint32_t pushed; // By the stub, so far.
    bool is_copy;    // A thread at `address`, which has been moved, can go on here.
};

/** Each call of a hook begins with a jump over nothing. One byte makes it jump over the call. */
#define HD_OPEN_SWITCH "\xeb\x00"
enum { HD_HOOK_CALL_SIZE = 22 };

struct hd_stub_switch {
    uint32_t offset, number; // Of that byte, and of the function.
};

struct hd_patched_function {
    uint64_t start;
    uint32_t number; // Among those that can be muted.
    bool has_unseen_exit;
};

struct hd_stubs {
    struct hd_patch_order *order; // In a shared segment; NULL if there is nothing to patch.
    int segment;
    HD_VECTOR(struct hd_stub_spot) spots;
    HD_VECTOR(struct hd_stub_switch) switches;
    HD_VECTOR(struct hd_patched_function) functions;
};

/** Where the stubs of a binary lie in a process. */
struct hd_stub_area {
    uint64_t start, end, shift;
    struct hd_binary *binary;
};

/** These accept NULL. */
void hd_stubs_destroy(struct hd_stubs *stubs);
const struct hd_patched_function *hd_patched_function(const struct hd_stubs *stubs, uint64_t start);

/** NULL if no door starts there. */
const struct hd_door *hd_door_at(const struct hd_stubs *stubs, uint64_t address);
const struct hd_stub_spot *hd_stub_spot_at(const struct hd_stubs *stubs, uint64_t offset);
