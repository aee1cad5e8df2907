#include "stacks/regions.h"

enum {
    FURTHEST_MATCH = 2 * HD_DEEPEST_REGION, // Keeps a stray end cheap under a million open regions.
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

void hd_region_begin(struct hd_spans *spans, int64_t time, struct hd_bytes name)
{
    struct hd_lane *lane = spans->lane;
    const struct hd_span_key key = hd_region_key(lane->builder, name);
    if (!hd_lane_reenter(lane, time, key))
        hd_lane_enter(lane, time, key,
                      hd_builder_named_location(lane->builder, HD_FUNCTION_REGION, name));
}

static void owe_end(struct hd_spans *spans, const struct hd_span_key *key)
{
    if (spans->owed_ends.at || HD_DICT_INIT(spans->owed_ends, count))
        ((struct hd_owed_end *)hd_dict_entry(&spans->owed_ends.dict, key))->count++;
}

static bool was_owed(struct hd_spans *spans, struct hd_span_key key)
{
    const uint32_t id = spans->owed_ends.count ? hd_dict_find(&spans->owed_ends.dict, &key) : 0;
    if (!id || !spans->owed_ends.at[id].count)
        return false;
    spans->owed_ends.at[id].count--;
    return true;
}

static bool is_open(const struct hd_lane *lane, struct hd_span_key key)
{
    int regions = 0;
    for (struct hd_open_span span = hd_lane_innermost(lane); span.node && regions < FURTHEST_MATCH;
         span = hd_lane_outward(lane, span)) {
        if (hd_span_key_equal(span.node->key, key))
            return true;
        // A task, or a function that MPI calls back, cannot end what lies around it.
        if (span.node->key.high == HD_TASK_KEY || span.node->key.high == HD_MPI_KEY)
            return false;
        regions += hd_key_is_region(&span.node->key);
    }
    return false;
}

struct hd_bytes hd_innermost_region(const struct hd_spans *spans)
{
    struct hd_open_span span = hd_lane_innermost(spans->lane);
    while (span.node && !hd_key_is_region(&span.node->key))
        span = hd_lane_outward(spans->lane, span);
    return span.node && span.node->key.high != HD_TASK_KEY && span.node->key.high != HD_MPI_KEY
               ? hd_region_name(span.node)
               : (struct hd_bytes){0};
}

void hd_region_end(struct hd_spans *spans, int64_t time, struct hd_bytes name)
{
    struct hd_lane *lane = spans->lane;
    const struct hd_span_key key = hd_region_key(lane->builder, name);
    const int quoted = (int)HD_MIN(name.size, LONGEST_QUOTE);
    if (!is_open(lane, key)) {
        if (!was_owed(spans, key) && !spans->has_gap)
            hd_builder_problem(lane->builder, "surplus_end", HD_NOTE, time, 1,
                               "region \"%.*s\" was ended, but was not open on that thread", quoted,
                               name.data);
        return;
    }
    for (struct hd_span_key ended;
         !hd_memory_failed() &&
         !hd_span_key_equal(ended = hd_lane_leave_innermost(lane, time, true), key);) {
        hd_builder_problem(
            lane->builder, "crossed_end", HD_NOTE, time, 1,
            "region \"%.*s\" ended while \"%.*s\" was open within it, so that was ended too; "
            "its own end is missing or crossed",
            quoted, name.data, LONGEST_QUOTE, name_of(&ended));
        owe_end(spans, &ended);
    }
}

void hd_report_open_regions(const struct hd_lane *lane, int64_t time, uint32_t outer)
{
    for (struct hd_open_span span = hd_lane_innermost(lane);
         span.node && span.node != &lane->pen.nodes[outer]; span = hd_lane_outward(lane, span))
        if (hd_key_is_region(&span.node->key) && span.node->key.high != HD_TASK_KEY &&
            span.node->key.high != HD_MPI_KEY && !span.node->inherited)
            hd_builder_problem(
                lane->builder, "missing_end", HD_NOTE, time, 1,
                "region \"%.*s\" was never ended; it counts up to the last moment known",
                LONGEST_QUOTE, name_of(&span.node->key));
}
