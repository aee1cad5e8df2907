#include "probe/caliper/caliper.h"

enum { SLOTS = 1 << 16, ROOM = 8 << 20, LONGEST = HD_LONGEST_NAME };

static struct store {
    uint32_t count, used;
    uint32_t slots[SLOTS]; // Places among the bytes, plus 1.
    _Alignas(struct hd_cali_text) char bytes[ROOM];
} * store;

static struct store *open_store(void)
{
    HD_KEEP_ERRNO;
    struct store *mapped = HD_LOAD(store) ? NULL : hd_map_memory(sizeof *mapped);
    if (mapped && !__sync_bool_compare_and_swap(&store, NULL, mapped))
        syscall(SYS_munmap, mapped, sizeof *mapped);
    return HD_LOAD(store);
}

/** Returns its place plus 1, or 0. */
static uint32_t add(const char *text, size_t size, enum hd_cali_keeping keeping)
{
    const uint32_t quarters = keeping == HD_CALI_KEEP_NAME ? 3 : 2,
                   taken = (sizeof(struct hd_cali_text) + size + 4) & ~3u;
    if (keeping == HD_CALI_FIND || HD_LOAD(store->count) > SLOTS / 4 * quarters ||
        HD_LOAD(store->used) > ROOM / 4 * quarters)
        return 0;
    const uint32_t end = HD_INCREASE(store->used, taken);
    if (end > ROOM)
        return 0;
    HD_INCREASE(store->count, 1);
    struct hd_cali_text *copy = (struct hd_cali_text *)&store->bytes[end - taken];
    copy->size = size;
    memcpy(copy->at, text, size);
    return end - taken + 1;
}

struct hd_cali_text *hd_cali_keep(const char *text, size_t size, enum hd_cali_keeping keeping)
{
    if (!open_store())
        return NULL;
    size = size < LONGEST ? size : LONGEST;
    uint32_t hash = 2166136261, added = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619;
    for (hash ^= hash >> 16;; hash++) {
        uint32_t *slot = &store->slots[hash % SLOTS];
        if (!HD_LOAD(*slot)) {
            if (!added && !(added = add(text, size, keeping)))
                return NULL;
            __sync_bool_compare_and_swap(slot, 0, added);
        }
        struct hd_cali_text *found = (struct hd_cali_text *)&store->bytes[HD_LOAD(*slot) - 1];
        if (found->size == size && memcmp(found->at, text, size) == 0)
            return found;
    }
}
