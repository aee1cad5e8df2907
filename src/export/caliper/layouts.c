// Profiles for Hatchet and Thicket, with a row for each path and rank; and the exports.
#include "analyze/selection.h"
#include "export/caliper/profile.h"
#include "export/formats.h"

const struct hd_cali_column hd_cali_region_columns[] = {
    {"sum#sum#time.duration", "time", HD_CALI_TIME, HD_CALI_SUM, HD_CALI_SECONDS},
    {"min#aggregate.slot", "Node order", HD_CALI_ORDER, HD_CALI_LEAST, HD_CALI_WHOLE},
    {0}};
const struct hd_cali_column hd_cali_call_columns[] = {
    {"sum#rc.count", "Calls", HD_CALI_CALLS, HD_CALI_SUM, HD_CALI_WHOLE}, {0}};
static const struct hd_cali_column rank_columns[] = {
    {"mpi.rank", NULL, HD_CALI_RANK, HD_CALI_LEAST, HD_CALI_WHOLE}, {0}};
const struct hd_cali_column hd_cali_sample_columns[] = {
    {"count", NULL, HD_CALI_SAMPLES, HD_CALI_SUM, HD_CALI_WHOLE},
    {"scount", "time", HD_CALI_TIME, HD_CALI_SUM, HD_CALI_SECONDS},
    {0}};

void hd_cali_add_rank_column(struct hd_cali_rows *rows)
{
    bool is_job = hd_cali_global(rows->profile, "mpi.world.size") != NULL;
    HD_EACH(row, rows->all)
        is_job |= row->place.rank != 0;
    if (is_job)
        hd_cali_add_columns(rows, rank_columns);
}

static bool has_regions(const struct hd_run *run)
{
    HD_EACH(function, run->functions)
        if (function->kind == HD_FUNCTION_REGION)
            return hd_run_find_metric(run, HD_TIME_METRIC) != 0;
    return false;
}

static void describe_ranks(struct hd_cali_profile *profile, const struct hd_run *run)
{
    const struct hd_run_size size = hd_run_measure(run);
    char text[24];
    snprintf(text, sizeof text, "%d", (int)HD_MAX(size.ranks, run->expected_ranks));
    if (size.ranks > 1)
        hd_cali_set_global(profile, "mpi.world.size", text);
}

static bool export_profile(struct hd_run *run, const struct hd_query *query, FILE *out,
                           struct hd_error *error,
                           void (*write)(const struct hd_cali_rows *rows, FILE *out))
{
    const char *name = query->metric ?: has_regions(run) ? HD_TIME_METRIC : hd_default_metric(run);
    const uint32_t metric = hd_run_find_metric(run, name);
    if (!metric || hd_has_readings(run->metrics.at[metric].kind))
        return hd_fail(error, HD_WRONG_CALL, "the run has no amounts of the metric '%s'", name);
    const bool is_sampled = strcmp(name, HD_TIME_METRIC) != 0;
    const struct hd_cali_choice choice = {query,
                                          &query->range,
                                          1,
                                          HD_CALI_ALL_SPANS,
                                          .sampled_metric = is_sampled ? name : NULL,
                                          .with_function = true,
                                          .stacks = HD_CALI_STACKS_BESIDE};
    HD_AUTO_CALI_PROFILE struct hd_cali_profile profile;
    HD_AUTO_CALI_MAPPER struct hd_cali_mapper mapper = {0};
    HD_AUTO_CALI_ROWS struct hd_cali_rows rows = {0};
    if (!hd_cali_profile_init(&profile) || !hd_cali_mapper_init(&mapper, &profile, run, &choice))
        return hd_check_memory(error);
    hd_cali_gather(&mapper);
    hd_cali_set_global(&profile, "cali.channel", is_sampled ? "sample-profile" : "runtime-profile");
    describe_ranks(&profile, run);
    if (!hd_cali_rows_init(&rows, &profile, true, is_sampled))
        return hd_check_memory(error);
    hd_cali_add_rank_column(&rows);
    hd_cali_add_columns(&rows,
                        !is_sampled ? hd_cali_region_columns
                        : strcmp(hd_run_text(run, run->metrics.at[metric].unit), "ns") == 0
                            ? hd_cali_sample_columns
                            : (struct hd_cali_column[]){
                                  {name, NULL, HD_CALI_TIME, HD_CALI_SUM, HD_CALI_WHOLE}, {0}});
    hd_cali_add_columns(&rows, hd_cali_call_columns);
    write(&rows, out);
    return hd_check_memory(error);
}

bool hd_export_cali(struct hd_run *run, const struct hd_query *query, FILE *out,
                    struct hd_error *error)
{
    return export_profile(run, query, out, error, hd_cali_write_records);
}

bool hd_export_hatchet(struct hd_run *run, const struct hd_query *query, FILE *out,
                       struct hd_error *error)
{
    return export_profile(run, query, out, error, hd_cali_write_json_split);
}

bool hd_export_cali_trace(struct hd_run *run, const struct hd_query *query, FILE *out,
                          struct hd_error *error)
{
    const struct hd_cali_choice choice = {query, &query->range, 1, .spans = HD_CALI_ALL_SPANS};
    HD_AUTO_CALI_PROFILE struct hd_cali_profile profile;
    HD_AUTO_CALI_MAPPER struct hd_cali_mapper mapper = {0};
    if (hd_cali_profile_init(&profile) && hd_cali_mapper_init(&mapper, &profile, run, &choice)) {
        hd_cali_set_global(&profile, "cali.channel", "event-trace");
        describe_ranks(&profile, run);
        hd_cali_write_trace(&mapper, out);
    }
    return hd_check_memory(error);
}
