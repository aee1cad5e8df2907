// Nests the slices of one track.
#include "import/trace/timeline.h"
#include "store/lane.h"

enum { ROUNDING = 2 }; // Nanoseconds by which a child may outlast its parent.
#define OPEN INT64_MAX

struct open_slice {
    int64_t end, first_end; // The latter among it and those around it.
    uint32_t location, labels;
};

/** A beginning that has the same time as a whole slice. Only its end tells which holds which. */
struct tie {
    uint64_t serial;
    int64_t end;
};

struct waiting_slice {
    struct hd_slice slice;
    size_t order;
};

struct nester {
    struct hd_timeline *timeline;
    struct hd_lane *lane;
    HD_VECTOR(struct open_slice) open;
    HD_VECTOR(struct waiting_slice) waiting; // Whole slices of the current time.
    size_t entered;                          // Of those.
    bool is_sorted, is_new_visit;
    uint32_t time_metric;
    size_t room; // For steps of the lane's pen.
    HD_VECTOR(struct tie) ties;
    hd_id_vector open_ties; // While they are looked for: for each open slice its place among those,
                            // plus 1, or 0.
    size_t next_tie;
    uint64_t beginnings;
    hd_id_vector labels; // By beginning, if any end has some.
    int64_t now, last_whole;
    int64_t crossed, surplus;
};

static void find_ties(void *state, const struct hd_slice *slice)
{
    struct nester *nester = state;
    if (slice->kind == HD_SLICE_WHOLE) {
        nester->last_whole = slice->time;
    } else if (slice->kind == HD_SLICE_BEGIN) {
        const bool is_tied = slice->time == nester->last_whole &&
                             HD_PUSH(nester->ties, (struct tie){nester->beginnings, OPEN});
        HD_PUSH(nester->open_ties, is_tied ? nester->ties.count : 0);
        nester->beginnings++;
    } else if (slice->kind == HD_SLICE_END && nester->open_ties.count &&
               nester->open_ties.at[--nester->open_ties.count]) {
        nester->ties.at[nester->open_ties.at[nester->open_ties.count] - 1].end = slice->time;
    }
}

static int64_t in_run(const struct nester *nester, int64_t time)
{
    return HD_MIN(time - nester->timeline->earliest, HD_LATEST_TIME);
}

static int64_t first_end(const struct nester *nester)
{
    return nester->open.count ? nester->open.at[nester->open.count - 1].first_end : OPEN;
}

/** Uses one step of it up. */
static inline bool has_room(struct nester *nester)
{
    if (!nester->room && !(nester->room = hd_lane_pen_room(nester->lane)))
        return false;
    nester->room--;
    return true;
}

static inline void show_labels(struct nester *nester, int64_t time, uint32_t labels)
{
    if (labels != nester->lane->labels) {
        hd_lane_show_labels(nester->lane, in_run(nester, time), labels);
        nester->room = 0;
    }
}

/** Before each step: a slice's labels apply to its own time, and to its visit. */
static inline void settle_labels(struct nester *nester, int64_t time)
{
    struct hd_lane *lane = nester->lane;
    if (lane->labels && lane->pen.current->path) {
        if (!nester->time_metric)
            nester->time_metric = hd_builder_metric(lane->builder, hd_bytes_of(HD_TIME_METRIC),
                                                    "ns", HD_METRIC_MEASURED);
        hd_lane_claim_for_labels(
            lane, nester->time_metric,
            (struct hd_amount){HD_MAX(in_run(nester, time) - lane->pen.time, 0),
                               nester->is_new_visit});
    }
    nester->is_new_visit = false;
}

