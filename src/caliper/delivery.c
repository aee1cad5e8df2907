// From a run to its reports: at once, or by way of a part from each rank.
#include "base/cursor.h"
#include "base/file.h"
#include "caliper/reports.h"
#include "store/folder.h"

#include <inttypes.h>

struct writing {
    const struct hd_config *config;
    struct hd_cali_profile *profile;
    struct hd_cali_mapper *mapper; // For a trace.
};

static void write_it(void *state, FILE *out)
{
    const struct writing *writing = state;
    if (writing->config->kind == HD_EVENT_TRACE && writing->mapper)
        hd_cali_write_trace(writing->mapper, out);
    else
        hd_write_report(writing->config, writing->profile, out);
}

static void put_string(struct hd_buffer *part, const struct hd_cali_profile *profile,
                       uint32_t string)
{
    hd_buffer_sized(part, hd_interned(&profile->strings, string));
}

static void pack(struct hd_buffer *part, const struct hd_cali_profile *profile)
{
    hd_buffer_varint(part, profile->globals.count - 1);
    for (size_t id = 1; id < profile->globals.count; id++) {
        put_string(part, profile, profile->globals.at[id].key);
        put_string(part, profile, profile->globals.at[id].value);
    }
    hd_buffer_varint(part, profile->nodes.count - 1);
    for (const struct hd_cali_node *node = profile->nodes.at + 1;
         node < profile->nodes.at + profile->nodes.count; node++) {
        hd_buffer_varint(part, node->parent);
        hd_buffer_varint(part, node->first);
        put_string(part, profile, node->attribute);
        put_string(part, profile, node->name);
    }
    for (const struct hd_cali_cell *cell = profile->cells.at + 1;
         cell < profile->cells.at + profile->cells.count; cell++) {
        hd_buffer_varint(part, cell->place.node);
        hd_buffer_varint(part, cell->place.stack);
        put_string(part, profile, cell->place.function);
        hd_buffer_varint(part, cell->place.rank);
        hd_buffer_varint(part, cell->fields);
        for (int field = 0; field < HD_CALI_FIELDS; field++)
            if (cell->fields >> field & 1)
                hd_buffer_varint(part, hd_zigzag(cell->values[field]));
    }
}

static uint32_t take_string(struct hd_cursor *part, struct hd_cali_profile *profile)
{
    return hd_intern(&profile->strings, hd_cursor_sized(part, "a text"));
}

static const char *take_text(struct hd_cursor *part, struct hd_cali_profile *profile)
{
    return hd_cali_text(profile, take_string(part, profile));
}

/** What an earlier rank has said stays, and its paths come first. */
static void unpack(struct hd_cursor *part, struct hd_cali_profile *profile, uint32_t *visited)
{
    for (uint64_t left = hd_cursor_varint(part, "a count"); left && hd_cursor_more(part); left--) {
        const char *key = take_text(part, profile), *value = take_text(part, profile);
        hd_cali_set_global(profile, key, hd_cali_global(profile, key) ?: value);
    }
    HD_AUTO_VECTOR hd_id_vector nodes = {0};
    if (!HD_PUSH(nodes, 0))
        return;
    const uint32_t earlier = *visited;
    for (uint64_t left = hd_cursor_varint(part, "a count"); left && hd_cursor_more(part); left--) {
        const uint32_t parent = nodes.at[hd_cursor_bounded(part, nodes.count - 1, "a node")],
                       first = earlier + hd_cursor_varint(part, "an order"),
                       known = profile->nodes.count;
        const char *attribute = take_text(part, profile), *name = take_text(part, profile);
        HD_PUSH(nodes, hd_cali_node(profile, parent, attribute, name, first));
        *visited = profile->nodes.count > known ? HD_MAX(*visited, first) : *visited;
    }
    while (hd_cursor_more(part)) {
        struct hd_cali_place place = {
            .node = nodes.at[hd_cursor_bounded(part, nodes.count - 1, "a node")]};
        place.stack = nodes.at[hd_cursor_bounded(part, nodes.count - 1, "a node")];
        place.function = take_string(part, profile);
        place.rank = hd_cursor_varint(part, "a rank");
        const uint64_t fields = hd_cursor_varint(part, "the fields");
        for (int field = 0; field < HD_CALI_FIELDS; field++)
            if (fields >> field & 1)
                hd_cali_add(profile, place, field, hd_cursor_signed(part, "a figure"));
    }
}

bool hd_deliver_parts(const char *folder, hd_notify_fn *notify)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    HD_AUTO_CALI_PROFILE struct hd_cali_profile profile;
    HD_AUTO_CONFIGS struct hd_configs configs = {0};
    HD_AUTO_BUFFER struct hd_buffer bytes = {0};
    if (!hd_cali_profile_init(&profile) || !hd_list_folder(folder, &paths))
        return false;
    uint64_t place = 0;
    uint32_t visited = 0;
    HD_EACH(path, paths) {
        struct hd_error error = {0};
        bytes.count = hd_read_file(*path, &bytes) ? bytes.count : 0;
        struct hd_cursor part = hd_cursor_over(hd_buffer_bytes(&bytes), &error);
        const char *text = take_text(&part, &profile), *defaults = take_text(&part, &profile);
        const uint64_t own_place = hd_cursor_varint(&part, "a config");
        if (!configs.all.count && hd_cursor_ok(&part) &&
            hd_parse_configs(&configs, text, defaults, &error))
            place = own_place;
        unpack(&part, &profile, &visited);
        HD_AUTO_FREE char *message =
            hd_cursor_ok(&part)
                ? NULL
                : hd_format("the report lacks some of '%s': %s", *path, error.cause);
        if (message)
            notify(message);
    }
    return place < configs.all.count &&
           hd_write_output(&configs.all.at[place], &profile, notify, write_it,
                           &(struct writing){&configs.all.at[place], &profile, NULL});
}

