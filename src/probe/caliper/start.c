// The first annotation, at which CALI_CONFIG starts a recording.
#include "probe/caliper/caliper.h"
#include "wire/hosting.h"

#include <stdlib.h>

bool hd_cali_has_started;

static bool ignores_environment;
static const char *set_config, *preset_config; // By the program.

void hd_cali_say(const char *message)
{
    HD_KEEP_ERRNO;
    syscall(SYS_write, STDERR_FILENO, message, strlen(message));
}

static const char *own_config(void)
{
    const char *variable = ignores_environment ? NULL : getenv("CALI_CONFIG");
    return set_config ?: variable ?: preset_config ?: "";
}

void hd_cali_start(const char *configs, const char *defaults)
{
    if (!environ) // The dynamic linker is calling the program's own malloc.
        return;
    const char *config = HD_LOAD(hd_cali_has_started) ? "" : own_config();
    const struct hd_control *control = heddle_probe_control();
    if (control && !*control->run_folder && (*config || *configs))
        HD_CALI_DECLINE("under `heddle record`, whose run has it all, Caliper's configs are");
    const bool is_new = (*config || *configs) &&
                        heddle_probe_start((const char *[]){HD_CALIPER_HOST_COMMAND, config,
                                                            configs, defaults, NULL});
    HD_STORE(hd_cali_has_started, true);
    if (!ignores_environment && getenv("CALI_SERVICES_ENABLE"))
        HD_CALI_DECLINE("CALI_SERVICES_ENABLE, for which CALI_CONFIG can stand in, is");
    if (!is_new)
        return;
    hd_cali_repeat_globals();
    hd_cali_repeat_context();
    heddle_probe_code_changed();
    heddle_probe_library_loaded();
}

void cali_init(void) { hd_cali_start_once(); }
void cali_mpi_init(void) {} // The probe finds MPI by itself.
int cali_is_initialized(void) { return 1; }
const char *cali_caliper_version(void) { return "2.14.0"; }
void cali_config_allow_read_env(int allow) { ignores_environment = !allow; }

static void configure(const char **config, const char *key, const char *value)
{
    if (!key || !value || strncmp(key, "CALI_LOG_", strlen("CALI_LOG_")) == 0)
        return;
    const struct hd_cali_text *copy = strcmp(key, "CALI_CONFIG") == 0
                                          ? hd_cali_keep(value, strlen(value), HD_CALI_KEEP_NAME)
                                          : NULL;
    if (copy)
        *config = copy->at;
    else
        HD_CALI_DECLINE("Caliper's settings other than CALI_CONFIG are");
}

void cali_config_set(const char *key, const char *value) { configure(&set_config, key, value); }
void cali_config_preset(const char *key, const char *value)
{
    configure(&preset_config, key, value);
}
