// A scan by a crew. Each member adds up its files over time, and sends only the sums.
#include "base/clock.h"
#include "store/scan_state.h"
#include "store/shares.h"

enum {
    REPLAYS_ALL = 1,
    IGNORES_TRACKS = 2,
    WANTS_AMOUNTS = 4,
    WANTS_READINGS = 8,
    HAS_RANGES = 16
};

struct sum {
    struct hd_context context;
    uint32_t end_of_key;
    struct hd_amount amount;
};

struct reading {
    struct hd_context context;
    struct hd_readings readings;
};

struct summer {
    struct hd_run *run;
    struct hd_bytes metric_name;
    uint32_t metric; // The last that had the name.
    unsigned flags;
    HD_DICT(struct sum) sums;
    uint32_t recent;
    HD_VECTOR(struct reading) readings;
};

static bool is_wanted(struct summer *summer, uint32_t metric)
{
    if (!summer->metric_name.size || metric == summer->metric)
        return true;
    const struct hd_bytes name =
        hd_interned(&summer->run->strings, summer->run->metrics.at[metric].name);
    if (name.size != summer->metric_name.size ||
        memcmp(name.data, summer->metric_name.data, name.size) != 0)
        return false;
    summer->metric = metric;
    return true;
}

static void add_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct summer *summer = state;
    if (!is_wanted(summer, context->metric))
        return;
    const uint32_t track = summer->flags & IGNORES_TRACKS ? 0 : context->track;
    // Epochs tend to list the same contexts in the same order.
    const struct hd_context *guess =
        ++summer->recent < summer->sums.count ? &summer->sums.at[summer->recent].context : NULL;
    if (!guess || guess->stack != context->stack || guess->span != context->span ||
        guess->track != track || guess->labels != context->labels ||
        guess->metric != context->metric)
        summer->recent = hd_dict_put(&summer->sums.dict,
                                     &(struct hd_context){context->metric, track, context->stack,
                                                          context->span, context->labels});
    struct hd_amount *sum = &summer->sums.at[summer->recent].amount;
    *sum = (struct hd_amount){hd_add(sum->value, amount.value), hd_add(sum->count, amount.count)};
}

/** Not added up: a sum of reals depends on its order. */
static void add_readings(void *state, const struct hd_context *context,
                         const struct hd_readings *readings)
{
    HD_PUSH(((struct summer *)state)->readings, (struct reading){*context, *readings});
}

static void send_sums(struct summer *summer, struct hd_buffer *reply, bool sends)
{
    enum { LONGEST_SUM = 7 * HD_VARINT_MAX };
    const size_t count = sends ? summer->sums.count - 1 : 0;
    hd_buffer_varint(reply, count);
    if (!count || !HD_RESERVE(*reply, reply->count + count * LONGEST_SUM))
        return;
    uint8_t *out = reply->at + reply->count;
    uint32_t track = 0;
    for (const struct sum *sum = summer->sums.at + 1; sum <= summer->sums.at + count; sum++) {
        out = hd_put_varint(out, sum->context.metric);
        out = hd_put_varint(out, hd_zigzag((int64_t)sum->context.track - track));
        out = hd_put_varint(out, sum->context.stack);
        out = hd_put_varint(out, sum->context.span);
        out = hd_put_varint(out, sum->context.labels);
        out = hd_put_varint(hd_put_varint(out, hd_zigzag(sum->amount.value)), sum->amount.count);
        track = sum->context.track;
    }
    reply->count = out - reply->at;
    hd_dict_clear(&summer->sums.dict);
}

