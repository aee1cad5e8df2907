// Where a timeline was cut: what took most of each epoch on each track.
#include "base/clock.h"
#include "serve/indexer.h"

enum { NAMED_PARTS = 5 };

struct part {
    uint32_t track, metric, name, end_of_key;
    int64_t amount;
};

struct hd_epoch_totals {
    struct hd_range epoch;
    HD_DICT(struct part) parts;
};

static int compare_parts(const void *a, const void *b)
{
    const struct part *one = a, *other = b;
    return one->track != other->track     ? HD_COMPARE(one->track, other->track)
           : one->metric != other->metric ? HD_COMPARE(one->metric, other->metric)
           : one->amount != other->amount ? HD_COMPARE(other->amount, one->amount)
                                          : HD_COMPARE(one->name, other->name);
}

static void add_parts(struct hd_indexer *indexer, const struct part *parts, size_t count)
{
    const struct hd_range epoch = indexer->totals->epoch;
    struct hd_row *row = hd_row_of(indexer, parts->track, HD_ROW_TOTALS, parts->metric);
    int64_t all = 0, rest = 0;
    for (size_t i = 0; i < count; i++) {
        all = hd_add(all, parts[i].amount);
        rest = hd_add(rest, i < NAMED_PARTS ? 0 : parts[i].amount);
    }
    for (size_t i = 0; i < HD_MIN(count, NAMED_PARTS + 1); i++) {
        const struct hd_look_entry look = {
            .name = i < NAMED_PARTS ? parts[i].name : hd_indexer_string(indexer, HD_OTHER_NAME)};
        hd_add_box(indexer, row, i,
                   hd_one_box(epoch.start, epoch.end, i < NAMED_PARTS ? parts[i].amount : rest,
                              hd_look_of(indexer, look, "total")));
    }
    const uint32_t worker = indexer->tracks[parts->track].worker;
    if (worker && indexer->evidence != HD_BY_WORK &&
        (parts->metric == indexer->sampled_metric) == (indexer->evidence == HD_BY_SAMPLES))
        hd_add_busy_time(indexer, worker, epoch, all);
}

static void end_epoch(struct hd_indexer *indexer)
{
    struct hd_epoch_totals *totals = indexer->totals;
    struct part *parts = totals->parts.at + 1;
    const size_t count = totals->parts.count - 1;
    qsort(parts, count, sizeof *parts, compare_parts);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && parts[end].track == parts[first].track &&
               parts[end].metric == parts[first].metric)
            end++;
        add_parts(indexer, parts + first, end - first);
    }
    hd_dict_clear(&totals->parts.dict);
}

void hd_index_total(void *state, struct hd_range epoch, const struct hd_context *context,
                    struct hd_amount amount)
{
    struct hd_indexer *indexer = state;
    const struct hd_run *run = indexer->run;
    const struct hd_metric *metric = &run->metrics.at[context->metric];
    const uint32_t path = hd_context_path(context);
    if (!path || amount.value <= 0 || epoch.start >= epoch.end ||
        (strcmp(hd_run_text(run, metric->name), HD_CPU_METRIC) != 0 &&
         strcmp(hd_run_text(run, metric->name), HD_TIME_METRIC) != 0))
        return;
    if (!indexer->totals) {
        HD_AUTO_FREE struct hd_epoch_totals *made = hd_allocate(1, sizeof *made);
        if (!made || !HD_DICT_INIT(made->parts, end_of_key))
            return;
        indexer->totals = HD_MOVE(made);
    }
    struct hd_epoch_totals *totals = indexer->totals;
    if (totals->epoch.start != epoch.start || totals->epoch.end != epoch.end)
        end_epoch(indexer);
    totals->epoch = epoch;
    struct part *part =
        hd_dict_entry(&totals->parts.dict, (uint32_t[]){context->track, context->metric,
                                                        hd_leaf_function(run, path)->name});
    part->amount = hd_add(part->amount, amount.value);
}

void hd_end_totals(struct hd_indexer *indexer)
{
    if (!indexer->totals)
        return;
    end_epoch(indexer);
    hd_dict_deinit(&indexer->totals->parts.dict);
    free(HD_MOVE(indexer->totals));
}
