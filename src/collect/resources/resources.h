// resources.h: the collector's side of the heap, input and output, time off the CPU and counters.
//
// Their events are too many for the timeline. So amounts are added up, and become points of it
// about every hundredth of a second. Time off the CPU alone is kept stretch by stretch.
#pragma once
#include "collect/collector.h"
#include "wire/resources.h"

// tallies.c
uint32_t hd_sampled_metric(struct hd_collector *collector, const char *name, const char *unit);
void hd_tally(struct hd_collector *collector, int64_t time, struct hd_context context,
              int64_t value);
/** Whether so many sums, last written at that time, should be written again. */
bool hd_is_due(size_t sums, int64_t written_at, int64_t now);
/** The spans that the thread was last seen in. */
struct hd_context hd_latest_context(const struct hd_thread *thread);

// chains.c
void hd_take_chain(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   const struct hd_event *event);
uint32_t hd_path_of_chain(struct hd_collector *collector, uint32_t chain);

// io.c
void hd_take_io(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                const struct hd_event *event);

// heap.c
void hd_take_heap_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        const struct hd_event *event);
/** Charges the most that was held since the thread's last begin or end to the spans that it is in.
 */
void hd_mark_high_water(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        struct hd_context context);
/** With `is_final`, also what is held, and what was at the peak. */
void hd_write_heap(struct hd_collector *collector, struct hd_process *process, int64_t time,
                   bool is_final);
/** What exec throws away is no leak. */
void hd_end_heap(struct hd_collector *collector, struct hd_process *process, int64_t time,
                 bool by_exec);

// off_cpu.c
void hd_switch_out(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   bool is_preempted);
void hd_switch_in(struct hd_collector *collector, struct hd_thread *thread, int64_t time, int cpu);
/** Takes the stacks of threads that are blocked. Without perf_event it also finds out which are. */
void hd_look_at_threads(struct hd_collector *collector);
/** Writes all that is pending, up to that time. */
void hd_write_off_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time);
/** The thread has ended. */
void hd_forget_off_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time);
/** After a loss of records: gives up its wait, until the next look tells whether it is in one. */
void hd_doubt_off_cpu(struct hd_collector *collector, struct hd_thread *thread);

// counts.c
void hd_take_count(struct hd_collector *collector, const struct perf_event_header *record,
                   int64_t time);
/** Counts for all that are named so. */
void hd_count_switch(struct hd_collector *collector, enum hd_counting way, int64_t time,
                     struct hd_context context);
void hd_write_faults(struct hd_collector *collector, struct hd_thread *thread);

// usage.c
void hd_measure_usage(struct hd_collector *collector, int64_t time);
