// Records samples from either sampler, and accounts for the CPU time that none of them saw.
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "collect/collector.h"

#include <stdio.h>

static uint32_t cpu_metric(struct hd_builder *builder)
{
    return hd_builder_metric(builder, hd_bytes_of(HD_CPU_METRIC), "ns", HD_METRIC_SAMPLED);
}

static void report_flaws(struct hd_collector *collector, int64_t time)
{
    static const char *const causes[] = {
        [HD_STACK_TOO_DEEP] = "they go on beyond the part that a sample copies",
        [HD_STACK_NO_TABLE] = "they pass through code without unwind tables",
        [HD_STACK_UNKNOWN_CODE] = "they pass through code that no known mapping holds",
        [HD_STACK_BAD_RULE] = "an unwind table could not be followed",
    };
    const struct hd_sampled_stack *stack = &collector->stack;
    if (stack->ending != HD_STACK_WHOLE)
        hd_builder_problem(collector->builder, "truncated_stack", HD_NOTE, time, 1,
                           "stacks hang under " HD_TRUNCATED_NAME ", because %s",
                           stack->has_sought_frame
                               ? "the frame pointer of a blocked thread was not found"
                               : causes[stack->ending]);
    else if (stack->copied_frames)
        hd_builder_problem(collector->builder, "inferred_stack", HD_NOTE, time, 1,
                           "stacks were deeper than a sample copies; their outer frames were read "
                           "from the process a moment later, and checked");
    else if (stack->has_jit_code && !stack->has_guess)
        hd_builder_problem(
            collector->builder, "guessed_stack", HD_NOTE, time, 1,
            "stacks pass through JIT code, whose callers were found by frame pointers");
    else if (stack->has_sought_frame)
        hd_builder_problem(collector->builder, "guessed_stack", HD_NOTE, time, 1,
                           "stacks of blocked threads need a frame pointer, which was inferred");
    else if (stack->has_guess)
        hd_builder_problem(
            collector->builder, "guessed_stack", HD_NOTE, time, 1,
            "stacks pass through code without unwind tables, whose callers were inferred");
}

uint32_t hd_unknown_stack(struct hd_collector *collector)
{
    return hd_builder_synthetic_path(
        collector->builder, hd_builder_synthetic_path(collector->builder, 0, HD_TRUNCATED_NAME),
        HD_UNKNOWN_NAME);
}

void hd_catch_up_with_jit(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    hd_update_jit_code(&process->jit, (struct hd_jit_moment){
                                          process->pid, collector->timebase.origin + time,
                                          collector->start_realtime - HD_SECOND, INT64_MAX, true});
}

uint32_t hd_keep_stack(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    const struct hd_sampled_stack *stack = &collector->stack;
    report_flaws(collector, time);
    if (process->jit.dump.fd_plus_one && stack->frames.count && !stack->frames.at->binary &&
        !hd_jit_function_at(&process->jit, stack->frames.at->address))
        hd_builder_problem(collector->builder, "unreadable_binary", HD_NOTE, time, 1,
                           "generated code has no names, because its runtime had not put them in "
                           "its jitdump by then; with Node.js, use --perf-basic-prof");
    return hd_stack_path(stack, collector->builder, collector->namer, &process->jit);
}

uint32_t hd_stack_of_sample(struct hd_collector *collector, struct hd_thread *thread,
                            const struct hd_raw_sample *sample)
{
    if (!sample->has_registers)
        return sample->in_kernel ? 0 : hd_unknown_stack(collector);
    hd_catch_up_with_jit(collector, thread->process, sample->time);
    if (!hd_unwind_in(collector, thread->process, sample->registers, &sample->stack)
             ->frames.count &&
        sample->in_kernel)
        return 0;
    hd_deepen_stack(collector, thread, sample);
    return hd_keep_stack(collector, thread->process, sample->time);
}

uint32_t hd_write_sample(struct hd_collector *collector, struct hd_thread *thread, uint32_t metric,
                         const struct hd_raw_sample *sample)
{
    struct hd_context context =
        hd_context_of_sample(collector, thread, sample->time, sample->stack.address);
    const uint32_t stack = hd_stack_of_sample(collector, thread, sample);
    context.metric = metric;
    context.stack = sample->in_kernel
                        ? hd_builder_synthetic_path(collector->builder, stack, HD_KERNEL_NAME)
                        : stack;
    hd_builder_point(collector->builder, sample->time, context,
                     (struct hd_amount){sample->weight, 1});
    return stack;
}

