// Problems found while building. They are counted in memory and written with each epoch.
#include "store/builder_state.h"

#include <stdarg.h>
#include <stdio.h>

static uint32_t text_id(struct hd_builder *builder, const char *text)
{
    return hd_builder_string(builder, hd_bytes_of(text));
}

void hd_builder_problem(struct hd_builder *builder, const char *kind, enum hd_severity severity,
                        int64_t time, int64_t count, const char *format, ...)
{
    char message[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    uint32_t key[] = {text_id(builder, kind),
                      hd_interner_find(&builder->strings, hd_bytes_of(message))};
    if (!hd_dict_find(&builder->problems.dict, key)) {
        const bool many =
            hd_builder_tally(builder, HD_RECORD_PROBLEM, key[0]) > HD_MOST_PROBLEM_MESSAGES;
        key[1] = text_id(builder,
                         many ? "further problems of this kind, not listed one by one" : message);
    }
    struct hd_pending_problem *problem = hd_dict_entry(&builder->problems.dict, key);
    if (!problem->count)
        problem->time = HD_MAX(time, 0);
    problem->severity = severity;
    problem->count += count;
}

void hd_builder_flush_problems(struct hd_builder *builder)
{
    for (size_t id = 1; id < builder->problems.count; id++) {
        struct hd_pending_problem *problem = &builder->problems.at[id];
        if (!problem->count)
            continue;
        // The texts are spelled out, so that a problem can be read even if definitions are lost.
        struct hd_buffer *record = hd_builder_begin_record(builder);
        hd_buffer_sized(record, hd_interned(&builder->strings, problem->kind));
        hd_buffer_sized(record, hd_interned(&builder->strings, problem->message));
        hd_buffer_varint(record, problem->severity);
        hd_buffer_varint(record, problem->count);
        hd_buffer_varint(record, problem->time);
        hd_builder_define(builder, HD_RECORD_PROBLEM);
        problem->count = 0;
    }
}
