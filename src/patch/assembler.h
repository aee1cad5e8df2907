// assembler.h: writes the stubs and the doors of routes.
#pragma once
#include "base/buffer.h"
#include "patch/route.h"
#include "stacks/stubs.h"

/** A zeroed one with its `stubs` set is ready. */
struct hd_assembler {
    struct hd_stubs *stubs; // It fills in the spots.
    struct hd_buffer code;
    HD_VECTOR(uint64_t) addresses; // Those that stubs push.
    hd_id_vector pushes;           // For each of them, where the distance to it goes.
    hd_id_vector fixups;
    HD_VECTOR(struct hd_door) doors;
};

/** `number` is the function's, for muting. */
void hd_assemble(struct hd_assembler *assembler, struct hd_route *route, uint32_t number);
/** The header is filled in, but for what the stubs must reach. */
void hd_finish_order(struct hd_assembler *assembler, struct hd_buffer *order);
void hd_assembler_deinit(struct hd_assembler *assembler);
