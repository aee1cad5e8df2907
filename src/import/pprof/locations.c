// A profile's locations: follows their ids, mends what is amiss, and names bare addresses.
#include "base/pattern.h"
#include "import/code.h"
#include "import/pprof/profile.h"

struct namer {
    struct hd_profile *profile;
    struct hd_pattern drop, keep;
    char *drop_text, *keep_text;
    struct hd_frame frames[HD_MOST_FRAMES];
    uint32_t names[HD_MOST_FRAMES];
};

static void namer_deinit(struct namer *namer)
{
    hd_pattern_deinit(&namer->drop);
    hd_pattern_deinit(&namer->keep);
    free(namer->drop_text);
    free(namer->keep_text);
}

/** These match whole names. Returns the pattern's text. */
static char *compile(struct hd_profile *profile, struct hd_pattern *pattern, uint64_t string)
{
    enum { LONGEST = 4096 };
    const struct hd_bytes source = hd_profile_string(profile, string);
    char *text = source.size ? hd_format("^(%s)$", source.data) : NULL;
    // Counted repeats and references back could make compiling or matching take for ever.
    const bool is_tame = source.size <= LONGEST && hd_pattern_is_tame(source.data);
    if (text && !(is_tame && hd_pattern_init(pattern, text, &(struct hd_error){0})))
        hd_count_flaws(
            profile->intake, "mended", HD_NOTE, 1,
            "drop_frames or keep_frames is no pattern that heddle can use, so no frame is dropped");
    return text;
}

static bool is_dropped(const struct namer *namer, uint32_t name)
{
    const char *text = hd_builder_bytes(namer->profile->intake->builder, name).data;
    HD_AUTO_FREE char *bare = hd_copy_text(text, hd_length_without_arguments(text));
    return bare && hd_pattern_matches(&namer->drop, bare) &&
           !hd_pattern_matches(&namer->keep, bare);
}

/** pprof takes the first for the program. */
static struct hd_binary *binary_of(struct hd_profile *profile, struct hd_profile_mapping *mapping)
{
    if (!mapping->is_opened) {
        const struct hd_wanted_binary wanted = {
            hd_profile_string(profile, mapping->file).data,
            hd_profile_string(profile, mapping->build_id).data, mapping->inode,
            profile->time > 0 ? profile->time : profile->intake->written_at,
            mapping == profile->mappings.at + 1};
        mapping->binary = hd_foreign_binary(profile->intake, &wanted);
    }
    mapping->is_opened = true;
    return mapping->binary;
}

static uint64_t own_address(const struct hd_profile_mapping *mapping, uint64_t address)
{
    const struct hd_binary *binary = mapping->binary;
    // A mapping from 0 on has the file's own addresses, and a program that lies low was not moved.
    if (!binary || (!mapping->start && !mapping->offset) || address < mapping->start ||
        (binary->fault && mapping->start <= UINT32_MAX))
        return address;
    return address - mapping->start +
           hd_code_address_of(&binary->code, mapping->offset, mapping->limit - mapping->start);
}

static size_t take_lines(struct namer *namer, const struct hd_profile_location *location,
                         uint32_t module)
{
    struct hd_profile *profile = namer->profile;
    struct hd_intake *intake = profile->intake;
    const size_t count = HD_MIN(location->lines, HD_MOST_FRAMES);
    for (size_t i = 0; i < count; i++) {
        const struct hd_profile_line *line =
            &profile->lines.at[location->first_line + location->lines - 1 - i];
        const struct hd_profile_function *function =
            &profile->functions.at[hd_dict_find(&profile->functions.dict, &line->function)];
        if (!function->is_defined)
            hd_count_flaws(intake, "undefined", HD_ERROR, 1,
                           "a line names a function that is not in the profile; it is shown "
                           "as " HD_UNKNOWN_NAME);
        const struct hd_bytes name = hd_profile_string(profile, function->name);
        const struct hd_bytes system_name = hd_profile_string(profile, function->system_name);
        namer->names[i] = hd_builder_string(intake->builder, name);
        namer->frames[i] =
            (struct hd_frame){hd_intake_function(intake, name, system_name,
                                                 hd_profile_string(profile, function->file),
                                                 function->is_defined ? module : 0),
                              line->line <= INT32_MAX ? line->line : 0};
    }
    return count;
}

static struct hd_converted_location convert(struct namer *namer,
                                            const struct hd_profile_location *location)
{
    struct hd_profile *profile = namer->profile;
    struct hd_intake *intake = profile->intake;
    if (!location->is_defined)
        hd_count_flaws(
            intake, "undefined", HD_ERROR, 1,
            "samples name a location that is not in the profile; it is shown as " HD_UNKNOWN_NAME);
    if (!location->lines && !location->address)
        return (struct hd_converted_location){
            .whole = location->is_defined && !location->id
                         ? 0
                         : hd_builder_synthetic(intake->builder, HD_UNKNOWN_NAME)};
    struct hd_profile_mapping *mapping =
        &profile->mappings.at[hd_dict_find(&profile->mappings.dict, &location->mapping)];
    const bool is_mapped =
        mapping->is_defined && (mapping->id || (location->address >= mapping->start &&
                                                location->address < mapping->limit));
    struct hd_binary *binary = is_mapped ? binary_of(profile, mapping) : NULL;
    const uint32_t module = binary ? binary->module : 0;
    const uint64_t address = binary ? own_address(mapping, location->address) : location->address;
    if (!location->lines && !binary)
        return (struct hd_converted_location){
            .whole = hd_builder_add_location(intake->builder, 0, address)};

    const size_t count = location->lines ? take_lines(namer, location, module)
                                         : hd_name_foreign_code(intake, binary, address,
                                                                namer->frames, namer->names);
    size_t kept = 0;
    while (namer->drop.set && kept < count && !is_dropped(namer, namer->names[kept]))
        kept++;
    const bool has_dropped = namer->drop.set && kept < count;
    return (struct hd_converted_location){
        hd_intake_location(intake, module, address, namer->frames, count),
        has_dropped && kept ? hd_intake_location(intake, module, address, namer->frames, kept) : 0,
        has_dropped};
}

struct hd_converted_location *hd_convert_locations(struct hd_profile *profile)
{
    struct hd_converted_location *converted =
        hd_allocate(profile->locations.count, sizeof *converted);
    HD_AUTO(namer_deinit) struct namer namer = {.profile = profile};
    namer.drop_text = compile(profile, &namer.drop, profile->drop_frames);
    namer.keep_text = compile(profile, &namer.keep, profile->keep_frames);
    if (namer.keep_text && !namer.keep.set) // What it would have kept must not be dropped.
        hd_pattern_deinit(&namer.drop);
    for (size_t place = 1; converted && place < profile->locations.count; place++)
        converted[place] = convert(&namer, &profile->locations.at[place]);
    return converted;
}