static void enter(struct nester *nester, int64_t time, struct open_slice slice, bool goes_on)
{
    slice.first_end = HD_MIN(slice.end, first_end(nester));
    if (nester->open.count >= HD_MOST_OPEN_SPANS / 2 || !HD_PUSH(nester->open, slice)) {
        hd_count_flaws(
            nester->timeline->intake, "too_large", HD_ERROR, 1,
            "more than 524,288 slices are open at once on one track; further ones are left out");
        return;
    }
    settle_labels(nester, time);
    nester->is_new_visit = !goes_on;
    show_labels(nester, time, slice.labels);
    struct hd_lane *lane = nester->lane;
    const uint32_t parent = hd_lane_node(lane);
    uint32_t *known =
        &nester->timeline->children[(parent * 0x9e3779b1u + slice.location * 0x85ebca6bu) >> 16 &
                                    (HD_KNOWN_CHILDREN - 1)];
    struct hd_span_node *child = &lane->pen.nodes[*known < lane->nodes.count ? *known : 0];
    if (child->parent == parent && child->location == slice.location && !goes_on &&
        has_room(nester)) {
        hd_pen_visit(&lane->pen, in_run(nester, time), child);
        return;
    }
    (goes_on ? hd_lane_resume : hd_lane_enter)(lane, in_run(nester, time),
                                               (struct hd_span_key){slice.location, HD_CALL_KEY},
                                               slice.location);
    *known = hd_lane_node(lane);
    nester->room = 0;
}

/** Those within it go on under its parent. */
static void leave(struct nester *nester, int64_t time, size_t place)
{
    const size_t count = nester->open.count;
    settle_labels(nester, time);
    for (; nester->open.count > place; nester->open.count--) {
        if (has_room(nester))
            hd_pen_leave(&nester->lane->pen, in_run(nester, time));
        else
            hd_lane_leave(nester->lane, in_run(nester, time));
    }
    show_labels(nester, time, place ? nester->open.at[place - 1].labels : 0);
    for (size_t inner = place + 1; inner < count; inner++) {
        const struct open_slice slice = nester->open.at[inner];
        nester->crossed += slice.end - ROUNDING > time;
        if (slice.end - ROUNDING > time && inner - place <= HD_DEEPEST_CROSSING)
            enter(nester, time, slice, true);
    }
}

static void leave_up_to(struct nester *nester, int64_t time)
{
    for (int64_t end; (end = first_end(nester)) <= time;) {
        size_t place = nester->open.count - 1;
        while (nester->open.at[place].end != end)
            place--;
        leave(nester, end, place);
    }
}

static int compare_longest_first(const void *a, const void *b)
{
    const struct waiting_slice *one = a, *other = b;
    return one->slice.value != other->slice.value ? HD_COMPARE(other->slice.value, one->slice.value)
                                                  : HD_COMPARE(one->order, other->order);
}

/** Those that end after a time. */
static void enter_waiting(struct nester *nester, int64_t after)
{
    for (; nester->entered < nester->waiting.count; nester->entered++) {
        const struct hd_slice *slice = &nester->waiting.at[nester->entered].slice;
        if (slice->time + slice->value <= after)
            return;
        leave_up_to(nester, slice->time);
        enter(nester, slice->time,
              (struct open_slice){slice->time + slice->value, 0, slice->subject, slice->labels},
              slice->goes_on);
    }
}

static void take_end(struct nester *nester, const struct hd_slice *slice)
{
    for (size_t place = nester->open.count;
         place-- > 0 && nester->open.count - place <= HD_DEEPEST_CROSSING;) {
        const struct open_slice *open = &nester->open.at[place];
        if (open->end == OPEN && hd_may_end(nester->timeline, slice, open->location)) {
            leave(nester, slice->time, place);
            return;
        }
    }
    nester->surplus++;
}

