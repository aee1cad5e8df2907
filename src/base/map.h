// map.h: 32-bit keys to pointers, with removal. A zeroed map is empty.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct hd_map {
    struct hd_map_slot *slots;
    uint32_t size, count;
};

void *hd_map_get(const struct hd_map *map, uint32_t key);
/** Adds or replaces. `value` must not be NULL. */
bool hd_map_set(struct hd_map *map, uint32_t key, void *value);
void hd_map_remove(struct hd_map *map, uint32_t key);
void hd_map_deinit(struct hd_map *map);
