#include "import/inflater.h"

#include <isa-l/igzip_lib.h>

struct hd_inflater {
    struct inflate_state state;
};

const bool hd_has_fast_inflater = true;

struct hd_inflater *hd_inflater_create(void)
{
    struct hd_inflater *inflater = hd_allocate(1, sizeof *inflater);
    if (inflater) {
        isal_inflate_init(&inflater->state);
        inflater->state.crc_flag = ISAL_GZIP;
    }
    return inflater;
}

void hd_inflater_destroy(struct hd_inflater *inflater) { free(inflater); }

enum hd_inflation hd_inflate(struct hd_inflater *inflater, struct hd_bytes *in,
                             struct hd_buffer *out)
{
    struct inflate_state *state = &inflater->state;
    state->next_in = (uint8_t *)in->data;
    state->avail_in = in->size;
    state->next_out = out->at + out->count;
    state->avail_out = out->capacity - out->count;
    const int status = isal_inflate(state); // It is 0 for a stream that is cut, too.
    *in = (struct hd_bytes){(const char *)state->next_in, state->avail_in};
    out->count = state->next_out - out->at;
    return status != ISAL_DECOMP_OK                  ? HD_CANNOT_INFLATE
           : state->block_state == ISAL_BLOCK_FINISH ? HD_INFLATED_ALL
                                                     : HD_INFLATED_SOME;
}