void hd_serve_scan(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                   struct hd_buffer *reply)
{
    struct summer summer = {.run = run, .flags = hd_cursor_varint(request, "flags")};
    summer.metric_name = hd_cursor_sized(request, "a metric");
    struct hd_scan scan = {.range = HD_WHOLE_RUN,
                           .replays_all = summer.flags & REPLAYS_ALL,
                           .take_amount = summer.flags & WANTS_AMOUNTS ? add_amount : NULL,
                           .take_readings = summer.flags & WANTS_READINGS ? add_readings : NULL,
                           .state = &summer};
    HD_AUTO(hd_scanner_deinit) struct hd_scanner scanner = {.reader = {.run = run}, .scan = &scan};
    if (summer.flags & HAS_RANGES)
        hd_cursor_take(request, first_source * sizeof scan.range, "the ranges of others");
    for (size_t i = 0;
         (summer.sums.at || HD_DICT_INIT(summer.sums, end_of_key)) && i < run->sources.count; i++) {
        if (summer.flags & HAS_RANGES)
            hd_unpack_item(request, &scan.range, sizeof scan.range);
        hd_scan_source(&scanner, run->sources.at[i]);
        hd_buffer_append(reply, &scan.covered, sizeof scan.covered);
        send_sums(&summer, reply, !(summer.flags & IGNORES_TRACKS) || i + 1 == run->sources.count);
        HD_PACK_VECTOR(reply, summer.readings);
        summer.readings.count = 0;
        if (run->progress)
            run->progress("Adding up", (double)i / (double)run->sources.count);
    }
    hd_dict_deinit(&summer.sums.dict);
    free(summer.readings.at);
}

struct receiver {
    struct hd_run *run;
    struct hd_scan *scan;
};

static inline __attribute__((always_inline)) struct hd_context
shared_context(const struct hd_share_map *map, struct hd_context context)
{
    return (struct hd_context){hd_shared_id(map, HD_RECORD_METRIC, context.metric),
                               hd_shared_id(map, HD_RECORD_TRACK, context.track),
                               hd_shared_id(map, HD_RECORD_PATH, context.stack),
                               hd_shared_id(map, HD_RECORD_PATH, context.span),
                               hd_shared_id(map, HD_RECORD_LABELS, context.labels)};
}

static void take_sums(const struct hd_scan *scan, const struct hd_share_map *map,
                      struct hd_cursor *answer)
{
    struct hd_context own = {0};
    for (size_t left = hd_cursor_varint(answer, "a count"); left; left--) {
        own.metric = hd_cursor_varint(answer, "a metric");
        own.track += hd_cursor_signed(answer, "a track");
        own.stack = hd_cursor_varint(answer, "a stack");
        own.span = hd_cursor_varint(answer, "a span");
        own.labels = hd_cursor_varint(answer, "labels");
        struct hd_amount amount = {.value = hd_cursor_signed(answer, "an amount")};
        amount.count = (int64_t)hd_cursor_varint(answer, "a count");
        const struct hd_context context = shared_context(map, own);
        scan->take_amount(scan->state, &context, amount);
    }
}

static void take_answer(void *state, const struct hd_share_map *map, struct hd_cursor *answer)
{
    const struct receiver *receiver = state;
    struct hd_scan *scan = receiver->scan;
    HD_AUTO_VECTOR HD_VECTOR(struct reading) readings = {0};
    struct hd_range covered;
    for (size_t i = 0; i < map->sources && hd_unpack_item(answer, &covered, sizeof covered); i++) {
        const struct hd_source *source = receiver->run->sources.at[map->first_source + i];
        hd_widen_covered(receiver->run, source, scan, covered);
        take_sums(scan, map, answer);
        readings.count = 0;
        HD_UNPACK(answer, readings);
        HD_EACH(reading, readings) {
            const struct hd_context context = shared_context(map, reading->context);
            reading->readings.last_time =
                hd_run_time(receiver->run, source, reading->readings.last_time);
            scan->take_readings(scan->state, &context, &reading->readings);
        }
    }
}

void hd_scan_shares(struct hd_run *run, struct hd_scan *scan)
{
    const bool has_range = scan->range.start > 0 || scan->range.end < INT64_MAX;
    HD_AUTO_BUFFER struct hd_buffer request = {0};
    hd_buffer_varint(&request, (scan->replays_all ? REPLAYS_ALL : 0) |
                                   (scan->ignores_tracks ? IGNORES_TRACKS : 0) |
                                   (scan->take_amount ? WANTS_AMOUNTS : 0) |
                                   (scan->take_readings ? WANTS_READINGS : 0) |
                                   (has_range ? HAS_RANGES : 0));
    hd_buffer_sized(&request, hd_bytes_of(scan->only_metric));
    for (size_t i = 0; has_range && i < run->sources.count; i++) {
        const struct hd_range own = hd_own_range(run, run->sources.at[i], scan->range);
        hd_buffer_append(&request, &own, sizeof own);
    }
    hd_send_errand(run, HD_ERRAND_SCAN, hd_buffer_bytes(&request), take_answer,
                   &(struct receiver){run, scan});
}
