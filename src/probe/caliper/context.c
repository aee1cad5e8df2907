// The regions and the values that a thread has open.
#include "probe/caliper/caliper.h"
#include "wire/hosting.h"

#include <heddle.h>

enum { REGIONS_ROOM = 60 << 10, MOST_VALUES = 128 };

struct region {
    uint32_t outer, attribute; // The first is a place in the stack, plus 1.
    uint64_t type, bits;       // Of a value that is no text.
    char name[];
};

struct value {
    cali_id_t attribute;
    cali_variant_t value;
};

struct context {
    uint32_t used, top; // As `outer` is.
    uint32_t unstored;  // Open regions that found no room. They are recorded all the same.
    uint32_t value_count;
    struct value values[MOST_VALUES];
    _Alignas(struct region) char regions[REGIONS_ROOM];
};

static HD_THREAD_LOCAL struct context *own;
static pthread_key_t key;
static bool has_key;

static void release(void *context)
{
    HD_KEEP_ERRNO;
    own = NULL;
    syscall(SYS_munmap, context, sizeof *own);
}

// This early, the key is one of the few whose values need no allocation.
__attribute__((constructor)) static void make_key(void)
{
    has_key = pthread_key_create(&key, release) == 0;
}

static __attribute__((noinline)) void prepare(void)
{
    HD_KEEP_ERRNO;
    hd_cali_start_once();
    if (!own && (own = hd_map_memory(sizeof *own)) && has_key)
        pthread_setspecific(key, own);
}

static inline struct context *context(void)
{
    if (__builtin_expect(!own || !HD_LOAD(hd_cali_has_started), 0))
        prepare();
    return own;
}

static struct region *region_at(uint32_t place)
{
    return (struct region *)&own->regions[place - 1];
}

/** The room is taken first, so a signal handler's regions cannot overwrite this one. */
static inline void push(cali_id_t attribute, const char *name, uint64_t type, uint64_t bits)
{
    struct context *stack = context();
    if (!stack)
        return;
    const size_t size = strlen(name) + 1, place = stack->used,
                 end = place + sizeof(struct region) + (size + 7) / 8 * 8;
    if (__builtin_expect(stack->unstored || end > REGIONS_ROOM, 0)) {
        stack->unstored++;
        return;
    }
    stack->used = end;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct region *region = (struct region *)&stack->regions[place];
    *region = (struct region){stack->top, attribute, type, bits};
    memcpy(region->name, name, size);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->top = place + 1;
}

/** With those within it. */
static inline void drop(uint32_t place)
{
    own->top = region_at(place)->outer;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    own->used = place - 1;
}

static inline void pop(void)
{
    if (own && own->unstored)
        own->unstored--;
    else if (own && own->top)
        drop(own->top);
}

static uint32_t find_region(cali_id_t attribute)
{
    uint32_t place = own && !own->unstored ? own->top : 0;
    while (place && region_at(place)->attribute != attribute)
        place = region_at(place)->outer;
    return place;
}

static void announce(cali_id_t attribute, const char *name)
{
    struct hd_cali_text *text = attribute != HD_CALI_REGION && heddle_recording_
                                    ? hd_cali_keep(name, strlen(name), HD_CALI_KEEP_VALUE)
                                    : NULL;
    char fact[HD_CALI_SPELLING] = HD_CALIPER_ATTRIBUTE_PREFIX;
    const size_t start = sizeof HD_CALIPER_ATTRIBUTE_PREFIX - 1;
    if (!text || HD_LOAD(text->announced) == attribute || start + text->size >= sizeof fact ||
        !heddle_probe_control())
        return;
    memcpy(fact + start, text->at, text->size);
    heddle_metadata(fact, cali_attribute_name(attribute));
    HD_STORE(text->announced, attribute);
}

static void begin_region(cali_id_t attribute, const char *name, uint64_t type, uint64_t bits)
{
    name = name ? name : "(null)";
    push(attribute, name, type, bits);
    announce(attribute, name);
    heddle_begin(name);
}

void cali_begin_region(const char *name)
{
    push(HD_CALI_REGION, name ? name : "(null)", CALI_TYPE_STRING, 0);
    heddle_begin(name);
}

void cali_end_region(const char *name)
{
    pop();
    heddle_end(name);
}

void cali_begin_phase(const char *name) { begin_region(HD_CALI_PHASE, name, CALI_TYPE_STRING, 0); }
void cali_end_phase(const char *name) { cali_end_region(name); }
void cali_begin_comm_region(const char *name)
{
    begin_region(HD_CALI_COMM_REGION, name, CALI_TYPE_STRING, 0);
}
void cali_end_comm_region(const char *name) { cali_end_region(name); }

/** The collector knows better which is innermost, since it follows fibers. */
static void end_region_of(cali_id_t attribute)
{
    const uint32_t place = find_region(attribute);
    if (own && (own->unstored || place == own->top)) {
        pop();
        if (heddle_recording_)
            heddle_probe_post(HD_EVENT_END_INNERMOST, 0, 0);
    } else if (place) {
        heddle_end(region_at(place)->name);
        drop(place);
    } else {
        heddle_end(cali_attribute_name(attribute)); // For the warning.
    }
}

static struct value *find_value(cali_id_t attribute)
{
    for (uint32_t i = own ? own->value_count : 0; i-- > 0;)
        if (own->values[i].attribute == attribute)
            return &own->values[i];
    return NULL;
}

