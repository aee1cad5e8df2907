// regions.h: matches the begins and ends of regions on one stack, whatever the program gets wrong.
//
// An end closes the innermost open region of its name. Regions still open within that one end with
// it, so that a forgotten end does not put the rest of the run under it. If their own ends come
// after all, they are expected, and the crossing stays one problem.
#pragma once
#include "stacks/spans.h"

/** In the last byte of a key that holds the address and the size of a name. */
#define HD_LONG_NAME_MARK (UINT64_C(1) << 63)

/** A name of up to 15 bytes is its own key. A longer one's points to the builder's copy. */
struct hd_span_key hd_region_key(struct hd_builder *builder, struct hd_bytes name);

/** Empty unless the key is of a longer name. */
static inline struct hd_bytes hd_long_region_name(const struct hd_span_key *key)
{
    return key->high & HD_LONG_NAME_MARK
               ? (struct hd_bytes){(const char *)key->low, (uint32_t)key->high}
               : (struct hd_bytes){"", 0};
}

/** Empty unless the span is one of the program's regions. */
static inline struct hd_bytes hd_region_name(const struct hd_span_node *node)
{
    return hd_key_is_text(&node->key) ? hd_bytes_of((const char *)&node->key)
                                      : hd_long_region_name(&node->key);
}

// These need a lane.
/** The name of the region that an end without one would close; its data is NULL if there is none.
 */
struct hd_bytes hd_innermost_region(const struct hd_spans *spans);
void hd_region_begin(struct hd_spans *spans, int64_t time, struct hd_bytes name);
void hd_region_end(struct hd_spans *spans, int64_t time, struct hd_bytes name);

/** Those that lie within the node `outer`. */
void hd_report_open_regions(const struct hd_lane *lane, int64_t time, uint32_t outer);
