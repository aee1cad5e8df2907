// stubs.h: the stubs of one patched file, in the program's memory.
#pragma once
#include "probe/calls.h"

/** NULL if it cannot be had. */
const struct hd_patch_order *hd_attach_order(int segment);
/** Maps them within reach of the file that lies `shift` above its own addresses. */
enum hd_patch_outcome hd_map_stubs(const struct hd_patch_order *order, uintptr_t shift,
                                   uintptr_t *stubs);
