#include "serve/questions.h"

#include "analyze/comparison.h"
#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "base/json_text.h"
#include "base/process.h"
#include "base/text_stream.h"
#include "base/units.h"
#include "export/formats.h"
#include "render/render.h"
#include "store/activities.h"
#include "store/source.h"

#include <inttypes.h>

enum { MOST_ROWS = 200000, LISTED_FUNCTIONS = 20, LONGEST_PATTERN = 1000 };

static bool take_pattern(struct hd_pattern *pattern, const char *text, struct hd_error *error)
{
    if (strlen(text) > LONGEST_PATTERN || pattern->set)
        return hd_fail(error, HD_WRONG_CALL, "a filter takes one pattern, of up to %d bytes",
                       LONGEST_PATTERN);
    return hd_pattern_init(pattern, text, error);
}

static bool take_parameter(struct hd_query *query, const struct hd_request *request,
                           struct hd_parameter parameter, struct hd_error *error)
{
    const char *key = parameter.key, *value = parameter.value;
    if (!strcmp(key, "focus") || !strcmp(key, "ignore") || !strcmp(key, "hide"))
        return take_pattern(*key == 'f'   ? &query->focus
                            : *key == 'i' ? &query->ignore
                                          : &query->hide,
                            value, error);
    if (!strcmp(key, "rank"))
        return hd_query_add_ranks(query, value, error);
    if (!strcmp(key, "where"))
        return hd_query_add_where(query, value, error);
    if (!strcmp(key, "by"))
        return hd_query_add_split(query, value, error);
    if (!strcmp(key, "thread"))
        HD_PUSH(query->threads, value);
    else if (!strcmp(key, "metric"))
        query->metric = value;
    else if (!strcmp(key, "runtime"))
        query->shows_runtime = true;
    else if (!strcmp(key, "start"))
        query->range.start = hd_number_parameter(request, key, 0, HD_LATEST_TIME, error);
    else if (!strcmp(key, "end"))
        query->range.end = hd_number_parameter(request, key, 1, HD_LATEST_TIME, error);
    else if (strcmp(key, "view") != 0 && strcmp(key, "name") != 0 && strcmp(key, "limit") != 0)
        return hd_fail(error, HD_WRONG_CALL, "there is no parameter '%.100s'", key);
    return error->kind == HD_OK;
}

/** Needs deinit even if it fails. */
static bool make_query(struct hd_query *query, const struct hd_query *given,
                       const struct hd_request *request, struct hd_error *error)
{
    *query = HD_EMPTY_QUERY;
    query->base = given->base;
    query->most_listed = LISTED_FUNCTIONS;
    for (size_t i = 0; i < request->count; i++)
        if (!take_parameter(query, request, request->parameters[i], error))
            return false;
    query->range = (struct hd_range){HD_MAX(query->range.start, given->range.start),
                                     HD_MIN(query->range.end, given->range.end)};
    if (!query->ranks.count)
        HD_EACH(ranks, given->ranks)
            HD_PUSH(query->ranks, *ranks);
    if (!query->threads.count)
        HD_EACH(thread, given->threads)
            HD_PUSH(query->threads, *thread);
    HD_EACH(folder, given->source_folders)
        HD_PUSH(query->source_folders, *folder);
    HD_EACH(place, given->binaries)
        HD_PUSH(query->binaries, *place);
    return query->range.start < query->range.end ||
           hd_fail(error, HD_WRONG_CALL, "the range is empty");
}

static bool put_table(struct hd_table *table, const struct hd_request *request, FILE *out,
                      struct hd_error *error)
{
    const size_t limit = hd_parameter(request, "limit")
                             ? (size_t)hd_number_parameter(request, "limit", 1, MOST_ROWS, error)
                             : MOST_ROWS;
    if (hd_parameter(request, "name"))
        hd_table_keep_name(table, hd_parameter(request, "name"));
    hd_table_cut(table, MOST_ROWS, HD_MAX(limit / HD_MAX(table->groups.count, 1), 1));
    hd_render_for_viewer(out, table);
    return error->kind == HD_OK;
}

