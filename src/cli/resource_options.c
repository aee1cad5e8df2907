#include "cli/resource_options.h"

#include "base/bytes.h"
#include "base/counter_names.h"
#include "base/units.h"
#include "cli/output.h"
#include "collect/perf_counters.h"

static bool take_blocked(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_record_options *)settings)->watches_blocked = true;
}

static bool take_heap(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->watches_heap = true;
    return !value ||
           (hd_parse_size(value, &options->heap_sample) && options->heap_sample <= INT64_C(1)
                                                                                       << 40) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--heap= takes the bytes between two samples, such as 512K, not '%s'", value);
}

static bool take_io(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_record_options *)settings)->watches_io = true;
}

static bool take_counters(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    for (struct hd_bytes rest = hd_bytes_of(value); rest.size;) {
        const struct hd_bytes name = hd_trimmed(hd_take_until(&rest, ','));
        bool is_new = name.size > 0;
        HD_EACH(known, options->counters)
            is_new &= !hd_is(name, *known);
        if (is_new && options->counters.count == HD_MOST_COUNTERS)
            return hd_fail(error, HD_WRONG_CALL, "--counters takes at most %d", HD_MOST_COUNTERS);
        if (is_new && !HD_PUSH(options->counters, hd_copy_text(name.data, name.size)))
            return hd_check_memory(error);
    }
    return (options->counters.count ||
            hd_fail(error, HD_WRONG_CALL,
                    "--counters takes names, as in page-faults,PAPI_TOT_INS")) &&
           hd_check_memory(error);
}

const struct hd_option hd_resource_options[] = {
    {"blocked", 0, NULL, "record time off the CPU: blocked, or ready but preempted", take_blocked},
    {"heap", 0, "[=SIZE]", "record each allocation; or with a size, one in about that many bytes",
     take_heap},
    {"io", 0, NULL, "record reads and writes, by file", take_io},
    {"counters", 0, "LIST", "count these events of the CPU or the kernel; may be repeated",
     take_counters},
    {0},
};

static const char *counter_name(size_t index, struct hd_buffer *description)
{
    (void)description;
    return hd_counter_names[index].name;
}

const struct hd_choices hd_counter_choices = {
    "Counters", "counters", counter_name,
    "PAPI's presets for those, rNNNN for a raw event, and what sysfs lists for the CPU"};

void hd_resource_options_deinit(struct hd_record_options *options)
{
    HD_EACH(name, options->counters)
        free(*name);
    free(options->counters.at);
}
