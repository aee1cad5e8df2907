#include "base/map.h"

#include "base/memory.h"

struct hd_map_slot {
    uint64_t key;
    void *value; // NULL in a free slot.
};

static uint32_t home_of(const struct hd_map *map, uint64_t key)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & (map->size - 1);
}

static uint32_t probe(const struct hd_map *map, uint64_t key)
{
    uint32_t i = home_of(map, key);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & (map->size - 1);
    return i;
}

void *hd_map_get(const struct hd_map *map, uint64_t key)
{
    return map->size ? map->slots[probe(map, key)].value : NULL;
}

static bool grow(struct hd_map *map)
{
    struct hd_map grown = {.size = map->size ? map->size * 2 : 16, .count = map->count};
    grown.slots = hd_allocate(grown.size, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (uint32_t i = 0; i < map->size; i++)
        if (map->slots[i].value)
            grown.slots[probe(&grown, map->slots[i].key)] = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

static bool put(struct hd_map *map, uint64_t key, void *value, bool replaces)
{
    if ((map->count + 1) * 2 > map->size && !grow(map))
        return false;
    struct hd_map_slot *slot = &map->slots[probe(map, key)];
    if (slot->value && !replaces)
        return false;
    map->count += !slot->value;
    *slot = (struct hd_map_slot){key, value};
    return true;
}

bool hd_map_set(struct hd_map *map, uint64_t key, void *value)
{
    return put(map, key, value, true);
}
bool hd_map_add(struct hd_map *map, uint64_t key, void *value)
{
    return put(map, key, value, false);
}

void hd_map_remove(struct hd_map *map, uint64_t key)
{
    const uint32_t mask = map->size - 1;
    uint32_t hole = map->size ? probe(map, key) : 0;
    if (!map->size || !map->slots[hole].value)
        return;
    // Later members of the cluster move up, unless that would put them before their home.
    for (uint32_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
}

void *hd_map_at(const struct hd_map *map, uint32_t place) { return map->slots[place].value; }

void hd_map_deinit(struct hd_map *map)
{
    free(map->slots);
    *map = (struct hd_map){0};
}
