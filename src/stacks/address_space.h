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
};

/** Replaces whatever the mapping overlaps. */
void hd_space_map(struct hd_address_space *space, struct hd_binary *binary, uint64_t start,
                  uint64_t end, uint64_t offset);
const struct hd_mapping *hd_space_find(const struct hd_address_space *space, uint64_t address);
bool hd_space_overlaps(const struct hd_address_space *space, uint64_t start, uint64_t end);
void hd_space_copy(struct hd_address_space *to, const struct hd_address_space *from);
void hd_space_clear(struct hd_address_space *space);
