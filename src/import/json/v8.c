// V8's .cpuprofile: a tree of calls, and the node and the time of each sample.
#include "base/clock.h"
#include "base/file.h"
#include "import/json/formats.h"

#include <inttypes.h>

void hd_v8_profile_deinit(struct hd_v8_profile *profile)
{
    hd_dict_deinit(&profile->nodes.dict);
    free(profile->samples.at);
    free(profile->steps.at);
}

static uint32_t read_call_frame(struct hd_json *json)
{
    struct hd_intake *intake = json->intake;
    uint32_t name = 0, url = 0;
    int64_t line = -1;
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "functionName"))
            name = hd_json_string(json);
        else if (hd_is(key, "url"))
            url = hd_json_string(json);
        else if (hd_is(key, "lineNumber"))
            hd_json_number(json, 0, &line);
        else
            hd_json_skip(json);
    }
    line = hd_add(line, 1);
    struct hd_bytes file = hd_builder_bytes(intake->builder, url);
    hd_take(&file, "file://");
    if (hd_is(hd_builder_bytes(intake->builder, name), "(root)"))
        return 0;
    // Or they would all be one function.
    HD_AUTO_FREE char *anonymous =
        name        ? NULL
        : file.size ? hd_format("(anonymous %s:%" PRId64 ")", hd_base_name(file.data), line)
                    : hd_format("(anonymous)");
    return hd_intake_named_code(
        intake, name ? hd_builder_bytes(intake->builder, name) : hd_bytes_of(anonymous), file,
        line);
}

static void read_node(struct hd_json *json, struct hd_v8_profile *profile)
{
    struct hd_v8_node node = {.is_defined = true};
    HD_AUTO_VECTOR HD_VECTOR(int64_t) children = {0};
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "id")) {
            hd_json_number(json, 0, &node.id);
        } else if (hd_is(key, "parent")) {
            node.has_parent = hd_json_number(json, 0, &node.parent);
        } else if (hd_is(key, "hitCount")) {
            hd_json_number(json, 0, &node.hits);
        } else if (hd_is(key, "callFrame")) {
            node.location = read_call_frame(json);
            profile->has_frames = true;
        } else if (hd_is(key, "children")) {
            int64_t child;
            HD_EACH_ELEMENT(json)
                if (hd_json_number(json, 0, &child))
                    HD_PUSH(children, child);
        } else {
            hd_json_skip(json);
        }
    }
    struct hd_v8_node *known = json->state ? NULL : hd_dict_entry(&profile->nodes.dict, &node.id);
    hd_count_flaws(json->intake, "repeated_id", HD_NOTE,
                   known && known->is_defined && profile->has_frames,
                   "two nodes have one id; the first holds");
    if (!known || known->is_defined)
        return;
    node.parent = node.has_parent ? node.parent : known->parent;
    node.has_parent |= known->has_parent;
    *known = node;
    HD_EACH(id, children) {
        struct hd_v8_node *child = hd_dict_entry(&profile->nodes.dict, id);
        child->parent = node.id;
        child->has_parent = true;
    }
}

bool hd_read_v8_member(struct hd_json *json, struct hd_v8_profile *profile, struct hd_bytes key)
{
    int64_t number;
    if (hd_is(key, "nodes")) {
        HD_EACH_ELEMENT(json)
            read_node(json, profile);
    } else if (hd_is(key, "samples")) {
        HD_EACH_ELEMENT(json)
            if (hd_json_number(json, 0, &number))
                HD_PUSH(profile->samples, hd_dict_put(&profile->nodes.dict, &number));
    } else if (hd_is(key, "timeDeltas")) {
        HD_EACH_ELEMENT(json)
            if (hd_json_number(json, 3, &number))
                HD_PUSH(profile->steps, number);
    } else if (hd_is(key, "startTime") || hd_is(key, "endTime")) {
        hd_json_number(json, 3, hd_is(key, "startTime") ? &profile->start : &profile->end);
    } else {
        return false;
    }
    return true;
}

