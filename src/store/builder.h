// builder.h: the one way into the store. It turns events into a run file as they come.
//
// Definitions get ids, which later calls refer to. Amounts are added to exact totals and, while
// the budget lasts, to the timeline. hd_builder_flush() ends an epoch: its totals are written and
// forgotten, so memory follows the number of distinct things and not the length of the run.
// Spans come in through lanes (lane.h). A builder belongs to one thread.
#pragma once
#include "base/error.h"
#include "base/interner.h"
#include "store/format.h"
#include "store/model.h"
#include "store/task_log.h"

enum {
    HD_LONGEST_TEXT = 1 << 16,     // Strings are cut there, or at a NUL.
    HD_MOST_FRAMES = 1024,         // At one location.
    HD_MOST_LABELS = 64,           // In one set.
    HD_MOST_LABEL_VALUES = 10000,  // For one key; later ones fold into [other].
    HD_MOST_LABEL_SETS = 200000,   // After that, new values fold into [other].
    HD_MOST_PROBLEM_MESSAGES = 20, // For one kind; later ones share a message.
};

struct hd_builder;

/** Writes the header to `fd`, which stays the caller's. Failure leaves its cause in errno. */
struct hd_builder *hd_builder_create(int fd, struct hd_file_header header,
                                     uint64_t timeline_budget);
void hd_builder_destroy(struct hd_builder *builder);

/** Ends the epoch at `time`, and writes all that is pending. Open spans count up to then. */
void hd_builder_flush(struct hd_builder *builder, int64_t time);
/**
 * Makes it a flight recorder, before any amount: it keeps the latest `size` bytes of each thread's
 * timeline in memory, and no totals. A flush then writes only definitions and problems.
 */
void hd_builder_keep_last(struct hd_builder *builder, size_t size);
/** A full timeline loses its last epoch. True when that would be much of it, and so should end. */
bool hd_builder_wants_flush(const struct hd_builder *builder);
/** For amounts that have no times. It comes before any. */
void hd_builder_forgo_timeline(struct hd_builder *builder);
/** Writes the totals so far if they are many, without ending the epoch. */
void hd_builder_spill_totals(struct hd_builder *builder);
/** Lowers what is left of the budget. */
void hd_builder_limit_timeline(struct hd_builder *builder, uint64_t room);
/** Writes what has been kept, as one epoch, and forgets it. */
void hd_builder_snapshot(struct hd_builder *builder, int64_t time, uint32_t track,
                         struct hd_bytes reason);
/**
 * Ends the file, after the last flush. If writing has failed, it tries to end it with that news.
 */
void hd_builder_finish(struct hd_builder *builder);
/** Writes the pending definitions alone. */
void hd_builder_flush_definitions(struct hd_builder *builder);
/** Compressing the timeline is the work that can be left out when a program would have to wait. */
enum hd_haste { HD_HASTE_NONE, HD_HASTE_SOME, HD_HASTE_GREAT };
void hd_builder_set_haste(struct hd_builder *builder, enum hd_haste haste);
/** 0, or the errno that stopped the writing. */
int hd_builder_failure(const struct hd_builder *builder);

uint32_t hd_builder_string(struct hd_builder *builder, struct hd_bytes text);
/** How many were too long. */
int64_t hd_builder_cut_strings(const struct hd_builder *builder);
/** The id if the builder has the text already, else 0. */
uint32_t hd_builder_find_string(const struct hd_builder *builder, struct hd_bytes text);
/** NUL-terminated, and valid for the builder's life. */
struct hd_bytes hd_builder_bytes(const struct hd_builder *builder, uint32_t string);
uint32_t hd_builder_function(struct hd_builder *builder, struct hd_function function);
uint32_t hd_builder_path(struct hd_builder *builder, uint32_t parent, uint32_t location);
uint32_t hd_builder_metric(struct hd_builder *builder, struct hd_bytes name, const char *unit,
                           enum hd_metric_kind kind);
/** The location that stands for a region, a mark or a frame of our own making. */
uint32_t hd_builder_named_location(struct hd_builder *builder, enum hd_function_kind kind,
                                   struct hd_bytes name);
uint32_t hd_builder_location_of_name(struct hd_builder *builder, enum hd_function_kind kind,
                                     uint32_t string);
