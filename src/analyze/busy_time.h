// busy_time.h: how busy each kind of processor was, over time.
//
// A processor is busy while anything runs on it. A thread is busy in the work of the task graph if
// there is one, else by its samples if there are any, else within its spans. Those that never are
// do not count.
#pragma once
#include "analyze/chart.h"
#include "analyze/filter.h"
#include "analyze/groups.h"

struct hd_busy_class {
    uint32_t group, name;
    int64_t workers, busy;
    struct hd_chart chart;
};

struct hd_busy_time {
    struct hd_run *run;
    struct hd_range range;
    struct hd_filter filter;
    struct hd_groups groups;
    HD_DICT(struct hd_busy_class) classes; // By group, and then busiest first.
};

#define HD_AUTO_BUSY_TIME HD_AUTO(hd_busy_time_deinit)

/** Needs deinit even if it fails. */
bool hd_busy_time_init(struct hd_busy_time *busy, struct hd_run *run, const struct hd_query *query,
                       struct hd_error *error);
void hd_busy_time_deinit(struct hd_busy_time *busy);
/** From 0 to 1. */
double hd_busy_part(const struct hd_busy_time *busy, const struct hd_busy_class *class);
/** A row for each class, with its chart. */
void hd_add_busy_section(const struct hd_busy_time *busy, struct hd_table *table,
                         const char *title);
