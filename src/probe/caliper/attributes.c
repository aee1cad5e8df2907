// The table of attributes, and the calls that name one.
#include "probe/caliper/caliper.h"

#include <heddle.h>

enum { MOST_ATTRIBUTES = 4096, NESTED = CALI_ATTR_NESTED | CALI_ATTR_SCOPE_THREAD };

cali_id_t cali_region_attr_id = HD_CALI_REGION, cali_phase_attr_id = HD_CALI_PHASE,
          cali_loop_attr_id = HD_CALI_LOOP;
// The macros of Caliper 2.9 and older use these.
HD_EXPORT cali_id_t cali_function_attr_id = HD_CALI_REGION, cali_statement_attr_id = HD_CALI_REGION,
                    cali_annotation_attr_id = HD_CALI_REGION;
// Programs pass these as keys of an attribute's metadata, which is not kept.
HD_EXPORT cali_id_t cali_class_aggregatable_attr_id, cali_class_iteration_attr_id,
    cali_class_memoryaddress_attr_id, cali_class_symboladdress_attr_id,
    cali_subscription_event_attr_id;

static struct hd_cali_attribute built_in[] = {
    {"region", CALI_TYPE_STRING, NESTED, {0}},
    {"loop", CALI_TYPE_STRING, NESTED, {0}},
    {"phase", CALI_TYPE_STRING, NESTED | CALI_ATTR_LEVEL_4, {0}},
    {"comm.region", CALI_TYPE_STRING, NESTED | CALI_ATTR_LEVEL_1, {0}},
};
static struct hd_cali_attribute made[MOST_ATTRIBUTES];
static uint32_t made_count;

struct hd_cali_attribute *hd_cali_attribute(cali_id_t id)
{
    if (id >= HD_CALI_REGION && id < HD_CALI_FIRST_FREE)
        return &built_in[id - HD_CALI_REGION];
    id -= HD_CALI_FIRST_FREE;
    return id < MOST_ATTRIBUTES && HD_LOAD(made[id].name) ? &made[id] : NULL;
}

cali_id_t cali_find_attribute(const char *name)
{
    for (cali_id_t id = HD_CALI_REGION; name && id < HD_CALI_FIRST_FREE; id++)
        if (strcmp(name, hd_cali_attribute(id)->name) == 0)
            return id;
    const struct hd_cali_text *text = name ? hd_cali_keep(name, strlen(name), HD_CALI_FIND) : NULL;
    return text && HD_LOAD(text->attribute) ? text->attribute : CALI_INV_ID;
}

cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties)
{
    const cali_id_t known = cali_find_attribute(name);
    if (known != CALI_INV_ID || !name)
        return known;
    struct hd_cali_text *text = hd_cali_keep(name, strlen(name), HD_CALI_KEEP_NAME);
    const uint32_t place = text && HD_LOAD(made_count) < MOST_ATTRIBUTES
                               ? HD_INCREASE(made_count, 1) - 1
                               : MOST_ATTRIBUTES;
    if (place >= MOST_ATTRIBUTES) {
        HD_CALI_DECLINE("attributes past the first 4,096 are");
        return CALI_INV_ID;
    }
    if (!(properties & CALI_ATTR_SCOPE_MASK))
        properties |=
            properties & CALI_ATTR_GLOBAL ? CALI_ATTR_SCOPE_PROCESS : CALI_ATTR_SCOPE_THREAD;
    made[place].type = type;
    made[place].properties = properties;
    HD_STORE(made[place].name, text->at);
    __sync_bool_compare_and_swap(&text->attribute, 0, HD_CALI_FIRST_FREE + place);
    return text->attribute;
}

cali_id_t cali_create_attribute_with_metadata(const char *name, cali_attr_type type, int properties,
                                              HD_UNUSED int count, HD_UNUSED const cali_id_t keys[],
                                              HD_UNUSED const cali_variant_t values[])
{
    return cali_create_attribute(name, type, properties);
}

cali_id_t cali_make_loop_iteration_attribute(const char *loop)
{
    char name[HD_CALI_SPELLING] = "iteration#";
    const size_t start = strlen(name);
    if (loop)
        memcpy(name + start, loop, strnlen(loop, sizeof name - start - 1));
    return cali_create_attribute(name, CALI_TYPE_INT, CALI_ATTR_ASVALUE);
}

const char *cali_attribute_name(cali_id_t id)
{
    return hd_cali_attribute(id) ? hd_cali_attribute(id)->name : NULL;
}
cali_attr_type cali_attribute_type(cali_id_t id)
{
    return hd_cali_attribute(id) ? hd_cali_attribute(id)->type : CALI_TYPE_INV;
}
int cali_attribute_properties(cali_id_t id)
{
    return hd_cali_attribute(id) ? hd_cali_attribute(id)->properties : 0;
}

void hd_cali_repeat_globals(void)
{
    char room[HD_CALI_SPELLING];
    for (const struct hd_cali_attribute *each = made;
         each < made + MOST_ATTRIBUTES && HD_LOAD(each->name); each++)
        if (each->properties & CALI_ATTR_GLOBAL && !cali_variant_is_empty(each->shared_value))
            heddle_metadata(each->name, hd_cali_spell(each->shared_value, room));
}

static void begin_named(const char *name, cali_variant_t value)
{
    hd_cali_begin(cali_create_attribute(name, cali_variant_get_type(value), CALI_ATTR_DEFAULT),
                  value);
}

static void set_named(const char *name, cali_variant_t value, int properties)
{
    hd_cali_set(cali_create_attribute(name, cali_variant_get_type(value), properties), value);
}

enum { GLOBAL = CALI_ATTR_GLOBAL | CALI_ATTR_UNALIGNED | CALI_ATTR_SKIP_EVENTS };

#define FOR_TYPE(kind, type)                                                        \
    void cali_begin_##kind##_byname(const char *name, type value)                   \
    {                                                                               \
        begin_named(name, cali_make_variant_from_##kind(value));                    \
    }                                                                               \
    void cali_set_##kind##_byname(const char *name, type value)                     \
    {                                                                               \
        set_named(name, cali_make_variant_from_##kind(value), CALI_ATTR_UNALIGNED); \
    }                                                                               \
    void cali_set_global_##kind##_byname(const char *name, type value)              \
    {                                                                               \
        set_named(name, cali_make_variant_from_##kind(value), GLOBAL);              \
    }
FOR_TYPE(int, int)
FOR_TYPE(double, double)
FOR_TYPE(string, const char *)

void cali_set_global_uint_byname(const char *name, uint64_t value)
{
    set_named(name, cali_make_variant_from_uint(value), GLOBAL);
}
void cali_begin_byname(const char *name) { begin_named(name, cali_make_variant_from_bool(true)); }
void cali_end_byname(const char *name) { cali_end(cali_find_attribute(name)); }
