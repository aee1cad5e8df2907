// From a counter's name to its event. Where cores are of several kinds, each kind has a unit of its
// own in sysfs, which lists its CPUs.
#include "base/bytes.h"
#include "base/counter_names.h"
#include "base/file.h"
#include "collect/cpu_lists.h"
#include "collect/perf_counters.h"

#include <glob.h>

/** Stands in for /sys in tests. */
#define SYSFS_VARIABLE "HEDDLE_SYSFS"

static bool read_in(const char *unit, const char *folder, struct hd_bytes name,
                    struct hd_buffer *text)
{
    HD_AUTO_FREE char *path = hd_format("%s/%s%.*s", unit, folder, (int)name.size, name.data);
    return path && !hd_holds(name, "/") && hd_read_file(path, text);
}

/** The folder of the unit that counts on that CPU, for the caller to free. */
static char *unit_of(int cpu, bool *is_one_of_several)
{
    HD_AUTO_FREE char *all =
        hd_format("%s/bus/event_source/devices/*", getenv(SYSFS_VARIABLE) ?: "/sys");
    HD_AUTO(globfree) glob_t units = {0};
    HD_AUTO_BUFFER struct hd_buffer cpus = {0};
    char *found = NULL;
    *is_one_of_several = false;
    if (!all || glob(all, 0, NULL, &units) != 0)
        return NULL;
    for (size_t i = 0; i < units.gl_pathc; i++) {
        const char *unit = units.gl_pathv[i];
        const bool has_list = read_in(unit, "", hd_bytes_of("cpus"), &cpus),
                   is_right = has_list ? hd_cpu_list_holds(hd_buffer_bytes(&cpus), cpu)
                                       : strcmp(hd_base_name(unit), "cpu") == 0;
        *is_one_of_several |= has_list && !is_right;
        if (is_right && !found)
            found = hd_format("%s", unit);
    }
    return found;
}

/** `format` is such as "config:0-7,32-35": where the value's bits go, from the lowest on. */
static bool place_bits(struct hd_bytes format, uint64_t value, struct perf_event_attr *event)
{
    const struct hd_bytes field = hd_take_until(&format, ':');
    __u64 *word = hd_is(field, "config")    ? &event->config
                  : hd_is(field, "config1") ? &event->config1
                  : hd_is(field, "config2") ? &event->config2
                                            : NULL;
    for (int bit = 0; word && bit < 64; bit++) {
        if (hd_cpu_list_holds(format, bit)) {
            *word |= (value & 1) << bit;
            value >>= 1;
        }
    }
    return word && !value;
}

/** The unit has a file for it, such as "event=0x3c,umask=1,edge". */
static bool describe_by_unit(const char *unit, struct hd_bytes name, struct perf_event_attr *event)
{
    HD_AUTO_BUFFER struct hd_buffer terms = {0};
    HD_AUTO_BUFFER struct hd_buffer format = {0};
    event->config = event->config1 = event->config2 = 0;
    if (!read_in(unit, "events/", name, &terms))
        return false;
    for (struct hd_bytes rest = hd_trimmed(hd_buffer_bytes(&terms)); rest.size;) {
        struct hd_bytes term = hd_take_until(&rest, ',');
        const struct hd_bytes key = hd_take_until(&term, '=');
        uint64_t value = 1;
        if ((term.size && !hd_is_number(term, hd_begins(term, "0x") ? 16 : 10, &value)) ||
            !read_in(unit, "format/", key, &format) ||
            !place_bits(hd_buffer_bytes(&format), value, event))
            return false;
    }
    return true;
}

bool hd_describe_counter(const char *name, int cpu, struct perf_event_attr *event)
{
    const struct hd_counter_name *known = hd_find_counter_name(name);
    bool is_one_of_several;
    HD_AUTO_FREE char *unit = unit_of(cpu, &is_one_of_several);
    HD_AUTO_FREE char *type_path = unit ? hd_format("%s/type", unit) : NULL;
    int64_t type = PERF_TYPE_RAW;
    if (type_path)
        hd_read_number(type_path, &type);
    event->type = type;
    bool is_listed = unit && describe_by_unit(unit, hd_bytes_of(known ? known->name : name), event);
    for (struct hd_bytes others = hd_bytes_of(known && unit ? known->others : ""), other;
         !is_listed && (other = hd_take_word(&others)).size;)
        is_listed = describe_by_unit(unit, other, event);
    if (is_listed)
        return true;
    uint64_t raw = 0;
    const bool is_raw = *name == 'r' && hd_is_number(hd_bytes_of(name + 1), 16, &raw);
    event->config1 = event->config2 = 0;
    event->type = known ? known->type : type;
    event->config = !known ? raw
                           : known->config | (known->type != PERF_TYPE_SOFTWARE && is_one_of_several
                                                  ? (uint64_t)type << 32
                                                  : 0);
    return known || is_raw;
}
