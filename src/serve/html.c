// The page with its data inside: first the answers that it may ask for, then as fine a timeline as
// there is room for. viewer/enclosed.js reads them.
#include "analyze/views.h"
#include "base/json_text.h"
#include "base/text_stream.h"
#include "base/units.h"
#include "export/formats.h"
#include "export/gzip.h"
#include "serve/index.h"
#include "serve/page.h"
#include "serve/questions.h"
#include "store/comm_graph.h"
#include "store/source.h"

#include <inttypes.h>

enum {
    DEFAULT_SIZE = 25 * 1000 * 1000,
    MOST_METRICS = 16,
    MOST_ROWS = 20000,
    LEAST_ROWS = 20,
    MOST_UNPACKED = 48 << 20,   // A browser has to hold the timeline.
    MOST_GRAPH_BYTES = 32 << 20 // Of steps, for the views that need all of them in memory.
};

struct packer {
    struct hd_run *run;
    const struct hd_query *query;
    size_t room;
    struct hd_text_stream json;
    char limit[24];
    struct hd_error *error;
};

static bool pack(struct hd_bytes first, struct hd_bytes second, struct hd_text_stream *packed)
{
    HD_AUTO(hd_gzip_deinit) struct hd_gzip_writer gzip = {0};
    hd_text_stream_deinit(packed);
    if (!hd_text_stream_init(packed) || !hd_gzip_init(&gzip, packed->out))
        return false;
    hd_buffer_sized(&gzip.pending, first);
    hd_buffer_append(&gzip.pending, second.data, second.size);
    hd_gzip_drain(&gzip, true);
    return hd_text_stream_bytes(packed).size;
}

/** Its key is the route and the values, with spaces between. A refusal is kept as an answer. */
static void ask(struct packer *packer, const char *route, const char *view, const char *metric,
                const char *by)
{
    struct hd_request request = {.route = route};
    const struct hd_parameter parameters[] = {{"view", view}, {"metric", metric}, {"by", by}};
    HD_AUTO_BUFFER struct hd_buffer key = {0};
    hd_buffer_print(&key, "%s", route);
    for (size_t i = 0; i < HD_COUNT(parameters); i++)
        if (parameters[i].value &&
            hd_add_parameter(&request, parameters[i].key, parameters[i].value))
            hd_buffer_print(&key, " %s", parameters[i].value);
    hd_add_parameter(&request, "limit", packer->limit);
    if (view && strcmp(view, "histogram") == 0)
        hd_add_parameter(&request, "runtime", "");
    HD_AUTO_TEXT_STREAM struct hd_text_stream answer = {0};
    struct hd_error refusal = {0};
    if (!hd_text_stream_init(&answer))
        return;
    FILE *out = packer->json.out;
    hd_put_json_string(out, hd_buffer_text(&key));
    if (hd_answer_from_run(packer->run, packer->query, &request, answer.out, &refusal)) {
        fprintf(out, ":%s,", hd_text_stream_bytes(&answer).data);
    } else {
        fputs(":{\"refusal\":", out);
        hd_put_json_string(out, refusal.cause);
        fputs("},", out);
    }
}

static bool is_by_metric(const struct hd_view *view)
{
    return view->traits & HD_IS_PROFILE || view->compute == hd_view_threads ||
           view->compute == hd_view_labels;
}

static void ask_by_metric(struct packer *packer, const char *metric)
{
    for (const struct hd_view *view = hd_views; view->name; view++)
        if (is_by_metric(view) && view->compute != hd_view_disassembly)
            ask(packer, "report", view->name, metric, NULL);
    ask(packer, "report", "flat", metric,
        hd_run_measure(packer->run).ranks > 1 ? "rank" : "thread");
    if (packer->query->base) {
        ask(packer, "report", "diff", metric, NULL);
        ask(packer, "report", "diff-tree", metric, NULL);
    }
}

static void ask_all(struct packer *packer)
{
    struct hd_run *run = packer->run;
    const char *usual = packer->query->metric ?: hd_default_metric(run);
    uint64_t steps = hd_comm_bytes(run);
    HD_EACH(source, run->sources)
        steps += (*source)->task_bytes;
    const bool has_small_graph = steps <= MOST_GRAPH_BYTES || hd_query_has_range(packer->query);
    ask(packer, "report", "summary", usual, NULL);
    ask(packer, "picture", "calls", usual, NULL);
    ask_by_metric(packer, usual);
    for (uint32_t id = 1, count = 1; id < run->metrics.count && count < MOST_METRICS; id++) {
        const char *metric = hd_run_text(run, run->metrics.at[id].name);
        if (hd_is_profiled(run, id) && strcmp(metric, usual) != 0 && count++)
            ask_by_metric(packer, metric);
    }
    for (const struct hd_view *view = hd_views; view->name; view++)
        if (!is_by_metric(view) && view->compute != hd_view_summary && has_small_graph)
            ask(packer, "report", view->name, NULL, NULL);
    if (has_small_graph && hd_has_tasks_to_draw(run))
        ask(packer, "picture", "tasks", NULL, NULL);
    if (!has_small_graph)
        ask(packer, "report", "messages", NULL, NULL);
    ask(packer, "run", NULL, NULL, NULL); // Last, with the problems that the others have found.
}

