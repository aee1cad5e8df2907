#include "analyze/busy_time.h"

#include "analyze/activity_list.h"
#include "analyze/graph_view.h"
#include "base/clock.h"
#include "base/radix.h"
#include "base/units.h"
#include "store/source.h"
#include "store/walk.h"

struct worker {
    uint32_t class;
    uint32_t depth; // Of any track's open spans.
    int64_t since;
    bool has_levels;
    HD_VECTOR(struct hd_range) stretches; // Kept only then, since they may overlap.
};

enum evidence { SPANS, SAMPLES, PIECES };

struct meter {
    struct hd_busy_time *busy;
    struct worker *workers; // By track.
    enum evidence of_threads;
};

static void add_stretch(struct meter *meter, uint32_t track, int64_t start, int64_t end)
{
    struct hd_busy_time *busy = meter->busy;
    struct worker *worker = &meter->workers[track];
    if (!track || !hd_filter_keeps_track(&busy->filter, track))
        return;
    if (!worker->class) {
        const uint32_t name = busy->run->tracks.at[track].class;
        worker->class = hd_dict_put(
            &busy->classes.dict,
            (uint32_t[]){hd_group_of(&busy->groups, &(struct hd_context){.track = track}), name});
        busy->classes.at[worker->class].workers++;
    }
    struct hd_busy_class *class = &busy->classes.at[worker->class];
    class->busy = hd_add(class->busy, hd_overlap(busy->range, start, end));
    hd_add_to_chart(&class->chart, busy->range, start, end, 1);
}

static void begin_span(void *state, int64_t time, const struct hd_context *context,
                       enum hd_span_start start)
{
    (void)start;
    struct worker *worker = &((struct meter *)state)->workers[context->track];
    worker->since = worker->depth++ ? worker->since : time;
}

static void end_span(void *state, int64_t time, uint32_t track)
{
    struct meter *meter = state;
    const struct hd_run *run = meter->busy->run;
    const uint32_t id = hd_worker_of(run, track);
    const int64_t since = meter->workers[track].since;
    if (--meter->workers[track].depth ||
        (run->tracks.at[id].kind == HD_TRACK_THREAD && meter->of_threads != SPANS))
        return;
    if (meter->workers[id].has_levels)
        HD_PUSH(meter->workers[id].stretches, (struct hd_range){since, time});
    else
        add_stretch(meter, id, since, time);
}

static void take_sample(void *state, int64_t time, const struct hd_context *context,
                        struct hd_amount amount)
{
    struct meter *meter = state;
    const struct hd_run *run = meter->busy->run;
    if (meter->of_threads == SAMPLES && amount.count && amount.value > 0 &&
        context->metric == hd_run_find_metric(run, HD_CPU_METRIC))
        add_stretch(meter, hd_worker_of(run, context->track), time - HD_MIN(amount.value, time),
                    time);
}

static void join_levels(struct meter *meter, uint32_t track)
{
    struct worker *worker = &meter->workers[track];
    int64_t reached = 0;
    HD_RADIX_SORT(worker->stretches);
    HD_EACH(stretch, worker->stretches) {
        add_stretch(meter, track, HD_MAX(stretch->start, reached), stretch->end);
        reached = HD_MAX(reached, stretch->end);
    }
    free(worker->stretches.at);
}

static bool add_pieces(struct meter *meter, const struct hd_query *query, struct hd_error *error)
{
    struct hd_run *run = meter->busy->run;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    if (!hd_load_whole_graph(&graph, &comm, run, query->range, UINT64_MAX, error))
        return false;
    meter->busy->range.end = HD_MIN(meter->busy->range.end, graph.covered.end);
    HD_EACH(piece, graph.pieces)
        if (hd_is_work_of_thread(&graph, piece))
            add_stretch(meter, piece->track, piece->start, hd_piece_end(piece));
    HD_EACH(wait, graph.waits)
        if (run->tracks.at[wait->track].kind == HD_TRACK_THREAD)
            add_stretch(meter, wait->track, 0, 0);
    return true;
}

