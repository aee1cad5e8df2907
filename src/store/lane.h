// lane.h: the nested spans of one track, on their way into the builder.
//
// At each moment a track is at one path. A lane keeps a tree of the paths that its track has
// visited, adds time and visits to the nodes, and logs each step for the timeline.
//
// Callers name a span by a 16-byte key of their choice, so that the common step needs no look-up
// of a name. Loops make the next span predictable: each node remembers which child was entered
// last, and which sibling followed that one. A step that goes as predicted is taken by the pen,
// inline and in registers. Any other step is taken by the hd_lane_ functions.
#pragma once
#include "base/buffer.h"
#include "base/dict.h"
#include "store/builder.h"
#include "store/key_match.h"

enum {
    // Past any of these limits a span that is open already is charged to that outer visit's path.
    HD_DEEPEST_REGION = 1024, // Among regions alone. Deeper ones come from a missing end.
    HD_DEEPEST_SPAN = 1 << 17,
    HD_MOST_SPAN_PATHS = 200000,
    HD_MOST_OPEN_SPANS = 1 << 20, // Past it, old ones are given up.
};

struct hd_span_node {
    struct hd_span_key key;
    uint32_t parent;
    uint32_t path;
    uint32_t last_child, successor;
    int64_t count, time;  // Not yet handed to the totals.
    uint32_t next_listed; // Links the nodes that have something to hand over; 0 if not listed.
    uint32_t location : 31;
    bool bounded : 1; // Its path has been flagged so.
    uint32_t key_extent;
    uint32_t depth : 18, region_depth : 11;
    bool inherited : 1; // It was open in the parent process.
    bool guessed : 1;   // Its path has been flagged so.
    bool watched : 1;   // The pen is to leave it alone.
};

struct hd_pen {
    struct hd_span_node *nodes, *current;
    int64_t time;
    uint8_t *steps, *times; // Where the next step and its time go.
    uint32_t listed;
};

enum hd_lane_hiding {
    HD_LANE_PAUSED = 1,    // Recording is off: spans are followed, but not counted.
    HD_LANE_SUSPENDED = 2, // The track's stack is not running.
};

struct hd_lane {
    struct hd_pen pen;
    struct hd_builder *builder;
    struct hd_lane *next, *previous;
    uint32_t serial; // Counts the builder's lanes from 1.
    uint32_t track, labels;
    uint32_t runner; // For a fiber: the thread that ran it last.
    unsigned hidden;
    bool has_folded;
    size_t counted_depth; // While paused: how many of the open spans have been counted.
    HD_DICT(struct hd_span_node) nodes;
    hd_id_vector returns; // From the first folded span inwards: the node that each one returns to.
    struct hd_buffer steps, times;
    int64_t block_begin;
    uint32_t block_path, block_labels, block_runner;
};

struct hd_lane *hd_lane_create(struct hd_builder *builder, uint32_t track, int64_t time);
/** The rest follow by `next`. */
struct hd_lane *hd_first_lane(const struct hd_builder *builder);
/** Spans that are still open count up to `time`. Accepts NULL. */
void hd_lane_destroy(struct hd_lane *lane, int64_t time);

/** Times that run backwards are taken as the lane's own. */
void hd_lane_enter(struct hd_lane *lane, int64_t time, struct hd_span_key key, uint32_t location);
/** Like hd_lane_enter if the current path has had this child before; else false. */
bool hd_lane_reenter(struct hd_lane *lane, int64_t time, struct hd_span_key key);
/** Ends the innermost span; there must be one. */
void hd_lane_leave(struct hd_lane *lane, int64_t time);
/**
 * Ends the innermost region, or the innermost span that is none. Those within it go on under its
 * parent. Returns its key, which is zero if there was none.
 */
struct hd_span_key hd_lane_leave_innermost(struct hd_lane *lane, int64_t time, bool region);
/** Opens a span that began earlier, and is not counted. */
void hd_lane_resume(struct hd_lane *lane, int64_t time, struct hd_span_key key, uint32_t location);
/** The node of a span within `parent`, without entering it. */
uint32_t hd_lane_child(struct hd_lane *lane, uint32_t parent, struct hd_span_key key,
                       uint32_t location);
