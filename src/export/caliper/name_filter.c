// Caliper's lists of names, such as "startswith(ma),dot".
#include "base/bytes.h"
#include "export/caliper/profile.h"

/** Up to a comma or a bracket that is neither quoted nor within brackets of its own. */
static struct hd_bytes take_word(struct hd_bytes *text, bool takes_brackets)
{
    size_t size = 0;
    for (int depth = 0, is_quoted = false; size < text->size; size++) {
        const char next = text->data[size];
        is_quoted ^= next == '"';
        if (!is_quoted && !depth &&
            (next == ',' || next == ')' || (next == '(' && !takes_brackets)))
            break;
        depth += is_quoted ? 0 : (next == '(') - (next == ')');
    }
    struct hd_bytes word = hd_trimmed((struct hd_bytes){text->data, size});
    *text = hd_after(*text, size);
    word.size -= hd_take(&word, "\"") && hd_ends(word, "\"");
    return word;
}

static bool matches_pattern(struct hd_bytes text, const char *name)
{
    HD_AUTO_FREE char *whole = hd_format("^(%.*s)$", (int)text.size, text.data);
    HD_AUTO(hd_pattern_deinit) struct hd_pattern pattern = {0};
    return whole && hd_pattern_init(&pattern, whole, &(struct hd_error){0}) &&
           hd_pattern_matches(&pattern, name);
}

bool hd_cali_matches(const char *filter, const char *name)
{
    struct hd_bytes rest = hd_bytes_of(filter), way = hd_bytes_of("");
    while (rest.size) {
        const struct hd_bytes word = take_word(&rest, way.size);
        if (!way.size && hd_take(&rest, "(")) {
            way = word;
            continue;
        }
        if (word.size && (hd_is(way, "startswith") ? strncmp(name, word.data, word.size) == 0
                          : hd_is(way, "regex")    ? matches_pattern(word, name)
                                                   : hd_is(word, name)))
            return true;
        if (hd_take(&rest, ")"))
            way.size = 0;
        hd_take(&rest, ",");
    }
    return false;
}