static bool compare(struct hd_run *run, const struct hd_query *query, bool by_path,
                    const struct hd_request *request, FILE *out, struct hd_error *error)
{
    HD_AUTO_COMPARISON struct hd_comparison comparison = {0};
    HD_AUTO_TABLE struct hd_table table = {0};
    if (!query->base || query->split_count)
        return hd_fail(error, HD_WRONG_CALL, "a comparison takes --base, and cannot be split");
    if (!hd_compare_runs(&comparison, (struct hd_run *[]){query->base, run}, query, by_path, false,
                         error))
        return false;
    hd_fill_comparison(&comparison, &table);
    if (hd_query_has_range(query))
        HD_ADD_REMARK(&table, "The same range is taken from both runs, and the base lasts %s.",
                      hd_time_text(query->base->duration).text);
    return put_table(&table, request, out, error);
}

static bool answer_report(struct hd_run *run, const struct hd_query *given,
                          const struct hd_request *request, FILE *out, struct hd_error *error)
{
    HD_AUTO(hd_query_deinit) struct hd_query query;
    if (!make_query(&query, given, request, error))
        return false;
    const char *asked = hd_parameter(request, "view") ?: "", *name = hd_parameter(request, "name");
    if (!strcmp(asked, "diff") || !strcmp(asked, "diff-tree"))
        return compare(run, &query, strcmp(asked, "diff") != 0, request, out, error);
    const struct hd_view *view = hd_views;
    while (view->name && strcmp(view->name, asked) != 0)
        view++;
    if (!view->name)
        return hd_fail(error, HD_WRONG_CALL, "there is no view '%.100s'", asked);
    if (name && view->traits == HD_LISTS_FUNCTIONS)
        query.listed = hd_exact_pattern(name);
    else if (name && !query.focus.set) // The rows of that name are the same, and come sooner.
        query.focus = hd_exact_pattern(name);
    HD_AUTO_TABLE struct hd_table table = {0};
    return view->compute(run, &query, &table, error) && put_table(&table, request, out, error);
}

static bool answer_picture(struct hd_run *run, const struct hd_query *given,
                           const struct hd_request *request, FILE *out, struct hd_error *error)
{
    HD_AUTO(hd_query_deinit) struct hd_query query;
    HD_AUTO_TEXT_STREAM struct hd_text_stream svg = {0};
    if (!make_query(&query, given, request, error))
        return false;
    query.graph =
        strcmp(hd_parameter(request, "view") ?: "", "tasks") == 0 ? HD_TASK_GRAPH : HD_CALL_GRAPH;
    if (!hd_has_graphviz())
        return hd_fail(error, HD_SYSTEM, "laying a graph out takes Graphviz, which is missing");
    if (!hd_text_stream_init(&svg) || !hd_export_svg(run, &query, svg.out, error))
        return false;
    hd_put_json_string(out, hd_text_stream_bytes(&svg).data);
    return true;
}

struct activity_search {
    const struct hd_run *run;
    uint32_t worker;
    int64_t time;
    const char *name;
    struct hd_activity best;
};

static uint32_t place_of(const struct hd_run *run, uint32_t track)
{
    return hd_worker_of(run, track) ?: track;
}

static void consider_activity(void *state, const struct hd_activity *activity)
{
    struct activity_search *search = state;
    if (activity->start <= search->time && search->time <= activity->stop &&
        (!search->best.track || activity->start > search->best.start) &&
        place_of(search->run, activity->track) == search->worker &&
        strcmp(hd_run_text(search->run, activity->name), search->name) == 0)
        search->best = *activity;
}

