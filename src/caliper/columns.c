// The columns of each report, under Caliper's names and headings.
#include "caliper/reports.h"

static const struct hd_cali_column one_rank_times[] = {
    {NULL, "Time (E)", HD_CALI_TIME, HD_CALI_SUM, HD_CALI_SECONDS},
    {NULL, "Time (I)", HD_CALI_INCLUSIVE, HD_CALI_SUM, HD_CALI_SECONDS},
    {NULL, "Time % (E)", HD_CALI_TIME, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {NULL, "Time % (I)", HD_CALI_INCLUSIVE, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column exclusive_times[] = {
    {NULL, "Min time/rank", HD_CALI_TIME, HD_CALI_LEAST, HD_CALI_SECONDS},
    {NULL, "Max time/rank", HD_CALI_TIME, HD_CALI_MOST, HD_CALI_SECONDS},
    {NULL, "Avg time/rank", HD_CALI_TIME, HD_CALI_MEAN, HD_CALI_SECONDS},
    {NULL, "Time %", HD_CALI_TIME, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column inclusive_times[] = {
    {NULL, "Min time/rank", HD_CALI_INCLUSIVE, HD_CALI_LEAST, HD_CALI_SECONDS},
    {NULL, "Max time/rank", HD_CALI_INCLUSIVE, HD_CALI_MOST, HD_CALI_SECONDS},
    {NULL, "Avg time/rank", HD_CALI_INCLUSIVE, HD_CALI_MEAN, HD_CALI_SECONDS},
    {NULL, "Time %", HD_CALI_INCLUSIVE, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column one_rank_samples[] = {
    {NULL, "Samples", HD_CALI_SAMPLES, HD_CALI_SUM, HD_CALI_WHOLE},
    {NULL, "Time (sec)", HD_CALI_TIME, HD_CALI_SUM, HD_CALI_SECONDS},
    {0}};
static const struct hd_cali_column sampled_times[] = {
    {NULL, "Min time/rank", HD_CALI_TIME, HD_CALI_LEAST, HD_CALI_SECONDS},
    {NULL, "Max time/rank", HD_CALI_TIME, HD_CALI_MOST, HD_CALI_SECONDS},
    {NULL, "Avg time/rank", HD_CALI_TIME, HD_CALI_MEAN, HD_CALI_SECONDS},
    {NULL, "Total time", HD_CALI_TIME, HD_CALI_SUM, HD_CALI_SECONDS},
    {NULL, "Time %", HD_CALI_TIME, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column mpi_times[] = {
    {NULL, "Count (min)", HD_CALI_CALLS, HD_CALI_LEAST, HD_CALI_WHOLE},
    {NULL, "Count (max)", HD_CALI_CALLS, HD_CALI_MOST, HD_CALI_WHOLE},
    {NULL, "Time (min)", HD_CALI_TIME, HD_CALI_LEAST, HD_CALI_SECONDS},
    {NULL, "Time (max)", HD_CALI_TIME, HD_CALI_MOST, HD_CALI_SECONDS},
    {NULL, "Time (avg)", HD_CALI_TIME, HD_CALI_MEAN, HD_CALI_SECONDS},
    {NULL, "Time %", HD_CALI_TIME, HD_CALI_PERCENT, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column profile_inclusive[] = {
    {"inclusive#sum#time.duration", "time (inc)", HD_CALI_INCLUSIVE, HD_CALI_SUM, HD_CALI_SECONDS},
    {0}};
static const struct hd_cali_column spot_inclusive[] = {
    {"min#inclusive#sum#time.duration", "Min time/rank", HD_CALI_INCLUSIVE, HD_CALI_LEAST,
     HD_CALI_SECONDS},
    {"max#inclusive#sum#time.duration", "Max time/rank", HD_CALI_INCLUSIVE, HD_CALI_MOST,
     HD_CALI_SECONDS},
    {"avg#inclusive#sum#time.duration", "Avg time/rank", HD_CALI_INCLUSIVE, HD_CALI_MEAN,
     HD_CALI_SECONDS},
    {"sum#inclusive#sum#time.duration", "Total time", HD_CALI_INCLUSIVE, HD_CALI_SUM,
     HD_CALI_SECONDS},
    {"min#min#aggregate.slot", "Node order", HD_CALI_ORDER, HD_CALI_LEAST, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column spot_exclusive[] = {
    {"min#scale#sum#time.duration.ns", "Min time/rank (exc)", HD_CALI_TIME, HD_CALI_LEAST,
     HD_CALI_SECONDS},
    {"max#scale#sum#time.duration.ns", "Max time/rank (exc)", HD_CALI_TIME, HD_CALI_MOST,
     HD_CALI_SECONDS},
    {"avg#scale#sum#time.duration.ns", "Avg time/rank (exc)", HD_CALI_TIME, HD_CALI_MEAN,
     HD_CALI_SECONDS},
    {"sum#scale#sum#time.duration.ns", "Total time (exc)", HD_CALI_TIME, HD_CALI_SUM,
     HD_CALI_SECONDS},
    {0}};

// Those of options, for one rank and for many.
static const struct hd_cali_column calls[] = {
    {"min#sum#rc.count", "Calls/rank (min)", HD_CALI_CALLS, HD_CALI_LEAST, HD_CALI_WHOLE},
    {"avg#sum#rc.count", "Calls/rank (avg)", HD_CALI_CALLS, HD_CALI_MEAN, HD_CALI_WHOLE},
    {"max#sum#rc.count", "Calls/rank (max)", HD_CALI_CALLS, HD_CALI_MOST, HD_CALI_WHOLE},
    {"sum#sum#rc.count", "Calls (total)", HD_CALI_CALLS, HD_CALI_SUM, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column visits[] = {
    {"sum#sum#region.count", "Visits", HD_CALI_CALLS, HD_CALI_SUM, HD_CALI_WHOLE},
    {"min#min#time.inclusive.duration.ns", "Nsec/visit (min)", HD_CALI_SHORTEST_VISIT,
     HD_CALI_LEAST, HD_CALI_WHOLE},
    {"avg#avg#time.inclusive.duration.ns", "Nsec/visit (avg)", HD_CALI_MEAN_VISIT, HD_CALI_MEAN,
     HD_CALI_WHOLE},
    {"max#max#time.inclusive.duration.ns", "Nsec/visit (max)", HD_CALI_LONGEST_VISIT, HD_CALI_MOST,
     HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column high_water[] = {
    {"max#mhwm", "Mem HWM MB", HD_CALI_HIGH_WATER, HD_CALI_MOST, HD_CALI_MEGABYTES}, {0}};
static const struct hd_cali_column own_reads[] = {
    {"sum#ibr.bytes", "Bytes read", HD_CALI_READ, HD_CALI_SUM, HD_CALI_WHOLE}, {0}};
static const struct hd_cali_column own_writes[] = {
    {"sum#ibw.bytes", "Bytes written", HD_CALI_WRITTEN, HD_CALI_SUM, HD_CALI_WHOLE}, {0}};
static const struct hd_cali_column reads[] = {
    {"avg#sum#ibr.bytes", "Avg read", HD_CALI_READ, HD_CALI_MEAN, HD_CALI_WHOLE},
    {"sum#sum#ibr.bytes", "Total read", HD_CALI_READ, HD_CALI_SUM, HD_CALI_WHOLE},
    {0}};
static const struct hd_cali_column writes[] = {
    {"avg#sum#ibw.bytes", "Avg written", HD_CALI_WRITTEN, HD_CALI_MEAN, HD_CALI_WHOLE},
    {"sum#sum#ibw.bytes", "Total written", HD_CALI_WRITTEN, HD_CALI_SUM, HD_CALI_WHOLE},
    {0}};

struct extra {
    uint64_t turn;
    const struct hd_cali_column *columns;
};

static int compare_turns(const void *a, const void *b)
{
    return HD_COMPARE(((const struct extra *)a)->turn, ((const struct extra *)b)->turn);
}

/** In the order in which they were given, since scripts count columns. */
static void add_options(struct hd_cali_rows *rows, const struct hd_config *config,
                        bool is_of_one_rank)
{
    const bool has_io = hd_config_flag(config, HD_OPTION_IO_BYTES, false);
    const struct {
        enum hd_config_option option;
        bool is_usual;
        const struct hd_cali_column *columns;
    } offered[] = {
        {HD_OPTION_IO_READ, has_io, is_of_one_rank ? own_reads : reads},
        {HD_OPTION_IO_WRITTEN, has_io, is_of_one_rank ? own_writes : writes},
        {HD_OPTION_MEM_HIGH_WATER, false, high_water},
        {HD_OPTION_REGION_COUNT, config->kind == HD_SPOT,
         is_of_one_rank ? hd_cali_call_columns : calls},
        {HD_OPTION_REGION_STATS, false, visits},
    };
    struct extra chosen[HD_COUNT(offered)];
    size_t count = 0;
    for (size_t i = 0; i < HD_COUNT(offered); i++) {
        const uint64_t turn = config->turns[offered[i].option] ?: config->turns[HD_OPTION_IO_BYTES];
        if (hd_config_flag(config, offered[i].option, offered[i].is_usual))
            chosen[count++] = (struct extra){turn * HD_COUNT(offered) + i, offered[i].columns};
    }
    qsort(chosen, count, sizeof *chosen, compare_turns);
    for (size_t i = 0; i < count; i++)
        hd_cali_add_columns(rows, chosen[i].columns);
}

static void write_metadata(const struct hd_cali_profile *profile, FILE *out)
{
    struct hd_sheet sheet = {2, UINT64_MAX, .widest = INT32_MAX, .is_ragged = true};
    for (const struct hd_metadata *fact = profile->globals.at + 1;
         fact < profile->globals.at + profile->globals.count; fact++) {
        hd_sheet_add(&sheet, "%s", hd_cali_text(profile, fact->key));
        hd_sheet_add(&sheet, ": %s", hd_cali_text(profile, fact->value));
    }
    hd_sheet_write(&sheet, out);
}

static void write_table(const struct hd_config *config, struct hd_cali_rows *rows, FILE *out)
{
    enum { WIDEST_IN_TREE = 48, WIDEST_IN_LIST = 60 };
    const bool is_joint = hd_is_joint(config), is_mpi = config->kind == HD_MPI_REPORT,
               is_sampled = config->kind == HD_SAMPLE_REPORT;
    hd_cali_add_columns(rows, is_mpi       ? mpi_times
                              : is_sampled ? (is_joint ? sampled_times : one_rank_samples)
                              : !is_joint  ? one_rank_times
                              : hd_config_flag(config, HD_OPTION_CALC_INCLUSIVE, false)
                                  ? inclusive_times
                                  : exclusive_times);
    add_options(rows, config, !is_joint);
    if (hd_config_flag(config, HD_OPTION_PRINT_METADATA, false))
        write_metadata(rows->profile, out);
    hd_write_tree(rows,
                  (struct hd_tree_style){
                      is_mpi ? "Function" : "Path",
                      (int)hd_config_number(config, HD_OPTION_COLUMN_WIDTH,
                                            is_mpi ? WIDEST_IN_LIST : WIDEST_IN_TREE)
                          ?: INT32_MAX,
                      is_mpi || hd_config_flag(config, HD_OPTION_ORDER_BY_TIME, false),
                      is_sampled && hd_config_flag(config, HD_OPTION_SOURCE_FUNCTION, true)},
                  out);
}

static void write_profile(const struct hd_config *config, struct hd_cali_rows *rows, FILE *out)
{
    const char *format = config->values[HD_OPTION_OUTPUT_FORMAT] ?: "cali";
    hd_cali_add_rank_column(rows);
    hd_cali_add_columns(rows, config->kind == HD_SAMPLE_PROFILE ? hd_cali_sample_columns
                                                                : hd_cali_region_columns);
    hd_cali_add_columns(rows, profile_inclusive);
    add_options(rows, config, true);
    (strcmp(format, "json-split") == 0 ? hd_cali_write_json_split
     : strcmp(format, "json") == 0     ? hd_cali_write_json
                                       : hd_cali_write_records)(rows, out);
}

static void write_spot(const struct hd_config *config, struct hd_cali_profile *profile,
                       struct hd_cali_rows *rows, FILE *out)
{
    hd_cali_add_columns(rows, spot_inclusive);
    add_options(rows, config, false);
    if (hd_config_flag(config, HD_OPTION_TIME_EXCLUSIVE, true))
        hd_cali_add_columns(rows, spot_exclusive);
    HD_AUTO_BUFFER struct hd_buffer names = {0};
    HD_EACH(column, rows->columns)
        hd_buffer_print(&names, "%s%s", names.count ? "," : "", column->attribute);
    hd_cali_set_global(profile, "spot.metrics", hd_buffer_text(&names));
    hd_cali_set_global(profile, "spot.timeseries.metrics", "");
    hd_cali_set_global(profile, "spot.format.version", "2");
    hd_cali_set_global(profile, "spot.channels", "regionprofile");
    hd_cali_write_records(rows, out);
}

void hd_write_report(const struct hd_config *config, struct hd_cali_profile *profile, FILE *out)
{
    const enum hd_config_kind kind = config->kind;
    if (kind == HD_LOOP_REPORT) {
        hd_write_loops(config, profile, out);
        return;
    }
    if (kind == HD_RUNTIME_REPORT || kind == HD_SPOT ||
        hd_config_flag(config, HD_OPTION_TIME_INCLUSIVE, false))
        hd_cali_add_inclusive_times(profile);
    const bool is_profile = kind == HD_RUNTIME_PROFILE || kind == HD_SAMPLE_PROFILE;
    HD_AUTO_CALI_ROWS struct hd_cali_rows rows;
    if (!hd_cali_rows_init(&rows, profile, is_profile,
                           kind == HD_SAMPLE_PROFILE || kind == HD_SAMPLE_REPORT))
        return;
    if (is_profile)
        write_profile(config, &rows, out);
    else if (kind == HD_SPOT)
        write_spot(config, profile, &rows, out);
    else
        write_table(config, &rows, out);
}