static bool pack_answers(struct packer *packer, struct hd_text_stream *packed)
{
    for (size_t rows = MOST_ROWS;; rows /= 10) {
        snprintf(packer->limit, sizeof packer->limit, "%zu", rows);
        hd_text_stream_deinit(&packer->json);
        if (!hd_text_stream_init(&packer->json))
            return false;
        fputc('{', packer->json.out);
        ask_all(packer);
        fprintf(packer->json.out, "\"mostRows\":%zu}", rows);
        if (!pack(hd_text_stream_bytes(&packer->json), (struct hd_bytes){"", 0}, packed))
            return false;
        if (packed->size <= packer->room / 2 || rows <= LEAST_ROWS)
            return true;
    }
}

/** False if it is too large. */
static bool pack_timeline(struct packer *packer, const struct hd_index *index, int64_t grain,
                          struct hd_text_stream *packed)
{
    enum { ROOM_FOR_EACH_LINK = 64 };
    HD_AUTO_FREE bool *is_used = hd_allocate(index->look_count, sizeof *is_used);
    HD_AUTO_BUFFER struct hd_buffer strips = {0}, boxes = {0};
    uint64_t count = 0;
    for (size_t strip = 0; !grain && strip < index->strip_count; strip++)
        count += index->strips[strip].root.box.count;
    hd_text_stream_deinit(&packer->json);
    if (!is_used || count > MOST_UNPACKED / 3 || !hd_text_stream_init(&packer->json))
        return false;
    for (size_t strip = 0; strip < index->strip_count; strip++, boxes.count = 0) {
        hd_put_strip(index, strip, HD_WHOLE_RUN, grain, is_used, &boxes);
        hd_buffer_sized(&strips, hd_buffer_bytes(&boxes));
        if (strips.count > MOST_UNPACKED)
            return false;
    }
    FILE *out = packer->json.out;
    fprintf(out, "{\"grain\":%" PRId64 ",\"rows\":%.*s,\"looks\":", grain, (int)index->rows.size,
            index->rows.data);
    hd_put_looks(index, is_used, true, &packer->query->source_folders, out);
    fputs(",\"arrows\":", out);
    hd_put_links(index, 0, HD_WHOLE_RUN, packer->room / ROOM_FOR_EACH_LINK, out);
    fputc('}', out);
    const struct hd_bytes json = hd_text_stream_bytes(&packer->json);
    return json.size <= (size_t)4 * MOST_UNPACKED && pack(json, hd_buffer_bytes(&strips), packed) &&
           packed->size <= packer->room;
}

/** Leaves `packed` empty if not even one box for each strip fits. */
static bool fit_timeline(struct packer *packer, struct hd_text_stream *packed)
{
    HD_AUTO_INDEX struct hd_index index = {0};
    const int fd = hd_build_index(packer->run, packer->query, packer->error);
    if (fd < 0 || !hd_index_init(&index, fd, packer->error))
        return false;
    if (pack_timeline(packer, &index, 0, packed))
        return true;
    hd_text_stream_deinit(packed);
    int too_fine = 0, fitting = 65 - __builtin_clzll(packer->run->duration | 1);
    while (fitting - too_fine > 1) {
        const int level = (too_fine + fitting) / 2;
        HD_AUTO_TEXT_STREAM struct hd_text_stream trial = {0};
        if (!pack_timeline(packer, &index, INT64_C(1) << HD_MIN(level, 62), &trial)) {
            too_fine = level;
            continue;
        }
        fitting = level;
        hd_text_stream_deinit(packed);
        if (hd_text_stream_init(packed))
            fwrite(trial.text, 1, trial.size, packed->out);
    }
    return true;
}

bool hd_export_html(struct hd_run *run, const struct hd_query *query, FILE *out,
                    struct hd_error *error)
{
    enum { MARKUP = 200 };
    const size_t size = query->largest_page ?: DEFAULT_SIZE;
    HD_AUTO_TEXT_STREAM struct hd_text_stream bare = {0}, answers = {0}, timeline = {0};
    if (!hd_text_stream_init(&bare) || !hd_write_page(NULL, 0, bare.out, error))
        return hd_fail(error, HD_NO_MEMORY, "there is no memory for the page");
    const size_t fixed = hd_text_stream_bytes(&bare).size + MARKUP;
    struct packer packer = {run, query, (size - HD_MIN(size, fixed)) / 4 * 3, .error = error};
    hd_run_align_clocks(run);
    bool is_made = pack_answers(&packer, &answers);
    if (is_made && answers.size > packer.room)
        is_made = hd_fail(error, HD_WRONG_CALL, "the page needs a --size of at least %s",
                          hd_size_text((int64_t)(fixed + answers.size * 3 / 2)).text);
    packer.room -= is_made ? answers.size : 0;
    is_made = is_made && fit_timeline(&packer, &timeline);
    hd_text_stream_deinit(&packer.json);
    if (!hd_check_memory(error) || !is_made)
        return false;
    const struct hd_enclosure enclosures[] = {
        {"answers", hd_text_stream_bytes(&answers)},
        {"timeline", timeline.out ? hd_text_stream_bytes(&timeline) : (struct hd_bytes){0}}};
    return hd_write_page(enclosures, timeline.out ? 2 : 1, out, error);
}