/** The latest of that name to have started on a track by a time, if it has not stopped. */
static bool answer_activity(struct hd_run *run, const struct hd_query *given,
                            const struct hd_request *request, FILE *out, struct hd_error *error)
{
    (void)given;
    const int64_t tracks = (int64_t)run->tracks.count;
    struct activity_search search = {
        run, place_of(run, hd_number_parameter(request, "track", 0, tracks - 1, error)),
        hd_number_parameter(request, "time", 0, HD_LATEST_TIME, error),
        .name = hd_parameter(request, "name") ?: ""};
    if (error->kind != HD_OK)
        return false;
    hd_read_activities(run, consider_activity, &search);
    const struct hd_activity *found = &search.best;
    const struct {
        const char *key;
        int64_t value;
    } fields[] = {{"start", found->start},       {"stop", found->stop},
                  {"sent", found->sent},         {"created", found->created},
                  {"released", found->released}, {"ready", found->ready},
                  {"waited", found->waited},     {"sender", found->sender},
                  {"bytes", found->bytes},       {"operation", found->operation}};
    fputs("{\"cause\":", out);
    hd_put_json_string(out, found->cause ? hd_run_text(run, found->cause) : NULL);
    for (size_t i = 0; found->track && i < HD_COUNT(fields); i++)
        if (fields[i].value >= 0)
            fprintf(out, ",\"%s\":%" PRId64, fields[i].key, fields[i].value);
    fputc('}', out);
    return true;
}

bool hd_is_profiled(const struct hd_run *run, uint32_t metric)
{
    return metric && !hd_has_readings(run->metrics.at[metric].kind);
}

bool hd_has_tasks_to_draw(const struct hd_run *run)
{
    bool has_sites = hd_has_activities(run);
    HD_EACH(function, run->functions)
        has_sites |= function->kind == HD_FUNCTION_TASK;
    return has_sites && hd_has_task_steps(run);
}

static void put_flag(FILE *out, const char *key, bool value)
{
    fprintf(out, ",\"%s\":%s", key, value ? "true" : "false");
}

static bool answer_run(struct hd_run *run, const struct hd_query *given,
                       const struct hd_request *request, FILE *out, struct hd_error *error)
{
    (void)request;
    (void)error;
    fputs("{\"metric\":", out);
    hd_put_json_string(out, given->metric ?: hd_default_metric(run));
    put_flag(out, "hasTasks", hd_has_tasks_to_draw(run));
    put_flag(out, "hasPath", hd_has_task_steps(run) || hd_has_comm_steps(run));
    put_flag(out, "hasMessages", run->members.count || hd_has_activities(run));
    put_flag(out, "hasActivities", hd_has_activities(run));
    put_flag(out, "hasBase", given->base);
    put_flag(out, "isOneJob", hd_is_one_job(run));
    fputs(",\"file\":", out);
    hd_put_json_string(out, run->sources.count ? run->sources.at[0]->path : NULL);
    fputs(",\"metrics\":[", out);
    for (uint32_t id = 1, count = 0; id < run->metrics.count; id++) {
        if (!hd_is_profiled(run, id))
            continue;
        fputs(count++ ? "," : "", out);
        hd_put_json_string(out, hd_run_text(run, run->metrics.at[id].name));
    }
    fputs("],\"views\":[", out);
    for (const struct hd_view *view = hd_views; view->name; view++) {
        fprintf(out, "%s[\"%s\",", view > hd_views ? "," : "", view->name);
        hd_put_json_string(out, view->description);
        fputc(']', out);
    }
    fputs("],\"check\":", out);
    hd_render_json(out, run, &(struct hd_table){0}, false);
    fputc('}', out);
    return true;
}

static const struct question {
    const char *route;
    bool (*answer)(struct hd_run *run, const struct hd_query *given,
                   const struct hd_request *request, FILE *out, struct hd_error *error);
} questions[] = {{"run", answer_run},
                 {"report", answer_report},
                 {"picture", answer_picture},
                 {"activity", answer_activity}};

static const struct question *find_question(const char *route)
{
    for (size_t i = 0; i < HD_COUNT(questions); i++)
        if (strcmp(questions[i].route, route) == 0)
            return &questions[i];
    return NULL;
}

bool hd_is_question(const char *route) { return find_question(route); }

bool hd_answer_from_run(struct hd_run *run, const struct hd_query *given,
                        const struct hd_request *request, FILE *out, struct hd_error *error)
{
    const struct question *question = find_question(request->route);
    if (!question)
        return hd_fail(error, HD_WRONG_CALL, "there is no such question");
    const bool is_answered = question->answer(run, given, request, out, error);
    return hd_check_memory(error) && is_answered;
}
