#include "store/keeper.h"

#include <string.h>

static size_t cost_of(const struct hd_kept *kept)
{
    return sizeof *kept + sizeof(struct hd_heap_entry) + kept->size;
}

static struct hd_kept *take_earliest(struct hd_pool *pool)
{
    struct hd_kept *kept = hd_heap_pop(&pool->pieces);
    pool->size -= cost_of(kept);
    return kept;
}

static void put(struct hd_pool *pool, struct hd_kept *kept, size_t limit)
{
    if (hd_heap_push(&pool->pieces, kept->time, kept))
        pool->size += cost_of(kept);
    else
        free(kept);
    while (pool->size > limit && pool->pieces.count > 1)
        free(take_earliest(pool));
}

void hd_keeper_begin_thread(struct hd_keeper *keeper, uint32_t thread)
{
    struct hd_pool *pool = hd_allocate(1, sizeof *pool);
    if (!pool || !hd_map_set(&keeper->pool_by_track, thread, pool)) {
        free(pool);
        return;
    }
    *pool = (struct hd_pool){.next = keeper->pools, .link = &keeper->pools};
    if (pool->next)
        pool->next->link = &pool->next;
    keeper->pools = pool;
    keeper->most_pools = HD_MAX(keeper->most_pools, keeper->pool_by_track.count);
}

static void put_among_ended(struct hd_keeper *keeper, struct hd_kept *kept)
{
    size_t limit;
    put(&keeper->ended, kept,
        __builtin_mul_overflow(keeper->limit, keeper->most_pools, &limit) ? SIZE_MAX : limit);
}

void hd_keep(struct hd_keeper *keeper, uint32_t thread, int64_t time, uint32_t type,
             const struct hd_bytes parts[3])
{
    struct hd_kept *kept =
        hd_reallocate(NULL, 1, sizeof *kept + parts[0].size + parts[1].size + parts[2].size);
    if (!kept)
        return;
    *kept = (struct hd_kept){.time = time, .serial = keeper->serial++, .type = type};
    for (size_t i = 0; i < HD_COUNT(kept->part_sizes); i++) {
        if (parts[i].size)
            memcpy(kept->bytes + kept->size, parts[i].data, parts[i].size);
        kept->size += kept->part_sizes[i] = parts[i].size;
    }
    struct hd_pool *pool = hd_map_get(&keeper->pool_by_track, thread);
    if (pool)
        put(pool, kept, keeper->limit);
    else
        put_among_ended(keeper, kept);
}

struct hd_bytes hd_kept_part(const struct hd_kept *kept, size_t index)
{
    const char *start = kept->bytes;
    for (size_t i = 0; i < index; i++)
        start += kept->part_sizes[i];
    return (struct hd_bytes){start, kept->part_sizes[index]};
}

void hd_keeper_end_thread(struct hd_keeper *keeper, uint32_t thread)
{
    struct hd_pool *pool = hd_map_get(&keeper->pool_by_track, thread);
    if (!pool)
        return;
    while (pool->pieces.count)
        put_among_ended(keeper, take_earliest(pool));
    *pool->link = pool->next;
    if (pool->next)
        pool->next->link = pool->link;
    hd_map_remove(&keeper->pool_by_track, thread);
    free(pool->pieces.at);
    free(pool);
}

static int compare_earliest_first(const void *a, const void *b)
{
    const struct hd_kept *one = *(struct hd_kept *const *)a, *other = *(struct hd_kept *const *)b;
    return one->time != other->time ? HD_COMPARE(one->time, other->time)
                                    : HD_COMPARE(one->serial, other->serial);
}

static void empty_into(hd_kept_list *all, struct hd_pool *pool)
{
    HD_EACH(entry, pool->pieces)
        if (!HD_PUSH(*all, entry->item))
            free(entry->item);
    free(pool->pieces.at);
    pool->pieces = (hd_heap){0};
    pool->size = 0;
}

hd_kept_list hd_keeper_take_all(struct hd_keeper *keeper)
{
    hd_kept_list all = {0};
    empty_into(&all, &keeper->ended);
    for (struct hd_pool *pool = keeper->pools; pool; pool = pool->next)
        empty_into(&all, pool);
    HD_SORT(all, compare_earliest_first);
    return all;
}

void hd_keeper_deinit(struct hd_keeper *keeper)
{
    HD_AUTO_VECTOR hd_kept_list all = hd_keeper_take_all(keeper);
    HD_EACH(kept, all)
        free(*kept);
    for (struct hd_pool *pool; (pool = keeper->pools); free(pool))
        keeper->pools = pool->next;
    hd_map_deinit(&keeper->pool_by_track);
}
