// map.h: whole numbers to pointers, with removal. A zeroed map is empty.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct hd_map {
    struct hd_map_slot *slots;
    uint32_t size, count;
};

void *hd_map_get(const struct hd_map *map, uint64_t key);
/** Adds or replaces. `value` must not be NULL. */
bool hd_map_set(struct hd_map *map, uint64_t key, void *value);
/** The same, but false if the key is there already. */
bool hd_map_add(struct hd_map *map, uint64_t key, void *value);
void hd_map_remove(struct hd_map *map, uint64_t key);
/** For visiting all: the value in one of `size` places, or NULL. */
void *hd_map_at(const struct hd_map *map, uint32_t place);
void hd_map_deinit(struct hd_map *map);
