// The anchor and the global definitions, through libotf2.
#include "base/file.h"
#include "import/import.h"
#include "import/otf2/archive.h"
#include "import/otf2/library_otf2.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

// libotf2 fixes the arguments of callbacks, and most are of no use here.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

const bool hd_has_otf2 = true;

static OTF2_ErrorCode say_nothing(void *state, const char *file, uint64_t line,
                                  const char *function, OTF2_ErrorCode code, const char *format,
                                  va_list arguments)
{
    return code;
}

static void silence(void) { OTF2_Error_RegisterCallback(say_nothing, NULL); }

OTF2_Reader *hd_open_otf2_anchor(const char *anchor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence);
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (reader)
        OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    return reader;
}

/** The first definition of an id holds. */
static OTF2_CallbackCode define(struct hd_otf2_archive *archive, struct hd_dict *table,
                                const void *entry)
{
    const size_t known = table->count;
    const uint32_t id = hd_dict_put(table, entry);
    if (id >= known)
        memcpy((char *)table->entries + (size_t)id * table->entry_size, entry, table->entry_size);
    else
        archive->repeated_ids++;
    return hd_memory_failed() ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

#define DEFINE(table, ...)                                        \
    define(state, &((struct hd_otf2_archive *)state)->table.dict, \
           &(__typeof__(*((struct hd_otf2_archive *)state)->table.at)){__VA_ARGS__})

static const char *keep(struct hd_otf2_archive *archive, const char *text)
{
    return hd_interned(&archive->texts, hd_intern(&archive->texts, hd_bytes_of(text))).data;
}

static OTF2_CallbackCode on_clock(void *state, uint64_t resolution, uint64_t offset,
                                  uint64_t length, uint64_t date)
{
    struct hd_otf2_archive *archive = state;
    archive->ticks_per_second = resolution;
    archive->first_tick = offset;
    archive->date = date;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *state, OTF2_StringRef self, const char *text)
{
    return DEFINE(strings, self, keep(state, text));
}

static OTF2_CallbackCode on_attribute(void *state, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    return DEFINE(attribute_names, self, name);
}

static OTF2_CallbackCode on_location_group(void *state, OTF2_LocationGroupRef self,
                                           OTF2_StringRef name, OTF2_LocationGroupType type,
                                           OTF2_SystemTreeNodeRef parent,
                                           OTF2_LocationGroupRef creator)
{
    // A process stays one, whoever has made it.
    const bool has_host = type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR || creator == self;
    return DEFINE(location_groups, self, name, has_host ? creator : HD_OTF2_NO_REFERENCE,
                  .is_defined = true);
}

static OTF2_CallbackCode on_location(void *state, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    return DEFINE(locations, self, name, group,
                  type == OTF2_LOCATION_TYPE_METRIC               ? HD_OTF2_RECORDER
                  : type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM ? HD_OTF2_STREAM
                                                                  : HD_OTF2_THREAD,
                  true, .claims_events = events > 0);
}

static enum hd_otf2_role role_of(OTF2_RegionRole role, OTF2_Paradigm paradigm)
{
    if (paradigm == OTF2_PARADIGM_MPI)
        return HD_OTF2_MPI_CALL;
    switch (role) {
    case OTF2_REGION_ROLE_PARALLEL: return HD_OTF2_PARALLEL;
    case OTF2_REGION_ROLE_LOOP:
    case OTF2_REGION_ROLE_SECTIONS:
    case OTF2_REGION_ROLE_WORKSHARE:
    case OTF2_REGION_ROLE_SINGLE:
    case OTF2_REGION_ROLE_MASTER: return HD_OTF2_WORKSHARE;
    case OTF2_REGION_ROLE_TASK:
    case OTF2_REGION_ROLE_TASK_UNTIED: return HD_OTF2_TASK_BODY;
    case OTF2_REGION_ROLE_TASK_WAIT: return HD_OTF2_TASKWAIT;
    case OTF2_REGION_ROLE_BARRIER:
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER: return HD_OTF2_BARRIER;
    default:
        return paradigm == OTF2_PARADIGM_COMPILER || paradigm == OTF2_PARADIGM_SAMPLING
                   ? HD_OTF2_FUNCTION
                   : HD_OTF2_PLAIN;
    }
}

static OTF2_CallbackCode on_region(void *state, OTF2_RegionRef self, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line)
{
    return DEFINE(regions, self, name, file, first_line, role_of(role, paradigm), true);
}

static OTF2_CallbackCode on_context(void *state, OTF2_CallingContextRef self, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef line, OTF2_CallingContextRef parent)
{
    return DEFINE(contexts, self, region);
}

// EZTrace gives one id to the group of locations and to the first group of ranks.
static OTF2_CallbackCode on_group(void *state, OTF2_GroupRef self, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    struct hd_otf2_archive *archive = state;
    const struct hd_otf2_group group = {self, archive->lists.count, count,
                                        type == OTF2_GROUP_TYPE_COMM_SELF,
                                        flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    for (uint32_t i = 0; i < count; i++)
        if (!HD_PUSH(archive->lists, members[i]))
            return OTF2_CALLBACK_INTERRUPT;
    if (type != OTF2_GROUP_TYPE_COMM_LOCATIONS)
        return define(archive, &archive->groups.dict, &group);
    archive->world = group;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_communicator(void *state, OTF2_CommRef self, OTF2_StringRef name,
                                         OTF2_GroupRef group, OTF2_CommRef parent,
                                         OTF2_CommFlag flags)
{
    return DEFINE(communicators, self, {group, HD_OTF2_NONE}, true);
}

static OTF2_CallbackCode on_intercommunicator(void *state, OTF2_CommRef self, OTF2_StringRef name,
                                              OTF2_GroupRef one, OTF2_GroupRef other,
                                              OTF2_CommRef common, OTF2_CommFlag flags)
{
    return DEFINE(communicators, self, {one, other}, true);
}

static OTF2_CallbackCode on_member(void *state, OTF2_MetricMemberRef self, OTF2_StringRef name,
                                   OTF2_StringRef description, OTF2_MetricType type,
                                   OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                   int64_t exponent, OTF2_StringRef unit)
{
    return DEFINE(members, self, name, unit,
                  pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent), true,
                  mode == OTF2_METRIC_ACCUMULATED_START || mode == OTF2_METRIC_ACCUMULATED_LAST,
                  mode == OTF2_METRIC_ACCUMULATED_LAST);
}

static OTF2_CallbackCode on_class(void *state, OTF2_MetricRef self, uint8_t count,
                                  const OTF2_MetricMemberRef *members,
                                  OTF2_MetricOccurrence occurrence, OTF2_RecorderKind kind)
{
    struct hd_otf2_archive *archive = state;
    const size_t first = archive->lists.count;
    HD_PUSH(archive->lists, count);
    for (uint8_t i = 0; i < count; i++)
        HD_PUSH(archive->lists, members[i]);
    if (occurrence == OTF2_METRIC_SYNCHRONOUS_STRICT)
        hd_dict_put(&archive->strict_metrics.dict, &(uint64_t){self});
    return DEFINE(metric_classes, self, first);
}

static OTF2_CallbackCode on_instance(void *state, OTF2_MetricRef self, OTF2_MetricRef class,
                                     OTF2_LocationRef recorder, OTF2_MetricScope scope_kind,
                                     uint64_t scope)
{
    struct hd_otf2_archive *archive = state;
    if (scope_kind != OTF2_SCOPE_LOCATION || scope != recorder)
        hd_dict_put(&archive->remote_instances.dict, &(uint64_t){self});
    return DEFINE(metric_instances, self, class);
}

static void read_definitions(struct hd_otf2_archive *archive, OTF2_Reader *reader)
{
    struct hd_otf2_file *file = &archive->definitions;
    OTF2_GlobalDefReader *source = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = source ? OTF2_GlobalDefReaderCallbacks_New() : NULL;
    if (!callbacks) {
        file->refusal = "it cannot be opened";
        return;
    }
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_location_group);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, on_context);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_communicator);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_intercommunicator);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, on_member);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, on_class);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(callbacks, on_instance);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, callbacks, archive);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    const OTF2_ErrorCode code =
        OTF2_Reader_ReadGlobalDefinitions(reader, source, file->framing.records, &file->taken);
    file->refusal = code == OTF2_SUCCESS ? NULL : OTF2_Error_GetDescription(code);
}

