// Chrome's trace events: JSON, with an event to a line.
#include "base/json_text.h"
#include "export/formats.h"
#include "export/trace.h"

#include <inttypes.h>

/** In JSON, Perfetto sorts an end before the begin that it ties with. */
enum { SHORTEST_SLICE = 1 };

struct chrome {
    const struct hd_run *run;
    FILE *out;
    bool has_events;
};

static void open_event(struct chrome *chrome, char phase, const struct hd_trace_track *track,
                       int64_t time)
{
    fprintf(chrome->out,
            "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%" PRId64 ".%03d",
            chrome->has_events ? "," : "", phase, track->pid, track->tid, time / 1000,
            (int)(time % 1000));
    chrome->has_events = true;
}

static void put_member(FILE *out, const char *before, const char *key, const char *value)
{
    fputs_unlocked(before, out);
    hd_put_json_string(out, key);
    fputc_unlocked(':', out);
    hd_put_json_string(out, value);
}

static void put_track(void *state, const struct hd_trace_track *track, const char *name)
{
    struct chrome *chrome = state;
    open_event(chrome, 'M', track, 0);
    put_member(chrome->out, ",", "name",
               track->kind == HD_TRACE_PROCESS ? "process_name" : "thread_name");
    put_member(chrome->out, ",\"args\":{", "name", name);
    fputs("}}", chrome->out);
}

static void put_flows(struct chrome *chrome, const struct hd_trace_event *event, char phase,
                      struct hd_trace_flows flows)
{
    for (size_t i = 0; i < flows.count; i++) {
        open_event(chrome, phase, &event->track, event->time);
        fprintf(chrome->out,
                ",\"name\":\"edge\",\"cat\":\"tasks\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
                flows.at[i].id);
    }
}

static void put_event(void *state, const struct hd_trace_event *event)
{
    struct chrome *chrome = state;
    FILE *out = chrome->out;
    static const char phases[] = {
        [HD_TRACE_BEGIN] = 'B', [HD_TRACE_END] = 'E', [HD_TRACE_INSTANT] = 'i'};
    if (event->phase == HD_TRACE_END) // A flow belongs to the slice that is open.
        put_flows(chrome, event, 'f', event->arriving);
    open_event(chrome, phases[event->phase], &event->track, event->time);
    if (event->phase != HD_TRACE_END)
        put_member(out, ",", "name", hd_run_text(chrome->run, event->name));
    if (event->phase == HD_TRACE_INSTANT)
        put_member(out, ",", "s", "t");
    const char *opening = ",\"args\":{";
    if (event->source)
        put_member(out, opening, "source", hd_run_text(chrome->run, event->source));
    for (size_t i = 0; i < event->argument_count; i++)
        put_member(out, i || event->source ? "," : opening, event->arguments[i].key,
                   event->arguments[i].value);
    fputs_unlocked(event->source || event->argument_count ? "}}" : "}", out);
    if (event->phase != HD_TRACE_END)
        put_flows(chrome, event, 'f', event->arriving);
    put_flows(chrome, event, 's', event->leaving);
}

static void put_counter(void *state, const struct hd_trace_track *process, int64_t time,
                        uint32_t name, double value)
{
    struct chrome *chrome = state;
    open_event(chrome, 'C', process, time);
    put_member(chrome->out, ",", "name", hd_run_text(chrome->run, name));
    fputs(",\"args\":{\"value\":", chrome->out);
    hd_put_json_real(chrome->out, value);
    fputs("}}", chrome->out);
}

bool hd_export_chrome(struct hd_run *run, const struct hd_query *query, FILE *out,
                      struct hd_error *error)
{
    struct chrome chrome = {run, out, false};
    fputs("{\"traceEvents\":[", out);
    const bool written = hd_write_trace(
        run, query,
        &(struct hd_trace_writer){&chrome, put_track, put_event, put_counter, NULL, SHORTEST_SLICE},
        error);
    fputs("\n],\"displayTimeUnit\":\"ns\"}\n", out);
    return written;
}
