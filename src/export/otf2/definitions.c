// The global definitions. Each comes after those that it refers to, as most readers need.
#include "base/clock.h"
#include "base/file.h"
#include "export/otf2/writer.h"
#include "store/comm_graph.h"

#include <stdio.h>

#define DEFINE(record, ...) \
    hd_otf2_check(scribe->writer, OTF2_GlobalDefWriter_Write##record(scribe->out, __VA_ARGS__))

struct scribe {
    struct hd_otf2_writer *writer;
    OTF2_GlobalDefWriter *out;
    struct hd_interner strings;
    OTF2_GroupRef groups;
    HD_VECTOR(uint64_t) members;
};

static OTF2_StringRef string_for(struct scribe *scribe, const char *text)
{
    // The interner has the empty one from the start, under 0.
    const uint32_t known = hd_interner_find(&scribe->strings, hd_bytes_of(text)),
                   id = hd_intern(&scribe->strings, hd_bytes_of(text));
    if (id != known)
        DEFINE(String, id, text);
    return id;
}

static OTF2_StringRef own_string(struct scribe *scribe, uint32_t string)
{
    return string_for(scribe, hd_run_text(scribe->writer->run, string));
}

static OTF2_StringRef numbered(struct scribe *scribe, const char *name, int64_t number)
{
    HD_AUTO_FREE char *text = hd_format("%s %lld", name, (long long)number);
    return string_for(scribe, text ? text : "");
}

static void define_places(struct scribe *scribe, const uint64_t *event_counts)
{
    const struct hd_otf2_writer *writer = scribe->writer;
    const struct hd_run *run = writer->run;
    const OTF2_StringRef machine = string_for(scribe, "machine");
    DEFINE(SystemTreeNode, 0, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    HD_EACH(group, writer->groups) {
        const size_t id = group - writer->groups.at;
        const struct hd_track *process = &run->tracks.at[group->process];
        const OTF2_StringRef name =
            id < writer->ranks ? numbered(scribe, "MPI Rank", group->rank)
            : group->rank >= 0
                ? numbered(scribe, "Rank", group->rank)
                : numbered(scribe, process->name ? hd_run_text(run, process->name) : "Process",
                           process->number);
        DEFINE(LocationGroup, id, name, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
               OTF2_UNDEFINED_LOCATION_GROUP);
    }
    HD_EACH(thread, writer->threads) {
        const size_t id = thread - writer->threads.at;
        const struct hd_track *track = &run->tracks.at[thread->track];
        const OTF2_StringRef name = !thread->track ? string_for(scribe, "not recorded")
                                    : track->kind == HD_TRACK_PROCESSOR
                                        ? own_string(scribe, track->name)
                                        : numbered(scribe,
                                                   track->name ? hd_run_text(run, track->name)
                                                               : hd_track_kind_name(track->kind),
                                                   track->number);
        DEFINE(Location, id, name,
               track->kind == HD_TRACK_PROCESS ? OTF2_LOCATION_TYPE_METRIC
                                               : OTF2_LOCATION_TYPE_CPU_THREAD,
               event_counts[id], thread->group);
    }
}

static OTF2_RegionRole role_of_call(const char *name)
{
    const OTF2_CollectiveOp operation = hd_otf2_operation_of(name);
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER: return OTF2_REGION_ROLE_BARRIER;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV: return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
    case OTF2_COLLECTIVE_OP_REDUCE: return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN: return OTF2_REGION_ROLE_COLL_OTHER;
    case OTF2_COLLECTIVE_OP_CREATE_HANDLE:
        return strcasestr(name, "send") || strcasestr(name, "recv") ? OTF2_REGION_ROLE_POINT2POINT
                                                                    : OTF2_REGION_ROLE_FUNCTION;
    default: return OTF2_REGION_ROLE_COLL_ALL2ALL;
    }
}

static OTF2_RegionRole role_of(const struct hd_otf2_writer *writer,
                               const struct hd_otf2_written_region *region)
{
    const char *construct = hd_run_text(writer->run, region->construct);
    construct += *construct == '['; // As it is named within a task.
    switch (region->kind) {
    case HD_FUNCTION_CODE: return OTF2_REGION_ROLE_FUNCTION;
    case HD_FUNCTION_REGION: return OTF2_REGION_ROLE_CODE;
    case HD_FUNCTION_TASK: return OTF2_REGION_ROLE_TASK;
    case HD_FUNCTION_CONSTRUCT:
        return writer->task_names ? OTF2_REGION_ROLE_PARALLEL : OTF2_REGION_ROLE_CODE;
    case HD_FUNCTION_MPI: return role_of_call(hd_run_text(writer->run, region->name));
    case HD_FUNCTION_WAIT:
        return hd_starts_with(construct, "barrier") ? OTF2_REGION_ROLE_BARRIER
               : hd_starts_with(construct, "task") || hd_starts_with(construct, "depend")
                   ? OTF2_REGION_ROLE_TASK_WAIT
                   : OTF2_REGION_ROLE_CRITICAL;
    default: return OTF2_REGION_ROLE_ARTIFICIAL;
    }
}

static void define_regions(struct scribe *scribe)
{
    const struct hd_otf2_writer *writer = scribe->writer;
    for (size_t id = 1; id < writer->regions.count; id++) {
        const struct hd_otf2_written_region *region = &writer->regions.at[id];
        const OTF2_StringRef name = own_string(scribe, region->name),
                             file = own_string(scribe, region->file);
        const OTF2_Paradigm paradigm =
            region->kind == HD_FUNCTION_MPI                       ? OTF2_PARADIGM_MPI
            : region->kind == HD_FUNCTION_CODE                    ? OTF2_PARADIGM_COMPILER
            : region->kind == HD_FUNCTION_SYNTHETIC               ? OTF2_PARADIGM_MEASUREMENT_SYSTEM
            : hd_is_site_kind(region->kind) && writer->task_names ? OTF2_PARADIGM_OPENMP
                                                                  : OTF2_PARADIGM_USER;
        DEFINE(Region, id - 1, name, name, 0, role_of(writer, region), paradigm,
               OTF2_REGION_FLAG_NONE, file, region->line, region->line);
    }
}

/** Of the members that have been gathered. */
static OTF2_GroupRef define_group(struct scribe *scribe, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm)
{
    DEFINE(Group, scribe->groups, 0, type, paradigm, OTF2_GROUP_FLAG_NONE, scribe->members.count,
           scribe->members.at);
    scribe->members.count = 0;
    return scribe->groups++;
}

static void define_locations_of(struct scribe *scribe, OTF2_Paradigm paradigm, size_t count)
{
    for (size_t i = 0; i < count; i++)
        HD_PUSH(scribe->members, i);
    define_group(scribe, OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigm);
}

static void define_communicators(struct scribe *scribe)
{
    const struct hd_otf2_writer *writer = scribe->writer;
    if (writer->ranks)
        define_locations_of(scribe, OTF2_PARADIGM_MPI, writer->ranks);
    for (size_t id = 1; id < writer->communicators.count; id++) {
        HD_EACH(rank, writer->communicators.at[id].members)
            HD_PUSH(scribe->members, *rank);
        const OTF2_GroupRef group =
            define_group(scribe, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI);
        const OTF2_StringRef name = id == 1 ? string_for(scribe, "MPI_COMM_WORLD")
                                            : numbered(scribe, "Communicator", (int64_t)id - 1);
        DEFINE(Comm, id - 1, name, group, id == 1 ? OTF2_UNDEFINED_COMM : 0, OTF2_COMM_FLAG_NONE);
    }
}

static void define_teams(struct scribe *scribe)
{
    const struct hd_otf2_writer *writer = scribe->writer;
    HD_AUTO_FREE size_t *starts = hd_allocate(writer->groups.count + 1, sizeof *starts),
                        *threads = hd_allocate(writer->threads.count + 1, sizeof *threads);
    if (!starts || !threads)
        return;
    for (size_t id = 0; id < writer->groups.count; id++)
        starts[id + 1] = starts[id] + writer->groups.at[id].threads;
    HD_EACH(thread, writer->threads)
        threads[starts[thread->group] + thread->number] = thread - writer->threads.at;
    define_locations_of(scribe, OTF2_PARADIGM_OPENMP, writer->threads.count);
    for (size_t id = 0; id < writer->groups.count; id++) {
        for (size_t place = starts[id]; place < starts[id + 1]; place++)
            HD_PUSH(scribe->members, threads[place]);
        const OTF2_GroupRef group =
            define_group(scribe, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_OPENMP);
        const OTF2_StringRef name = string_for(scribe, "Threads");
        DEFINE(Comm, hd_otf2_team_of(writer, id), name, group, OTF2_UNDEFINED_COMM,
               OTF2_COMM_FLAG_NONE);
    }
}

static void define_metrics(struct scribe *scribe)
{
    const struct hd_otf2_writer *writer = scribe->writer;
    for (uint32_t id = 0; id + 1 < writer->metrics.count; id++) {
        const struct hd_metric *metric = &writer->run->metrics.at[writer->metrics.at[id + 1]];
        const OTF2_StringRef name = own_string(scribe, metric->name),
                             unit = own_string(scribe, metric->unit);
        DEFINE(MetricMember, id, name, 0, OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_NEXT,
               OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, unit);
        DEFINE(MetricClass, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_UNKNOWN);
    }
}

/** Readers want a file of local definitions for each, though it is empty. */
static void close_locations(struct hd_otf2_writer *writer, uint64_t *event_counts)
{
    HD_EACH(thread, writer->threads) {
        OTF2_EvtWriter_GetNumberOfEvents(thread->events,
                                         &event_counts[thread - writer->threads.at]);
        hd_otf2_check(writer, OTF2_Archive_CloseEvtWriter(writer->archive, thread->events));
    }
    hd_otf2_check(writer, OTF2_Archive_CloseEvtFiles(writer->archive));
    hd_otf2_check(writer, OTF2_Archive_OpenDefFiles(writer->archive));
    for (size_t id = 0; id < writer->threads.count; id++)
        hd_otf2_check(writer, OTF2_Archive_CloseDefWriter(
                                  writer->archive, OTF2_Archive_GetDefWriter(writer->archive, id)));
    hd_otf2_check(writer, OTF2_Archive_CloseDefFiles(writer->archive));
}

void hd_write_otf2_definitions(struct hd_otf2_writer *writer)
{
    HD_AUTO_FREE uint64_t *event_counts =
        hd_allocate(writer->threads.count + 1, sizeof *event_counts);
    if (!event_counts)
        return;
    // The largest record is a group of all locations, and each local file takes a chunk's time.
    enum { BYTES_A_LOCATION = 10 };
    OTF2_Archive_SetDefChunkSize(
        writer->archive, HD_MIN(OTF2_CHUNK_SIZE_MIN + writer->threads.count * BYTES_A_LOCATION,
                                OTF2_CHUNK_SIZE_MAX));
    close_locations(writer, event_counts);
    struct scribe *scribe =
        &(struct scribe){writer, .out = OTF2_Archive_GetGlobalDefWriter(writer->archive)};
    if (!scribe->out)
        return;
    DEFINE(ClockProperties, HD_SECOND, 0, writer->end + 1,
           writer->run->start_realtime > 0 ? (uint64_t)writer->run->start_realtime
                                           : OTF2_UNDEFINED_TIMESTAMP);
    DEFINE(String, 0, "");
    const OTF2_StringRef name = string_for(scribe, HD_OTF2_CONTINUED),
                         description =
                             string_for(scribe, "The region was entered before, and goes on");
    DEFINE(Attribute, HD_CONTINUED_ATTRIBUTE, name, description, OTF2_TYPE_UINT8);
    define_places(scribe, event_counts);
    define_regions(scribe);
    define_communicators(scribe);
    if (writer->task_names)
        define_teams(scribe);
    define_metrics(scribe);
    hd_interner_deinit(&scribe->strings);
    free(scribe->members.at);
}
