// From a run to a profile.
#include "base/bytes.h"
#include "base/clock.h"
#include "export/caliper/profile.h"
#include "store/walk.h"
#include "wire/hosting.h"

bool hd_cali_mapper_init(struct hd_cali_mapper *mapper, struct hd_cali_profile *profile,
                         struct hd_run *run, const struct hd_cali_choice *choice)
{
    *mapper = (struct hd_cali_mapper){
        profile, run, choice, .filter = {.run = run, .query = choice->query},
        .paths = hd_allocate(run->paths.count, sizeof *mapper->paths)};
    if (!mapper->paths || !HD_DICT_INIT(mapper->attributes, value))
        return false;
    mapper->paths[0].is_known = true;
    for (const struct hd_metadata *fact = run->metadata.at + 1;
         fact < run->metadata.at + run->metadata.count; fact++) {
        struct hd_bytes key = hd_interned(&run->strings, fact->key);
        if (hd_take(&key, HD_CALIPER_ATTRIBUTE_PREFIX)) {
            const uint32_t name = hd_interner_find(&run->strings, key);
            ((struct hd_metadata *)hd_dict_entry(&mapper->attributes.dict, &name))->value =
                fact->value;
        } else if (!hd_begins(key, HD_LIBRARY_PREFIX)) {
            hd_cali_set_global(profile, key.data, hd_run_text(run, fact->value));
        }
    }
    hd_cali_set_global(profile, "cali.caliper.version", "2.14.0");
    return true;
}

void hd_cali_mapper_deinit(struct hd_cali_mapper *mapper)
{
    hd_filter_deinit(&mapper->filter);
    hd_dict_deinit(&mapper->attributes.dict);
    free(mapper->paths);
    free(mapper->pending.at);
}

static const char *attribute_of(const struct hd_cali_mapper *mapper,
                                const struct hd_function *function)
{
    const uint32_t known = hd_dict_find(&mapper->attributes.dict, &function->name);
    return function->kind == HD_FUNCTION_MPI ? HD_CALI_MPI
           : known ? hd_run_text(mapper->run, mapper->attributes.at[known].value)
                   : "region";
}

static bool is_shown(const struct hd_cali_choice *choice, uint32_t kind, const char *name)
{
    if (kind == HD_FUNCTION_MARK || choice->spans == HD_CALI_ALL_SPANS)
        return kind != HD_FUNCTION_MARK;
    if (kind != HD_FUNCTION_MPI)
        return kind == HD_FUNCTION_REGION && choice->spans != HD_CALI_MPI_ALONE;
    return choice->spans != HD_CALI_REGIONS &&
           (!choice->included_mpi || hd_cali_matches(choice->included_mpi, name)) &&
           !hd_cali_matches(
               choice->excluded_mpi ?: "MPI_Comm_rank,MPI_Comm_size,MPI_Wtick,MPI_Wtime", name);
}

static void map_one(struct hd_cali_mapper *mapper, uint32_t path)
{
    const struct hd_cali_choice *choice = mapper->choice;
    const struct hd_function *function = hd_leaf_function(mapper->run, path);
    const char *name = hd_run_text(mapper->run, function->name),
               *attribute = attribute_of(mapper, function);
    struct hd_cali_mapped *mapped = &mapper->paths[path];
    *mapped = mapper->paths[mapper->run->paths.at[path].parent];
    if (function->kind != HD_FUNCTION_MARK)
        mapped->is_chosen = false;
    if (!is_shown(choice, function->kind, name))
        return;
    const int level = strcmp(attribute, "phase") == 0 ? 4 : strcmp(attribute, "comm.region") == 0;
    mapped->node = hd_cali_node(mapper->profile, mapped->node, attribute, name, path);
    mapped->is_in_branch |= hd_cali_matches(choice->branches, name);
    mapped->is_chosen = level >= choice->least_level &&
                        (!choice->branches || mapped->is_in_branch) &&
                        (!choice->included || hd_cali_matches(choice->included, name)) &&
                        !hd_cali_matches(choice->excluded, name);
    mapped->charged = mapped->is_chosen ? mapped->node : mapped->charged;
}

const struct hd_cali_mapped *hd_cali_map(struct hd_cali_mapper *mapper, uint32_t path)
{
    for (uint32_t each = path; !mapper->paths[each].is_known && HD_PUSH(mapper->pending, each);)
        each = mapper->run->paths.at[each].parent;
    while (mapper->pending.count)
        map_one(mapper, mapper->pending.at[--mapper->pending.count]);
    return &mapper->paths[path];
}

