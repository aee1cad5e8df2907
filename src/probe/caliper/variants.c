// Values of any type.
#include "probe/caliper/caliper.h"

#include <stdio.h>

static bool is_bytes(cali_attr_type type)
{
    return type == CALI_TYPE_STRING || type == CALI_TYPE_USR;
}

cali_variant_t cali_make_variant(cali_attr_type type, const void *value, size_t size)
{
    cali_variant_t variant = {type, {0}};
    const unsigned char *bytes = value;
    if (is_bytes(type)) {
        const uint64_t hash = type == CALI_TYPE_STRING && size
                                  ? bytes[0] << 16 | bytes[size / 2] << 8 | bytes[size - 1]
                                  : 0;
        variant.type_and_size |= hash << 8 | (uint64_t)size << 32;
        variant.value.unmanaged_const_ptr = value;
    } else if (type == CALI_TYPE_INT && size == sizeof(int)) {
        variant.value.v_int = *(const int *)value;
    } else if (type == CALI_TYPE_PTR) {
        variant.value.unmanaged_const_ptr = value;
    } else if (value) {
        memcpy(&variant.value, value, size < sizeof variant.value ? size : sizeof variant.value);
    }
    return variant;
}

cali_variant_t cali_make_empty_variant(void) { return (cali_variant_t){0}; }
cali_variant_t cali_make_variant_from_bool(bool value)
{
    return (cali_variant_t){CALI_TYPE_BOOL, {value}};
}
cali_variant_t cali_make_variant_from_int(int value) { return cali_make_variant_from_int64(value); }
cali_variant_t cali_make_variant_from_int64(int64_t value)
{
    return (cali_variant_t){CALI_TYPE_INT, {.v_int = value}};
}
cali_variant_t cali_make_variant_from_uint(uint64_t value)
{
    return (cali_variant_t){CALI_TYPE_UINT, {value}};
}
cali_variant_t cali_make_variant_from_double(double value)
{
    return (cali_variant_t){CALI_TYPE_DOUBLE, {.v_double = value}};
}
cali_variant_t cali_make_variant_from_type(cali_attr_type value)
{
    return (cali_variant_t){CALI_TYPE_TYPE, {value}};
}
cali_variant_t cali_make_variant_from_ptr(void *value)
{
    return cali_make_variant(CALI_TYPE_PTR, value, 0);
}

cali_variant_t cali_make_variant_from_string(const char *value)
{
    return cali_make_variant(CALI_TYPE_STRING, value ? value : "", value ? strlen(value) : 0);
}

bool cali_variant_is_empty(cali_variant_t variant) { return !variant.type_and_size; }
cali_attr_type cali_variant_get_type(cali_variant_t variant)
{
    return variant.type_and_size & 0xff;
}

size_t cali_variant_get_size(cali_variant_t variant)
{
    const cali_attr_type type = cali_variant_get_type(variant);
    return is_bytes(type) || type == CALI_TYPE_INV ? variant.type_and_size >> 32
           : type == CALI_TYPE_BOOL                ? sizeof(bool)
           : type == CALI_TYPE_TYPE                ? sizeof type
                                                   : sizeof variant.value;
}

const void *cali_variant_get_data(const cali_variant_t *variant)
{
    const cali_attr_type type = cali_variant_get_type(*variant);
    return type == CALI_TYPE_INV                     ? NULL
           : is_bytes(type) || type == CALI_TYPE_PTR ? variant->value.unmanaged_const_ptr
                                                     : &variant->value;
}

void *cali_variant_get_ptr(cali_variant_t variant)
{
    return cali_variant_get_type(variant) == CALI_TYPE_PTR ? variant.value.unmanaged_ptr : NULL;
}

int64_t cali_variant_to_int64(cali_variant_t variant, bool *is_number)
{
    const cali_attr_type type = cali_variant_get_type(variant);
    const bool has_number = type != CALI_TYPE_INV && type != CALI_TYPE_PTR && !is_bytes(type);
    if (is_number)
        *is_number = has_number;
    return !has_number                ? 0
           : type == CALI_TYPE_DOUBLE ? (int64_t)variant.value.v_double
           : type == CALI_TYPE_BOOL   ? variant.value.v_bool
                                      : variant.value.v_int;
}

int cali_variant_to_int(cali_variant_t variant, bool *is_number)
{
    return (int)cali_variant_to_int64(variant, is_number);
}
uint64_t cali_variant_to_uint(cali_variant_t variant, bool *is_number)
{
    return cali_variant_to_int64(variant, is_number);
}
bool cali_variant_to_bool(cali_variant_t variant, bool *is_number)
{
    return cali_variant_to_int64(variant, is_number);
}

double cali_variant_to_double(cali_variant_t variant, bool *is_number)
{
    const int64_t whole = cali_variant_to_int64(variant, is_number);
    const cali_attr_type type = cali_variant_get_type(variant);
    return type == CALI_TYPE_DOUBLE ? variant.value.v_double
           : type == CALI_TYPE_INT  ? (double)whole
                                    : (double)(uint64_t)whole;
}

static const char *const type_names[] = {"inv",  "usr",    "int",  "uint", "string",
                                         "addr", "double", "bool", "type", "ptr"};

const char *cali_type2string(cali_attr_type type)
{
    return type_names[type <= CALI_TYPE_PTR ? type : CALI_TYPE_INV];
}

cali_attr_type cali_string2type(const char *name)
{
    cali_attr_type type = CALI_TYPE_PTR;
    while (type != CALI_TYPE_INV && strcmp(name, type_names[type]) != 0)
        type--;
    return type;
}

cali_variant_t hd_cali_lasting(cali_variant_t value)
{
    if (!is_bytes(cali_variant_get_type(value)))
        return value;
    const struct hd_cali_text *copy = hd_cali_keep(
        value.value.unmanaged_const_ptr, cali_variant_get_size(value), HD_CALI_KEEP_VALUE);
    return cali_make_variant(cali_variant_get_type(value), copy ? copy->at : "",
                             copy ? copy->size : 0);
}

static const char *spell_number(uint64_t size, unsigned base, bool is_negative, char *end)
{
    *--end = '\0';
    do
        *--end = "0123456789abcdef"[size % base];
    while (size /= base);
    if (is_negative)
        *--end = '-';
    return end;
}

const char *hd_cali_spell(cali_variant_t value, char room[HD_CALI_SPELLING])
{
    HD_KEEP_ERRNO;
    const size_t size = cali_variant_get_size(value);
    const uint64_t bits = value.value.v_uint;
    switch (cali_variant_get_type(value)) {
    case CALI_TYPE_STRING:
        if (size >= HD_CALI_SPELLING)
            return hd_cali_lasting(value).value.unmanaged_const_ptr;
        room[size] = '\0';
        return memcpy(room, value.value.unmanaged_const_ptr, size);
    case CALI_TYPE_INT:
        return spell_number(value.value.v_int < 0 ? -bits : bits, 10, value.value.v_int < 0,
                            room + HD_CALI_SPELLING);
    case CALI_TYPE_UINT:
    case CALI_TYPE_TYPE: return spell_number(bits, 10, false, room + HD_CALI_SPELLING);
    case CALI_TYPE_ADDR:
    case CALI_TYPE_PTR: return spell_number(bits, 16, false, room + HD_CALI_SPELLING);
    case CALI_TYPE_BOOL: return value.value.v_bool ? "true" : "false";
    case CALI_TYPE_DOUBLE: // Into memory, this takes no lock and allocates nothing.
        snprintf(room, HD_CALI_SPELLING, "%.15g", value.value.v_double);
        return room;
    default: return "";
    }
}
