// What a program needs that gfortran has built with Caliper's own module, whose code lies in the
// library. The length of each text comes after all other arguments.
#include "probe/caliper/caliper.h"

#include <stdlib.h>

#define IN_MODULE(name) __asm__("__caliper_mod_MOD_" #name)
#define PROCEDURE(result, name, ...)                              \
    HD_EXPORT result fortran_##name(__VA_ARGS__) IN_MODULE(name); \
    result fortran_##name(__VA_ARGS__)

/** An object is one pointer: a manager's state, or an attribute's id plus 1. */
typedef cali_SHROUD_capsule_data object;
struct class
{
    object *self;
    const void *table;
};

static const char *trimmed(const char *text, size_t size, char room[HD_CALI_SPELLING])
{
    while (size && text[size - 1] == ' ')
        size--;
    return hd_cali_spell(cali_make_variant(CALI_TYPE_STRING, text, size), room);
}
#define TEXT(name) trimmed(name, name##_size, (char[HD_CALI_SPELLING]){0})

#define TAKES_NAME(name) \
    PROCEDURE(void, name, const char *key, size_t key_size) { name(TEXT(key)); }
#define TAKES_NUMBER(name, type) \
    PROCEDURE(void, name, const char *key, type value, size_t key_size) { name(TEXT(key), value); }
#define TAKES_TEXT(name)                                                                          \
    PROCEDURE(void, name, const char *key, const char *value, size_t key_size, size_t value_size) \
    {                                                                                             \
        name(TEXT(key), TEXT(value));                                                             \
    }
#define GIVES_ID(name) \
    PROCEDURE(cali_id_t, name, const char *key, size_t key_size) { return name(TEXT(key)); }

TAKES_NAME(cali_begin_region)
TAKES_NAME(cali_end_region)
TAKES_NAME(cali_begin_phase)
TAKES_NAME(cali_end_phase)
TAKES_NAME(cali_end_byname)
TAKES_NUMBER(cali_begin_int_byname, int)
TAKES_NUMBER(cali_set_global_int_byname, int)
TAKES_NUMBER(cali_set_global_double_byname, double)
TAKES_TEXT(cali_begin_string_byname)
TAKES_TEXT(cali_set_global_string_byname)
TAKES_TEXT(cali_config_set)
TAKES_TEXT(cali_config_preset)
GIVES_ID(cali_find_attribute)
GIVES_ID(cali_make_loop_iteration_attribute)

PROCEDURE(cali_id_t, cali_create_attribute, const char *key, int type, int properties,
          size_t key_size)
{
    return cali_create_attribute(TEXT(key), type, properties);
}
PROCEDURE(void, cali_begin_string, cali_id_t id, const char *value, size_t value_size)
{
    cali_begin_string(id, TEXT(value));
}

static object holding(cali_id_t id) { return (object){(void *)(uintptr_t)(id + 1), 0}; }
static cali_id_t id_of(const struct class *of) { return (uintptr_t)of->self->addr - 1; }

PROCEDURE(object, scopeannotation_begin, const char *name, size_t name_size)
{
    cali_begin_region(TEXT(name));
    return holding(HD_CALI_REGION);
}
PROCEDURE(void, scopeannotation_end, struct class *of)
{
    cali_end(id_of(of));
    of->self->addr = NULL;
}

PROCEDURE(object, annotation_new_with_properties, const char *key, int properties, size_t key_size)
{
    return holding(cali_create_attribute(TEXT(key), CALI_TYPE_INV, properties));
}
PROCEDURE(object, annotation_new, const char *key, size_t key_size)
{
    return fortran_annotation_new_with_properties(key, CALI_ATTR_DEFAULT, key_size);
}
PROCEDURE(void, annotation_delete, struct class *of) { of->self->addr = NULL; }
PROCEDURE(void, annotation_begin_int, struct class *of, int value)
{
    cali_begin_int(id_of(of), value);
}
PROCEDURE(void, annotation_set_int, struct class *of, int value) { cali_set_int(id_of(of), value); }
PROCEDURE(void, annotation_end, struct class *of) { cali_end(id_of(of)); }
PROCEDURE(void, annotation_begin_string, struct class *of, const char *value, size_t value_size)
{
    cali_begin_string(id_of(of), TEXT(value));
}
PROCEDURE(void, annotation_set_string, struct class *of, const char *value, size_t value_size)
{
    cali_set_string(id_of(of), TEXT(value));
}

