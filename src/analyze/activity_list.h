// activity_list.h: the activities of any run, filtered: those that its files hold, and for other
// files what their tasks, spans and messages give.
#pragma once
#include "analyze/filter.h"
#include "analyze/groups.h"
#include "store/activities.h"

#define HD_KIND(name) (1u << HD_ACTIVITY_##name)

struct hd_activity_list {
    struct hd_run *run;
    struct hd_filter filter;
    struct hd_groups groups;
    unsigned kinds;     // A bit for each that is wanted.
    bool takes_overlap; // All that reach into the range, and not only those that start in it.
    void (*take)(void *state, uint32_t group, const struct hd_activity *activity);
    void *state;
    hd_verdicts names; // By string.
};

#define HD_AUTO_ACTIVITY_LIST HD_AUTO(hd_activity_list_deinit)

/** The caller has set all but the filter and the groups. Patterns choose by name. */
bool hd_list_activities(struct hd_activity_list *list, const struct hd_query *query,
                        struct hd_table *table, struct hd_error *error);
void hd_activity_list_deinit(struct hd_activity_list *list);

/** Tasks, regions and calls: the program's, and if the query asks for them the runtime's. */
unsigned hd_timed_kinds(const struct hd_query *query);
void hd_describe_timed_kinds(struct hd_table *table);

/** The query's range, within the run. */
struct hd_range hd_shown_range(const struct hd_run *run, const struct hd_query *query);
