// What Caliper's attributes mean, by their names.
#include "import/caliper/reader.h"

/** Own times come first. Those of a spot file are sums over ranks, or failing that their mean. */
static const char *const times[] = {
    "time.duration.ns",
    "time.duration",
    "sum#time.duration.ns",
    "sum#time.duration",
    "sum#sum#time.duration.ns",
    "sum#sum#time.duration",
    "scale#sum#time.duration.ns",
    "sum#scale#sum#time.duration.ns",
    "scount",
    "time",
    "sum#inclusive#sum#time.duration",
    "inclusive#sum#time.duration",
    "avg#inclusive#sum#time.duration",
};

static const struct {
    const char *name;
    enum hd_cali_meaning meaning;
} known[] = {
    {"mpi.rank", HD_MEANS_RANK},
    {"pthread.id", HD_MEANS_THREAD},
    {"source.function#callpath.address", HD_MEANS_CALLER},
    {"source.function#cali.sampler.pc", HD_MEANS_FUNCTION},
    {"time.offset.ns", HD_MEANS_OFFSET},
    {"time.offset", HD_MEANS_OFFSET},
    {"sum#rc.count", HD_MEANS_CALLS},
    {"sum#sum#rc.count", HD_MEANS_CALLS},
    {"sum#region.count", HD_MEANS_CALLS},
    {"sum#sum#region.count", HD_MEANS_CALLS},
    {"Calls", HD_MEANS_CALLS},
    {"Visits", HD_MEANS_CALLS},
    {"count", HD_MEANS_COUNT},
    {"region.count", HD_MEANS_NOTHING},
    {"Node order", HD_MEANS_NOTHING},
    {"pthread.is_master", HD_MEANS_NOTHING},
    {"spot.channel", HD_MEANS_NOTHING},
    {"cali.sampler.pc", HD_MEANS_NOTHING},
    {"callpath.address", HD_MEANS_NOTHING},
};

static bool is_result(struct hd_bytes name)
{
    static const char *const operations[] = {"sum#",       "min#",   "max#",   "avg#",
                                             "inclusive#", "scale#", "ratio#", "percent_total#"};
    for (size_t i = 0; i < HD_COUNT(operations); i++)
        if (hd_begins(name, operations[i]))
            return true;
    return false;
}

static enum hd_cali_meaning meaning_of(struct hd_bytes name, uint64_t properties)
{
    for (size_t i = 0; i < HD_COUNT(known); i++)
        if (hd_is(name, known[i].name))
            return known[i].meaning;
    if (hd_begins(name, "event.begin#"))
        return HD_MEANS_BEGIN;
    if (hd_begins(name, "event.end#"))
        return HD_MEANS_END;
    if (properties & (HD_CALI_IS_HIDDEN | HD_CALI_IS_GLOBAL) || hd_begins(name, "event.set#") ||
        hd_begins(name, "cali.") || hd_begins(name, "scount#") ||
        hd_holds(name, "aggregate.slot") || hd_ends(name, "#callpath.address"))
        return HD_MEANS_NOTHING;
    if (properties & HD_CALI_IS_NESTED)
        return HD_MEANS_REGION;
    return properties & HD_CALI_IS_SUMMED || is_result(name) || hd_begins(name, "time.")
               ? HD_MEANS_METRIC
               : HD_MEANS_LABEL;
}

static void choose_unit(struct hd_cali_key *key, struct hd_bytes name, struct hd_bytes unit)
{
    static const struct {
        const char *theirs, *ours;
        int shift;
    } units[] = {{"sec", "ns", 9},  {"msec", "ns", 6},  {"usec", "ns", 3},
                 {"nsec", "ns", 0}, {"MB", "bytes", 6}, {"Byte", "bytes", 0}};
    const bool is_time = key->meaning == HD_MEANS_TIME || key->meaning == HD_MEANS_OFFSET ||
                         hd_holds(name, "time.duration") || hd_holds(name, "time.inclusive");
    key->unit = is_time ? "ns" : "count";
    key->shift = !is_time                                            ? 0
                 : hd_holds(name, "scale#") || hd_is(name, "scount") ? 9
                 : hd_ends(name, ".ns")                              ? 0
                                                                     : -1;
    for (size_t i = 0; i < HD_COUNT(units); i++) {
        if (hd_is(unit, units[i].theirs)) {
            key->unit = units[i].ours;
            key->shift = units[i].shift;
        }
    }
}

uint32_t hd_cali_add_key(struct hd_cali_reader *reader, struct hd_bytes name, uint64_t properties,
                         struct hd_bytes unit)
{
    struct hd_cali_key key = {
        hd_builder_string(reader->intake->builder, name), meaning_of(name, properties),
        .is_inclusive = hd_holds(name, "inclusive#") || hd_ends(name, "(inc)")};
    for (uint32_t i = 0; i < HD_COUNT(times) && key.meaning != HD_MEANS_REGION; i++) {
        if (hd_is(name, times[i]) && (key.meaning == HD_MEANS_METRIC || !hd_is(name, "time"))) {
            key.meaning = HD_MEANS_TIME;
            key.preference = i;
        }
    }
    choose_unit(&key, name, unit);
    return HD_PUSH(reader->keys, key) ? reader->keys.count - 1 : 0;
}

bool hd_cali_amount(struct hd_cali_reader *reader, struct hd_cali_entry entry, int64_t *amount)
{
    struct hd_cali_key *key = &reader->keys.at[entry.key];
    entry.value = hd_trimmed(entry.value);
    struct hd_bytes text = entry.value;
    // Older files do not say. Their microseconds are whole, and their seconds are not.
    if (key->shift < 0 && hd_take_decimal(&text, 6, amount) && *amount) {
        key->shift = *amount % 1000000 ? 9 : 3;
        hd_flaw(reader->intake, "mended", HD_NOTE, HD_NO_OFFSET,
                "its times have no unit, and are taken to be %sseconds",
                key->shift == 3 ? "micro" : "");
    }
    return hd_take_decimal(&entry.value, HD_MAX(key->shift, 0), amount) && !entry.value.size;
}