static inline uint32_t hd_builder_synthetic(struct hd_builder *builder, const char *name)
{
    return hd_builder_named_location(builder, HD_FUNCTION_SYNTHETIC, hd_bytes_of(name));
}
static inline uint32_t hd_builder_synthetic_path(struct hd_builder *builder, uint32_t parent,
                                                 const char *name)
{
    return hd_builder_path(builder, parent, hd_builder_synthetic(builder, name));
}
/** The set `labels` with `key` set to `value`, or without it if `value` is NULL. */
uint32_t hd_builder_relabel(struct hd_builder *builder, uint32_t labels, struct hd_bytes key,
                            const struct hd_bytes *value);
struct hd_label hd_builder_label(struct hd_builder *builder, struct hd_bytes key,
                                 struct hd_bytes value);
/** The set of these, which it reorders. Of those with one key the last holds. */
uint32_t hd_builder_labels(struct hd_builder *builder, struct hd_label *labels, size_t count);
/** The same for labels in the order of their keys, which may repeat as hd_label_form tells. */
uint32_t hd_builder_sorted_labels(struct hd_builder *builder, struct hd_label *labels,
                                  size_t count);
/** The labels of two sets. The second has the last word. */
uint32_t hd_builder_overlay_labels(struct hd_builder *builder, uint32_t under, uint32_t over);

// These make a new id at each call.
uint32_t hd_builder_add_module(struct hd_builder *builder, struct hd_module module);
/** An address in a module's own numbering. It may be used at once, and named later. */
uint32_t hd_builder_add_location(struct hd_builder *builder, uint32_t module, uint64_t address);
/** The same for a site or a variable. Its kind, and its name until then, are those of `function`.
 */
uint32_t hd_builder_add_site(struct hd_builder *builder, uint32_t module, uint64_t address,
                             struct hd_function function);
/** One that is told from others by its frames too, which come outermost first. */
uint32_t hd_builder_add_framed_location(struct hd_builder *builder, uint32_t module,
                                        uint64_t address, const struct hd_frame *frames,
                                        size_t count);
/** Paths of call stacks, each within the one before, with ids in a row. Returns the first. */
uint32_t hd_builder_add_branch(struct hd_builder *builder, uint32_t parent,
                               const uint32_t *locations, size_t count);
uint32_t hd_builder_add_track(struct hd_builder *builder, enum hd_track_kind kind, uint32_t parent,
                              int64_t number, int64_t begin);

/** `frames` come outermost first. */
void hd_builder_name_location(struct hd_builder *builder, uint32_t location,
                              const struct hd_frame *frames, size_t count);
void hd_builder_flag_path(struct hd_builder *builder, uint32_t path, enum hd_path_flag flag);
void hd_builder_name_track(struct hd_builder *builder, uint32_t track, const char *name);
void hd_builder_describe_track(struct hd_builder *builder, uint32_t track, const char *class,
                               int64_t capacity);
void hd_builder_end_track(struct hd_builder *builder, uint32_t track, int64_t time);
/** Files whose clocks have the same `identity`, unless it is 0, share one. It showed `start` at
 * time 0. */
void hd_builder_clock(struct hd_builder *builder, uint64_t identity, int64_t start);
/** In its place: the header's time of day and this drift put the file in step with its job. */
void hd_builder_set_clock(struct hd_builder *builder, double drift);
void hd_builder_metadata(struct hd_builder *builder, struct hd_bytes key, struct hd_bytes value);
/** Counts a problem. Those with the same kind and message are added up. */
void hd_builder_problem(struct hd_builder *builder, const char *kind, enum hd_severity severity,
                        int64_t time, int64_t count, const char *format, ...) HD_PRINTF(6, 7);

/** An amount for the totals alone. */
void hd_builder_add_amount(struct hd_builder *builder, struct hd_context context,
                           struct hd_amount amount);
/** Like hd_builder_add_amount, but faster, for a context that will not come again in this epoch. */
void hd_builder_add_row(struct hd_builder *builder, struct hd_context context,
                        struct hd_amount amount);
/** An amount at one moment: a sample or a mark. A time before the epoch is moved up to it. */
void hd_builder_point(struct hd_builder *builder, int64_t time, struct hd_context context,
                      struct hd_amount amount);
/** One reading of a counter. */
void hd_builder_reading(struct hd_builder *builder, int64_t time, struct hd_context context,
                        double value);
/** For the steps in the lives of tasks. They are part of the timeline, and have no totals. */
struct hd_task_log *hd_builder_task_log(struct hd_builder *builder);