/** Makes a node's spans the open ones, with no new visit. No span may be folded just then. */
void hd_lane_go_to(struct hd_lane *lane, int64_t time, uint32_t node);
/** The same, but the node's own span is a new visit. */
void hd_lane_visit(struct hd_lane *lane, int64_t time, uint32_t node);
static inline uint32_t hd_lane_node(const struct hd_lane *lane)
{
    return lane->pen.current - lane->pen.nodes;
}
/** Flags the current path: its parent is only a guess. */
void hd_lane_doubt(struct hd_lane *lane);
/** The same: its time is only an upper bound. */
void hd_lane_bound(struct hd_lane *lane);
void hd_lane_set_runner(struct hd_lane *lane, int64_t time, uint32_t thread);
/** Charges an interval to a root of its own, and not to the open spans. */
void hd_lane_interrupt(struct hd_lane *lane, int64_t begin, int64_t end, struct hd_span_key key,
                       uint32_t location);
void hd_lane_set_labels(struct hd_lane *lane, int64_t time, uint32_t labels);
/**
 * For labels that change with nearly every span: this sets them in the timeline alone, and the
 * caller claims their part of the current span's amounts. They must be 0 again before a flush.
 */
void hd_lane_show_labels(struct hd_lane *lane, int64_t time, uint32_t labels);
void hd_lane_claim_for_labels(struct hd_lane *lane, uint32_t metric, struct hd_amount amount);
void hd_lane_hide(struct hd_lane *lane, int64_t time, enum hd_lane_hiding reason, bool hide);

/** How many spans are open. */
size_t hd_lane_depth(const struct hd_lane *lane);

/** Walks the open spans from the innermost outwards, until `node` is NULL. */
struct hd_open_span {
    const struct hd_span_node *node;
    size_t returns_left;
};
struct hd_open_span hd_lane_innermost(const struct hd_lane *lane);
struct hd_open_span hd_lane_outward(const struct hd_lane *lane, struct hd_open_span span);

/**
 * How many steps the pen may take before this is asked again; 0 if the lane's state rules it out.
 * The caller copies `lane->pen`, steps, and copies it back before any other call.
 */
size_t hd_lane_pen_room(struct hd_lane *lane);
/** The same for a caller that keeps `returns` and `counted_depth` itself, and heeds `hidden`. */
size_t hd_lane_general_room(struct hd_lane *lane);

static inline void hd_pen_list(struct hd_pen *pen, struct hd_span_node *node)
{
    if (HD_UNLIKELY(!node->next_listed)) {
        node->next_listed = pen->listed;
        pen->listed = node - pen->nodes;
    }
}

static inline void hd_pen_log(struct hd_pen *pen, int64_t elapsed, uint64_t step)
{
    pen->times = hd_put_varint(pen->times, 2 * (uint64_t)elapsed + (step != HD_STEP_LEAVE));
    if (step != HD_STEP_LEAVE)
        pen->steps = hd_put_varint(pen->steps, step);
}

static inline void hd_pen_step(struct hd_pen *pen, int64_t time, uint64_t step,
                               struct hd_span_node *to)
{
    time = HD_MAX(time, pen->time);
    const int64_t elapsed = time - pen->time;
    pen->current->time += elapsed;
    pen->time = time;
    pen->current = to;
    hd_pen_list(pen, to);
    hd_pen_log(pen, elapsed, step);
}

/** The span that is likely to begin next. Node 0, which no key matches, if there is no telling. */
static inline struct hd_span_node *hd_pen_guess(const struct hd_pen *pen)
{
    return &pen->nodes[pen->nodes[pen->current->last_child].successor];
}

/** Enters a child of the current node. */
static inline void hd_pen_visit(struct hd_pen *pen, int64_t time, struct hd_span_node *child)
{
    child->count++;
    hd_pen_step(pen, time, (uint64_t)HD_STEP_ENTER + child->path, child);
}

static inline void hd_pen_enter(struct hd_pen *pen, int64_t time, struct hd_span_node *guess)
{
    pen->current->last_child = guess - pen->nodes;

    __builtin_prefetch(&pen->nodes[guess->successor], 1);
    hd_pen_visit(pen, time, guess);
}

/** The caller has matched the current node's key. */
static inline void hd_pen_leave(struct hd_pen *pen, int64_t time)
{
    hd_pen_step(pen, time, HD_STEP_LEAVE, &pen->nodes[pen->current->parent]);
}

/** Ends a span that may have been folded. `outer` is the node that it was entered from. */
static inline void hd_pen_return(struct hd_pen *pen, int64_t time, uint32_t outer)
{
    const bool is_parent = outer == pen->current->parent;
    hd_pen_step(pen, time, is_parent ? HD_STEP_LEAVE : HD_STEP_SWITCH, &pen->nodes[outer]);
    if (!is_parent)
        pen->steps = hd_put_varint(pen->steps, pen->current->path);
}
