// rank_list.h: the ranks that pass a filter, numbered without gaps.
#pragma once
#include "analyze/filter.h"

struct hd_rank_list {
    HD_VECTOR(int64_t) numbers; // Ascending.
    hd_id_vector by_track;      // Its rank's place among those plus one, or 0.
};

struct hd_rank_list hd_list_ranks(struct hd_filter *filter);
void hd_rank_list_deinit(struct hd_rank_list *ranks);
