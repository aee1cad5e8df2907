#include "analyze/rank_list.h"

struct hd_rank_list hd_list_ranks(struct hd_filter *filter)
{
    const struct hd_run *run = filter->run;
    struct hd_rank_list ranks = {0};
    for (uint32_t id = 1; id < run->tracks.count; id++)
        if (run->tracks.at[id].kind != HD_TRACK_RANK && hd_rank_of(run, id) >= 0 &&
            hd_filter_keeps_track(filter, id) &&
            (!ranks.numbers.count ||
             ranks.numbers.at[ranks.numbers.count - 1] != hd_rank_of(run, id)))
            HD_PUSH(ranks.numbers, hd_rank_of(run, id));
    HD_SORT(ranks.numbers, hd_compare_leading_u64);
    size_t kept = 0;
    HD_EACH(number, ranks.numbers)
        if (!kept || ranks.numbers.at[kept - 1] != *number)
            ranks.numbers.at[kept++] = *number;
    ranks.numbers.count = kept;
    for (uint32_t id = 0; id < run->tracks.count; id++) {
        const int64_t rank = hd_rank_of(run, id);
        const size_t place =
            rank < 0 ? 0 : hd_count_at_most(ranks.numbers.at, kept, sizeof rank, rank);
        HD_PUSH(ranks.by_track, id && place && ranks.numbers.at[place - 1] == rank ? place : 0);
    }
    return ranks;
}

void hd_rank_list_deinit(struct hd_rank_list *ranks)
{
    free(ranks->numbers.at);
    free(ranks->by_track.at);
}