#define MANAGER_DOES(name) \
    PROCEDURE(void, configmanager_##name, struct class *of) { cali_ConfigManager_##name(of->self); }
#define MANAGER_TAKES(name)                                                                     \
    PROCEDURE(void, configmanager_##name, struct class *of, const char *text, size_t text_size) \
    {                                                                                           \
        cali_ConfigManager_##name(of->self, TEXT(text));                                        \
    }

MANAGER_DOES(start)
MANAGER_DOES(stop)
MANAGER_DOES(flush)
MANAGER_DOES(delete)
MANAGER_TAKES(add)
MANAGER_TAKES(add_config_spec)
MANAGER_TAKES(add_option_spec)

PROCEDURE(object, configmanager_new, void) { return *cali_ConfigManager_new(&(object){0}); }
PROCEDURE(int, configmanager_error, struct class *of) { return cali_ConfigManager_error(of->self); }
PROCEDURE(void, configmanager_set_default_parameter, struct class *of, const char *key,
          const char *value, size_t key_size, size_t value_size)
{
    cali_ConfigManager_set_default_parameter(of->self, TEXT(key), TEXT(value));
}
PROCEDURE(void, configmanager_set_default_parameter_for_config, struct class *of,
          const char *config, const char *key, const char *value, size_t config_size,
          size_t key_size, size_t value_size)
{
    cali_ConfigManager_set_default_parameter_for_config(of->self, TEXT(config), TEXT(key),
                                                        TEXT(value));
}

/** The program frees the text. */
PROCEDURE(void, configmanager_error_msg, char **text, size_t *size, struct class *of)
{
    cali_SHROUD_array message;
    cali_ConfigManager_error_msg_bufferify(of->self, &message);
    *text = strdup(message.addr.ccharp);
    *size = *text ? message.elem_len : 0;
}

#define HAS_INSTANCE(type)                                                                     \
    PROCEDURE(int, type##_associated, struct class *of) { return of->self->addr != NULL; }     \
    PROCEDURE(void *, type##_get_instance, struct class *of) { return of->self->addr; }        \
    PROCEDURE(void, type##_set_instance, struct class *of, void **instance)                    \
    {                                                                                          \
        *of->self = (object){*instance, 0};                                                    \
    }                                                                                          \
    PROCEDURE(int, type##_eq, const object *a, const object *b) { return a->addr == b->addr; } \
    PROCEDURE(int, type##_ne, const object *a, const object *b) { return a->addr != b->addr; }

HAS_INSTANCE(scopeannotation)
HAS_INSTANCE(annotation)
HAS_INSTANCE(configmanager)

/** A type's table. The hash of its name, and the order of its procedures, are gfortran's choice. */
#define TABLE(name, hash, ...)                                                          \
    HD_EXPORT const struct {                                                            \
        size_t name_hash, size;                                                         \
        const void *parent, *initial, *copy, *final, *deallocate;                       \
        const void *procedures[sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *)]; \
    } table_of_##name IN_MODULE(__vtab_caliper_mod_##name) = {                          \
        hash, sizeof(object), .initial = &empty, .copy = copy, .procedures = {__VA_ARGS__}}

static const object empty;
static void copy(const object *from, object *to) { *to = *from; }

TABLE(Scopeannotation, 95362345, fortran_scopeannotation_end, fortran_scopeannotation_get_instance,
      fortran_scopeannotation_set_instance, fortran_scopeannotation_associated);
TABLE(Annotation, 28973673, fortran_annotation_associated, fortran_annotation_end,
      fortran_annotation_delete, fortran_annotation_get_instance, fortran_annotation_set_instance,
      fortran_annotation_set_int, fortran_annotation_begin_string, fortran_annotation_set_string,
      fortran_annotation_begin_int);
TABLE(Configmanager, 6330961, fortran_configmanager_add_option_spec,
      fortran_configmanager_add_config_spec, fortran_configmanager_add,
      fortran_configmanager_delete, fortran_configmanager_error_msg, fortran_configmanager_error,
      fortran_configmanager_associated, fortran_configmanager_get_instance,
      fortran_configmanager_set_default_parameter, fortran_configmanager_set_instance,
      fortran_configmanager_stop, fortran_configmanager_start,
      fortran_configmanager_set_default_parameter_for_config, fortran_configmanager_flush);
