// route.h: which instructions of one body move into stubs, so that its entry and exits get hooks.
//
// Control passes from the body to its moved instructions through doors: jumps that take five bytes,
// or two if a longer one (an island) lies in spare bytes nearby. A moved instruction needs a door
// if anything that stays leads to it. Where there is no room, more are moved, until there is or
// none can be. Calls return to where they always did.
#pragma once
#include "patch/survey.h"

enum { HD_NO_STEP = UINT32_MAX };

struct hd_step {
    struct hd_instruction is;
    uint32_t target;                    // The step that it jumps to, if that is in the body.
    uint32_t first_source, next_source; // Those that jump to one step form a list.
    bool is_entered, is_reached, is_exit, is_padding;
    bool is_moved, has_exit_hook;
    uint64_t island;              // Where its short door leads, or 0.
    uint32_t door_offset, offset; // In the stubs: before the hook of an entry, and after it.
};

struct hd_route {
    struct hd_survey *survey;
    const struct hd_body *body;
    HD_VECTOR(struct hd_step) steps;
    uint32_t entry; // The step that gets the hook, or HD_NO_STEP.
    bool has_unseen_exit;
    bool is_last_resort;  // Islands may be used, and calls moved.
    hd_id_vector changes; // Steps that were moved or given an island, in that order.
};

// flow.c
/** Fills in the steps, with nothing moved. False if the body must be left alone. */
bool hd_read_flow(struct hd_route *route, bool (*leaves)(void *state, uint64_t target),
                  void *state);

// route.c
/** Each changes nothing if it fails. */
bool hd_route_entry(struct hd_route *route);
bool hd_route_exit(struct hd_route *route, uint32_t step);
void hd_route_undo(struct hd_route *route);
bool hd_needs_door(const struct hd_route *route, uint32_t step);