uint32_t hd_cali_rank(const struct hd_run *run, uint32_t track)
{
    const int64_t rank = hd_rank_of(run, track);
    return HD_MAX(rank, 0);
}

bool hd_cali_keeps(struct hd_cali_mapper *mapper, const struct hd_context *context)
{
    const struct hd_run *run = mapper->run;
    const struct hd_track *track = &run->tracks.at[context->track];
    return hd_filter_keeps(&mapper->filter, context) &&
           (!mapper->choice->main_thread_only || track->kind != HD_TRACK_THREAD ||
            track->number == run->tracks.at[track->parent].number);
}

bool hd_cali_ends_value(const struct hd_run *run, const struct hd_context *context)
{
    const struct hd_function *mark = context->span ? hd_leaf_function(run, context->span) : NULL;
    return mark && mark->kind == HD_FUNCTION_MARK &&
           hd_label_value(run, context->labels, hd_interned(&run->strings, mark->name)) >= 0;
}

struct visits {
    struct hd_cali_place place;
    struct hd_amount amount;
};

struct open_visit {
    struct hd_cali_place place; // Its node is 0 if it is not measured.
    int64_t began;
};

struct gathering {
    struct hd_cali_mapper *mapper;
    uint32_t time, marks, io, sampled;
    uint32_t *stacks;                   // Nodes, by path.
    HD_VECTOR(struct open_visit) *open; // By track.
    HD_DICT(struct visits) visits;
};

static struct hd_cali_place place_of(struct hd_cali_mapper *mapper,
                                     const struct hd_context *context)
{
    return (struct hd_cali_place){hd_cali_map(mapper, context->span)->charged,
                                  .rank = hd_cali_rank(mapper->run, context->track)};
}

static uint32_t node_of_stack(struct gathering *gathering, uint32_t path)
{
    struct hd_cali_mapper *mapper = gathering->mapper;
    const struct hd_run *run = mapper->run;
    uint32_t each = path;
    for (; each && !gathering->stacks[each] && HD_PUSH(mapper->pending, each);)
        each = run->paths.at[each].parent;
    for (uint32_t node = gathering->stacks[each]; mapper->pending.count;) {
        each = mapper->pending.at[--mapper->pending.count];
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[each].location);
        for (size_t i = 0; i < frames.count; i++)
            node =
                hd_cali_node(mapper->profile, node, HD_CALI_CALLPATH,
                             hd_run_text(run, run->functions.at[frames.at[i].function].name), each);
        gathering->stacks[each] = node;
    }
    return gathering->stacks[path];
}

/** Caliper's sampler sees a system call as time in the function that made it. */
static struct hd_bytes sampled_name(const struct hd_run *run, uint32_t stack)
{
    const struct hd_bytes name = hd_interned(&run->strings, hd_leaf_function(run, stack)->name);
    const uint32_t caller = run->paths.at[stack].parent;
    return caller && hd_is(name, HD_KERNEL_NAME)
               ? hd_interned(&run->strings, hd_leaf_function(run, caller)->name)
               : name;
}

static void take_samples(struct gathering *gathering, const struct hd_context *context,
                         struct hd_amount amount)
{
    struct hd_cali_mapper *mapper = gathering->mapper;
    const struct hd_cali_choice *choice = mapper->choice;
    struct hd_cali_place place = place_of(mapper, context);
    if (choice->stacks)
        place.stack = node_of_stack(gathering, context->stack);
    if (choice->stacks == HD_CALI_STACKS_AS_PATHS)
        place = (struct hd_cali_place){place.stack, .rank = place.rank};
    if (choice->with_function && context->stack)
        place.function =
            hd_intern(&mapper->profile->strings, sampled_name(mapper->run, context->stack));
    hd_cali_add(mapper->profile, place, HD_CALI_TIME, amount.value);
    if (amount.count)
        hd_cali_add(mapper->profile, place, HD_CALI_SAMPLES, amount.count);
}

