// The tracks, functions, locations and stacks of an intake, each defined once.
#include "import/intake.h"

#include "base/file.h"
#include "symbols/demangle.h"

static uint32_t track_of(struct hd_intake *intake, enum hd_track_kind kind, int64_t pid,
                         int64_t tid)
{
    const int64_t key[] = {kind, pid, tid};
    const uint32_t known = hd_dict_find(&intake->tracks.dict, key);
    if (known)
        return intake->tracks.at[known].track;
    const bool is_process = kind == HD_TRACK_PROCESS;
    const uint32_t parent = is_process ? intake->rank_track : hd_intake_process(intake, pid);
    return ((struct hd_intake_track *)hd_dict_entry(&intake->tracks.dict, key))->track =
               hd_builder_add_track(intake->builder, kind, parent, is_process ? pid : tid, 0);
}

uint32_t hd_intake_process(struct hd_intake *intake, int64_t pid)
{
    return track_of(intake, HD_TRACK_PROCESS, pid, 0);
}

uint32_t hd_intake_thread(struct hd_intake *intake, int64_t pid, int64_t tid)
{
    return track_of(intake, HD_TRACK_THREAD, pid, tid);
}

void hd_intake_name_track(struct hd_intake *intake, uint32_t track, struct hd_bytes name)
{
    HD_AUTO_FREE char *text = hd_copy_text(name.data, name.size);
    if (text && *text)
        hd_builder_name_track(intake->builder, track, text);
}

uint32_t hd_intake_module(struct hd_intake *intake, struct hd_bytes path, struct hd_bytes build_id)
{
    struct hd_module module = {.path = hd_builder_string(intake->builder, path)};
    module.build_id = hd_builder_string(intake->builder, build_id);
    const size_t known = intake->modules.items.count;
    // The builder numbers them just as the interner does.
    const uint32_t id =
        module.path
            ? hd_intern(&intake->modules, (struct hd_bytes){(const char *)&module, sizeof module})
            : 0;
    if (id > known)
        hd_builder_add_module(intake->builder, module);
    return id;
}

/** Where its functions begin is not known, so all of it is one. */
static uint32_t name_after_module(struct hd_intake *intake, uint32_t id)
{
    struct hd_module module;
    memcpy(&module, hd_interned(&intake->modules, id).data, sizeof module);
    const char *name = hd_base_name(hd_builder_bytes(intake->builder, module.path).data);
    HD_AUTO_FREE char *text = hd_format(*name == '[' ? "%s" : "[%s]", name);
    return hd_builder_string(intake->builder, hd_bytes_of(text));
}

uint32_t hd_intake_function(struct hd_intake *intake, struct hd_bytes name,
                            struct hd_bytes system_name, struct hd_bytes file, uint32_t module)
{
    struct hd_builder *builder = intake->builder;
    struct hd_function function = {
        .name = hd_builder_string(builder, name.size ? name : system_name), .module = module};
    function.system_name = hd_builder_string(builder, system_name);
    function.file = hd_builder_string(builder, file);
    const char *text = hd_builder_bytes(builder, function.name).data;
    if (!function.name) {
        function.name = module ? name_after_module(intake, module)
                               : hd_builder_string(builder, hd_bytes_of(HD_UNKNOWN_NAME));
        function.kind = module ? HD_FUNCTION_CODE : HD_FUNCTION_SYNTHETIC;
    } else if (*text == '[' && !module && hd_is_synthetic_name(text)) {
        function.kind = HD_FUNCTION_SYNTHETIC;
    } else if (intake->import->options.demangles && hd_is_mangled(text)) {
        HD_AUTO_FREE char *plain = hd_display_name(text);
        function.system_name = function.name;
        function.name = hd_builder_string(builder, hd_bytes_of(plain));
    }
    return hd_builder_function(builder, function);
}

uint32_t hd_intake_location(struct hd_intake *intake, uint32_t module, uint64_t address,
                            const struct hd_frame *frames, size_t count)
{
    struct hd_buffer *key = &intake->scratch;
    key->count = 0;
    hd_buffer_append(key, (uint64_t[]){module, address}, 2 * sizeof address);
    hd_buffer_append(key, frames, count * sizeof *frames);
    const uint32_t id = hd_intern(&intake->locations, hd_buffer_bytes(key));
    if (id > intake->location_ids.count &&
        !HD_PUSH(intake->location_ids,
                 hd_builder_add_framed_location(intake->builder, module, address, frames, count)))
        return 0;
    return id ? intake->location_ids.at[id - 1] : 0;
}

uint32_t hd_intake_named_code(struct hd_intake *intake, struct hd_bytes name, struct hd_bytes file,
                              int64_t line)
{
    const struct hd_frame frame = {hd_intake_function(intake, name, hd_bytes_of(""), file, 0),
                                   line > 0 && line <= INT32_MAX ? line : 0};
    return hd_intake_location(intake, 0, 0, &frame, 1);
}

uint32_t hd_intake_stack(struct hd_intake *intake, uint32_t root, const uint32_t *locations,
                         size_t count)
{
    size_t first = 0;
    if (!count)
        return hd_builder_synthetic_path(intake->builder, root, HD_UNKNOWN_NAME);
    if (count > HD_DEEPEST_STACK) {
        hd_count_flaws(intake, "truncated_stack", HD_NOTE, 1, HD_TOO_DEEP_MESSAGE);
        root = hd_builder_synthetic_path(intake->builder, 0, HD_TRUNCATED_NAME);
        first = count - HD_DEEPEST_STACK;
    }
    for (; first < count; first++)
        root = hd_builder_path(intake->builder, root, locations[first]);
    return root;
}

void hd_intake_sample(struct hd_intake *intake, int64_t time, struct hd_context context,
                      int64_t value)
{
    struct hd_builder *builder = intake->builder;
    time = HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME);
    hd_builder_point(builder, time, context, (struct hd_amount){value, 1});
    if (!intake->samples_metric)
        intake->samples_metric =
            hd_builder_metric(builder, hd_bytes_of(HD_SAMPLES_METRIC), "count", HD_METRIC_SAMPLED);
    // With no count it is no further moment of the timeline.
    if (context.metric != intake->samples_metric) {
        context.metric = intake->samples_metric;
        hd_builder_point(builder, time, context, (struct hd_amount){1, 0});
    }
    hd_builder_spill_totals(builder);
    intake->end = HD_MAX(intake->end, time);
    intake->records++;
}