static void explain(struct hd_collector *collector, struct hd_thread *thread, int64_t cpu_time)
{
    thread->cpu.explained = hd_add(thread->cpu.explained, cpu_time);
    collector->explained_cpu = hd_add(collector->explained_cpu, cpu_time);
}

void hd_record_sample(struct hd_collector *collector, struct hd_thread *thread,
                      const struct hd_raw_sample *sample)
{
    explain(collector, thread, sample->weight);
    thread->cpu.taken++;
    if (!hd_is_recorded(collector, thread->process))
        return;
    thread->cpu.recorded++;
    thread->sampled_stack =
        hd_write_sample(collector, thread, cpu_metric(collector->builder), sample);
}

static void add_unsampled(struct hd_builder *builder, uint32_t track, int64_t time,
                          int64_t cpu_time)
{
    if (cpu_time <= 0)
        return;
    const struct hd_context context = {
        .metric = cpu_metric(builder),
        .track = track,
        .stack = hd_builder_synthetic_path(builder, 0, HD_UNSAMPLED_NAME)};
    hd_builder_point(builder, time, context, (struct hd_amount){cpu_time, 0});
}

void hd_settle_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   int64_t cpu_time)
{
    struct hd_cpu_account *account = &thread->cpu;
    const int64_t gap = cpu_time - account->explained;
    if (gap > 0) {
        explain(collector, thread, gap);
        // Nobody knows when it was spent, so it is taken to be paused as much as the samples were.
        const double recorded = account->taken ? (double)account->recorded / (double)account->taken
                                               : hd_is_recorded(collector, thread->process);
        add_unsampled(collector->builder, thread->track, time, (int64_t)((double)gap * recorded));
    }
    account->taken = account->recorded = 0;
}

bool hd_read_cpu_time(const struct hd_thread *thread, int64_t *cpu_time)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", thread->process->pid, thread->tid);
    return hd_read_number(path, cpu_time);
}

static void settle_running(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    int64_t cpu_time;
    if (!hd_read_cpu_time(thread, &cpu_time))
        return;
    // Samples may yet come for what was spent since `time`, and for a period begun on each CPU.
    const int64_t undecided = hd_now() - collector->timebase.origin - time +
                              collector->perf.period * (int64_t)collector->perf.cpus;
    hd_settle_cpu(collector, thread, time, cpu_time - undecided);
}

void hd_settle_running_threads(struct hd_collector *collector, int64_t time)
{
    enum { MOST_AT_ONCE = 256 }; // With more threads they take turns.
    if (collector->sampler != HD_SAMPLER_PERF)
        return;
    const uint32_t turns = collector->followed.thread_by_tid.count / MOST_AT_ONCE + 1;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
            if (!thread->has_ended && (thread->track + collector->pass) % turns == 0)
                settle_running(collector, thread, time);
}

void hd_settle_program(struct hd_collector *collector, uint32_t track, int64_t time,
                       int64_t cpu_time)
{
    if (collector->sampler == HD_SAMPLER_NONE || collector->awaits_delay ||
        collector->awaits_region)
        return;
    const int64_t rest = cpu_time - collector->explained_cpu;
    const double recorded = time > 0 ? 1 - (double)collector->started_at / (double)time : 1;
    add_unsampled(collector->builder, track, time, (int64_t)((double)rest * recorded));
    // Ending processes takes the kernel a little. More than that was spent where no timer ran.
    if (collector->sampler == HD_SAMPLER_TIMER && rest > 20 * HD_MILLISECOND && rest > cpu_time / 4)
        hd_builder_problem(collector->builder, "no_probe", HD_NOTE, time, 1,
                           "%s of CPU time was used where heddle's timer did not run, most likely "
                           "by programs that are " HD_WHY_NO_PROBE
                           "; those are neither listed nor sampled",
                           hd_time_text(rest).text);
}