static void take_point(struct nester *nester, const struct hd_slice *slice)
{
    struct hd_intake *intake = nester->timeline->intake;
    const int64_t time = in_run(nester, slice->time);
    struct hd_context context = {.track = nester->lane->track,
                                 .span = nester->lane->pen.current->path,
                                 .labels = slice->labels};
    if (slice->kind == HD_SLICE_READING) {
        double reading;
        memcpy(&reading, &slice->value, sizeof reading);
        context.metric = slice->subject;
        hd_builder_reading(intake->builder, time, context, reading);
    } else if (slice->kind == HD_SLICE_SAMPLE) {
        context.stack = slice->subject;
        context.metric = hd_builder_metric(
            intake->builder, hd_bytes_of(slice->value ? HD_CPU_METRIC : HD_SAMPLES_METRIC),
            slice->value ? "ns" : "count", HD_METRIC_SAMPLED);
        hd_intake_sample(intake, time, context, slice->value ? slice->value : 1);
    } else {
        context.metric = hd_builder_metric(intake->builder, hd_bytes_of(HD_MARKS_METRIC), "count",
                                           HD_METRIC_MEASURED);
        context.span = hd_builder_path(intake->builder, context.span, slice->subject);
        hd_builder_point(intake->builder, time, context, (struct hd_amount){1, 1});
    }
}

static void sort_waiting(struct nester *nester)
{
    if (nester->waiting.count > 1 && !nester->is_sorted)
        HD_SORT(nester->waiting, compare_longest_first);
    nester->is_sorted = true;
}

static void end_moment(struct nester *nester)
{
    sort_waiting(nester);
    enter_waiting(nester, INT64_MIN);
    nester->waiting.count = nester->entered = 0;
    nester->is_sorted = false;
}

static __attribute__((flatten)) void take(void *state, const struct hd_slice *slice)
{
    struct nester *nester = state;
    if (slice->time != nester->now) {
        end_moment(nester);
        leave_up_to(nester, nester->now = slice->time);
    }
    if (slice->kind == HD_SLICE_WHOLE) {
        HD_PUSH(nester->waiting, (struct waiting_slice){*slice, nester->waiting.count});
    } else if (slice->kind == HD_SLICE_BEGIN) {
        const struct tie *tie =
            nester->next_tie < nester->ties.count &&
                    nester->ties.at[nester->next_tie].serial == nester->beginnings
                ? &nester->ties.at[nester->next_tie++]
                : NULL;
        const uint32_t labels = nester->beginnings < nester->labels.count
                                    ? nester->labels.at[nester->beginnings]
                                    : slice->labels;
        nester->beginnings++;
        if (tie && tie->end > slice->time) {
            sort_waiting(nester);
            enter_waiting(nester, tie->end);
        }
        enter(nester, slice->time, (struct open_slice){OPEN, 0, slice->subject, labels},
              slice->goes_on);
    } else if (slice->kind == HD_SLICE_END) {
        take_end(nester, slice);
    } else {
        take_point(nester, slice);
        hd_builder_spill_totals(nester->lane->builder);
    }
}

void hd_nest_batches(struct hd_timeline *timeline, const struct hd_slice_batch *batches,
                     size_t count)
{
    struct hd_intake *intake = timeline->intake;
    struct nester nester = {timeline, hd_lane_create(intake->builder, batches->strand / 2, 0),
                            .now = INT64_MIN, .last_whole = INT64_MIN};
    if (!nester.lane)
        return;
    if (batches->strand != batches[count - 1].strand)
        hd_merge_batches(batches, count, find_ties, &nester);
    if (timeline->has_labelled_ends)
        nester.labels = hd_labels_of_beginnings(timeline, batches, count);
    nester.beginnings = 0;
    hd_merge_batches(batches, count, take, &nester);
    end_moment(&nester);
    leave_up_to(&nester, timeline->latest);
    hd_count_flaws(intake, "missing_end", HD_NOTE, (int64_t)nester.open.count,
                   "a slice is never ended, and counts up to the end of the trace");
    hd_count_flaws(intake, "crossed_end", HD_NOTE, nester.crossed,
                   "a slice ends before one within it, which goes on without it");
    hd_count_flaws(intake, "surplus_end", HD_NOTE, nester.surplus,
                   "a slice is ended that is not open");
    while (nester.open.count)
        leave(&nester, timeline->latest, nester.open.count - 1);
    hd_lane_destroy(nester.lane, nester.lane->pen.time);
    free(nester.open.at);
    free(nester.waiting.at);
    free(nester.ties.at);
    free(nester.labels.at);
    free(nester.open_ties.at);
}
