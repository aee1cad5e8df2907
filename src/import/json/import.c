// Tells which format a JSON file has, by its members.
#include "import/json/formats.h"
#include "store/content.h"

static bool claims(const struct hd_foreign_file *file)
{
    struct hd_bytes rest = hd_trimmed(file->start);
    const bool is_array = hd_take(&rest, "["), is_object = !is_array && hd_take(&rest, "{");
    rest = hd_trimmed(rest);
    if (is_array ? rest.size && *rest.data != '{' && *rest.data != ']'
                 : !is_object || !hd_begins(rest, "\""))
        return false;
    return file->is_named || hd_holds(rest, "\"traceEvents\"") || hd_holds(rest, "\"ph\"") ||
           hd_holds(rest, "\"callFrame\"") || hd_holds(rest, "speedscope.app");
}

/** Some writers put an event on each line, and no array around them. */
static bool begins_with_event(const struct hd_json *json)
{
    struct hd_bytes start = {json->at, json->end - json->at};
    const struct hd_bytes line = hd_take_until(&start, '\n');
    return hd_holds(line, "\"ph\"") && !hd_holds(line, "\"traceEvents\"") &&
           (hd_begins(hd_trimmed(start), "{") || hd_ends(hd_trimmed(line), "},"));
}

static const char *read_object(struct hd_json *json, struct hd_timeline *timeline)
{
    HD_AUTO(hd_v8_profile_deinit) struct hd_v8_profile v8 = {0};
    HD_AUTO(hd_speedscope_deinit) struct hd_speedscope speedscope = {0};
    bool has_events = false;
    if (!HD_DICT_INIT(v8.nodes, parent))
        return NULL;
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "traceEvents")) {
            has_events = true;
            if (hd_json_enter(json, '['))
                hd_read_chrome_events(json, timeline, false);
            else
                hd_json_tell_failure(json, hd_json_offset(json), "its JSON");
            if (json->state ||
                (!hd_json_peek(json) && json->intake->has_errors)) // That has been told.
                return "Chrome trace";
        } else if (has_events || (!hd_read_v8_member(json, &v8, key) &&
                                  !hd_read_speedscope_member(json, &speedscope, key))) {
            hd_json_skip(json);
        }
    }
    const bool is_v8 = !has_events && v8.nodes.count > 1 && v8.has_frames;
    if (!has_events && !is_v8 && !speedscope.frames.count && !json->state)
        return NULL;
    hd_json_tell_failure(json, hd_json_offset(json), "its JSON");
    if (is_v8)
        hd_convert_v8_profile(json->intake, &v8);
    else if (!has_events)
        hd_convert_speedscope(timeline, &speedscope);
    return has_events ? "Chrome trace" : is_v8 ? "V8 CPU profile" : "speedscope";
}

static void read_json(struct hd_intake *intake)
{
    HD_AUTO_TIMELINE struct hd_timeline timeline;
    HD_AUTO(hd_json_deinit) struct hd_json json;
    hd_json_init(&json, intake);
    if (!hd_timeline_init(&timeline, intake))
        return;
    const char *format = "Chrome trace";
    const bool is_array = hd_json_peek(&json) == '[';
    json.at += is_array;
    if (is_array || begins_with_event(&json))
        hd_read_chrome_events(&json, &timeline, true);
    else
        format = read_object(&json, &timeline);
    if (format && !intake->has_errors && hd_json_peek(&json))
        hd_flaw(intake, "corrupt", HD_ERROR, (int64_t)hd_json_offset(&json),
                "more follows the end of the JSON, and is not read");
    if (format)
        hd_intake_tell_format(intake, format);
    else
        hd_flaw(intake, "foreign", HD_ERROR, HD_NO_OFFSET, HD_FOREIGN_MESSAGE,
                hd_guess_content(hd_bytes_of("{")));
    hd_finish_timeline(&timeline);
}

const struct hd_importer hd_json_importer = {.claims = claims, .read = read_json};
