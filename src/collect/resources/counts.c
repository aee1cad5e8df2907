// What the records of counters mean.
//
// Faults are exact by thread, span and instruction. Their callers come from the next fault at that
// instruction which brings its stack.
#include "base/clock.h"
#include "collect/resources/resources.h"

enum { MOST_WAITING = 64 };

struct count_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time, id;
    uint64_t rest[]; // Perhaps a weight; the kind of registers; those; perhaps the stack.
};

static void write_faults(struct hd_collector *collector, const struct hd_faults *faults,
                         uint32_t stack)
{
    struct hd_context context = faults->context;
    context.stack = stack ? stack : context.stack;
    hd_tally(collector, faults->time, context, faults->count);
}

void hd_write_faults(struct hd_collector *collector, struct hd_thread *thread)
{
    HD_EACH(faults, thread->faults)
        write_faults(collector, faults, 0);
    thread->faults.count = 0;
}

static void take_fault(struct hd_collector *collector, struct hd_thread *thread,
                       struct hd_faults fault)
{
    const struct hd_context *context = &fault.context;
    for (size_t i = thread->faults.count; i-- > 0;) {
        struct hd_faults *known = &thread->faults.at[i];
        if (known->address == fault.address && known->stack_pointer == fault.stack_pointer &&
            known->context.metric == context->metric && known->context.span == context->span &&
            known->context.labels == context->labels) {
            known->count++;
            return;
        }
    }
    if (thread->faults.count == MOST_WAITING)
        hd_write_faults(collector, thread);
    const struct hd_code code = hd_code_in(collector, thread->process, fault.address);
    struct hd_builder *builder = collector->builder;
    const uint32_t location = !code.binary ? hd_builder_synthetic(builder, HD_UNKNOWN_NAME)
                              : code.binary->is_overhead
                                  ? hd_builder_synthetic(builder, HD_OVERHEAD_NAME)
                                  : hd_namer_locate(collector->namer, code.binary,
                                                    hd_site_at(code.binary, code.site.address));
    fault.context.stack = hd_builder_path(
        builder, hd_builder_synthetic_path(builder, 0, HD_TRUNCATED_NAME), location);
    HD_PUSH(thread->faults, fault);
}

static void give_stack(struct hd_collector *collector, struct hd_thread *thread, uint32_t metric,
                       const struct hd_raw_sample *sample)
{
    const uint32_t stack = hd_stack_of_sample(collector, thread, sample);
    const uint64_t *registers = sample->registers.value;
    HD_EACH(faults, thread->faults) {
        if (stack && faults->context.metric == metric &&
            faults->address == registers[HD_PROGRAM_COUNTER] &&
            faults->stack_pointer == registers[HD_STACK_POINTER]) {
            write_faults(collector, faults, stack);
            faults->count = 0;
            faults->context.stack = stack; // For those that follow, if no other comes.
        }
    }
}

void hd_take_count(struct hd_collector *collector, const struct perf_event_header *header,
                   int64_t time)
{
    const struct count_record *record = (const struct count_record *)header;
    struct hd_counters *counters = &collector->resources.counters;
    if (header->type != PERF_RECORD_SAMPLE) // What is lost shows in the totals at the end.
        return;
    struct hd_counter *counter = hd_map_get(&counters->by_id, record->id),
                      *of_stack = hd_map_get(&counters->by_stack_id, record->id);
    struct hd_thread *thread =
        counter || of_stack ? hd_thread_for(collector, (int)record->pid, (int)record->tid, time)
                            : NULL;
    if (!thread)
        return;
    hd_drain_thread(collector, thread, time);
    const bool is_weighed = counter && counter->way == HD_COUNTS_BY_SAMPLES;
    const int64_t weight = is_weighed ? (int64_t)record->rest[0] : 1;
    if (counter)
        counter->explained = hd_add(counter->explained, weight);
    if (!hd_is_recorded(collector, thread->process))
        return;
    const uint32_t metric =
        hd_sampled_metric(collector, (counter ?: of_stack)->name, (counter ?: of_stack)->unit);
    if (of_stack) {
        const struct hd_raw_sample sample = hd_parse_sample(header, record->rest, time);
        if (sample.has_registers)
            give_stack(collector, thread, metric, &sample);
    } else if (is_weighed) {
        struct hd_raw_sample sample = hd_parse_sample(header, record->rest + 1, time);
        sample.weight = weight;
        hd_write_sample(collector, thread, metric, &sample);
    } else {
        const bool has_place = record->rest[0] == PERF_SAMPLE_REGS_ABI_64;
        struct hd_faults fault = {.time = time,
                                  .count = 1,
                                  .stack_pointer = has_place ? record->rest[1] : 0,
                                  .address = has_place ? record->rest[2] : 0};
        fault.context = has_place
                            ? hd_context_of_sample(collector, thread, time, fault.stack_pointer)
                            : hd_latest_context(thread);
        fault.context.metric = metric;
        take_fault(collector, thread, fault);
    }
}

void hd_count_switch(struct hd_collector *collector, enum hd_counting way, int64_t time,
                     struct hd_context context)
{
    const struct hd_counters *counters = &collector->resources.counters;
    for (const struct hd_counter *counter = counters->at; counter < counters->at + counters->count;
         counter++) {
        if (counter->way == way) {
            context.metric = hd_sampled_metric(collector, counter->name, counter->unit);
            hd_tally(collector, time, context, 1);
        }
    }
}

void hd_begin_counters(struct hd_collector *collector)
{
    const struct hd_counters *counters = &collector->resources.counters;
    for (const struct hd_counter *counter = counters->at; counter < counters->at + counters->count;
         counter++) {
        if (counter->way)
            hd_sampled_metric(collector, counter->name, counter->unit);
        if (*counter->fault)
            hd_builder_problem(collector->builder, "no_counter", HD_NOTE, 0, 1,
                               "%.100s was not counted%s", counter->name, counter->fault);
    }
}

void hd_settle_counters(struct hd_collector *collector, uint32_t track, int64_t time)
{
    const struct hd_counters *counters = &collector->resources.counters;
    for (const struct hd_counter *counter = counters->at; counter < counters->at + counters->count;
         counter++) {
        const struct hd_counter_total total = hd_read_counter(counter);
        if (total.value > counter->explained && !collector->awaits_delay &&
            !collector->awaits_region)
            hd_tally(collector, time,
                     (struct hd_context){hd_sampled_metric(collector, counter->name, counter->unit),
                                         track,
                                         .stack = hd_builder_synthetic_path(collector->builder, 0,
                                                                            HD_UNSAMPLED_NAME)},
                     total.value - counter->explained);
        if (total.share < 0.95 && !*counter->fault)
            hd_builder_problem(
                collector->builder, "no_counter", HD_NOTE, time, 1,
                "%.100s was counted for only %.0f%% of the time, since the CPU has fewer counters "
                "than were asked for; its figures are lower by as much",
                counter->name, 100 * total.share);
    }
}
