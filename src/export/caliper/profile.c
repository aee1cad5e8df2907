#include "export/caliper/profile.h"

#include "base/clock.h"

bool hd_cali_profile_init(struct hd_cali_profile *profile)
{
    *profile = (struct hd_cali_profile){0};
    return HD_DICT_INIT(profile->nodes, first) && HD_DICT_INIT(profile->cells, fields) &&
           HD_DICT_INIT(profile->globals, value);
}

void hd_cali_profile_deinit(struct hd_cali_profile *profile)
{
    hd_interner_deinit(&profile->strings);
    hd_dict_deinit(&profile->nodes.dict);
    hd_dict_deinit(&profile->cells.dict);
    hd_dict_deinit(&profile->globals.dict);
}

static uint32_t string_of(struct hd_cali_profile *profile, const char *text)
{
    return hd_intern(&profile->strings, hd_bytes_of(text));
}

uint32_t hd_cali_node(struct hd_cali_profile *profile, uint32_t parent, const char *attribute,
                      const char *name, uint32_t first)
{
    const struct hd_cali_node key = {parent, string_of(profile, attribute),
                                     string_of(profile, name), 0};
    const uint32_t id = hd_dict_put(&profile->nodes.dict, &key);
    struct hd_cali_node *node = &profile->nodes.at[id];
    node->first = node->first && node->first < first ? node->first : first;
    return id;
}

void hd_cali_add(struct hd_cali_profile *profile, struct hd_cali_place place,
                 enum hd_cali_field field, int64_t value)
{
    struct hd_cali_cell *cell = hd_dict_entry(&profile->cells.dict, &place);
    const int64_t known = cell->values[field];
    cell->values[field] = !(cell->fields >> field & 1)      ? value
                          : field == HD_CALI_SHORTEST_VISIT ? HD_MIN(known, value)
                          : field >= HD_CALI_MEAN_VISIT     ? HD_MAX(known, value)
                                                            : hd_add(known, value);
    cell->fields |= 1u << field;
}

void hd_cali_set_global(struct hd_cali_profile *profile, const char *key, const char *value)
{
    const struct hd_metadata fact = {string_of(profile, key), string_of(profile, value)};
    ((struct hd_metadata *)hd_dict_entry(&profile->globals.dict, &fact))->value = fact.value;
}

const char *hd_cali_global(const struct hd_cali_profile *profile, const char *key)
{
    const uint32_t string = hd_interner_find(&profile->strings, hd_bytes_of(key)),
                   id = string ? hd_dict_find(&profile->globals.dict, &string) : 0;
    return id ? hd_cali_text(profile, profile->globals.at[id].value) : NULL;
}

void hd_cali_add_inclusive_times(struct hd_cali_profile *profile)
{
    for (size_t id = 1, count = profile->cells.count; id < count; id++) {
        const int64_t time = profile->cells.at[id].values[HD_CALI_TIME];
        struct hd_cali_place place = profile->cells.at[id].place;
        do
            hd_cali_add(profile, place, HD_CALI_INCLUSIVE, time);
        while ((place.node = profile->nodes.at[place.node].parent));
    }
}
