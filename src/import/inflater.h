// inflater.h: one member of a gzip file, a piece at a time.
#pragma once
#include "base/buffer.h"

enum hd_inflation { HD_INFLATED_SOME, HD_INFLATED_ALL, HD_CANNOT_INFLATE };

extern const bool hd_has_fast_inflater;

/** NULL when memory runs out. */
struct hd_inflater *hd_inflater_create(void);
void hd_inflater_destroy(struct hd_inflater *inflater);
/** Takes bytes off the front of `in`, and appends to `out` within its capacity. */
enum hd_inflation hd_inflate(struct hd_inflater *inflater, struct hd_bytes *in,
                             struct hd_buffer *out);
