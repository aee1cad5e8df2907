#include "store/model.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

void hd_readings_add(struct hd_readings *into, const struct hd_readings *more)
{
    if (!into->count) {
        *into = *more;
        return;
    }
    into->count = hd_add(into->count, more->count);
    into->sum += more->sum;
    into->least = HD_MIN(into->least, more->least);
    into->most = HD_MAX(into->most, more->most);
    if (more->last_time >= into->last_time) {
        into->last_time = more->last_time;
        into->last = more->last;
    }
}

const char *hd_track_kind_name(uint32_t kind)
{
    static const char *const names[] = {"rank",      "process", "thread", "fiber",
                                        "processor", "memory",  "channel"};
    return kind < HD_COUNT(names) ? names[kind] : "other";
}

const char *hd_function_kind_name(uint32_t kind)
{
    static const char *const names[] = {"function",  "region", "mark",     "synthetic", "task",
                                        "construct", "wait",   "variable", "mpi"};
    return kind < HD_COUNT(names) ? names[kind] : "other";
}

bool hd_is_synthetic_name(const char *name)
{
    static const char *const names[] = {HD_TRUNCATED_NAME, HD_UNSAMPLED_NAME, HD_KERNEL_NAME,
                                        HD_OVERHEAD_NAME,  HD_UNKNOWN_NAME,   HD_DEEPER_NAME,
                                        HD_GENERATED_NAME};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

void hd_sort_labels(struct hd_label *labels, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct hd_label label = labels[i];
        size_t place = i;
        for (; place && labels[place - 1].key > label.key; place--)
            labels[place] = labels[place - 1];
        labels[place] = label;
    }
}
