// config.h: what CALI_CONFIG, or a ConfigManager, asks for.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

enum hd_config_kind {
    HD_RUNTIME_REPORT,
    HD_RUNTIME_PROFILE,
    HD_SPOT,
    HD_EVENT_TRACE,
    HD_SAMPLE_REPORT,
    HD_SAMPLE_PROFILE,
    HD_MPI_REPORT,
    HD_LOOP_REPORT
};

enum hd_config_option {
#define HD_OPTION(id, ...) HD_OPTION_##id,
#include "caliper/options.def"
#undef HD_OPTION
    HD_OPTION_COUNT
};

struct hd_config {
    const char *name;
    enum hd_config_kind kind;
    const char *values[HD_OPTION_COUNT]; // NULL where none is given.
    uint64_t turns[HD_OPTION_COUNT];     // Lower for one that was given earlier; 0 for none.
};

struct hd_config_pair {
    const char *key, *value;
};

/** A zeroed one is empty. */
struct hd_configs {
    HD_VECTOR(struct hd_config) all;
    HD_VECTOR(struct hd_config_pair) metadata;
    HD_VECTOR(const char *) declined; // What is accepted, but not acted on.
    struct hd_interner texts;
};

#define HD_AUTO_CONFIGS HD_AUTO(hd_configs_deinit)

/** Both texts are as wire/hosting.h has them. After a fault, it holds no config. */
bool hd_parse_configs(struct hd_configs *configs, const char *text, const char *defaults,
                      struct hd_error *error);
void hd_configs_deinit(struct hd_configs *configs);

const char *hd_option_name(enum hd_config_option option);
bool hd_config_flag(const struct hd_config *config, enum hd_config_option option, bool otherwise);
double hd_config_number(const struct hd_config *config, enum hd_config_option option,
                        double otherwise);
