// events.h: what perf's two forms share.
#pragma once
#include "import/intake.h"

/**
 * From a name such as "cycles:u" or "cpu/branch-misses,period=50/". perf's two clocks measure the
 * same, so only the first to come is `cpu`. `clock` remembers which, and starts as 0.
 */
uint32_t hd_perf_metric(struct hd_intake *intake, struct hd_bytes event, char *clock);

/** The set with the label "event". */
uint32_t hd_perf_labels(struct hd_intake *intake, struct hd_bytes event);

#define HD_PERF_LOST_MESSAGE "perf lost records, since it could not keep up"
#define HD_BRANCHES_MESSAGE                                                                       \
    "its hardware trace is not decoded; give heddle the output of `perf script --ns --itrace=be " \
    "-F pid,tid,time,flags,ip,addr,sym,symoff,dso`"
