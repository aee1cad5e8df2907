// Unwinds by tables, and where there are none by the frame pointer.
#include "probe/loaded/walk.h"

#include "probe/loaded/own_frames.h"

enum { CACHE_BITS = 15, PAGE = 4096, WORD = sizeof(uint64_t), LARGEST_FRAME = 256 << 20 };

enum step_kind { BY_STACK_POINTER = 1, BY_FRAME_POINTER, WITHOUT_TABLE, IN_FULL, AT_ROOT };

/** Places are in words from the frame's end. 0 means that the frame pointer has not been saved. */
union short_rule {
    struct {
        int32_t size;
        int32_t return_place : 14, pointer_place : 14;
        uint32_t kind : 4;
    };
    uint64_t word;
};

/** `check` is the key xor the rule, so that a half-written entry is nobody's. */
static struct cached {
    uint64_t check, rule;
} cache[1 << CACHE_BITS];

static union short_rule shortened(const struct hd_rule *rule)
{
    union short_rule made = {.size = rule->base_offset,
                             .kind = rule->base_register == HD_STACK_POINTER ? BY_STACK_POINTER
                                                                             : BY_FRAME_POINTER};
    bool fits = rule->kind == HD_RULE_SIMPLE && (rule->base_register == HD_STACK_POINTER ||
                                                 rule->base_register == HD_FRAME_POINTER);
    for (unsigned i = 0; i < rule->saved_count; i++) {
        fits &= rule->saved_offset[i] % WORD == 0 && rule->saved_offset[i] < 0;
        if (rule->saved_register[i] == HD_RETURN_COLUMN)
            made.return_place = rule->saved_offset[i] / WORD;
        else if (rule->saved_register[i] == HD_FRAME_POINTER)
            made.pointer_place = rule->saved_offset[i] / WORD;
    }
    made.kind = rule->kind == HD_RULE_ROOT  ? AT_ROOT
                : fits && made.return_place ? made.kind
                                            : IN_FULL;
    return made;
}

/** makecontext plants the start of a function as a fiber's outermost return address. */
static bool is_planted(uint64_t return_address)
{
    struct hd_frame_entry entry;
    const struct hd_memory code =
        hd_readable_part(return_address - HD_LONGEST_CALL, HD_LONGEST_CALL);
    return code.size >= HD_LONGEST_CALL &&
           !hd_ends_in_call(code.bytes, return_address, &(uint64_t){0}) &&
           hd_find_loaded_entry(return_address, &entry) && entry.start == return_address;
}

static __attribute__((noinline)) union short_rule find_rule(uint64_t address, uint64_t key,
                                                            struct cached *pair)
{
    struct hd_frame_entry entry;
    const bool has_entry = hd_find_loaded_entry(address, &entry);
    const struct hd_rule rule =
        has_entry ? hd_rule_for(&entry, address) : hd_guessed_rule(HD_GUESS_FRAME_POINTER);
    union short_rule made = shortened(&rule);
    if (!rule.is_signal_frame && is_planted(address + 1))
        made.kind = AT_ROOT;
    else if (!has_entry)
        made.kind = WITHOUT_TABLE;
    pair[1] = pair[0];
    pair[0] = (struct cached){key ^ made.word, made.word};
    return made;
}

static inline union short_rule rule_at(uint64_t address, uint64_t generation)
{
    const uint64_t key = address ^ generation << 48;
    struct cached *pair =
        &cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS) & ~UINT64_C(1)];
    for (int i = 0; i < 2; i++) {
        const uint64_t rule = __atomic_load_n(&pair[i].rule, __ATOMIC_RELAXED);
        if (__builtin_expect((__atomic_load_n(&pair[i].check, __ATOMIC_RELAXED) ^ rule) == key, 1))
            return (union short_rule){.word = rule};
    }
    return find_rule(address, key, pair);
}

/** Whether all from the stack pointer up to `end` can be read. Tables may be wrong. */
static __attribute__((noinline)) bool reach(struct hd_known_stack *known, uint64_t low,
                                            uint64_t end)
{
    const uint64_t first = low & -(uint64_t)PAGE;
    if (end - low > LARGEST_FRAME)
        return false;
    uint64_t high = first >= known->low && first <= known->high ? known->high : first;
    const uint64_t start = high == first ? first : known->low;
    while (high < end && hd_is_readable(high))
        high = high + PAGE == known->low ? known->high : high + PAGE;
    *known = (struct hd_known_stack){start, high};
    return high >= end;
}

