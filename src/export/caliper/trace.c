// The timeline as Caliper's event trace. A record has the path as it was before its event.
#include "export/trace.h"
#include "export/caliper/stream.h"
#include "store/walk.h"

enum number { COUNT, RANK, THREAD, OFFSET, DURATION, NUMBERS };

static const struct {
    const char *name;
    enum hd_cali_role role;
} numbers[NUMBERS] = {
    [COUNT] = {"region.count", HD_CALI_METRIC},        [RANK] = {"mpi.rank", HD_CALI_VALUE},
    [THREAD] = {"pthread.id", HD_CALI_VALUE},          [OFFSET] = {"time.offset.ns", HD_CALI_VALUE},
    [DURATION] = {"time.duration.ns", HD_CALI_METRIC},
};

struct open_span {
    uint32_t outer, labels;
    uint32_t node; // 0 if it has no records.
    bool is_visit; // It does not go on from before, as one does in a forked child.
};

struct strand {
    HD_VECTOR(struct open_span) open;
    uint32_t node;
    int64_t time;
};

struct tracer {
    struct hd_cali_mapper *mapper;
    struct hd_cali_stream stream;
    struct strand *strands; // By track.
    struct hd_buffer name;
    uint32_t attributes[NUMBERS];
};

static void put_number(struct tracer *tracer, enum number which, int64_t value)
{
    uint32_t *attribute = &tracer->attributes[which];
    if (!*attribute)
        *attribute = hd_cali_attribute(&tracer->stream, numbers[which].name, HD_CALI_UINT,
                                       numbers[which].role, NULL, NULL);
    hd_cali_put_number(&tracer->stream, *attribute, HD_MAX(value, 0));
}

static void put_text(struct tracer *tracer, const char *prefix, const char *name, const char *value)
{
    // Only iterations are sure to be numbers for good.
    const bool is_number =
        strstr(name, "iteration#") == name && hd_cali_type_of(value) == HD_CALI_INT;
    tracer->name.count = 0;
    hd_buffer_append(&tracer->name, prefix, strlen(prefix));
    hd_buffer_append(&tracer->name, name, strlen(name));
    hd_cali_put_value(&tracer->stream,
                      hd_cali_attribute(&tracer->stream, hd_buffer_text(&tracer->name),
                                        is_number ? HD_CALI_INT : HD_CALI_STRING, HD_CALI_VALUE,
                                        NULL, NULL),
                      value);
}

static void put_event(struct tracer *tracer, int64_t time, uint32_t track, uint32_t labels,
                      const char *event, const char *attribute, const char *value, bool counts)
{
    const struct hd_run *run = tracer->mapper->run;
    struct strand *strand = &tracer->strands[track];
    hd_cali_refer_to_path(&tracer->stream, strand->node);
    put_text(tracer, event, attribute, value);
    if (counts)
        put_number(tracer, COUNT, 1);
    const struct hd_labels set = hd_run_labels(run, labels);
    for (size_t i = 0; i < set.count; i++)
        put_text(tracer, "", hd_run_text(run, set.at[i].key), hd_run_text(run, set.at[i].value));
    put_number(tracer, RANK, hd_cali_rank(run, track));
    // Fibers count from 1 in each process, so theirs come after all that a kernel gives out.
    put_number(tracer, THREAD,
               run->tracks.at[track].kind == HD_TRACK_THREAD
                   ? run->tracks.at[track].number
                   : HD_FIRST_MADE_UP_ID + (int64_t)track);
    put_number(tracer, OFFSET, time);
    put_number(tracer, DURATION, time - strand->time);
    hd_cali_end_record(&tracer->stream);
    strand->time = HD_MAX(strand->time, time);
}

static void put_span_event(struct tracer *tracer, int64_t time, uint32_t track,
                           struct open_span span, const char *event, bool counts)
{
    const struct hd_cali_profile *profile = tracer->mapper->profile;
    const struct hd_cali_node *node = &profile->nodes.at[span.node];
    put_event(tracer, time, track, span.labels, event, hd_cali_text(profile, node->attribute),
              hd_cali_text(profile, node->name), counts);
}

static void begin(void *state, int64_t time, const struct hd_context *context,
                  enum hd_span_start start)
{
    struct tracer *tracer = state;
    struct strand *strand = &tracer->strands[context->track];
    const struct hd_cali_mapped *mapped = hd_cali_map(tracer->mapper, context->span);
    const struct open_span span = {
        strand->node, context->labels,
        mapped->is_chosen && hd_cali_keeps(tracer->mapper, context) ? mapped->node : 0,
        start == HD_SPAN_BEGINS};
    if (HD_PUSH(strand->open, span) && span.node) {
        put_span_event(tracer, time, context->track, span, "event.begin#", false);
        strand->node = span.node;
    }
}

static void end(void *state, int64_t time, uint32_t track)
{
    struct tracer *tracer = state;
    struct strand *strand = &tracer->strands[track];
    const struct open_span span =
        strand->open.count ? strand->open.at[--strand->open.count] : (struct open_span){0};
    if (span.node)
        put_span_event(tracer, time, track, span, "event.end#", span.is_visit);
    strand->node = span.outer;
}

static void point(void *state, int64_t time, const struct hd_context *context,
                  struct hd_amount amount)
{
    struct tracer *tracer = state;
    const struct hd_run *run = tracer->mapper->run;
    if (!amount.count || !hd_cali_ends_value(run, context) ||
        !hd_cali_keeps(tracer->mapper, context))
        return;
    const struct hd_bytes key =
        hd_interned(&run->strings, hd_leaf_function(run, context->span)->name);
    struct strand *strand = &tracer->strands[context->track];
    const struct strand kept = *strand;
    // Points do not come in step with spans, so this record takes none of their time.
    strand->node = hd_cali_map(tracer->mapper, context->span)->charged;
    strand->time = time;
    put_event(tracer, time, context->track, context->labels, "event.end#", key.data,
              hd_run_text(run, hd_label_value(run, context->labels, key)), true);
    *strand = kept;
}

void hd_cali_write_trace(struct hd_cali_mapper *mapper, FILE *out)
{
    struct tracer tracer = {mapper,
                            {out, .profile = mapper->profile},
                            .strands =
                                hd_allocate(mapper->run->tracks.count, sizeof *tracer.strands)};
    for (size_t i = 0; tracer.strands && i < mapper->choice->range_count; i++)
        hd_run_walk(mapper->run, &(struct hd_walk){mapper->choice->ranges[i], &tracer,
                                                   .begin = begin, .end = end, .point = point});
    hd_cali_put_globals(&tracer.stream);
    for (size_t track = 0; tracer.strands && track < mapper->run->tracks.count; track++)
        free(tracer.strands[track].open.at);
    free(tracer.strands);
    hd_buffer_deinit(&tracer.name);
    hd_cali_stream_deinit(&tracer.stream);
}
