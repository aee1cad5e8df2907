// Calls that read and write, by file.
#include "base/bytes.h"
#include "collect/resources/resources.h"

#include <stdio.h>

/** Pipes and sockets have only numbers, which differ from run to run. */
static struct hd_bytes plain_name(struct hd_bytes name)
{
    name.size -= hd_ends(name, HD_DELETED_SUFFIX) ? strlen(HD_DELETED_SUFFIX) : 0;
    hd_take(&name, "anon_inode:");
    return hd_begins(name, "pipe:")     ? hd_bytes_of("[pipe]")
           : hd_begins(name, "socket:") ? hd_bytes_of("[socket]")
                                        : name;
}

void hd_take_io(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                const struct hd_event *event)
{
    static const char *const operations[] = {"read", "write", "sync"};
    struct hd_io_call call;
    memcpy(&call, event->data, sizeof call);
    if (call.kind >= HD_IO_KINDS || !hd_is_recorded(collector, thread->process))
        return;
    struct hd_bytes name = {event->data + sizeof call,
                            HD_MIN(call.name_size, event->size - sizeof call)};
    char number[32];
    if (!name.size)
        name = (struct hd_bytes){
            number, snprintf(number, sizeof number, "[descriptor %d]", call.descriptor)};
    const struct hd_bytes file = plain_name(name), operation = hd_bytes_of(operations[call.kind]);
    struct hd_builder *builder = collector->builder;
    struct hd_context context = hd_context_at(collector, thread, time, event->stack_pointer);
    context.stack = hd_path_of_chain(collector, call.chain);
    context.labels = hd_builder_relabel(builder, context.labels, hd_bytes_of(HD_FILE_LABEL), &file);
    context.labels =
        hd_builder_relabel(builder, context.labels, hd_bytes_of(HD_OPERATION_LABEL), &operation);
    const int64_t length = time - hd_time_of(&collector->timebase.scale, event->ticks - call.ticks);
    context.metric = hd_sampled_metric(collector, HD_IO_BYTES_METRIC, "bytes");
    hd_tally(collector, time, context, (int64_t)HD_MIN(call.bytes, UINT32_MAX));
    context.metric = hd_sampled_metric(collector, HD_IO_CALLS_METRIC, "count");
    hd_tally(collector, time, context, 1);
    context.metric = hd_sampled_metric(collector, HD_IO_TIME_METRIC, "ns");
    hd_tally(collector, time, context, HD_MIN(HD_MAX(length, 0), time));
}
