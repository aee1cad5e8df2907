// task_steps.h: how a source tells the store of tasks. task_graph.h is what readers make of it.
//
// At each moment a track is at one site of one task, or at none. Tasks and signals have ids of the
// source's choice, from one space of 48 bits; ids that are near each other cost least. The steps
// of one task come in order, and after its creation. Those of different tracks need not.
// The numbers of both enums are stored in files.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define HD_LARGEST_TASK_ID ((UINT64_C(1) << 48) - 1)

enum hd_task_step_kind {
    HD_TASK_TRACK, // Only in files: the steps that follow are of another track.
    // These have a time and a site. The rest happen at the time of their track's step before.
    HD_TASK_AT,           // The track works or waits in `task`. With site 0 it does neither.
    HD_TASK_CREATE,       // `task` is a new child of the one that the track is in.
    HD_TASK_CREATE_UNDER, // The same, but its parent is `other`, or none.

    HD_TASK_END,
    HD_TASK_HELPS,      // `task` is the runtime's own, and creates children for its parent.
    HD_TASK_OPEN_GROUP, // Of the children that `task` creates from here on.
    // `task` goes on only after...
    HD_TASK_JOIN_CHILDREN, // its children so far,
    HD_TASK_JOIN_GROUP,    // those of its innermost group, which ends, and their descendants,
    HD_TASK_JOIN_ALL,      // all its descendants so far,
    HD_TASK_JOIN_TASK,     // the task `other`,
    HD_TASK_AWAIT,         // or all that arrive at the signal `other`.

    HD_TASK_ARRIVE, // `task` up to here, and its descendants so far, precede the signal `other`.
    HD_TASK_DEPEND, // `task` starts only after `other`. It has a `dependence`; `site` is a
                    // variable.
    HD_TASK_FULFIL, // `other` is complete only once `task` has come this far.
    HD_TASK_GAP,    // Steps are missing, so later ones may name tasks that are not known.

    HD_TASK_STEP_KINDS = 20, // With room for more.
};

enum hd_dependence {
    HD_DECLARED, // No more is known.
    HD_READ_AFTER_WRITE,
    HD_WRITE_AFTER_READ,
    HD_WRITE_AFTER_WRITE,
    HD_DEPENDENCE_COUNT
};

struct hd_task_step {
    enum hd_task_step_kind kind;
    uint32_t track;
    int64_t time;
    uint64_t task, other;
    uint32_t site; // A location.
    enum hd_dependence dependence;
};

static inline bool hd_step_is_timed(enum hd_task_step_kind kind)
{
    return kind >= HD_TASK_AT && kind <= HD_TASK_CREATE_UNDER;
}

static inline bool hd_step_creates(enum hd_task_step_kind kind)
{
    return kind == HD_TASK_CREATE || kind == HD_TASK_CREATE_UNDER;
}

static inline bool hd_step_has_other(enum hd_task_step_kind kind)
{
    return kind == HD_TASK_CREATE_UNDER || (kind >= HD_TASK_JOIN_TASK && kind <= HD_TASK_FULFIL);
}