static void set_number(struct hd_cali_profile *profile, const char *key, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    hd_cali_set_global(profile, key, text);
}

static void describe(struct hd_cali_profile *profile, const struct hd_delivery *delivery,
                     const struct hd_configs *configs, const struct hd_config *config,
                     const struct hd_run *run)
{
    hd_cali_set_global(profile, "cali.channel", config->name);
    set_number(profile, "starttime.sec", run->start_realtime / 1000000000);
    set_number(profile, "starttime.nsec", run->start_realtime % 1000000000);
    set_number(profile, "mpi.rank", delivery->placement.rank);
    if (delivery->placement.ranks)
        set_number(profile, "mpi.world.size", delivery->placement.ranks);
    for (int option = 0; option < HD_OPTION_COUNT; option++) {
        char key[64];
        snprintf(key, sizeof key, "opts:%s", hd_option_name(option));
        if (config->values[option])
            hd_cali_set_global(profile, key, config->values[option]);
    }
    HD_EACH(pair, configs->metadata)
        hd_cali_set_global(profile, pair->key, pair->value);
}

static void tell_of_missing_parts(const struct hd_delivery *delivery,
                                  const struct hd_config *config, const struct hd_run *run)
{
    struct hd_config_needs needs = {0};
    hd_add_needs(&needs, config);
    const char *has = hd_run_metadata(run, "recorded") ?: "",
               *hz = hd_run_metadata(run, "hz") ?: "0";
    const char *lack = needs.timeline && !strstr(has, " timeline") ? "the timeline"
                       : needs.heap && !strstr(has, " heap")       ? "the heap"
                       : needs.io && !strstr(has, " io")           ? "input and output"
                       : needs.mpi && !strstr(has, " mpi")         ? "MPI calls"
                       : needs.hz && *hz == '0'                    ? "samples"
                                                                   : NULL;
    HD_AUTO_FREE char *message =
        lack ? hd_format("%s lacks %s, which the config that began the recording did not ask for",
                         config->name, lack)
             : NULL;
    if (message)
        delivery->notify(message);
}

/** The row without a name, which makes the percentages those of the whole run. */
static void add_time_outside_mpi(struct hd_cali_profile *profile,
                                 const struct hd_delivery *delivery, const struct hd_run *run)
{
    int64_t time = 0;
    for (const struct hd_range *range = delivery->ranges;
         range < delivery->ranges + delivery->range_count; range++)
        time += HD_MIN(range->end, run->duration) - HD_MAX(range->start, 0);
    HD_EACH(cell, profile->cells)
        time -= cell->place.node ? cell->values[HD_CALI_TIME] : 0;
    const struct hd_cali_place place = {hd_cali_node(profile, 0, HD_CALI_MPI, "", 0),
                                        .rank = delivery->placement.rank};
    hd_cali_add(profile, place, HD_CALI_TIME, HD_MAX(time, 0));
}

static bool deliver_one(const struct hd_delivery *delivery, const struct hd_configs *configs,
                        size_t place, struct hd_run *run)
{
    const struct hd_config *config = &configs->all.at[place];
    struct hd_cali_choice choice = hd_choice_for(config);
    choice.query = &HD_EMPTY_QUERY;
    choice.ranges = delivery->ranges;
    choice.range_count = delivery->range_count;
    HD_AUTO_CALI_PROFILE struct hd_cali_profile profile;
    HD_AUTO_CALI_MAPPER struct hd_cali_mapper mapper = {0};
    if (!hd_cali_profile_init(&profile) || !hd_cali_mapper_init(&mapper, &profile, run, &choice))
        return false;
    tell_of_missing_parts(delivery, config, run);
    describe(&profile, delivery, configs, config, run);
    if (config->kind == HD_LOOP_REPORT)
        hd_gather_loops(&mapper, config);
    else if (config->kind != HD_EVENT_TRACE)
        hd_cali_gather(&mapper);
    if (config->kind == HD_MPI_REPORT)
        add_time_outside_mpi(&profile, delivery, run);
    if (hd_is_joint(config) && hd_has_peers(delivery->placement)) {
        HD_AUTO_BUFFER struct hd_buffer part = {0};
        hd_buffer_sized(&part, hd_bytes_of(delivery->configs));
        hd_buffer_sized(&part, hd_bytes_of(delivery->defaults));
        hd_buffer_varint(&part, place);
        pack(&part, &profile);
        HD_AUTO_FREE char *report =
            hd_format("%s-%03zu-%s", delivery->occasion, place, config->name);
        if (!hd_memory_failed() && hd_leave_part(delivery->meeting_place, delivery->placement,
                                                 report, hd_buffer_bytes(&part), delivery->notify))
            return true;
        delivery->notify(
            "this rank reports by itself, since it cannot write to the folder that it started in");
    }
    return hd_write_output(config, &profile, delivery->notify, write_it,
                           &(struct writing){config, &profile, &mapper});
}

bool hd_deliver(const struct hd_delivery *delivery, struct hd_run *run)
{
    HD_AUTO_CONFIGS struct hd_configs configs = {0};
    hd_parse_configs(&configs, delivery->configs, delivery->defaults, &(struct hd_error){0});
    bool is_whole = true;
    for (size_t place = 0; place < configs.all.count; place++)
        is_whole &= deliver_one(delivery, &configs, place, run);
    return is_whole;
}