static uint32_t path_of(struct hd_intake *intake, struct hd_v8_profile *profile, uint32_t place)
{
    const uint32_t on_the_way = UINT32_MAX;
    struct hd_v8_node *nodes = profile->nodes.at;
    HD_AUTO_VECTOR hd_id_vector unplaced = {0};
    while (place && !nodes[place].path && HD_PUSH(unplaced, place)) {
        nodes[place].path = on_the_way;
        place =
            nodes[place].has_parent ? hd_dict_find(&profile->nodes.dict, &nodes[place].parent) : 0;
    }
    uint32_t path = nodes[place].path;
    if (path == on_the_way) {
        hd_count_flaws(intake, "cycle", HD_NOTE, 1,
                       "nodes are their own ancestors, and hang under " HD_TRUNCATED_NAME);
        path = hd_builder_synthetic_path(intake->builder, 0, HD_TRUNCATED_NAME);
    }
    while (unplaced.count) {
        struct hd_v8_node *node = &nodes[unplaced.at[--unplaced.count]];
        hd_count_flaws(
            intake, "undefined", HD_ERROR, !node->is_defined,
            "a sample names a node that is not in the profile; it is shown as " HD_UNKNOWN_NAME);
        const uint32_t location = node->is_defined
                                      ? node->location
                                      : hd_builder_synthetic(intake->builder, HD_UNKNOWN_NAME);
        path = node->path = location ? hd_builder_path(intake->builder, path, location) : path;
    }
    return path ? path : hd_builder_synthetic_path(intake->builder, 0, HD_UNKNOWN_NAME);
}

/** Without the times of all samples there are only their numbers. The nodes have those, even if the
 * list is cut. */
static void count_samples(struct hd_intake *intake, struct hd_v8_profile *profile,
                          struct hd_context context)
{
    int64_t hits = 0;
    for (uint32_t place = 1; place < profile->nodes.count; place++)
        hits = hd_add(hits, HD_MAX(profile->nodes.at[place].hits, 0));
    if (hits < (int64_t)profile->samples.count) {
        for (uint32_t place = 1; place < profile->nodes.count; place++)
            profile->nodes.at[place].hits = 0;
        HD_EACH(place, profile->samples)
            profile->nodes.at[*place].hits++;
    }
    hd_builder_forgo_timeline(intake->builder);
    context.metric = hd_builder_metric(intake->builder, hd_bytes_of(HD_SAMPLES_METRIC), "count",
                                       HD_METRIC_SAMPLED);
    for (uint32_t place = 1; place < profile->nodes.count; place++) {
        const int64_t count = profile->nodes.at[place].hits;
        if (count > 0) {
            context.stack = path_of(intake, profile, place);
            hd_builder_add_row(intake->builder, context, (struct hd_amount){count, count});
            intake->records++;
        }
    }
}

void hd_convert_v8_profile(struct hd_intake *intake, struct hd_v8_profile *profile)
{
    struct hd_context context = {.track = hd_intake_thread(intake, 0, 0)};
    if (hd_memory_failed())
        return;
    if (!profile->samples.count || profile->steps.count < profile->samples.count) {
        count_samples(intake, profile, context);
        return;
    }
    // V8 samples by the clock on the wall, whether or not the thread runs. Each sample lasts until
    // the next.
    context.metric =
        hd_builder_metric(intake->builder, hd_bytes_of("wall"), "ns", HD_METRIC_SAMPLED);
    const int64_t end = hd_add(profile->end, -profile->start);
    int64_t clock = profile->steps.at[0], time = HD_MAX(clock, 0);
    for (size_t i = 0; i < profile->samples.count; i++) {
        clock = i + 1 < profile->samples.count ? hd_add(clock, profile->steps.at[i + 1]) : end;
        const int64_t next = HD_MAX(clock, time); // Its clock may step back.
        context.stack = path_of(intake, profile, profile->samples.at[i]);
        hd_intake_sample(intake, time, context, next - time);
        time = next;
    }
    intake->end = HD_MIN(time, HD_LATEST_TIME);
}
