/* cali.h: the annotation API of Caliper 2.14, as heddle's stand-in has it. See docs/caliper.md.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_CALI_H
#define HEDDLE_CALI_H

#include "cali_variant.h"

#define CALIPER_MAJOR_VERSION 2
#define CALIPER_MINOR_VERSION 14
#define CALIPER_PATCH_VERSION 0

#ifdef __cplusplus
extern "C" {
#endif

enum { CALI_SCOPE_PROCESS = 1, CALI_SCOPE_THREAD = 2, CALI_SCOPE_TASK = 4, CALI_SCOPE_CHANNEL = 8 };
enum { CALI_CHANNEL_LEAVE_INACTIVE = 1, CALI_CHANNEL_ALLOW_READ_ENV = 2 };
enum { CALI_FLUSH_CLEAR_BUFFERS = 1 };

extern cali_id_t cali_region_attr_id, cali_phase_attr_id, cali_loop_attr_id;

/* Regions. They share one stack for each thread. */
void cali_begin_region(const char *name);
void cali_end_region(const char *name);
void cali_begin_phase(const char *name);
void cali_end_phase(const char *name);
void cali_begin_comm_region(const char *name);
void cali_end_comm_region(const char *name);
const char *cali_get_current_region_or(const char *otherwise);

/* Attributes. Values of a NESTED one are regions, of a GLOBAL one metadata, and of others labels.
 */
cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties);
cali_id_t cali_create_attribute_with_metadata(const char *name, cali_attr_type type, int properties,
                                              int count, const cali_id_t keys[],
                                              const cali_variant_t values[]);
cali_id_t cali_make_loop_iteration_attribute(const char *loop);
cali_id_t cali_find_attribute(const char *name);
const char *cali_attribute_name(cali_id_t id);
cali_attr_type cali_attribute_type(cali_id_t id);
int cali_attribute_properties(cali_id_t id);

void cali_begin(cali_id_t id);
void cali_begin_int(cali_id_t id, int value);
void cali_begin_double(cali_id_t id, double value);
void cali_begin_string(cali_id_t id, const char *value);
void cali_end(cali_id_t id);
void cali_set(cali_id_t id, const void *value, size_t size);
void cali_set_int(cali_id_t id, int value);
void cali_set_double(cali_id_t id, double value);
void cali_set_string(cali_id_t id, const char *value);
cali_variant_t cali_get(cali_id_t id);

/* These make the attribute if it is new. */
void cali_begin_byname(const char *name);
void cali_begin_int_byname(const char *name, int value);
void cali_begin_double_byname(const char *name, double value);
void cali_begin_string_byname(const char *name, const char *value);
void cali_end_byname(const char *name);
void cali_set_int_byname(const char *name, int value);
void cali_set_double_byname(const char *name, double value);
void cali_set_string_byname(const char *name, const char *value);
void cali_set_global_int_byname(const char *name, int value);
void cali_set_global_uint_byname(const char *name, uint64_t value);
void cali_set_global_double_byname(const char *name, double value);
void cali_set_global_string_byname(const char *name, const char *value);

void cali_init(void);
int cali_is_initialized(void);
const char *cali_caliper_version(void);
void cali_config_set(const char *key, const char *value);
void cali_config_preset(const char *key, const char *value);
void cali_config_allow_read_env(int allow);

/* The rest is accepted, and not acted on. */
typedef struct cali_configset *cali_configset_t;
typedef int (*cali_entry_proc_fn)(void *state, cali_id_t id, cali_variant_t value);

void cali_flush(int options);
cali_configset_t cali_create_configset(const char *pairs[][2]);
void cali_configset_set(cali_configset_t set, const char *key, const char *value);
void cali_delete_configset(cali_configset_t set);
cali_id_t cali_create_channel(const char *name, int flags, cali_configset_t set);
void cali_delete_channel(cali_id_t channel);
void cali_activate_channel(cali_id_t channel);
void cali_deactivate_channel(cali_id_t channel);
int cali_channel_is_active(cali_id_t channel);
void cali_channel_flush(cali_id_t channel, int options);
cali_variant_t cali_channel_get(cali_id_t channel, cali_id_t id);
void cali_push_snapshot(int scope, int count, const cali_id_t ids[], const cali_variant_t values[]);
void cali_channel_push_snapshot(cali_id_t channel, int scope, int count, const cali_id_t ids[],
                                const cali_variant_t values[]);
size_t cali_channel_pull_snapshot(cali_id_t channel, int scope, size_t room, unsigned char *bytes);
void cali_unpack_snapshot(const unsigned char *bytes, size_t *taken, cali_entry_proc_fn take,
                          void *state);
void cali_find_all_in_snapshot(const unsigned char *bytes, cali_id_t id, size_t *taken,
                               cali_entry_proc_fn take, void *state);
cali_variant_t cali_find_first_in_snapshot(const unsigned char *bytes, cali_id_t id, size_t *taken);

#ifdef __cplusplus
}
#include "Annotation.h"
#endif

#define CALI_MARK_BEGIN(name) cali_begin_region(name)
#define CALI_MARK_END(name) cali_end_region(name)
#define CALI_MARK_PHASE_BEGIN(name) cali_begin_phase(name)
#define CALI_MARK_PHASE_END(name) cali_end_phase(name)
#define CALI_MARK_COMM_REGION_BEGIN(name) cali_begin_comm_region(name)
#define CALI_MARK_COMM_REGION_END(name) cali_end_comm_region(name)
#define CALI_MARK_FUNCTION_BEGIN cali_begin_region(__func__)
#define CALI_MARK_FUNCTION_END cali_end_region(__func__)
#define CALI_WRAP_STATEMENT(name, statement) \
    CALI_MARK_BEGIN(name);                   \
    statement;                               \
    CALI_MARK_END(name);

#define CALI_MARK_LOOP_BEGIN(handle, name)      \
    cali_begin_string(cali_loop_attr_id, name); \
    const cali_id_t cali_steps_of_##handle = cali_make_loop_iteration_attribute(name);
#define CALI_MARK_ITERATION_BEGIN(handle, number) \
    cali_begin_int(cali_steps_of_##handle, (int)(number))
#define CALI_MARK_ITERATION_END(handle) cali_end(cali_steps_of_##handle)
#define CALI_MARK_LOOP_END(handle) ((void)cali_steps_of_##handle, cali_end(cali_loop_attr_id))

#endif
