// The classes of Annotation.h. An object is one word: an attribute's id.
#include "probe/caliper/mangling.h"

/** In a Loop, until it has ended. A copy leaves that to the original. */
#define IS_OPEN (UINT64_C(1) << 63)

static void begin_scope(HD_UNUSED void *self, const char *name) { cali_begin_region(name); }
static void end_scope(HD_UNUSED void *self) { cali_end(HD_CALI_REGION); }
HD_CXX_CONSTRUCTOR(begin_scope, "_ZN4cali8Function", "PKc");
HD_CXX_CONSTRUCTOR(begin_scope, "_ZN4cali15ScopeAnnotation", "PKc");
HD_CXX_DESTRUCTOR(end_scope, "_ZN4cali8Function");
HD_CXX_DESTRUCTOR(end_scope, "_ZN4cali15ScopeAnnotation");

static void begin_loop(cali_id_t *self, const char *name)
{
    cali_begin_string(HD_CALI_LOOP, name);
    *self = cali_make_loop_iteration_attribute(name) | IS_OPEN;
}

static void copy_loop(cali_id_t *self, const cali_id_t *other) { *self = *other & ~IS_OPEN; }

static void end_loop(cali_id_t *self)
{
    if (*self & IS_OPEN)
        cali_end(HD_CALI_LOOP);
    *self &= ~IS_OPEN;
}

static cali_id_t *begin_iteration(cali_id_t *result, const cali_id_t *loop, int number)
{
    cali_begin_int(*result = *loop & ~IS_OPEN, number);
    return result;
}

static void end(const cali_id_t *self) { cali_end(*self); }

#define LOOP "_ZN4cali4Loop"
HD_CXX_CONSTRUCTOR(begin_loop, LOOP, "PKc");
HD_CXX_CONSTRUCTOR(copy_loop, LOOP, "RKS0_");
HD_CXX_DESTRUCTOR(end_loop, LOOP);
HD_CXX_NAME(end_loop, LOOP "3endEv");
HD_CXX_RETURNING(begin_iteration, "_ZNK4cali4Loop9iterationEi");
HD_CXX_DESTRUCTOR(end, LOOP "9Iteration");

static void make(cali_id_t *self, const char *name, int properties)
{
    *self = cali_create_attribute(name, CALI_TYPE_INV, properties);
}
static void make_described(cali_id_t *self, const char *name, HD_UNUSED const void *metadata,
                           int properties)
{
    make(self, name, properties);
}
static void forget(HD_UNUSED cali_id_t *self) {}

static cali_id_t *copy(cali_id_t *self, const cali_id_t *other)
{
    *self = *other;
    return self;
}

#define CHAINED(name, call, ...)                                       \
    static const cali_id_t *name(const cali_id_t *self, ##__VA_ARGS__) \
    {                                                                  \
        call;                                                          \
        return self;                                                   \
    }
CHAINED(begin, cali_begin(*self))
CHAINED(begin_int, cali_begin_int(*self, value), int value)
CHAINED(begin_double, cali_begin_double(*self, value), double value)
CHAINED(begin_variant, hd_cali_begin(*self, *value), const cali_variant_t *value)
CHAINED(set_int, cali_set_int(*self, value), int value)
CHAINED(set_double, cali_set_double(*self, value), double value)
CHAINED(set_string, cali_set_string(*self, value), const char *value)
CHAINED(set_variant, hd_cali_set(*self, *value), const cali_variant_t *value)
CHAINED(set_bytes, hd_cali_set(*self, cali_make_variant(type, value, size)), cali_attr_type type,
        const void *value, uint64_t size)

#define ANNOTATION "_ZN4cali10Annotation"
HD_CXX_CONSTRUCTOR(make, ANNOTATION, "PKci");
HD_CXX_CONSTRUCTOR(make_described, ANNOTATION,
                   "PKcRKSt3mapIS2_NS_7VariantESt4lessIS2_ESaISt4pairIKS2_S4_EEEi");
HD_CXX_CONSTRUCTOR(copy, ANNOTATION, "RKS0_");
HD_CXX_DESTRUCTOR(forget, ANNOTATION);
HD_CXX_NAME(copy, ANNOTATION "aSERKS0_");
HD_CXX_NAME(begin, ANNOTATION "5beginEv");
HD_CXX_NAME(begin_int, ANNOTATION "5beginEi");
HD_CXX_NAME(begin_double, ANNOTATION "5beginEd");
HD_CXX_NAME(begin_variant, ANNOTATION "5beginERKNS_7VariantE");
HD_CXX_NAME(set_int, ANNOTATION "3setEi");
HD_CXX_NAME(set_double, ANNOTATION "3setEd");
HD_CXX_NAME(set_string, ANNOTATION "3setEPKc");
HD_CXX_NAME(set_variant, ANNOTATION "3setERKNS_7VariantE");
HD_CXX_NAME(set_bytes, ANNOTATION "3setE14cali_attr_typePvm");
HD_CXX_NAME(end, ANNOTATION "3endEv");
HD_CXX_CONSTRUCTOR(copy, ANNOTATION "5Guard", "RS0_");
HD_CXX_DESTRUCTOR(end, ANNOTATION "5Guard");
