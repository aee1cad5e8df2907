// Makes records of a given graph.
#include "store/builder_state.h"
#include "store/given_graph.h"

static void put_numbers(struct hd_builder *builder, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hd_buffer_varint(&builder->graph.bytes, numbers[i]);
    hd_builder_flush_list(builder, HD_RECORD_GRAPH, HD_CHUNK_TARGET);
}

#define PUT(builder, ...) \
    put_numbers(builder, (uint64_t[]){__VA_ARGS__}, HD_COUNT(((uint64_t[]){__VA_ARGS__})))

static uint64_t next_time(struct hd_builder *builder, int64_t time)
{
    const int64_t before = builder->graph.last_time;
    return hd_zigzag((builder->graph.last_time = time) - before);
}

/** How far it lies before the next piece, or 0 for none. */
static uint64_t distance_of(const struct hd_builder *builder, uint32_t piece)
{
    return piece ? builder->given_pieces + 1 - piece : 0;
}

uint32_t hd_give_task(struct hd_builder *builder, uint32_t site, uint32_t parent, int64_t created)
{
    const uint64_t time = next_time(builder, created);
    PUT(builder, HD_GIVEN_TASK, time, site, parent);
    return ++builder->given_tasks;
}

static void put_stretch(struct hd_builder *builder, enum hd_given_kind kind,
                        struct hd_given_piece piece)
{
    const uint64_t time = next_time(builder, piece.start);
    PUT(builder, kind, time, piece.site, piece.task, piece.length,
        distance_of(builder, piece.previous), piece.track.rank, piece.track.track);
}

uint32_t hd_give_piece(struct hd_builder *builder, struct hd_given_piece piece)
{
    put_stretch(builder, HD_GIVEN_PIECE, piece);
    return ++builder->given_pieces;
}

void hd_give_wait(struct hd_builder *builder, struct hd_given_piece wait)
{
    put_stretch(builder, HD_GIVEN_WAIT, wait);
}

void hd_give_edge(struct hd_builder *builder, uint32_t source, uint32_t target,
                  enum hd_edge_kind kind)
{
    if (source && target)
        PUT(builder, HD_GIVEN_EDGE, distance_of(builder, source), distance_of(builder, target),
            kind);
}

void hd_give_gap(struct hd_builder *builder) { PUT(builder, HD_GIVEN_GAP); }
