#include "import/pprof/legacy.h"

bool hd_legacy_init(struct hd_profile *profile, struct hd_intake *intake)
{
    return hd_profile_init(profile, intake) && HD_PUSH(profile->strings, hd_bytes_of(""));
}

uint64_t hd_legacy_string(struct hd_profile *profile, const char *text)
{
    return hd_profile_add_string(profile, hd_bytes_of(text));
}

void hd_legacy_add_type(struct hd_profile *profile, const char *name, const char *unit)
{
    const uint64_t first = hd_legacy_string(profile, name);
    HD_PUSH(profile->types, (struct hd_profile_type){first, hd_legacy_string(profile, unit)});
}

/** The latest line "name=value", for which later ones have "$name". */
struct variable {
    struct hd_buffer name, value;
};

static void variable_deinit(struct variable *variable)
{
    hd_buffer_deinit(&variable->name);
    hd_buffer_deinit(&variable->value);
}

static uint64_t file_string(struct hd_profile *profile, struct hd_bytes file,
                            struct variable *variable)
{
    HD_AUTO_BUFFER struct hd_buffer path = {0};
    if (variable->name.count && hd_take(&file, hd_buffer_text(&variable->name)))
        hd_buffer_print(&path, "%s", hd_buffer_text(&variable->value));
    hd_buffer_append(&path, file.data, file.size);
    return hd_legacy_string(profile, hd_buffer_text(&path));
}

/** As /proc has it, or "start-end: file". */
static bool parse_mapping(struct hd_profile *profile, struct hd_bytes line,
                          struct variable *variable, struct hd_profile_mapping *mapping)
{
    if (!hd_take_number(&line, 16, &mapping->start) || !hd_take(&line, "-") ||
        !hd_take_number(&line, 16, &mapping->limit))
        return false;
    struct hd_bytes file;
    if (hd_take(&line, ":")) {
        file = hd_take_word(&line);
        mapping->is_defined = true;
    } else {
        mapping->is_defined = hd_holds(hd_take_word(&line), "x");
        hd_take_number(&line, 16, &mapping->offset);
        hd_take_word(&line); // The device.
        hd_take_number(&line, 10, &mapping->inode);
        file = hd_trimmed(line);
    }
    mapping->file = mapping->is_defined ? file_string(profile, file, variable) : 0;
    return true;
}

static bool is_library(struct hd_bytes file)
{
    return !file.size || *file.data == '[' || hd_holds(file, ".so");
}

void hd_read_memory_map(struct hd_profile *profile)
{
    HD_AUTO_VECTOR HD_VECTOR(struct hd_profile_mapping) all = {0};
    HD_AUTO(variable_deinit) struct variable variable = {0};
    for (struct hd_bytes line; hd_next_line(profile->intake, &line);) {
        struct hd_profile_mapping mapping = {0};
        line = hd_trimmed(line);
        if (line.size && !profile->intake->line_is_ended && !hd_ends(line, ":"))
            hd_flaw(profile->intake, "truncated", HD_NOTE, (int64_t)profile->intake->line_offset,
                    "the memory map ends without a newline, so it may be cut short, and names may "
                    "be missing");
        if (parse_mapping(profile, line, &variable, &mapping)) {
            mapping.id = mapping.start + 1; // Not 0, and in order.
            if (mapping.is_defined)
                HD_PUSH(all, mapping);
        } else if (hd_holds(line, "=")) {
            const struct hd_bytes name = hd_take_until(&line, '=');
            variable.name.count = variable.value.count = 0;
            hd_buffer_print(&variable.name, "$%.*s", (int)name.size, name.data);
            hd_buffer_append(&variable.value, line.data, line.size);
        } else if (line.size && !hd_ends(line, ":") && !hd_begins(line, "---")) {
            hd_flaw(profile->intake, "ignored", HD_NOTE, (int64_t)profile->intake->line_offset,
                    "a line of the memory map is no mapping, and is skipped");
        }
    }
    HD_SORT(all, hd_compare_leading_u64);
    for (int libraries = 0; libraries < 2; libraries++) // The program comes first.
        HD_EACH(mapping, all)
            if (is_library(hd_profile_string(profile, mapping->file)) == libraries)
                *(struct hd_profile_mapping *)hd_dict_entry(&profile->mappings.dict, mapping) =
                    *mapping;
    for (size_t place = 1; place < profile->locations.count; place++) {
        struct hd_profile_location *location = &profile->locations.at[place];
        const size_t below = hd_count_at_most(all.at, all.count, sizeof *all.at, location->id + 1);
        location->address = location->id;
        location->mapping =
            all.at && below && location->id < all.at[below - 1].limit ? all.at[below - 1].id : 0;
        location->is_defined = true;
    }
}