static bool read_anchor(struct hd_otf2_archive *archive, OTF2_Reader *reader,
                        struct hd_error *error)
{
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
    uint8_t numbers[3] = {0};
    char version[16];
    HD_AUTO_FREE char *creator = NULL, *model = NULL;
    OTF2_Reader_GetFileSubstrate(reader, &substrate);
    OTF2_Reader_GetChunkSize(reader, &archive->event_chunk, &archive->definition_chunk);
    OTF2_Reader_GetVersion(reader, &numbers[0], &numbers[1], &numbers[2]);
    OTF2_Reader_GetCreator(reader, &creator);
    OTF2_Reader_GetProperty(reader, "OTTER::EVENT_MODEL", &model);
    snprintf(version, sizeof version, "%d.%d.%d", numbers[0], numbers[1], numbers[2]);
    archive->version = keep(archive, version);
    archive->creator = model ? "Otter" : keep(archive, creator ? creator : "");
    archive->dialect = !model                            ? HD_OTF2_STANDARD
                       : strcmp(model, "TASKGRAPH") == 0 ? HD_OTTER_ANNOTATED
                                                         : HD_OTTER_OPENMP;
    if (substrate == OTF2_SUBSTRATE_SION)
        return hd_fail(error, HD_SYSTEM,
                       "the archive's files are packed with SIONlib, which heddle does not read; "
                       "record with SCOREP_TRACING_USE_SION=false");
    if (substrate != OTF2_SUBSTRATE_POSIX ||
        HD_MIN(archive->event_chunk, archive->definition_chunk) < OTF2_CHUNK_SIZE_MIN ||
        HD_MAX(archive->event_chunk, archive->definition_chunk) > OTF2_CHUNK_SIZE_MAX)
        return hd_fail(
            error, HD_CORRUPT,
            "the anchor is damaged: it does not say how the archive's files are laid out");
    return true;
}

bool hd_read_otf2_definitions(struct hd_otf2_archive *archive, struct hd_error *error)
{
    HD_AUTO_BUFFER struct hd_buffer anchor = {0};
    OTF2_Reader *reader = hd_read_file(archive->linked_anchor, &anchor) &&
                                  hd_otf2_anchor_has_room(hd_buffer_bytes(&anchor))
                              ? hd_open_otf2_anchor(archive->linked_anchor)
                              : NULL;
    if (!reader)
        return hd_fail(
            error, HD_CORRUPT,
            "the anchor is cut short or damaged, and the archive cannot be opened without it");
    const bool is_usable = read_anchor(archive, reader, error);
    HD_AUTO_FREE char *path = is_usable ? hd_format("%s.def", archive->stem) : NULL;
    if (path)
        archive->definitions.framing = hd_frame_otf2_file(
            path, (struct hd_otf2_layout){archive->definition_chunk, HD_OTF2_SHARED_DEFINITIONS});
    if (archive->definitions.framing.records)
        read_definitions(archive, reader);
    OTF2_Reader_Close(reader);
    return is_usable;
}
// NOLINTEND(misc-unused-parameters)