static int compare_busiest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_busy_class *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->busy != other->busy ? HD_COMPARE(other->busy, one->busy)
                                      : HD_COMPARE(one->name, other->name);
}

bool hd_busy_time_init(struct hd_busy_time *busy, struct hd_run *run, const struct hd_query *query,
                       struct hd_error *error)
{
    hd_run_align_clocks(run);
    *busy = (struct hd_busy_time){run, hd_shown_range(run, query),
                                  .filter = {.run = run, .query = query}};
    HD_AUTO_FREE struct worker *workers = hd_allocate(run->tracks.count, sizeof *workers);
    if (!workers || !hd_groups_init(&busy->groups, run, query) ||
        !HD_DICT_INIT(busy->classes, workers))
        return hd_check_memory(error);
    struct meter meter = {busy, workers,
                          hd_is_mpi_job(run) && hd_has_comm_steps(run) ? PIECES
                          : hd_run_find_metric(run, HD_CPU_METRIC)     ? SAMPLES
                                                                       : SPANS};
    HD_EACH(source, run->sources) {
        meter.of_threads = (*source)->task_bytes ? PIECES : meter.of_threads;
        busy->range.end =
            HD_MAX(HD_MIN(busy->range.end, hd_run_time(run, *source, (*source)->timeline_limit)),
                   busy->range.start);
    }
    for (uint32_t track = 1; track < run->tracks.count; track++)
        workers[hd_worker_of(run, track)].has_levels |=
            hd_worker_of(run, track) && hd_worker_of(run, track) != track;
    if (meter.of_threads == PIECES && !add_pieces(&meter, query, error))
        return false;
    if (meter.of_threads != PIECES || hd_run_measure(run).processors)
        hd_run_walk(run, &(struct hd_walk){query->range, &meter, begin_span, end_span,
                                           .point = take_sample});
    for (uint32_t track = 1; track < run->tracks.count; track++)
        join_levels(&meter, track);
    HD_EACH(class, busy->classes)
        busy->groups.all.at[class->group].total =
            hd_add(busy->groups.all.at[class->group].total, class->busy);
    hd_groups_rank(&busy->groups);
    qsort_r(busy->classes.at + 1, busy->classes.count - 1, sizeof *busy->classes.at,
            compare_busiest_first, busy->groups.all.at);
    return hd_check_memory(error);
}

void hd_busy_time_deinit(struct hd_busy_time *busy)
{
    hd_filter_deinit(&busy->filter);
    hd_groups_deinit(&busy->groups);
    hd_dict_deinit(&busy->classes.dict);
}

double hd_busy_part(const struct hd_busy_time *busy, const struct hd_busy_class *class)
{
    return hd_ratio(class->busy, busy->range.end - busy->range.start) / (double)class->workers;
}

void hd_add_busy_section(const struct hd_busy_time *busy, struct hd_table *table, const char *title)
{
    enum { MOST_GROUPS = 32 };
    HD_AUTO_TABLE struct hd_table section = {.title = title, .unit = "ns"};
    const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"count", HD_COLUMN_COUNT, 0},
        {"busy", HD_COLUMN_TIME, 0},
        {"mean", HD_COLUMN_RATIO, 0},
        {hd_table_format(&section, "from %s to %s", hd_time_text(busy->range.start).text,
                         hd_time_text(busy->range.end).text),
         HD_COLUMN_TEXT, HD_CHART}};
    hd_groups_add_columns(&busy->groups, &section, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (const struct hd_busy_class *class = busy->classes.at + 1;
         class < busy->classes.at + busy->classes.count; class ++) {
        hd_groups_begin_row(&busy->groups, &section, &group, class->group);
        HD_ADD_CELLS(&section,
                     hd_text_cell(class->name ? hd_run_text(busy->run, class->name) : "thread"),
                     hd_number_cell(class->workers), hd_number_cell(class->busy),
                     hd_real_cell(hd_busy_part(busy, class)),
                     hd_chart_cell(&section, &class->chart, busy->range, (double)class->workers));
        section.total = hd_add(section.total, class->busy);
    }
    hd_table_cut(&section, MOST_GROUPS, SIZE_MAX);
    if (hd_table_rows(&section) && HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}
