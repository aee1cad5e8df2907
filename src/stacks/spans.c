#include "stacks/spans.h"

#include "stacks/regions.h"

void hd_spans_abandon(struct hd_spans *spans, int64_t time)
{
    spans->has_gap = true;
    spans->calls.count = spans->timed.count = 0;
    while (hd_lane_depth(spans->lane))
        hd_lane_leave(spans->lane, time);
}

void hd_spans_close(struct hd_spans *spans, int64_t time)
{
    if (!spans->lane)
        return;
    hd_report_open_regions(spans->lane, time, 0);
    hd_lane_destroy(spans->lane, time);
    hd_dict_deinit(&spans->owed_ends.dict);
    free(spans->calls.at);
    free(spans->timed.at);
    *spans = (struct hd_spans){0};
}