static void take_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct gathering *gathering = state;
    struct hd_cali_mapper *mapper = gathering->mapper;
    const struct hd_run *run = mapper->run;
    const uint32_t metric = context->metric;
    if ((metric != gathering->time && metric != gathering->marks && metric != gathering->io &&
         metric != gathering->sampled) ||
        !hd_cali_keeps(mapper, context))
        return;
    if (metric == gathering->sampled) {
        take_samples(gathering, context, amount);
        return;
    }
    const struct hd_cali_place place = place_of(mapper, context);
    if (metric == gathering->time)
        hd_cali_add(mapper->profile, place, HD_CALI_TIME, amount.value);
    if (metric == gathering->io) {
        const int64_t operation =
            hd_label_value(run, context->labels, hd_bytes_of(HD_OPERATION_LABEL));
        const bool reads = operation >= 0 && strcmp(hd_run_text(run, operation), "read") == 0;
        hd_cali_add(mapper->profile, place, reads ? HD_CALI_READ : HD_CALI_WRITTEN, amount.value);
    } else if (amount.count && hd_cali_map(mapper, context->span)->is_chosen &&
               (metric == gathering->time || hd_cali_ends_value(run, context))) {
        hd_cali_add(mapper->profile, place, HD_CALI_CALLS, amount.count);
    }
}

static void take_readings(void *state, const struct hd_context *context,
                          const struct hd_readings *readings)
{
    struct hd_cali_mapper *mapper = ((struct gathering *)state)->mapper;
    if (mapper->choice->with_high_water &&
        hd_is_gauge(mapper->run, context->metric, HD_HIGH_WATER_GAUGE) &&
        hd_cali_keeps(mapper, context))
        hd_cali_add(mapper->profile, place_of(mapper, context), HD_CALI_HIGH_WATER,
                    (int64_t)readings->most);
}

static void begin_visit(void *state, int64_t time, const struct hd_context *context,
                        enum hd_span_start start)
{
    struct gathering *gathering = state;
    struct hd_cali_mapper *mapper = gathering->mapper;
    const bool is_measured = start == HD_SPAN_BEGINS &&
                             hd_cali_map(mapper, context->span)->is_chosen &&
                             hd_cali_keeps(mapper, context);
    HD_PUSH(gathering->open[context->track],
            (struct open_visit){is_measured ? place_of(mapper, context) : (struct hd_cali_place){0},
                                time});
}

static void end_visit(void *state, int64_t time, uint32_t track)
{
    struct gathering *gathering = state;
    if (!gathering->open[track].count)
        return;
    const struct open_visit visit = gathering->open[track].at[--gathering->open[track].count];
    if (!visit.place.node)
        return;
    struct visits *visits = hd_dict_entry(&gathering->visits.dict, &visit.place);
    visits->amount = (struct hd_amount){hd_add(visits->amount.value, time - visit.began),
                                        visits->amount.count + 1};
    hd_cali_add(gathering->mapper->profile, visit.place, HD_CALI_SHORTEST_VISIT,
                time - visit.began);
    hd_cali_add(gathering->mapper->profile, visit.place, HD_CALI_LONGEST_VISIT, time - visit.began);
}

static void measure_visits(struct gathering *gathering)
{
    struct hd_cali_mapper *mapper = gathering->mapper;
    gathering->open = hd_allocate(mapper->run->tracks.count, sizeof *gathering->open);
    if (gathering->open && HD_DICT_INIT(gathering->visits, amount))
        for (size_t i = 0; i < mapper->choice->range_count; i++)
            hd_run_walk(mapper->run, &(struct hd_walk){mapper->choice->ranges[i], gathering,
                                                       .begin = begin_visit, .end = end_visit});
    HD_EACH(visits, gathering->visits)
        if (visits->amount.count)
            hd_cali_add(mapper->profile, visits->place, HD_CALI_MEAN_VISIT,
                        visits->amount.value / visits->amount.count);
    for (size_t track = 0; gathering->open && track < mapper->run->tracks.count; track++)
        free(gathering->open[track].at);
    free(gathering->open);
    hd_dict_deinit(&gathering->visits.dict);
}

void hd_cali_gather(struct hd_cali_mapper *mapper)
{
    struct hd_run *run = mapper->run;
    const struct hd_cali_choice *choice = mapper->choice;
    struct gathering gathering = {
        mapper, .io = choice->with_io ? hd_run_find_metric(run, HD_IO_BYTES_METRIC) : 0};
    if (choice->sampled_metric) {
        gathering.sampled = hd_run_find_metric(run, choice->sampled_metric);
        gathering.stacks = hd_allocate(run->paths.count, sizeof(uint32_t));
    } else {
        gathering.time = hd_run_find_metric(run, HD_TIME_METRIC);
        gathering.marks = hd_run_find_metric(run, HD_MARKS_METRIC);
    }
    for (size_t i = 0; i < choice->range_count && !hd_memory_failed(); i++)
        hd_run_scan(run, &(struct hd_scan){choice->ranges[i], .take_amount = take_amount,
                                           .take_readings = take_readings, .state = &gathering});
    if (choice->with_visits)
        measure_visits(&gathering);
    free(gathering.stacks);
}
