// What tasks, places and instances are called.
#include "base/file.h"
#include "base/units.h"
#include "import/legion/job.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_NAMED_FIELDS = 4 };

const struct hd_legion_fact *hd_legion_fact(const struct hd_legion_job *job,
                                            enum hd_legion_table table, uint64_t id,
                                            uint64_t second_id)
{
    return &job->facts.at[hd_dict_find(&job->facts.dict, (uint64_t[]){table, id, second_id})];
}

static const char *text_of(const struct hd_legion_job *job, enum hd_legion_table table, uint64_t id,
                           uint64_t second_id)
{
    const char *text = hd_legion_fact(job, table, id, second_id)->text;
    return text && *text ? text : NULL;
}

/** It is plain text, or JSON: ["text for people", {...}]. */
static void put_provenance(struct hd_buffer *text, const char *provenance)
{
    if (!hd_starts_with(provenance, "[\"")) {
        hd_buffer_print(text, "%s", provenance);
        return;
    }
    for (const char *at = provenance + 2; *at && *at != '"'; at++) {
        at += at[0] == '\\' && at[1] && strchr("\"\\/", at[1]);
        hd_buffer_append(text, at, 1);
    }
}

static void put_name(struct hd_legion_writer *writer, const char *name, const char *otherwise,
                     uint64_t id)
{
    writer->log->flaws[HD_FLAW_NO_NAME] += !name;
    if (name)
        hd_buffer_print(&writer->text, "%s", name);
    else
        hd_buffer_print(&writer->text, "%s %" PRIu64, otherwise, id);
}

static void put_task_name(struct hd_legion_writer *writer, const struct hd_legion_type *type)
{
    const char *task = text_of(writer->job, HD_LEGION_TASK_KINDS, type->id, 0),
               *variant = text_of(writer->job, HD_LEGION_VARIANTS, type->id, type->variant);
    put_name(writer, task ? task : variant, "task", type->id);
    if (task && variant && strcmp(task, variant) != 0)
        hd_buffer_print(&writer->text, " [%s]", variant);
    if (type->kind == HD_ACTIVITY_KERNEL)
        hd_buffer_print(&writer->text, " (on the device)");
}

const char *hd_legion_type_name(struct hd_legion_writer *writer, const struct hd_legion_type *type)
{
    static const char *const partitions[] = {"union",           "unions",
                                             "union reduction", "intersection",
                                             "intersections",   "intersection reduction",
                                             "difference",      "differences",
                                             "equal",           "by field",
                                             "by image",        "by image range",
                                             "by preimage",     "by preimage range",
                                             "association",     "by weights"};
    const struct hd_legion_job *job = writer->job;
    struct hd_buffer *text = &writer->text;
    text->count = 0;
    const char *provenance = text_of(job, HD_LEGION_PROVENANCES, type->id, 0);
    if (type->is_profilers)
        return "Legion's profiler";
    if (type->kind <= HD_ACTIVITY_KERNEL)
        put_task_name(writer, type);
    else if (type->kind <= HD_ACTIVITY_HANDLER)
        put_name(writer, text_of(job, HD_LEGION_META_KINDS, type->id, 0), "meta task", type->id);
    else if (type->kind == HD_ACTIVITY_MAPPER_CALL)
        put_name(writer, text_of(job, HD_LEGION_MAPPER_CALLS, type->id, 0), "mapper call",
                 type->id);
    else if (type->kind == HD_ACTIVITY_RUNTIME_CALL)
        put_name(writer, text_of(job, HD_LEGION_RUNTIME_CALLS, type->id, 0), "runtime call",
                 type->id);
    else if (type->kind == HD_ACTIVITY_REGION && provenance)
        put_provenance(text, provenance);
    else if (type->kind == HD_ACTIVITY_REGION)
        put_name(writer, NULL, "range", type->id);
    else if (type->kind == HD_ACTIVITY_PARTITION && type->id < HD_COUNT(partitions))
        hd_buffer_print(text, "partition: %s", partitions[type->id]);
    else
        return hd_activity_kind_name(type->kind);
    return hd_buffer_text(text);
}

uint32_t hd_legion_location(struct hd_legion_writer *writer, const struct hd_legion_type *type)
{
    const bool is_call = type->kind >= HD_ACTIVITY_REGION && type->kind <= HD_ACTIVITY_CALL;
    return hd_builder_named_location(writer->builder,
                                     type->kind == HD_ACTIVITY_TASK ? HD_FUNCTION_TASK
                                     : is_call                      ? HD_FUNCTION_REGION
                                                                    : HD_FUNCTION_CONSTRUCT,
                                     hd_bytes_of(hd_legion_type_name(writer, type)));
}

const struct hd_legion_type *hd_own_legion_type(struct hd_legion_writer *writer, uint32_t id)
{
    struct hd_legion_type *type = &writer->log->types.at[id];
    if (HD_UNLIKELY(!type->location)) {
        type->location = hd_legion_location(writer, type);
        type->name =
            hd_builder_string(writer->builder, hd_bytes_of(hd_legion_type_name(writer, type)));
    }
    return type;
}

