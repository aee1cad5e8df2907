/* cali_variant.h: the types, properties and values of attributes.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_CALI_VARIANT_H
#define HEDDLE_CALI_VARIANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t cali_id_t;
#define CALI_INV_ID (~(cali_id_t)0)

typedef enum {
    CALI_TYPE_INV,
    CALI_TYPE_USR,
    CALI_TYPE_INT,
    CALI_TYPE_UINT,
    CALI_TYPE_STRING,
    CALI_TYPE_ADDR,
    CALI_TYPE_DOUBLE,
    CALI_TYPE_BOOL,
    CALI_TYPE_TYPE,
    CALI_TYPE_PTR
} cali_attr_type;

typedef enum {
    CALI_ATTR_DEFAULT = 0,
    CALI_ATTR_ASVALUE = 1,
    CALI_ATTR_NOMERGE = 2,
    CALI_ATTR_SCOPE_PROCESS = 12,
    CALI_ATTR_SCOPE_THREAD = 20,
    CALI_ATTR_SCOPE_TASK = 24,
    CALI_ATTR_SCOPE_MASK = 60,
    CALI_ATTR_SKIP_EVENTS = 1 << 6,
    CALI_ATTR_HIDDEN = 1 << 7,
    CALI_ATTR_NESTED = 1 << 8,
    CALI_ATTR_GLOBAL = 1 << 9,
    CALI_ATTR_UNALIGNED = 1 << 10,
    CALI_ATTR_AGGREGATABLE = 1 << 11,
    CALI_ATTR_LEVEL_0 = 0,
    CALI_ATTR_LEVEL_1 = 1 << 16,
    CALI_ATTR_LEVEL_2 = 2 << 16,
    CALI_ATTR_LEVEL_3 = 3 << 16,
    CALI_ATTR_LEVEL_4 = 4 << 16,
    CALI_ATTR_LEVEL_5 = 5 << 16,
    CALI_ATTR_LEVEL_6 = 6 << 16,
    CALI_ATTR_LEVEL_7 = 7 << 16
} cali_attr_properties;

/** It does not own a text that it points to. */
typedef struct {
    uint64_t type_and_size; /* From the lowest bits: type (8), a text's hash (24), its size (32). */
    union {
        uint64_t v_uint;
        bool v_bool;
        double v_double;
        int64_t v_int;
        cali_attr_type v_type;
        void *unmanaged_ptr;
        const void *unmanaged_const_ptr;
    } value;
} cali_variant_t;

cali_variant_t cali_make_empty_variant(void);
cali_variant_t cali_make_variant(cali_attr_type type, const void *value, size_t size);
cali_variant_t cali_make_variant_from_bool(bool value);
cali_variant_t cali_make_variant_from_int(int value);
cali_variant_t cali_make_variant_from_int64(int64_t value);
cali_variant_t cali_make_variant_from_uint(uint64_t value);
cali_variant_t cali_make_variant_from_double(double value);
cali_variant_t cali_make_variant_from_string(const char *value);
cali_variant_t cali_make_variant_from_type(cali_attr_type value);
cali_variant_t cali_make_variant_from_ptr(void *value);

bool cali_variant_is_empty(cali_variant_t variant);
cali_attr_type cali_variant_get_type(cali_variant_t variant);
size_t cali_variant_get_size(cali_variant_t variant);
const void *cali_variant_get_data(const cali_variant_t *variant);
void *cali_variant_get_ptr(cali_variant_t variant);

/* `is_number` may be null. */
int cali_variant_to_int(cali_variant_t variant, bool *is_number);
int64_t cali_variant_to_int64(cali_variant_t variant, bool *is_number);
uint64_t cali_variant_to_uint(cali_variant_t variant, bool *is_number);
double cali_variant_to_double(cali_variant_t variant, bool *is_number);
bool cali_variant_to_bool(cali_variant_t variant, bool *is_number);

const char *cali_type2string(cali_attr_type type);
cali_attr_type cali_string2type(const char *name);

#ifdef __cplusplus
}
#endif
#endif
