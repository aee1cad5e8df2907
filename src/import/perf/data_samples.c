// The samples of perf.data, with stacks from frame pointers, or from copies that are unwound here.
#include "base/clock.h"
#include "import/code.h"
#include "import/perf/data.h"
#include "stacks/perf_registers.h"

#include <inttypes.h>

enum { BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };
/** In a chain, before a cookie: the program's frames come in a later record. */
#define DEFERRED_FRAMES ((uint64_t)-640)
enum { DEEPEST_DEFERRED = 510 }; // What the kernel keeps in a page.

struct sample {
    uint64_t address, time, period;
    uint32_t pid, tid;
    struct hd_bytes counts, chain;
    size_t deepest_chain;
    bool has_registers, in_kernel;
    bool is_deferred; // Its chain is that of the later record.
    struct hd_registers registers;
    struct hd_memory stack;
};

static uint64_t take_if(struct hd_cursor *fields, uint64_t is_there)
{
    return is_there ? hd_take_integer(fields, 8) : 0;
}

static struct hd_bytes take_words(struct hd_cursor *fields, uint64_t count, uint64_t each)
{
    return hd_cursor_take(fields, HD_MIN(count, UINT32_MAX) * each * sizeof(uint64_t), "a sample");
}

static size_t words_of_count(uint64_t format)
{
    return 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | HD_PERF_FORMAT_LOST));
}

static struct hd_bytes take_counts(struct hd_cursor *fields, uint64_t format)
{
    const uint64_t members = format & PERF_FORMAT_GROUP ? hd_take_integer(fields, 8) : 1;
    take_words(fields,
               __builtin_popcountll(
                   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
               1);
    return take_words(fields, members, words_of_count(format));
}

static void take_registers(struct hd_cursor *fields, uint64_t mask, struct sample *sample)
{
    const uint64_t abi = hd_take_integer(fields, 8);
    for (uint64_t bit = 1; abi && bit; bit <<= 1) {
        const uint64_t value = take_if(fields, mask & bit);
        if (mask & bit & HD_PERF_REGISTER_MASK)
            hd_register_set(
                &sample->registers,
                hd_dwarf_number_of(__builtin_popcountll(HD_PERF_REGISTER_MASK & (bit - 1))), value);
    }
    sample->has_registers = abi == PERF_SAMPLE_REGS_ABI_64 &&
                            hd_register_known(&sample->registers, HD_STACK_POINTER) &&
                            hd_register_known(&sample->registers, HD_PROGRAM_COUNTER);
}

static struct sample parse(const struct hd_perf_event *event, struct hd_cursor *fields)
{
    const uint64_t type = event->sample_type;
    struct sample sample = {
        .deepest_chain = event->deepest_chain,
        .in_kernel = (hd_take_integer(fields, 8) >> 32 & PERF_RECORD_MISC_CPUMODE_MASK) ==
                     PERF_RECORD_MISC_KERNEL};
    take_if(fields, type & PERF_SAMPLE_IDENTIFIER);
    sample.address = take_if(fields, type & PERF_SAMPLE_IP);
    const uint64_t ids = take_if(fields, type & PERF_SAMPLE_TID);
    sample.pid = ids;
    sample.tid = ids >> 32;
    sample.time = take_if(fields, type & PERF_SAMPLE_TIME);
    take_words(fields,
               __builtin_popcountll(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)),
               1);
    sample.period = type & PERF_SAMPLE_PERIOD ? hd_take_integer(fields, 8)
                    : event->has_frequency    ? 1
                                              : event->period;
    if (type & PERF_SAMPLE_READ)
        sample.counts = take_counts(fields, event->read_format);
    sample.chain = take_words(fields, take_if(fields, type & PERF_SAMPLE_CALLCHAIN), 1);
    if (type & PERF_SAMPLE_RAW)
        hd_cursor_take(fields, hd_take_integer(fields, 4), "a sample");
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t branches = hd_take_integer(fields, 8);
        take_if(fields, event->branch_type & BRANCH_HARDWARE_INDEX);
        take_words(fields, branches, event->branch_type & BRANCH_COUNTERS ? 4 : 3);
    }
    if (type & PERF_SAMPLE_REGS_USER)
        take_registers(fields, event->user_registers, &sample);
    const struct hd_bytes copy =
        hd_cursor_take(fields, take_if(fields, type & PERF_SAMPLE_STACK_USER), "a stack");
    const uint64_t filled = take_if(fields, copy.size);
    sample.stack =
        (struct hd_memory){(const uint8_t *)copy.data, sample.registers.value[HD_STACK_POINTER],
                           HD_MIN(filled, copy.size)};
    return sample;
}

