#include "store/model.h"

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
