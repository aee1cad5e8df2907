#include "serve/request.h"

#include "base/bytes.h"
#include "base/units.h"

#include <inttypes.h>

bool hd_add_parameter(struct hd_request *request, const char *key, const char *value)
{
    if (request->count == HD_MOST_PARAMETERS)
        return false;
    request->parameters[request->count++] = (struct hd_parameter){key, value};
    return true;
}

const char *hd_parameter(const struct hd_request *request, const char *key)
{
    for (size_t i = 0; i < request->count; i++)
        if (strcmp(request->parameters[i].key, key) == 0)
            return request->parameters[i].value;
    return NULL;
}

int64_t hd_number_parameter(const struct hd_request *request, const char *key, int64_t least,
                            int64_t most, struct hd_error *error)
{
    int64_t number;
    if (hd_parse_integer(hd_parameter(request, key) ?: "", least, most, &number))
        return number;
    hd_fail(error, HD_WRONG_CALL, "%s must be a whole number from %" PRId64 " to %" PRId64, key,
            least, most);
    return least;
}

static void pack_text(struct hd_buffer *out, const char *text)
{
    hd_buffer_append(out, text, strlen(text) + 1);
}

void hd_pack_request(const struct hd_request *request, struct hd_buffer *out)
{
    pack_text(out, request->route);
    for (size_t i = 0; i < request->count; i++) {
        pack_text(out, request->parameters[i].key);
        pack_text(out, request->parameters[i].value);
    }
}

struct hd_request hd_unpack_request(struct hd_bytes bytes)
{
    struct hd_request request = {.route = hd_take_until(&bytes, '\0').data};
    while (bytes.size) {
        const char *key = hd_take_until(&bytes, '\0').data;
        if (bytes.size)
            hd_add_parameter(&request, key, hd_take_until(&bytes, '\0').data);
    }
    return request;
}
