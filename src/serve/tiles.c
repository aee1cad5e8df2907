// What is drawn of a stretch of time: boxes, and loads.
#include "serve/index.h"

#include <math.h>

struct merger {
    int64_t grain, reached;
    struct hd_box held;
    bool *is_used;
    struct hd_buffer *out;
};

static void put_held(struct merger *merger)
{
    if (!merger->held.count)
        return;
    hd_put_box(merger->out, &merger->held, merger->reached);
    merger->is_used[merger->held.look] = true;
    merger->reached = merger->held.end;
    merger->held.count = 0;
}

static void merge(void *state, const struct hd_box *box)
{
    struct merger *merger = state;
    if (box->end - merger->held.start >= merger->grain)
        put_held(merger);
    hd_box_add(&merger->held, box);
}

void hd_put_strip(const struct hd_index *index, uint32_t strip, struct hd_range range,
                  int64_t grain, bool *is_used, struct hd_buffer *out)
{
    struct merger merger = {.grain = grain, .is_used = is_used, .out = out};
    hd_each_box(&index->file, &index->strips[strip], range, grain, merge, &merger);
    put_held(&merger);
}

struct meter {
    int64_t start;
    int shift;                        // From a time to its step.
    double busy[HD_LOAD_STEPS];       // Of boxes that cover a part of the step.
    double slopes[HD_LOAD_STEPS + 1]; // Changes in that of boxes that cover all of it.
};

/** Busy time is taken to be even within a box, which is either one thing or less than a step. */
static void measure(void *state, const struct hd_box *box)
{
    struct meter *meter = state;
    const int64_t from = HD_MAX(box->start - meter->start, 0),
                  to = HD_MIN(box->end - meter->start, (int64_t)HD_LOAD_STEPS << meter->shift);
    if (from >= to || !box->look)
        return;
    const int64_t first = from >> meter->shift, last = (to - 1) >> meter->shift;
    const double density = (double)box->busy / (double)(box->end - box->start);
    if (first == last) {
        meter->busy[first] += density * (double)(to - from);
        return;
    }
    meter->busy[first] += density * (double)(((first + 1) << meter->shift) - from);
    meter->busy[last] += density * (double)(to - (last << meter->shift));
    meter->slopes[first + 1] += density;
    meter->slopes[last] -= density;
}

void hd_measure_load(const struct hd_index *index, const hd_strip_list *strips, int64_t start,
                     int level, uint8_t load[HD_LOAD_STEPS])
{
    struct meter meter = {.start = start, .shift = level + 1};
    const int64_t step = INT64_C(1) << meter.shift;
    const struct hd_range range = {start, start + step * HD_LOAD_STEPS};
    double count = 0, whole = 0;
    HD_EACH(some, *strips)
        for (int64_t strip = some->first; strip <= some->last; strip++, count++)
            hd_each_box(&index->file, &index->strips[strip], range, step, measure, &meter);
    for (size_t i = 0; i < HD_LOAD_STEPS; i++) {
        whole += meter.slopes[i];
        const double share = (whole + meter.busy[i] / (double)step) / fmax(count, 1);
        load[i] = share > 1e-9 ? fmin(fmax(round(share * HD_FULL_LOAD), 1), HD_FULL_LOAD) : 0;
    }
}
