// traffic.h: what is known of communication even without a timeline: how much went between which
// ranks, and what each thread was last in.
#pragma once
#include "store/run.h"

struct hd_traffic_row {
    struct hd_traffic_key key;
    uint32_t end_of_key;
    struct hd_amount amount;
};

/** Like hd_awaited, but its members are among the traffic's runs. */
struct hd_last_need {
    uint32_t kind;
    int32_t peer, tag;
    uint32_t runs;
    size_t first_run;
    uint64_t group_key, number;
};

struct hd_last_call {
    uint32_t track, site;
    int64_t since;
    size_t first_need;
    uint32_t needs;
    bool is_inside;
};

struct hd_progress {
    uint64_t group_key, process;
    uint64_t collectives;
};

struct hd_traffic {
    struct hd_run *run;
    HD_VECTOR(struct hd_traffic_row) rows;
    HD_VECTOR(struct hd_last_call) last_calls;
    HD_VECTOR(struct hd_last_need) needs;
    HD_VECTOR(struct hd_rank_run) runs;
    HD_VECTOR(struct hd_progress) progress;
};

#define HD_AUTO_TRAFFIC HD_AUTO(hd_traffic_deinit)

/** Needs deinit even if it fails. */
bool hd_traffic_init(struct hd_traffic *traffic, struct hd_run *run, struct hd_error *error);
void hd_traffic_deinit(struct hd_traffic *traffic);
