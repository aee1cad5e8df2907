// From an archive's regions to locations and spans.
#include "base/file.h"
#include "base/hash.h"
#include "import/otf2/converter.h"

#include <stdio.h>

/** A region that is left further out than this is taken not to be open. */
enum { DEEPEST_CROSSING = 64 };

uint32_t hd_otf2_site(struct hd_otf2_converter *converter, enum hd_function_kind kind,
                      const char *name, const char *file, uint32_t line, const char *construct)
{
    struct hd_builder *builder = converter->builder;
    const struct hd_otf2_site key = {hd_builder_string(builder, hd_bytes_of(name)),
                                     hd_builder_string(builder, hd_bytes_of(file)), line,
                                     .kind = kind};
    struct hd_otf2_site *site = hd_dict_entry(&converter->sites.dict, &key);
    if (site->location)
        return site->location;
    if (!key.file && !construct && kind != HD_FUNCTION_CODE)
        return site->location = hd_builder_named_location(builder, kind, hd_bytes_of(name));
    const struct hd_frame frame = {
        hd_builder_function(builder,
                            (struct hd_function){key.name, .file = key.file, .kind = kind}),
        line};
    // The same in every process, so that they merge.
    const uint64_t address = XXH3_64bits_withSeed(
        name, hd_bytes_of(name).size, XXH3_64bits_withSeed(file, hd_bytes_of(file).size, line));
    site->location = hd_builder_add_site(
        builder, 0, address,
        (struct hd_function){construct ? hd_builder_string(builder, hd_bytes_of(construct))
                                       : key.name,
                             .kind = kind});
    hd_builder_name_location(builder, site->location, &frame, 1);
    return site->location;
}

/** EZTrace calls all its regions plain functions. */
static enum hd_otf2_role role_by_name(const char *name)
{
    const bool is_openmp = hd_starts_with(name, "OpenMP ");
    return hd_starts_with(name, "MPI_") || (hd_starts_with(name, "mpi_") && hd_ends_with(name, "_"))
               ? HD_OTF2_MPI_CALL
           : is_openmp && strstr(name, "barrier")  ? HD_OTF2_BARRIER
           : is_openmp && strstr(name, "taskwait") ? HD_OTF2_TASKWAIT
                                                   : HD_OTF2_PLAIN;
}

static uint32_t locate(struct hd_otf2_converter *converter, uint32_t id, enum hd_function_kind kind,
                       const char *construct)
{
    const struct hd_otf2_region *region = HD_OTF2_FIND(converter->archive->regions, id);
    const char *name = region->is_defined ? hd_otf2_text(converter->archive, region->name) : NULL;
    char number[32];
    snprintf(number, sizeof number, "[region %u]", id);
    // Writers fill in all sorts of things for the file of a region that has no line.
    const char *file = region->line ? hd_otf2_text(converter->archive, region->file) : NULL;
    // A function's first line is not where it calls others.
    return hd_otf2_site(converter, kind, name && *name ? name : number, file,
                        file && kind != HD_FUNCTION_CODE ? region->line : 0, construct);
}

uint32_t hd_otf2_region_as(struct hd_otf2_runner *runner, uint32_t region,
                           enum hd_function_kind kind)
{
    return locate(runner->converter, region, kind, NULL);
}

static void describe(struct hd_otf2_converter *converter, struct hd_otf2_known_region *known)
{
    const struct hd_otf2_region *region = HD_OTF2_FIND(converter->archive->regions, known->id);
    const char *name = region->is_defined ? hd_otf2_text(converter->archive, region->name) : NULL;
    enum hd_otf2_role role =
        region->role == HD_OTF2_PLAIN && name ? role_by_name(name) : region->role;
    if (role == HD_OTF2_TASK_BODY && converter->archive->dialect != HD_OTF2_STANDARD)
        role = HD_OTF2_PLAIN; // Otter's are implicit tasks.
    const bool is_wait = role == HD_OTF2_BARRIER || role == HD_OTF2_TASKWAIT;
    const enum hd_function_kind kind = role == HD_OTF2_FUNCTION    ? HD_FUNCTION_CODE
                                       : role == HD_OTF2_MPI_CALL  ? HD_FUNCTION_MPI
                                       : role == HD_OTF2_TASK_BODY ? HD_FUNCTION_TASK
                                       : is_wait                   ? HD_FUNCTION_WAIT
                                                                   : HD_FUNCTION_REGION;
    known->frame = (struct hd_otf2_frame){locate(converter, known->id, kind,
                                                 !is_wait                  ? NULL
                                                 : role == HD_OTF2_BARRIER ? "barrier"
                                                                           : "taskwait"),
                                          .role = role};
    known->is_defined = name != NULL;
}

struct hd_otf2_frame hd_otf2_region(struct hd_otf2_runner *runner, uint32_t region)
{
    struct hd_otf2_known_region *known =
        hd_dict_entry(&runner->converter->regions.dict, &(uint64_t){region});
    if (HD_UNLIKELY(!known->frame.location))
        describe(runner->converter, known);
    runner->location->flaws[HD_OTF2_UNDEFINED] += !known->is_defined;
    return known->frame;
}

static void push(struct hd_otf2_runner *runner, struct hd_otf2_frame frame, bool is_new)
{
    // Keys of calls, since those may nest as deeply as they like.
    if (HD_PUSH(runner->frames, frame))
        (is_new ? hd_lane_enter : hd_lane_resume)(runner->lane, runner->time,
                                                  (struct hd_span_key){frame.location, HD_CALL_KEY},
                                                  frame.location);
}

static void pop(struct hd_otf2_runner *runner)
{
    runner->frames.count--;
    if (hd_lane_depth(runner->lane))
        hd_lane_leave(runner->lane, runner->time);
}

bool hd_otf2_open(struct hd_otf2_runner *runner, struct hd_otf2_frame frame, bool is_new)
{
    frame.task = runner->task && runner->task->is_explicit ? runner->task->id : 0;
    frame.entry = frame.entry ? frame.entry : ++runner->converter->entries;
    push(runner, frame, is_new);
    if (HD_LIKELY(runner->converter->endless->count == 1) ||
        !hd_dict_find(runner->converter->endless, &frame.entry) || !runner->frames.count)
        return true;
    runner->location->flaws[HD_OTF2_END_LOST]++;
    pop(runner);
    return false;
}

bool hd_otf2_close(struct hd_otf2_runner *runner, uint32_t location)
{
    const size_t count = runner->frames.count;
    size_t within = 0;
    while (within < HD_MIN(count, DEEPEST_CROSSING) &&
           runner->frames.at[count - 1 - within].location != location)
        within++;
    if (within == HD_MIN(count, DEEPEST_CROSSING)) {
        runner->location->flaws[HD_OTF2_NEVER_ENTERED]++;
        return false;
    }
    runner->location->flaws[HD_OTF2_CROSSED] += within > 0;
    for (size_t i = 0; i <= within; i++)
        pop(runner);
    for (size_t place = count - within; place < count; place++) {
        runner->frames.at[place].is_orphan = true;
        push(runner, runner->frames.at[place], false);
    }
    return true;
}

void hd_otf2_put_aside(struct hd_otf2_runner *runner, hd_otf2_frames *kept)
{
    while (runner->frames.count &&
           runner->frames.at[runner->frames.count - 1].task == runner->task->id) {
        if (kept)
            HD_PUSH(*kept, runner->frames.at[runner->frames.count - 1]);
        pop(runner);
    }
}
