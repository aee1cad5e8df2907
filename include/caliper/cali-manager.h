/* cali-manager.h: a program's own choice of what is measured, and of when it is reported.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HEDDLE_CALI_MANAGER_H
#define HEDDLE_CALI_MANAGER_H

#include "cali_variant.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *addr;
    int idtor;
} cali_ConfigManager, cali_SHROUD_capsule_data;

/** A text, in `addr.ccharp` and `elem_len`. */
typedef struct {
    cali_SHROUD_capsule_data cxx;
    union {
        const void *base;
        const char *ccharp;
    } addr;
    int type;
    size_t elem_len, size;
    int rank;
    long shape[7];
} cali_SHROUD_array;

cali_ConfigManager *cali_ConfigManager_new(cali_ConfigManager *manager);
void cali_ConfigManager_delete(cali_ConfigManager *manager);
void cali_ConfigManager_set_default_parameter(cali_ConfigManager *manager, const char *key,
                                              const char *value);
void cali_ConfigManager_set_default_parameter_for_config(cali_ConfigManager *manager,
                                                         const char *config, const char *key,
                                                         const char *value);
/** Takes what CALI_CONFIG would hold. */
void cali_ConfigManager_add(cali_ConfigManager *manager, const char *configs);
bool cali_ConfigManager_error(cali_ConfigManager *manager);
void cali_ConfigManager_error_msg_bufferify(cali_ConfigManager *manager,
                                            cali_SHROUD_array *message);
void cali_SHROUD_memory_destructor(cali_SHROUD_capsule_data *capsule);
void cali_ConfigManager_start(cali_ConfigManager *manager);
void cali_ConfigManager_stop(cali_ConfigManager *manager);
/** Reports on all the time for which it has been started. */
void cali_ConfigManager_flush(cali_ConfigManager *manager);

/* Accepted, and not acted on. */
void cali_ConfigManager_add_config_spec(cali_ConfigManager *manager, const char *json);
void cali_ConfigManager_add_option_spec(cali_ConfigManager *manager, const char *json);

#ifdef __cplusplus
}
#include "ConfigManager.h"
#endif
#endif
