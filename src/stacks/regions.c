#include "stacks/regions.h"

enum {
    FURTHEST_MATCH = 2 * HD_DEEPEST_SPAN, // Keeps a stray end cheap under a million open regions.
    LONGEST_QUOTE = 200,
};

struct hd_span_key hd_region_key(struct hd_builder *builder, struct hd_bytes name)
{
    struct hd_span_key key = {0};
    if (name.size < sizeof key) {
        memcpy(&key, name.data, name.size);
        return key;
    }
    const struct hd_bytes copy = hd_builder_bytes(builder, hd_builder_string(builder, name));
    return (struct hd_span_key){(uintptr_t)copy.data, copy.size | HD_LONG_NAME_MARK};
}

static const char *name_of(const struct hd_span_key *key)
{
    return hd_key_is_text(key) ? (const char *)key : hd_long_region_name(key).data;
}

void hd_region_begin(struct hd_regions *regions, int64_t time, struct hd_bytes name)
{
    struct hd_lane *lane = regions->lane;
    const struct hd_span_key key = hd_region_key(lane->builder, name);
    if (!hd_lane_reenter(lane, time, key))
        hd_lane_enter(lane, time, key,
                      hd_builder_named_location(lane->builder, HD_FUNCTION_REGION, name));
}

static void end_early(struct hd_regions *regions, int64_t time)
{
    if (regions->owed_ends.at || HD_DICT_INIT(regions->owed_ends, count)) {
        struct hd_owed_end *owed =
            hd_dict_entry(&regions->owed_ends.dict, &regions->lane->pen.current->key);
        owed->count++;
    }
    hd_lane_leave(regions->lane, time);
}

static bool was_owed(struct hd_regions *regions, struct hd_span_key key)
{
    const uint32_t id = regions->owed_ends.count ? hd_dict_find(&regions->owed_ends.dict, &key) : 0;
    if (!id || !regions->owed_ends.at[id].count)
        return false;
    regions->owed_ends.at[id].count--;
    return true;
}

/** How many regions lie within the innermost one with this key, or -1 if none has it. */
static int regions_within(const struct hd_lane *lane, struct hd_span_key key)
{
    struct hd_open_span span = hd_lane_innermost(lane);
    for (int within = 0; span.node && within < FURTHEST_MATCH;
         within++, span = hd_lane_outward(lane, span))
        if (hd_span_key_equal(span.node->key, key))
            return within;
    return -1;
}

void hd_region_end(struct hd_regions *regions, int64_t time, struct hd_bytes name)
{
    struct hd_lane *lane = regions->lane;
    const struct hd_span_key key = hd_region_key(lane->builder, name);
    const int quoted = (int)HD_MIN(name.size, LONGEST_QUOTE);
    int within = regions_within(lane, key);
    if (within < 0) {
        if (!was_owed(regions, key) && !regions->has_gap)
            hd_builder_problem(lane->builder, "surplus_end", HD_NOTE, time, 1,
                               "region \"%.*s\" was ended, but was not open on that thread", quoted,
                               name.data);
        return;
    }
    for (; within > 0; within--) {
        hd_builder_problem(
            lane->builder, "crossed_end", HD_NOTE, time, 1,
            "region \"%.*s\" ended while \"%.*s\" was open within it, so that was ended too; "
            "its own end is missing or crossed",
            quoted, name.data, LONGEST_QUOTE, name_of(&lane->pen.current->key));
        end_early(regions, time);
    }
    hd_lane_leave(lane, time);
}

void hd_regions_abandon(struct hd_regions *regions, int64_t time)
{
    regions->has_gap = true;
    while (hd_lane_depth(regions->lane))
        hd_lane_leave(regions->lane, time);
}

void hd_regions_close(struct hd_regions *regions, int64_t time)
{
    const struct hd_lane *lane = regions->lane;
    if (!lane)
        return;
    for (struct hd_open_span span = hd_lane_innermost(lane); span.node;
         span = hd_lane_outward(lane, span))
        if (!span.node->inherited)
            hd_builder_problem(
                lane->builder, "missing_end", HD_NOTE, time, 1,
                "region \"%.*s\" was never ended; it counts up to the last moment known",
                LONGEST_QUOTE, name_of(&span.node->key));
    hd_lane_destroy(regions->lane, time);
    hd_dict_deinit(&regions->owed_ends.dict);
    *regions = (struct hd_regions){0};
}
