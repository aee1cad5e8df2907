/* cali_datatracker.h: accepted, and not acted on.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_CALI_DATATRACKER_H
#define HEDDLE_CALI_DATATRACKER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void cali_datatracker_track(const void *block, const char *label, size_t size);
void cali_datatracker_track_dimensional(const void *block, const char *label, size_t item_size,
                                        const size_t *extents, size_t rank);
void cali_datatracker_untrack(const void *block);

#ifdef __cplusplus
}
#endif

#define CALI_DATATRACKER_TRACK(block, size) cali_datatracker_track(block, #block, size)
#define CALI_DATATRACKER_TRACK_DIMENSIONAL(block, item_size, extents, rank) \
    cali_datatracker_track_dimensional(block, #block, item_size, extents, rank)
#define CALI_DATATRACKER_UNTRACK(block) cali_datatracker_untrack(block)

#endif