static void add_frame(struct hd_sampled_stack *stack, const struct hd_address_space *space,
                      uint64_t address)
{
    const struct hd_mapping *mapping = hd_space_find(space, address);
    if (mapping)
        HD_PUSH(stack->frames, (struct hd_stack_frame){.binary = mapping->binary,
                                                       .address = address - mapping->shift});
    else
        stack->ending = HD_STACK_UNKNOWN_CODE;
}

/** Code without frame pointers sends the kernel astray, so a chain ends before its first address
 * that is no code. */
static void follow_chain(struct hd_sampled_stack *stack, const struct hd_address_space *space,
                         const struct sample *sample)
{
    bool is_users = !sample->in_kernel || sample->is_deferred;
    size_t depth = 0;
    stack->frames.count = 0;
    stack->ending = sample->is_deferred && !sample->chain.size ? HD_STACK_TOO_DEEP : HD_STACK_WHOLE;
    for (struct hd_bytes rest = sample->chain; rest.size && stack->ending == HD_STACK_WHOLE;
         rest = hd_after(rest, sizeof(uint64_t))) {
        uint64_t address;
        memcpy(&address, rest.data, sizeof address);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            is_users = address == (uint64_t)PERF_CONTEXT_USER;
        } else {
            if (++depth >= sample->deepest_chain) // The kernel stops there without a sign.
                stack->ending = HD_STACK_TOO_DEEP;
            if (is_users && address)
                add_frame(stack, space, address - (stack->frames.count > 0));
        }
    }
    if (!stack->frames.count && !sample->in_kernel)
        add_frame(stack, space, sample->address);
}

static uint32_t path_of(struct hd_perf_file *file, struct hd_perf_process *process,
                        const struct sample *sample)
{
    struct hd_intake *intake = file->intake;
    struct hd_sampled_stack *stack = &file->stack;
    hd_update_jit_code(&process->jit,
                       (struct hd_jit_moment){(int)sample->pid, INT64_MAX,
                                              intake->written_at - 86400 * HD_SECOND,
                                              intake->written_at + 60 * HD_SECOND, false});
    if (sample->has_registers && sample->stack.size && !file->is_other_cpu)
        hd_unwind(stack, &process->space, &process->jit, sample->registers, &sample->stack);
    else
        follow_chain(stack, &process->space, sample);
    const bool is_whole =
        stack->ending == HD_STACK_WHOLE && !(sample->stack.size && file->is_other_cpu);
    hd_count_flaws(intake, "truncated_stack", HD_NOTE, !is_whole,
                   stack->ending == HD_STACK_TOO_DEEP
                       ? "stacks hang under " HD_TRUNCATED_NAME
                         ", because they go on beyond the part that perf copied"
                   : sample->stack.size
                       ? "stacks hang under " HD_TRUNCATED_NAME
                         ", because they pass through code whose unwind tables are not at hand"
                       : "stacks hang under " HD_TRUNCATED_NAME
                         ", because they pass through code without frame pointers");
    file->locations.count = 0;
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct hd_stack_frame *frame = &stack->frames.at[i];
        HD_PUSH(file->locations,
                frame->binary ? hd_locate_foreign_code(intake, frame->binary, frame->address)
                              : hd_locate_jit_code(&process->jit, intake->builder, frame->address));
    }
    if (sample->in_kernel)
        HD_PUSH(file->locations, hd_builder_synthetic(intake->builder, HD_KERNEL_NAME));
    return hd_intake_stack(
        intake, is_whole ? 0 : hd_builder_synthetic_path(intake->builder, 0, HD_TRUNCATED_NAME),
        file->locations.at, file->locations.count);
}