static void show(struct hd_cali_attribute *attribute, const cali_variant_t *value)
{
    char room[HD_CALI_SPELLING];
    if ((attribute->properties & CALI_ATTR_SCOPE_MASK) == CALI_ATTR_SCOPE_PROCESS)
        attribute->shared_value = value ? hd_cali_lasting(*value) : cali_make_empty_variant();
    if (!heddle_recording_ || attribute->properties & CALI_ATTR_HIDDEN)
        return;
    if (!(attribute->properties & CALI_ATTR_GLOBAL))
        heddle_label(attribute->name, value ? hd_cali_spell(*value, room) : NULL);
    else if (value)
        heddle_metadata(attribute->name, hd_cali_spell(*value, room));
}

static bool is_region(const struct hd_cali_attribute *attribute)
{
    return (attribute->properties & (CALI_ATTR_NESTED | CALI_ATTR_GLOBAL | CALI_ATTR_HIDDEN)) ==
           CALI_ATTR_NESTED;
}

static void give(cali_id_t id, cali_variant_t value, bool replaces)
{
    struct hd_cali_attribute *attribute = hd_cali_attribute(id);
    if (!attribute || !context())
        return;
    if (attribute->type == CALI_TYPE_INV)
        attribute->type = cali_variant_get_type(value);
    if (is_region(attribute)) {
        char room[HD_CALI_SPELLING];
        if (replaces && find_region(id))
            end_region_of(id);
        begin_region(id, hd_cali_spell(value, room), cali_variant_get_type(value),
                     value.value.v_uint);
        return;
    }
    struct value *slot = replaces ? find_value(id) : NULL;
    if (!slot && !(attribute->properties & CALI_ATTR_GLOBAL) && own->value_count < MOST_VALUES)
        slot = &own->values[own->value_count++];
    if (slot)
        *slot = (struct value){id, hd_cali_lasting(value)};
    show(attribute, &value);
}

void hd_cali_begin(cali_id_t id, cali_variant_t value) { give(id, value, false); }
void hd_cali_set(cali_id_t id, cali_variant_t value) { give(id, value, true); }

void cali_end(cali_id_t id)
{
    struct hd_cali_attribute *attribute = hd_cali_attribute(id);
    if (!attribute)
        return;
    if (is_region(attribute)) {
        end_region_of(id);
        return;
    }
    struct value *ended = find_value(id);
    if (ended) {
        memmove(ended, ended + 1, (char *)&own->values[--own->value_count] - (char *)ended);
        // Caliper counts this as a call of the region around it.
        if (!(attribute->properties & (CALI_ATTR_SKIP_EVENTS | CALI_ATTR_HIDDEN)))
            heddle_mark(attribute->name);
    }
    const struct value *outer = find_value(id);
    show(attribute, outer ? &outer->value : NULL);
}

void cali_begin_string(cali_id_t id, const char *value)
{
    if (id >= HD_CALI_REGION && id < HD_CALI_FIRST_FREE)
        begin_region(id, value, CALI_TYPE_STRING, 0);
    else
        hd_cali_begin(id, cali_make_variant_from_string(value));
}

void cali_begin(cali_id_t id) { hd_cali_begin(id, cali_make_variant_from_bool(true)); }
void cali_begin_int(cali_id_t id, int value)
{
    hd_cali_begin(id, cali_make_variant_from_int(value));
}
void cali_begin_double(cali_id_t id, double value)
{
    hd_cali_begin(id, cali_make_variant_from_double(value));
}
void cali_set_int(cali_id_t id, int value) { hd_cali_set(id, cali_make_variant_from_int(value)); }
void cali_set_double(cali_id_t id, double value)
{
    hd_cali_set(id, cali_make_variant_from_double(value));
}
void cali_set_string(cali_id_t id, const char *value)
{
    hd_cali_set(id, cali_make_variant_from_string(value));
}
void cali_set(cali_id_t id, const void *value, size_t size)
{
    hd_cali_set(id, cali_make_variant(cali_attribute_type(id), value, size));
}

/** Of Caliper 2.9 and older. */
HD_EXPORT void cali_safe_end_string(cali_id_t id, const char *value);
void cali_safe_end_string(cali_id_t id, const char *value)
{
    if (hd_cali_attribute(id) && is_region(hd_cali_attribute(id)))
        cali_end_region(value);
    else
        cali_end(id);
}

static cali_variant_t value_of(const struct region *region)
{
    return region->type == CALI_TYPE_STRING
               ? hd_cali_lasting(cali_make_variant_from_string(region->name))
               : (cali_variant_t){region->type, {region->bits}};
}

cali_variant_t cali_get(cali_id_t id)
{
    const struct hd_cali_attribute *attribute = hd_cali_attribute(id);
    if (attribute && is_region(attribute))
        return find_region(id) ? value_of(region_at(find_region(id))) : cali_make_empty_variant();
    if (attribute && (attribute->properties & CALI_ATTR_SCOPE_MASK) == CALI_ATTR_SCOPE_PROCESS)
        return attribute->shared_value;
    return find_value(id) ? find_value(id)->value : cali_make_empty_variant();
}

const char *cali_get_current_region_or(const char *otherwise)
{
    if (!own || !own->top || own->unstored)
        return otherwise;
    const char *name = region_at(own->top)->name;
    const struct hd_cali_text *copy = hd_cali_keep(name, strlen(name), HD_CALI_KEEP_VALUE);
    return copy ? copy->at : name;
}

void hd_cali_repeat_context(void)
{
    for (uint32_t i = 0; own && i < own->value_count; i++)
        show(hd_cali_attribute(own->values[i].attribute), &own->values[i].value);
    for (uint32_t place = 1; own && place <= own->top;
         place += sizeof(struct region) + (strlen(region_at(place)->name) + 8) / 8 * 8) {
        announce(region_at(place)->attribute, region_at(place)->name);
        heddle_begin(region_at(place)->name);
    }
}
