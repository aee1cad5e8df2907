#include "analyze/rank_excess.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "store/comm_graph.h"

enum { MOST_NAMED_FRAMES = 4 };
#define LEAST_TELLING_EXCESS (3 * HD_MILLISECOND)

struct mpi_times {
    const struct hd_run *run;
    uint32_t metric;
    int64_t *by_track;
};

static void add_mpi_time(void *state, const struct hd_context *context, struct hd_amount amount)
{
    const struct mpi_times *times = state;
    const struct hd_function *function =
        context->span ? hd_leaf_function(times->run, context->span) : NULL;
    if (context->metric == times->metric && function && function->kind == HD_FUNCTION_MPI &&
        !hd_starts_or_ends_mpi(times->run, function->name))
        times->by_track[context->track] = hd_add(times->by_track[context->track], amount.value);
}

int64_t *hd_time_in_mpi(struct hd_run *run, const struct hd_rank_list *ranks, struct hd_range range)
{
    HD_AUTO_FREE int64_t *by_track = hd_allocate(run->tracks.count, sizeof *by_track);
    int64_t *by_rank = hd_allocate(ranks->numbers.count, sizeof *by_rank);
    if (hd_memory_failed())
        return by_rank;
    struct mpi_times times = {run, hd_run_find_metric(run, HD_TIME_METRIC), by_track};
    hd_run_scan(run, &(struct hd_scan){.range = range,
                                       .only_metric = HD_TIME_METRIC,
                                       .take_amount = add_mpi_time,
                                       .state = &times});
    for (size_t track = 0; track < ranks->by_track.count; track++) {
        const uint32_t rank = ranks->by_track.at[track];
        if (rank)
            by_rank[rank - 1] = HD_MAX(by_rank[rank - 1], by_track[track]);
    }
    return by_rank;
}

struct excess {
    int64_t own, others;
};

struct comparison {
    const struct hd_run *run;
    const struct hd_rank_list *ranks;
    uint32_t metric;
    int64_t rank;
    HD_VECTOR(struct excess) by_path;
};

static void add_outside_mpi(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct comparison *comparison = state;
    const uint32_t rank = comparison->ranks->by_track.at[context->track],
                   path = hd_context_path(context);
    if (context->metric != comparison->metric || !rank ||
        (context->span &&
         hd_leaf_function(comparison->run, context->span)->kind == HD_FUNCTION_MPI))
        return;
    while (comparison->by_path.count <= path)
        if (!HD_PUSH(comparison->by_path, (struct excess){0}))
            return;
    struct excess *excess = &comparison->by_path.at[path];
    int64_t *sum = comparison->ranks->numbers.at[rank - 1] == comparison->rank ? &excess->own
                                                                               : &excess->others;
    *sum = hd_add(*sum, amount.value);
}

/** A call tree by names. Frames of the system are left out, so their time is their callers'. */
struct node {
    uint32_t parent, name;
    int64_t excess;
    uint32_t largest_child;
};

static bool is_of_system(const struct hd_run *run, const struct hd_function *function)
{
    static const char *const prefixes[] = {"libc.so",    "libc-",   "libm.so",  "libm-",
                                           "libpthread", "ld-",     "[vdso]",   "libgomp",
                                           "libomp",     "libiomp", "libheddle"};
    const char *module = hd_base_name(hd_run_text(run, run->modules.at[function->module].path));
    for (size_t i = 0; i < HD_COUNT(prefixes); i++)
        if (hd_starts_with(module, prefixes[i]))
            return true;
    return function->kind == HD_FUNCTION_SYNTHETIC ||
           strcmp(hd_run_text(run, function->name), "_start") == 0;
}

#define IN_MPI UINT32_MAX

/** A poll is no span while it runs, so its samples are known by their stacks. */
static uint32_t node_of(const struct hd_run *run, struct hd_dict *nodes, uint32_t node,
                        uint32_t path)
{
    const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
    for (size_t i = 0; i < frames.count && node != IN_MPI; i++) {
        const struct hd_function *function = &run->functions.at[frames.at[i].function];
        if (hd_is_mpi_name(hd_run_text(run, function->name)))
            node = IN_MPI;
        else if (!is_of_system(run, function))
            node = hd_dict_put(nodes, (uint32_t[]){node, function->name});
    }
    return node;
}

static const char *name_excess(struct hd_table *table, const struct comparison *comparison)
{
    const struct hd_run *run = comparison->run;
    HD_AUTO_DICT HD_DICT(struct node) nodes;
    HD_AUTO_FREE uint32_t *by_path = hd_allocate(comparison->by_path.count, sizeof *by_path);
    if (!HD_DICT_INIT(nodes, excess) || !by_path)
        return NULL;
    for (uint32_t path = 1; path < comparison->by_path.count; path++) {
        const uint32_t node = by_path[path] =
            node_of(run, &nodes.dict, by_path[run->paths.at[path].parent], path);
        const struct excess excess = comparison->by_path.at[path];
        if (node && node != IN_MPI)
            nodes.at[node].excess =
                hd_add(nodes.at[node].excess,
                       hd_add(excess.own, -(HD_MAX(excess.others, 0) /
                                            (int64_t)(comparison->ranks->numbers.count - 1))));
    }
    // What it did less than the others must not hide what it did more.
    for (uint32_t id = nodes.count; --id > 0;) {
        struct node *parent = &nodes.at[nodes.at[id].parent];
        nodes.at[id].excess = HD_MAX(nodes.at[id].excess, 0);
        parent->excess = hd_add(HD_MAX(parent->excess, 0), nodes.at[id].excess);
        if (!parent->largest_child || nodes.at[id].excess >= nodes.at[parent->largest_child].excess)
            parent->largest_child = id;
    }
    HD_AUTO_VECTOR hd_id_vector chain = {0};
    for (uint32_t id = nodes.at[0].largest_child;
         id && nodes.at[id].excess >= LEAST_TELLING_EXCESS &&
         hd_percent(nodes.at[id].excess, nodes.at[0].excess) > 40;
         id = nodes.at[id].largest_child)
        HD_PUSH(chain, nodes.at[id].name);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (size_t i = chain.count - HD_MIN(chain.count, MOST_NAMED_FRAMES); i < chain.count; i++)
        hd_buffer_print(&text, "%s%s", text.count ? " > " : "", hd_run_text(run, chain.at[i]));
    return chain.count ? hd_table_format(table, "%s", hd_buffer_text(&text)) : NULL;
}

const char *hd_code_of_excess(struct hd_table *table, struct hd_run *run,
                              const struct hd_rank_list *ranks, int64_t rank, struct hd_range range)
{
    static const char *const metrics[] = {HD_CPU_METRIC, HD_TIME_METRIC};
    const char *found[2] = {NULL, NULL};
    for (size_t i = 0; i < HD_COUNT(metrics) && ranks->numbers.count > 1 && !hd_memory_failed();
         i++) {
        struct comparison comparison = {run, ranks, hd_run_find_metric(run, metrics[i]), rank, {0}};
        if (comparison.metric)
            hd_run_scan(run, &(struct hd_scan){.range = range,
                                               .only_metric = metrics[i],
                                               .take_amount = add_outside_mpi,
                                               .state = &comparison});
        found[i] = name_excess(table, &comparison);
        free(comparison.by_path.at);
    }
    return found[0] && found[1] && strcmp(found[0], found[1]) != 0
               ? hd_table_format(table, "%s (within %s)", found[0], found[1])
           : found[0] ? found[0]
                      : found[1];
}
