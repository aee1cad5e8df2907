// What each config measures.
#include "caliper/reports.h"

static bool is_sampled(const struct hd_config *config)
{
    return config->kind == HD_SAMPLE_REPORT || config->kind == HD_SAMPLE_PROFILE;
}

struct hd_cali_choice hd_choice_for(const struct hd_config *config)
{
    enum { PHASE_LEVEL = 4 };
    const char *const *values = config->values, *level = values[HD_OPTION_LEVEL];
    const bool has_mpi = hd_config_flag(config, HD_OPTION_PROFILE_MPI, false) ||
                         hd_config_flag(config, HD_OPTION_TRACE_MPI, false);
    const bool has_stacks =
        hd_config_flag(config, HD_OPTION_CALLPATH, config->kind == HD_SAMPLE_PROFILE);
    return (struct hd_cali_choice){
        .spans = config->kind == HD_MPI_REPORT ? HD_CALI_MPI_ALONE
                 : has_mpi                     ? HD_CALI_REGIONS_AND_MPI
                                               : HD_CALI_REGIONS,
        .included = values[HD_OPTION_INCLUDE_REGIONS],
        .excluded = values[HD_OPTION_EXCLUDE_REGIONS],
        .branches = values[HD_OPTION_INCLUDE_BRANCHES],
        .included_mpi = values[HD_OPTION_MPI_INCLUDE],
        .excluded_mpi = values[HD_OPTION_MPI_EXCLUDE],
        .least_level = level && *level == 'p' ? PHASE_LEVEL
                                              : (int)hd_config_number(config, HD_OPTION_LEVEL, 0),
        .main_thread_only = hd_config_flag(config, HD_OPTION_MAIN_THREAD_ONLY, false),
        .with_visits = hd_config_flag(config, HD_OPTION_REGION_STATS, false),
        .with_high_water = hd_config_flag(config, HD_OPTION_MEM_HIGH_WATER, false),
        .with_io = hd_config_flag(config, HD_OPTION_IO_BYTES, false) ||
                   hd_config_flag(config, HD_OPTION_IO_READ, false) ||
                   hd_config_flag(config, HD_OPTION_IO_WRITTEN, false),
        .sampled_metric = is_sampled(config) ? HD_CPU_METRIC : NULL,
        .with_function = hd_config_flag(config, HD_OPTION_SOURCE_FUNCTION, true),
        .stacks = !has_stacks                        ? HD_CALI_NO_STACKS
                  : config->kind == HD_SAMPLE_REPORT ? HD_CALI_STACKS_AS_PATHS
                                                     : HD_CALI_STACKS_BESIDE};
}

void hd_add_needs(struct hd_config_needs *needs, const struct hd_config *config)
{
    enum { USUAL_HZ = 200, HIGHEST_HZ = 10000 };
    const struct hd_cali_choice choice = hd_choice_for(config);
    const int hz = (int)hd_config_number(config, HD_OPTION_FREQUENCY, USUAL_HZ);
    needs->timeline |=
        choice.with_visits || config->kind == HD_EVENT_TRACE || config->kind == HD_LOOP_REPORT;
    needs->heap |= choice.with_high_water;
    needs->io |= choice.with_io;
    needs->mpi |= choice.spans != HD_CALI_REGIONS;
    if (is_sampled(config) && hz >= needs->hz)
        needs->hz = hz > HIGHEST_HZ ? HIGHEST_HZ : HD_MAX(hz, 1);
}

bool hd_is_joint(const struct hd_config *config)
{
    return config->kind != HD_EVENT_TRACE && hd_config_flag(config, HD_OPTION_ACROSS_RANKS, true) &&
           hd_config_flag(config, HD_OPTION_USE_MPI, true);
}