uint32_t hd_legion_labels(struct hd_legion_writer *writer, uint64_t operation, uint32_t hops)
{
    const struct hd_legion_operation *found =
        writer->job->has_provenance ? hd_operation_of(writer->job, operation) : NULL;
    const uint64_t provenance = found ? found->provenance : 0;
    if (!provenance && !hops)
        return 0;
    struct hd_legion_labels *labels =
        hd_dict_entry(&writer->labels.dict, (uint64_t[]){provenance, hops});
    const char *text = labels->set || !provenance
                           ? NULL
                           : text_of(writer->job, HD_LEGION_PROVENANCES, provenance, 0);
    if (!labels->set && hops)
        labels->set =
            hd_builder_relabel(writer->builder, 0, hd_bytes_of("hops"),
                               (struct hd_bytes[]){hd_bytes_of(hd_count_text(hops).text)});
    if (text) {
        writer->text.count = 0;
        put_provenance(&writer->text, text);
        labels->set =
            hd_builder_relabel(writer->builder, labels->set, hd_bytes_of("provenance"),
                               (struct hd_bytes[]){hd_bytes_of(hd_buffer_text(&writer->text))});
    }
    return labels->set;
}

static const char *kind_of_memory(const struct hd_legion_job *job, uint64_t id)
{
    static const char *const kinds[] = {
        "Unknown", "Global", "System", "Registered", "Socket", "Zero-copy",   "Framebuffer", "Disk",
        "HDF5",    "File",   "L3",     "L2",         "L1",     "GPU managed", "GPU dynamic"};
    const uint64_t kind = hd_legion_fact(job, HD_LEGION_MEMORIES, id, 0)->number;
    return kinds[kind < HD_COUNT(kinds) ? kind : 0];
}

const char *hd_legion_place_class(const struct hd_legion_job *job,
                                  const struct hd_legion_place *place)
{
    static const char *const kinds[] = {"External", "GPU", "CPU",    "Utility", "I/O",
                                        "Group",    "Set", "OpenMP", "Python"};
    const struct hd_legion_fact *processor =
        hd_legion_fact(job, HD_LEGION_PROCESSORS, place->id, 0);
    switch (place->kind) {
    case HD_LEGION_PROCESSOR:
        return !place->has_explicit_work                                ? kinds[0]
               : processor->text && processor->number < HD_COUNT(kinds) ? kinds[processor->number]
                                                                        : "Unknown";
    case HD_LEGION_DEVICE: return "GPU device";
    case HD_LEGION_MEMORY: return kind_of_memory(job, place->id);
    case HD_LEGION_CHANNEL: return "Copy";
    case HD_LEGION_FILLS: return "Fill";
    default: return "Partition";
    }
}

static void put_memory(struct hd_legion_writer *writer, uint64_t id, bool names_node)
{
    if (!id)
        hd_buffer_print(&writer->text, "several");
    else if (names_node)
        hd_buffer_print(&writer->text, "node %u ", hd_node_of_place(id));
    if (id)
        hd_buffer_print(&writer->text, "%s %u", kind_of_memory(writer->job, id), (uint8_t)id);
}

const char *hd_legion_place_name(struct hd_legion_writer *writer,
                                 const struct hd_legion_place *place)
{
    enum { PROCESSORS = 1 << 12 };
    const bool has_nodes = writer->job->nodes > 1;
    struct hd_buffer *text = &writer->text;
    text->count = 0;
    if (place->kind <= HD_LEGION_DEVICE) {
        hd_buffer_print(text, "%s %u", hd_legion_place_class(writer->job, place),
                        (unsigned)(place->id % PROCESSORS));
    } else if (place->kind == HD_LEGION_MEMORY) {
        put_memory(writer, place->id, hd_node_of_place(place->id) != writer->log->node);
    } else if (place->kind == HD_LEGION_PARTITIONS) {
        hd_buffer_print(text, has_nodes ? "partitions on node %" PRId64 : "partitions",
                        writer->log->node);
    } else {
        if (place->kind == HD_LEGION_CHANNEL)
            put_memory(writer, place->id, has_nodes);
        hd_buffer_print(text, place->kind == HD_LEGION_CHANNEL ? " to " : "fills of ");
        put_memory(writer, place->target, has_nodes);
    }
    return hd_buffer_text(text);
}

const char *hd_legion_instance_name(struct hd_legion_writer *writer,
                                    const struct hd_legion_item *instance)
{
    const struct hd_legion_job *job = writer->job;
    const struct hd_legion_content *contents = writer->log->contents.at;
    const size_t end = hd_count_at_most(contents, writer->log->contents.count, sizeof *contents,
                                        instance->event),
                 first = instance->event ? hd_count_at_most(contents, end, sizeof *contents,
                                                            instance->event - 1)
                                         : end;
    const char *name = NULL, *space = NULL;
    for (size_t i = first; i < end && !name; i++) {
        name = contents[i].is_field
                   ? NULL
                   : text_of(job, HD_LEGION_REGIONS, contents[i].id, contents[i].tree);
        space = space ? space : text_of(job, HD_LEGION_FIELD_SPACES, contents[i].space, 0);
    }
    struct hd_buffer *text = &writer->text;
    text->count = 0;
    hd_buffer_print(text, "%s", name ? name : space ? space : "instance");
    size_t fields = 0;
    for (size_t i = first; i < end && fields <= MOST_NAMED_FIELDS; i++) {
        if (!contents[i].is_field)
            continue;
        const char *field = text_of(job, HD_LEGION_FIELDS, contents[i].space, contents[i].id);
        hd_buffer_print(text, fields++ ? ", " : ": ");
        if (field || fields > MOST_NAMED_FIELDS)
            hd_buffer_print(text, "%s", fields > MOST_NAMED_FIELDS ? "..." : field);
        else
            hd_buffer_print(text, "field %" PRIu64, contents[i].id);
    }
    return hd_buffer_text(text);
}