/** For a frame that was interrupted, and for those that no short rule describes. */
static __attribute__((noinline)) bool step_in_full(struct hd_own_walk *walk, uint64_t *address)
{
    struct hd_registers *registers = &walk->registers;
    struct hd_frame_entry entry;
    const bool has_entry = hd_find_loaded_entry(*address, &entry);
    uint32_t code = 0;
    if (!has_entry && walk->is_exact && hd_readable_part(*address, sizeof code).size >= sizeof code)
        __builtin_memcpy(&code, (const void *)*address, sizeof code);
    const struct hd_rule rule =
        has_entry ? hd_rule_for(&entry, *address) : hd_guessed_rule(hd_state_of_frame(code));
    walk->is_exact = rule.is_signal_frame;
    walk->is_whole = rule.kind == HD_RULE_ROOT;
    *address |= has_entry ? 0 : HD_LACKS_TABLE;
    if (rule.kind == HD_RULE_COMPLEX) {
        const struct hd_memory stack =
            hd_readable_part(registers->value[HD_STACK_POINTER], HD_ALIGNED_FRAME);
        return hd_step_complex(&entry, *address, registers, &stack);
    }
    if (rule.kind != HD_RULE_SIMPLE || !hd_register_known(registers, rule.base_register))
        return false;
    const struct hd_memory stack = hd_saved_registers(&rule, registers);
    return hd_step_simple(&rule, registers, &stack);
}

static inline uint64_t mixed(uint64_t hash, uint64_t address)
{
    const unsigned __int128 product =
        (unsigned __int128)(hash ^ address) * UINT64_C(0xd1342543de82ef95);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/** Takes steps by short rules, in registers. True if the next needs more than that. */
static inline bool step_shortly(struct hd_own_walk *walk, uint64_t generation)
{
    uint64_t *value = walk->registers.value, *addresses = walk->addresses, hash = walk->hash;
    uint64_t counter = value[HD_PROGRAM_COUNTER], low = value[HD_STACK_POINTER],
             pointer = value[HD_FRAME_POINTER];
    uint64_t high = low >= walk->known->low ? walk->known->high : 0;
    uint32_t depth = walk->depth;
    union short_rule rule = {0};
    while (depth < walk->room && counter &&
           (rule = rule_at(counter - 1, generation)).kind != IN_FULL) {
        if (addresses)
            addresses[depth] = (counter - 1) | (rule.kind == WITHOUT_TABLE ? HD_LACKS_TABLE : 0);
        depth++;
        hash = mixed(hash, counter);
        const uint64_t end = (rule.kind == BY_STACK_POINTER ? low : pointer) + rule.size;
        const uint64_t *words = (const uint64_t *)end;
        if (rule.kind == AT_ROOT || end % WORD || (uint64_t)(words + rule.return_place) < low ||
            (uint64_t)(words + rule.pointer_place) < low || end <= low)
            break;
        if (__builtin_expect(end > high, 0)) {
            if (!reach(walk->known, low, end))
                break;
            high = walk->known->high;
        }
        counter = hd_plain_code_address(words[rule.return_place]);
        pointer = rule.pointer_place ? words[rule.pointer_place] : pointer;
        low = end;
    }
    if (depth > walk->depth)
        hd_set_frame(&walk->registers, counter, low, pointer);
    walk->hash = hash;
    walk->depth = depth;
    walk->is_whole = rule.kind == AT_ROOT;
    return rule.kind == IN_FULL;
}

void hd_walk_own_stack(struct hd_own_walk *walk)
{
    const uint64_t generation = HD_LOAD(hd_code_generation);
    walk->hash = mixed(generation, UINT64_C(0x2545f4914f6cdd1d));
    walk->depth = 0;
    for (bool goes_on = true; goes_on && walk->depth < walk->room &&
                              (walk->is_exact || step_shortly(walk, generation));) {
        uint64_t address =
            (walk->registers.value[HD_PROGRAM_COUNTER] - !walk->is_exact) & ~HD_LACKS_TABLE;
        goes_on = step_in_full(walk, &address);
        walk->hash = mixed(walk->hash, address);
        if (walk->addresses)
            walk->addresses[walk->depth] = address;
        walk->depth++;
    }
}
