#include "serve/lookups.h"

#include "base/bytes.h"
#include "base/text_stream.h"

enum { MOST_STRIPS = 4096, MOST_LOADS = 4096, MOST_LINKS = 200, HIGHEST_LEVEL = 52 };

struct lookup {
    const struct hd_index *index;
    const hd_places *source_folders;
    const struct hd_request *request;
    FILE *out;
    struct hd_error *error;
};

static int64_t number_of(const struct lookup *lookup, const char *key, int64_t least, int64_t most)
{
    return hd_number_parameter(lookup->request, key, least, most, lookup->error);
}

/** "3-7.12". Each strip takes one from `room`. */
static bool parse_strips(const struct lookup *lookup, struct hd_bytes text, size_t *room,
                         hd_strip_list *strips)
{
    for (strips->count = 0; text.size;) {
        struct hd_bytes range = hd_take_until(&text, '.');
        uint64_t first = 0, last;
        const bool is_number = hd_is_number(hd_take_until(&range, '-'), 10, &first);
        last = first;
        if (!is_number || (range.size && !hd_is_number(range, 10, &last)) || last < first ||
            last >= lookup->index->strip_count || last - first >= *room)
            return hd_fail(lookup->error, HD_WRONG_CALL,
                           "a list of strips is wrong, too long, or has some that do not exist");
        *room -= last - first + 1;
        HD_PUSH(*strips, (struct hd_number_range){(int64_t)first, (int64_t)last});
    }
    return true;
}

static void put_sized(FILE *out, struct hd_bytes bytes)
{
    uint8_t size[HD_VARINT_MAX];
    fwrite(size, 1, hd_put_varint(size, bytes.size) - size, out);
    if (bytes.size)
        fwrite(bytes.data, 1, bytes.size, out);
}

static void put_loads(const struct lookup *lookup, int64_t start, int level)
{
    enum { TIMES_THAT_A_STRIP_MAY_COUNT = 8 }; // Once for each level of the tree.
    HD_AUTO_VECTOR hd_strip_list strips = {0};
    struct hd_bytes lists = hd_bytes_of(hd_parameter(lookup->request, "loads"));
    size_t room = lookup->index->strip_count * TIMES_THAT_A_STRIP_MAY_COUNT;
    for (size_t count = 0;
         lists.size && parse_strips(lookup, hd_take_until(&lists, ','), &room, &strips); count++) {
        uint8_t load[HD_LOAD_STEPS];
        if (count == MOST_LOADS) {
            hd_fail(lookup->error, HD_WRONG_CALL, "a tile has at most %d loads", MOST_LOADS);
            return;
        }
        hd_measure_load(lookup->index, &strips, start, level, load);
        fwrite(load, 1, sizeof load, lookup->out);
    }
}

/** Each strip's boxes and then the JSON of their looks, all after their sizes; then the loads. */
static void put_tile(const struct lookup *lookup)
{
    const struct hd_index *index = lookup->index;
    const int level = (int)number_of(lookup, "level", 0, HIGHEST_LEVEL);
    const int64_t length = (int64_t)HD_TILE_CELLS << level,
                  start = number_of(lookup, "tile", 0, HD_LATEST_TIME / length) * length;
    HD_AUTO_VECTOR hd_strip_list strips = {0};
    HD_AUTO_BUFFER struct hd_buffer boxes = {0};
    HD_AUTO_TEXT_STREAM struct hd_text_stream looks = {0};
    HD_AUTO_FREE bool *is_used = hd_allocate(index->look_count, sizeof *is_used);
    size_t room = MOST_STRIPS;
    if (lookup->error->kind != HD_OK || !is_used || !hd_text_stream_init(&looks) ||
        !parse_strips(lookup, hd_bytes_of(hd_parameter(lookup->request, "strips")), &room, &strips))
        return;
    HD_EACH(some, strips) {
        for (int64_t strip = some->first; strip <= some->last; strip++) {
            boxes.count = 0;
            hd_put_strip(index, strip, (struct hd_range){start, start + length},
                         INT64_C(1) << level, is_used, &boxes);
            put_sized(lookup->out, hd_buffer_bytes(&boxes));
        }
    }
    hd_put_looks(index, is_used, false, NULL, looks.out);
    put_sized(lookup->out, hd_text_stream_bytes(&looks));
    put_loads(lookup, start, level);
}

static void put_rows(const struct lookup *lookup)
{
    fwrite(lookup->index->rows.data, 1, lookup->index->rows.size, lookup->out);
}

static void put_look(const struct lookup *lookup)
{
    const struct hd_index *index = lookup->index;
    const int64_t id = number_of(lookup, "id", 1, (int64_t)index->look_count - 1);
    HD_AUTO_FREE bool *is_used = hd_allocate(index->look_count, sizeof *is_used);
    if (!is_used || lookup->error->kind != HD_OK)
        return;
    is_used[id] = true;
    hd_put_looks(index, is_used, true, lookup->source_folders, lookup->out);
}

static void put_links(const struct lookup *lookup)
{
    const uint32_t track = number_of(lookup, "track", 1, UINT32_MAX);
    const struct hd_range range = {number_of(lookup, "start", 0, HD_LATEST_TIME),
                                   number_of(lookup, "end", 0, HD_LATEST_TIME)};
    hd_put_links(lookup->index, track, range, MOST_LINKS, lookup->out);
}

static void put_search(const struct lookup *lookup)
{
    const struct hd_search search = {
        hd_parameter(lookup->request, "text") ?: "", number_of(lookup, "time", 0, HD_LATEST_TIME),
        number_of(lookup, "strip", -1, UINT32_MAX), hd_parameter(lookup->request, "back"),
        hd_parameter(lookup->request, "stay")};
    if (lookup->error->kind == HD_OK)
        hd_put_search(lookup->index, &search, lookup->out);
}

static const struct route {
    const char *name;
    void (*answer)(const struct lookup *lookup);
} routes[] = {{"rows", put_rows},
              {"tile", put_tile},
              {"look", put_look},
              {"links", put_links},
              {"search", put_search}};

static const struct route *find_route(const char *name)
{
    for (size_t i = 0; i < HD_COUNT(routes); i++)
        if (strcmp(routes[i].name, name) == 0)
            return &routes[i];
    return NULL;
}

bool hd_is_lookup(const char *route) { return find_route(route); }

bool hd_look_up(const struct hd_index *index, const hd_places *source_folders,
                const struct hd_request *request, FILE *out, struct hd_error *error)
{
    const struct route *route = find_route(request->route);
    if (!route)
        return hd_fail(error, HD_WRONG_CALL, "there is no such route");
    route->answer(&(struct lookup){index, source_folders, request, out, error});
    return hd_check_memory(error) && error->kind == HD_OK;
}
