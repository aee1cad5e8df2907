// shares.h: the leader's side of a crew, and the errands that it sends.
//
// Leader and members are the same program, so what passes between them is structures as they lie in
// memory. Each answer comes with what is new in the member's tables, and so with its ids' meaning.
#pragma once
#include "store/crew.h"
#include "store/source.h"

enum hd_errand {
    HD_ERRAND_FILES,
    HD_ERRAND_SCAN,
    HD_ERRAND_SOURCES,
    HD_ERRAND_COMM,
    HD_ERRAND_TRAFFIC
};

/** From one member's ids to the run's. A zeroed one changes nothing. */
struct hd_share_map {
    hd_id_vector ids[HD_TABLE_COUNT];
    size_t first_source, sources;
};

static inline uint32_t hd_shared_id(const struct hd_share_map *map, enum hd_record_type table,
                                    uint32_t id)
{
    return id < map->ids[table].count ? map->ids[table].at[id] : map->ids[table].count ? 0 : id;
}

struct hd_shares *hd_shares_create(struct hd_crew *crew);
void hd_shares_destroy(struct hd_shares *shares);

typedef void hd_answer_fn(void *state, const struct hd_share_map *map, struct hd_cursor *answer);
/** A run without shares serves it itself. `take` may be NULL. */
void hd_send_errand(struct hd_run *run, enum hd_errand errand, struct hd_bytes request,
                    hd_answer_fn *take, void *state);
/** Gets the chunks and ids of all sources, for those who read the files themselves. */
void hd_fetch_sources(struct hd_run *run);

/** `first_source` is the place of the run's first source in the leader's. */
typedef void hd_errand_fn(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                          struct hd_buffer *reply);
hd_errand_fn hd_serve_files, hd_serve_scan, hd_serve_comm, hd_serve_traffic;

// share_tables.c
void hd_tell_tables(struct hd_share *share, struct hd_buffer *out);
void hd_merge_tables(struct hd_run *run, struct hd_share_map *map, struct hd_cursor *in);

/** Appends items, after their size. */
#define HD_PACK(buffer, items, count) \
    hd_buffer_sized(                  \
        buffer, (struct hd_bytes){(const char *)(items), (count) * sizeof(__typeof__(*(items)))})
#define HD_PACK_VECTOR(buffer, vector) HD_PACK(buffer, (vector).at, (vector).count)

/** Appends them to a vector. Yields the place of the first. */
#define HD_UNPACK(cursor, vector)                                            \
    ({                                                                       \
        const struct hd_bytes bytes_ = hd_cursor_sized(cursor, "a list");    \
        const size_t first_ = (vector).count,                                \
                     more_ = bytes_.size / sizeof(__typeof__(*(vector).at)); \
        if (more_ && HD_RESERVE(vector, first_ + more_)) {                   \
            memcpy((vector).at + first_, bytes_.data, bytes_.size);          \
            (vector).count += more_;                                         \
        }                                                                    \
        first_;                                                              \
    })

/** Reads one item that was appended as it lies. False at the end. */
static inline bool hd_unpack_item(struct hd_cursor *cursor, void *item, size_t size)
{
    const struct hd_bytes bytes = hd_cursor_take(cursor, size, "an item");
    if (bytes.size == size)
        memcpy(item, bytes.data, size);
    return bytes.size == size;
}