static void name_event(struct hd_perf_file *file, struct hd_perf_event *event)
{
    struct hd_intake *intake = file->intake;
    const char *given = hd_builder_bytes(intake->builder, event->name).data;
    const bool is_clock =
        event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
    const bool is_cycles =
        event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES;
    HD_AUTO_FREE char *name =
        *given || is_clock || is_cycles
            ? hd_format("%s", *given     ? given
                              : is_clock ? "cpu-clock"
                                         : "cycles")
            : hd_format("event %" PRIu64 "-%" PRIx64, event->type, event->config);
    const bool has_amount = event->sample_type & PERF_SAMPLE_PERIOD || !event->has_frequency;
    event->metric =
        hd_perf_metric(intake, hd_bytes_of(has_amount ? name : HD_SAMPLES_METRIC), &file->clock);
    event->labels = hd_perf_labels(intake, hd_bytes_of(name));
}

/** With `:S` only a group's leader samples, and tells how far the others have counted. */
static void take_members(struct hd_perf_file *file, const struct hd_perf_event *leader,
                         const struct sample *sample, struct hd_context context)
{
    const size_t size = words_of_count(leader->read_format) * sizeof(uint64_t);
    for (size_t at = size; leader->read_format & PERF_FORMAT_ID && at < sample->counts.size;
         at += size) {
        struct {
            uint64_t count, id;
        } told;
        memcpy(&told, sample->counts.data + at, sizeof told);
        const uint32_t place =
            file->event_of_id.at[hd_dict_find(&file->event_of_id.dict, &told.id)].target;
        struct hd_perf_count *known =
            hd_dict_entry(&file->member_counts.dict,
                          (uint64_t[]){told.id, leader->is_inherited ? sample->tid : 0});
        hd_count_flaws(
            file->intake, "mended", HD_NOTE, sample->is_deferred && told.count < known->count,
            "a group's sample got its frames after a later one, which has its members' counts");
        if (!place || told.count <= known->count)
            continue;
        struct hd_perf_event *member = &file->events.at[place - 1];
        if (!member->metric)
            name_event(file, member);
        context.metric = member->metric;
        context.labels = member->labels;
        hd_intake_sample(file->intake, (int64_t)(sample->time - file->origin), context,
                         (int64_t)HD_MIN(told.count - known->count, INT64_MAX));
        known->count = told.count;
    }
}

static bool find_cookie(struct hd_bytes chain, uint64_t *cookie)
{
    uint64_t end[2];
    if (chain.size < sizeof end)
        return false;
    memcpy(end, chain.data + chain.size - sizeof end, sizeof end);
    *cookie = end[1];
    return end[0] == DEFERRED_FRAMES;
}

void hd_take_perf_sample(struct hd_perf_file *file, struct hd_bytes record,
                         const struct hd_bytes *deferred, struct hd_error *error)
{
    struct hd_intake *intake = file->intake;
    struct hd_perf_event *event = hd_event_of_record(file, record);
    if (!event) {
        hd_fail(error, HD_CORRUPT, "a sample is of no known event");
        return;
    }
    struct hd_cursor fields = hd_cursor_over(record, error);
    struct sample sample = parse(event, &fields);
    struct hd_perf_process *process =
        hd_cursor_ok(&fields) ? hd_perf_process(file, sample.pid) : NULL;
    if (!process)
        return;
    if (!event->metric)
        name_event(file, event);
    if (!file->has_origin && !(event->sample_type & PERF_SAMPLE_TIME))
        hd_builder_forgo_timeline(intake->builder);
    file->origin = file->has_origin ? file->origin : sample.time;
    file->has_origin = true;
    uint64_t cookie;
    if ((sample.is_deferred = find_cookie(sample.chain, &cookie))) {
        if (!deferred && hd_defer_perf_sample(file, cookie, record))
            return;
        sample.chain = deferred ? *deferred : (struct hd_bytes){0};
        sample.deepest_chain = DEEPEST_DEFERRED;
    }
    const size_t known = intake->tracks.count;
    const uint32_t track = hd_intake_thread(intake, sample.pid, sample.tid);
    if (intake->tracks.count > known)
        hd_intake_name_track(
            intake, track,
            hd_builder_bytes(
                intake->builder,
                file->thread_names
                    .at[hd_dict_find(&file->thread_names.dict, &(uint64_t){sample.tid})]
                    .target));
    const struct hd_context context = {event->metric, track, path_of(file, process, &sample),
                                       .labels = event->labels};
    hd_intake_sample(intake, (int64_t)(sample.time - file->origin), context,
                     (int64_t)HD_MIN(sample.period, INT64_MAX));
    take_members(file, event, &sample, context);
}
