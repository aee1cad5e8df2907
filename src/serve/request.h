// request.h: what the page asks for, apart from how it travels.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

enum { HD_MOST_PARAMETERS = 24 };

/** Texts are borrowed. */
struct hd_request {
    const char *route;
    struct hd_parameter {
        const char *key, *value;
    } parameters[HD_MOST_PARAMETERS];
    size_t count;
};

/** False if there are too many. */
bool hd_add_parameter(struct hd_request *request, const char *key, const char *value);
/** NULL if it has none of that name. */
const char *hd_parameter(const struct hd_request *request, const char *key);
/** A whole number within [least, most], which must be there. */
int64_t hd_number_parameter(const struct hd_request *request, const char *key, int64_t least,
                            int64_t most, struct hd_error *error);

/** For another process. The unpacked one borrows from the bytes, which end with a NUL. */
void hd_pack_request(const struct hd_request *request, struct hd_buffer *out);
struct hd_request hd_unpack_request(struct hd_bytes bytes);
