// address_space.h: which code lies where in one process. A zeroed space is empty.
#pragma once
#include "stacks/binaries.h"

struct hd_mapping {
    uint64_t start, end;
    uint64_t shift;           // An address in the process, less this, is the binary's own.
    struct hd_binary *binary; // NULL for anonymous memory.
};

struct hd_address_space {
    HD_VECTOR(struct hd_mapping) mappings; // In order, and apart from each other.
    HD_VECTOR(struct hd_stub_area) stub_areas;
};

/** Replaces whatever the mapping overlaps. */
void hd_space_map(struct hd_address_space *space, struct hd_binary *binary, uint64_t start,
                  uint64_t end, uint64_t offset);
const struct hd_mapping *hd_space_find(const struct hd_address_space *space, uint64_t address);
bool hd_space_overlaps(const struct hd_address_space *space, uint64_t start, uint64_t end);
void hd_space_copy(struct hd_address_space *to, const struct hd_address_space *from);
/** Replaces any area that it overlaps. */
void hd_space_add_stubs(struct hd_address_space *space, struct hd_stub_area area);
void hd_space_forget_stubs(struct hd_address_space *space, uint64_t start, uint64_t end);
const struct hd_stub_area *hd_space_find_stubs(const struct hd_address_space *space,
                                               uint64_t address);
/** Where in the stubs the long door at an address leads; the address itself if there is none. */
uint64_t hd_space_pass_door(const struct hd_address_space *space, uint64_t address);
/** Keeps the stubs, which the kernel's lists do not name. */
void hd_space_forget_mappings(struct hd_address_space *space);
void hd_space_clear(struct hd_address_space *space);
