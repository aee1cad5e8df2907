#include "import/pprof/profile.h"

#include <inttypes.h>

bool hd_profile_init(struct hd_profile *profile, struct hd_intake *intake)
{
    *profile = (struct hd_profile){.intake = intake};
    return HD_DICT_INIT(profile->mappings, start) && HD_DICT_INIT(profile->functions, name) &&
           HD_DICT_INIT(profile->locations, mapping);
}

void hd_profile_deinit(struct hd_profile *profile)
{
    void *lists[] = {profile->strings.at, profile->types.at,   profile->location_of_small_id.at,
                     profile->lines.at,   profile->samples.at, profile->frames.at,
                     profile->values.at,  profile->comments.at};
    for (size_t i = 0; i < HD_COUNT(lists); i++)
        free(lists[i]);
    hd_arena_deinit(&profile->texts);
    hd_dict_deinit(&profile->mappings.dict);
    hd_dict_deinit(&profile->functions.dict);
    hd_dict_deinit(&profile->locations.dict);
    hd_interner_deinit(&profile->label_lists);
}

static struct hd_bytes kept(struct hd_profile *profile, struct hd_bytes text)
{
    return hd_bytes_of(
        hd_arena_copy(&profile->texts, text.data, HD_MIN(text.size, HD_LONGEST_TEXT)));
}

uint64_t hd_profile_add_string(struct hd_profile *profile, struct hd_bytes text)
{
    return HD_PUSH(profile->strings, kept(profile, text)) ? profile->strings.count - 1 : 0;
}

struct hd_bytes hd_profile_string(struct hd_profile *profile, uint64_t place)
{
    if (!place)
        return hd_bytes_of("");
    if (place < profile->strings.count)
        return profile->strings.at[place];
    hd_count_flaws(profile->intake, "undefined", HD_ERROR, 1,
                   profile->strings.count
                       ? "a name is not in the table of strings, and goes by its number"
                       : "the table of strings is gone, so names go by their numbers");
    HD_AUTO_FREE char *name = hd_format("[string %" PRIu64 "]", place);
    return kept(profile, hd_bytes_of(name));
}

uint32_t hd_profile_add_location(struct hd_profile *profile, uint64_t id)
{
    enum { SMALL = 1 << 22 };
    const uint32_t place = hd_dict_put(&profile->locations.dict, &id);
    hd_id_vector *known = &profile->location_of_small_id;
    while (id < SMALL && known->count <= id && HD_PUSH(*known, 0))
        continue;
    if (id < known->count)
        known->at[id] = place;
    return place;
}

static struct hd_profile_sample next_sample(const struct hd_profile *profile)
{
    const struct hd_profile_sample last = profile->samples.count
                                              ? profile->samples.at[profile->samples.count - 1]
                                              : (struct hd_profile_sample){0};
    return (struct hd_profile_sample){.first_frame = last.first_frame + last.depth,
                                      .first_value = last.first_value + last.values};
}

void hd_profile_end_sample(struct hd_profile *profile, const struct hd_profile_label *labels,
                           size_t count)
{
    struct hd_profile_sample sample = next_sample(profile);
    sample.depth = profile->frames.count - sample.first_frame;
    sample.values = profile->values.count - sample.first_value;
    sample.labels = count
                        ? hd_intern(&profile->label_lists,
                                    (struct hd_bytes){(const char *)labels, count * sizeof *labels})
                        : 0;
    HD_PUSH(profile->samples, sample);
}

void hd_profile_drop_sample(struct hd_profile *profile)
{
    const struct hd_profile_sample sample = next_sample(profile);
    profile->frames.count = sample.first_frame;
    profile->values.count = sample.first_value;
}
