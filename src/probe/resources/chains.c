// Numbers call stacks, by a hash of 64 bits.
#include "probe/loaded/walk.h"
#include "probe/resources/resources.h"

enum { LEVELS = 4, SMALLEST_BITS = 12, GROWTH_BITS = 3, MOST_PROBES = 8 };

struct known_chain {
    uint64_t hash;
    uint32_t number; // 0 until the collector has been told.
};

/** Each is eight times as large as the one before, so a program with few stacks touches little. */
static struct known_chain *tables[LEVELS];
static HD_THREAD_LOCAL struct hd_known_stack known_stack;

static struct known_chain *table_at(unsigned level, unsigned bits)
{
    const size_t size =
        (sizeof(struct known_chain) << bits) + MOST_PROBES * sizeof(struct known_chain);
    struct known_chain *made = HD_LOAD(tables[level]) ? NULL : hd_map_memory(size);
    if (made && !__sync_bool_compare_and_swap(&tables[level], NULL, made))
        syscall(SYS_munmap, made, size);
    return HD_LOAD(tables[level]);
}

/** Its entry, which may be new; NULL if there is no room. */
static struct known_chain *entry_for(uint64_t hash)
{
    for (unsigned level = 0, bits = SMALLEST_BITS; level < LEVELS; level++, bits += GROWTH_BITS) {
        struct known_chain *table = table_at(level, bits);
        for (size_t i = 0; table && i < MOST_PROBES; i++) {
            struct known_chain *entry = &table[(hash >> (64 - bits)) + i];
            if (!HD_LOAD(entry->hash))
                __sync_bool_compare_and_swap(&entry->hash, 0, hash);
            if (HD_LOAD(entry->hash) == hash)
                return entry;
        }
    }
    return NULL;
}

static void walk_from(const struct hd_call_origin *caller, struct hd_own_walk *walk,
                      uint64_t *addresses, uint32_t room)
{
    hd_set_frame(&walk->registers, hd_plain_code_address(caller->address), caller->stack_pointer,
                 caller->frame_pointer);
    walk->is_exact = false;
    walk->known = &known_stack;
    walk->addresses = addresses;
    walk->room = room;
    hd_walk_own_stack(walk);
}

/** Walks it again, straight into the ring. */
static __attribute__((noinline)) uint32_t tell_chain(const struct hd_call_origin *caller,
                                                     struct hd_own_walk *walk)
{
    struct hd_control *control = heddle_probe_control();
    if (!control || HD_LOAD(control->chains) >= HD_MOST_CHAINS)
        return 0;
    const uint32_t number = HD_INCREASE(control->chains, 1) % HD_MOST_CHAINS, depth = walk->depth;
    const struct hd_reservation reservation = heddle_probe_reserve(
        HD_EVENT_CHAIN, sizeof(struct hd_chain_head) + depth * sizeof(uint64_t));
    if (!reservation.slot)
        return 0;
    struct hd_chain_head *head = (struct hd_chain_head *)hd_slot_data(reservation.slot);
    uint64_t *addresses = (uint64_t *)(head + 1);
    walk_from(caller, walk, addresses, depth);
    if (walk->depth < depth)
        addresses[walk->depth] = 0;
    *head = (struct hd_chain_head){number, walk->is_whole};
    hd_commit(reservation, (const void *)caller->stack_pointer);
    return number;
}

uint32_t hd_chain_of(const struct hd_call_origin *caller)
{
    struct hd_own_walk walk;
    walk_from(caller, &walk, NULL, HD_DEEPEST_CHAIN);
    struct known_chain *entry = entry_for(walk.hash | 1);
    uint32_t number = entry ? HD_LOAD(entry->number) : 0;
    if (!number && (number = tell_chain(caller, &walk)) && entry)
        HD_STORE(entry->number, number);
    return number;
}
