// loop-report: the pace of the outermost loops.
//
// In the profile each loop is a root. Its children are intervals, named by their first iterations.
#include "base/clock.h"
#include "base/file.h"
#include "caliper/reports.h"
#include "store/walk.h"

#include <inttypes.h>

#define ITERATION_PREFIX "iteration#"

/** Where a visit of a loop began or ended, or one of its iterations ended. */
struct moment {
    uint32_t track, span;
    int64_t time, number;
    enum { BEGIN, ITERATION, END } kind;
};

struct open_loop {
    uint32_t span, depth, loop_depth;
};

struct watch {
    struct hd_cali_mapper *mapper;
    const char *targets;
    struct open_loop *open; // By track.
    HD_VECTOR(struct moment) moments;
};

static const struct hd_cali_node *node_of(struct hd_cali_mapper *mapper, uint32_t span)
{
    const uint32_t node = hd_cali_map(mapper, span)->node;
    return &mapper->profile->nodes.at[node];
}

static void begin(void *state, int64_t time, const struct hd_context *context,
                  enum hd_span_start start)
{
    (void)start;
    struct watch *watch = state;
    struct open_loop *open = &watch->open[context->track];
    const struct hd_cali_profile *profile = watch->mapper->profile;
    open->depth++;
    if (open->span || !hd_cali_map(watch->mapper, context->span)->is_chosen)
        return;
    const struct hd_cali_node *node = node_of(watch->mapper, context->span);
    if (strcmp(hd_cali_text(profile, node->attribute), "loop") == 0 &&
        (!watch->targets || hd_cali_matches(watch->targets, hd_cali_text(profile, node->name)))) {
        *open = (struct open_loop){context->span, open->depth, open->depth};
        HD_PUSH(watch->moments, (struct moment){context->track, context->span, time, 0, BEGIN});
    }
}

static void end(void *state, int64_t time, uint32_t track)
{
    struct watch *watch = state;
    struct open_loop *open = &watch->open[track];
    if (open->depth-- == open->loop_depth && open->span) {
        HD_PUSH(watch->moments, (struct moment){track, open->span, time, 0, END});
        open->span = 0;
    }
}

static void point(void *state, int64_t time, const struct hd_context *context,
                  struct hd_amount amount)
{
    struct watch *watch = state;
    const struct hd_run *run = watch->mapper->run;
    if (!amount.count || !hd_cali_ends_value(run, context))
        return;
    const struct hd_bytes key =
        hd_interned(&run->strings, hd_leaf_function(run, context->span)->name);
    const char *value = hd_run_text(run, hd_label_value(run, context->labels, key));
    if (hd_starts_with(key.data,
                       ITERATION_PREFIX)) // Past the limit of labels, its number is not known.
        HD_PUSH(watch->moments,
                (struct moment){context->track, run->paths.at[context->span].parent, time,
                                strcmp(value, HD_OTHER_NAME) == 0 ? -1 : strtol(value, NULL, 10),
                                ITERATION});
}

static int compare_moments(const void *a, const void *b)
{
    const struct moment *first = a, *second = b;
    return HD_COMPARE(first->track, second->track) ?: HD_COMPARE(first->time, second->time) ?: HD_COMPARE(first->kind, second->kind);
}

struct interval {
    uint32_t span; // 0 outside the loops.
    int64_t began, first, count;
};

static void end_interval(struct hd_cali_mapper *mapper, struct interval *interval,
                         const struct moment *moment)
{
    struct hd_cali_profile *profile = mapper->profile;
    char first[24];
    snprintf(first, sizeof first, "%" PRId64, interval->first);
    const uint32_t loop =
        hd_cali_node(profile, 0, "", hd_cali_text(profile, node_of(mapper, interval->span)->name),
                     interval->span);
    const struct hd_cali_place place = {interval->count ? hd_cali_node(profile, loop, "", first, 1)
                                                        : loop,
                                        .rank = hd_cali_rank(mapper->run, moment->track)};
    hd_cali_add(profile, place, HD_CALI_TIME, moment->time - interval->began);
    hd_cali_add(profile, place, HD_CALI_CALLS, interval->count);
    *interval =
        (struct interval){interval->span, moment->time, interval->first + interval->count, 0};
}

void hd_gather_loops(struct hd_cali_mapper *mapper, const struct hd_config *config)
{
    struct watch watch = {mapper, config->values[HD_OPTION_TARGET_LOOPS],
                          .open = hd_allocate(mapper->run->tracks.count, sizeof *watch.open)};
    for (size_t i = 0; watch.open && i < mapper->choice->range_count; i++)
        hd_run_walk(mapper->run, &(struct hd_walk){mapper->choice->ranges[i], &watch,
                                                   .begin = begin, .end = end, .point = point});
    HD_SORT(watch.moments, compare_moments);
    const int64_t most = (int64_t)hd_config_number(config, HD_OPTION_ITERATION_INTERVAL, 0),
                  longest = (int64_t)(1e9 * hd_config_number(config, HD_OPTION_TIME_INTERVAL, 0.5));
    struct interval interval = {0};
    HD_EACH(moment, watch.moments) {
        if (moment->kind == BEGIN)
            interval = (struct interval){moment->span, .began = moment->time};
        if (moment->kind == BEGIN || !interval.span || moment->span != interval.span)
            continue;
        if (moment->kind == ITERATION && !interval.count++ && moment->number >= 0)
            interval.first = moment->number;
        if (moment->kind == END ||
            (most ? interval.count >= most : moment->time - interval.began >= longest))
            end_interval(mapper, &interval, moment);
        interval.span = moment->kind == END ? 0 : interval.span;
    }
    free(watch.moments.at);
    free(watch.open);
}

struct pace {
    int64_t block, rank; // The key.
    struct hd_amount amount;
};

/** Over ranks. */
struct block {
    int64_t first, most_iterations, longest;
    double sum_of_rates, ranks;
};

struct loop {
    HD_DICT(struct pace) paces; // Block -1 is all of it.
    int64_t intervals, iterations, time;
    double slowest, fastest;
};

static double rate_of(struct hd_amount amount)
{
    return amount.value > 0 ? 1e9 * (double)amount.count / (double)amount.value : 0;
}

static void add_pace(struct loop *loop, int64_t block, const struct hd_cali_cell *cell)
{
    struct pace *pace = hd_dict_entry(&loop->paces.dict, (int64_t[]){block, cell->place.rank});
    pace->amount.value = hd_add(pace->amount.value, cell->values[HD_CALI_TIME]);
    pace->amount.count = hd_add(pace->amount.count, cell->values[HD_CALI_CALLS]);
}

/** With a `block_size` it adds up the blocks, and otherwise the whole. */
static void add_up(struct loop *loop, const struct hd_cali_profile *profile, uint32_t root,
                   int64_t block_size)
{
    HD_EACH(cell, profile->cells) {
        const struct hd_cali_node *node = &profile->nodes.at[cell->place.node];
        const struct hd_amount amount = {cell->values[HD_CALI_TIME], cell->values[HD_CALI_CALLS]};
        if (block_size && node->parent == root)
            add_pace(loop,
                     strtol(hd_cali_text(profile, node->name), NULL, 10) / block_size * block_size,
                     cell);
        if (block_size || (node->parent != root && cell->place.node != root))
            continue;
        add_pace(loop, -1, cell);
        loop->iterations = hd_add(loop->iterations, amount.count);
        loop->time = hd_add(loop->time, amount.value);
        if (amount.count) {
            loop->slowest = loop->intervals++ && loop->slowest < rate_of(amount) ? loop->slowest
                                                                                 : rate_of(amount);
            loop->fastest = HD_MAX(loop->fastest, rate_of(amount));
        }
    }
}

static int compare_paces(const void *a, const void *b)
{
    return HD_COMPARE(((const struct pace *)a)->block, ((const struct pace *)b)->block);
}

/** Takes the paces of one block off the sorted ones. */
static struct block take_block(const struct loop *loop, size_t *next)
{
    struct block block = {.first = *next < loop->paces.count ? loop->paces.at[*next].block : 0};
    for (; *next < loop->paces.count && loop->paces.at[*next].block == block.first;
         ++*next, block.ranks++) {
        const struct hd_amount amount = loop->paces.at[*next].amount;
        block.most_iterations = HD_MAX(block.most_iterations, amount.count);
        block.longest = HD_MAX(block.longest, amount.value);
        block.sum_of_rates += rate_of(amount);
    }
    return block;
}

static void add_headings(struct hd_sheet *sheet, const char *const *headings)
{
    for (; *headings; sheet->columns++)
        hd_sheet_add(sheet, "%s", *headings++);
}

static void add_figures(struct hd_sheet *sheet, struct block block)
{
    hd_sheet_add(sheet, "%" PRId64, block.most_iterations);
    hd_sheet_add(sheet, "%f", (double)block.longest / 1e9);
}

static void write_blocks(const struct hd_config *config, const struct hd_cali_profile *profile,
                         uint32_t root, struct loop *loop, struct block whole, FILE *out)
{
    const int64_t most_rows = (int64_t)hd_config_number(config, HD_OPTION_MOST_ROWS, 20);
    hd_dict_clear(&loop->paces.dict);
    add_up(loop, profile, root,
           most_rows && (double)loop->intervals > (double)most_rows * whole.ranks
               ? HD_MAX(whole.most_iterations / most_rows, 1)
               : 1);
    qsort(loop->paces.at + 1, loop->paces.count - 1, sizeof *loop->paces.at, compare_paces);
    struct hd_sheet sheet = {0};
    hd_sheet_add(&sheet, "%s",
                 hd_cali_text(profile, profile->nodes.at[root].name)); // For its plain spelling.
    fprintf(out, "\nIteration summary (%s):\n-----------------\n\n",
            hd_interned(&sheet.texts, sheet.cells.count ? *sheet.cells.at : 0).data);
    sheet.cells.count = 0;
    add_headings(&sheet, (const char *[]){"Block", "Iterations", "Time (s)", "Iter/s", NULL});
    for (size_t next = 1; next < loop->paces.count;) {
        const struct block block = take_block(loop, &next);
        hd_sheet_add(&sheet, "%" PRId64, block.first);
        add_figures(&sheet, block);
        hd_sheet_add(&sheet, "%f", block.sum_of_rates / block.ranks);
    }
    hd_sheet_write(&sheet, out);
}

/** Adds each loop to the summary; or without one, writes its blocks. */
static void write_each(const struct hd_config *config, const struct hd_cali_profile *profile,
                       struct hd_sheet *summary, FILE *out)
{
    for (uint32_t root = 1; root < profile->nodes.count; root++) {
        struct loop loop = {0};
        if (profile->nodes.at[root].parent || profile->nodes.at[root].attribute ||
            !HD_DICT_INIT(loop.paces, amount))
            continue;
        add_up(&loop, profile, root, 0);
        const struct block whole = take_block(&loop, &(size_t){1});
        if (summary) {
            hd_sheet_add(summary, "%s", hd_cali_text(profile, profile->nodes.at[root].name));
            add_figures(summary, whole);
            hd_sheet_add(summary, "%f", loop.slowest);
            hd_sheet_add(summary, "%f", loop.fastest);
            hd_sheet_add(summary, "%f", rate_of((struct hd_amount){loop.time, loop.iterations}));
        } else if (loop.iterations) {
            write_blocks(config, profile, root, &loop, whole, out);
        }
        hd_dict_deinit(&loop.paces.dict);
    }
}

void hd_write_loops(const struct hd_config *config, const struct hd_cali_profile *profile,
                    FILE *out)
{
    if (hd_config_flag(config, HD_OPTION_SUMMARY, true)) {
        struct hd_sheet summary = {.text_columns = 1, .widest = 60};
        add_headings(&summary, (const char *[]){"Loop", "Iterations", "Time (s)", "Iter/s (min)",
                                                "Iter/s (max)", "Iter/s (avg)", NULL});
        write_each(config, profile, &summary, out);
        fputs("\nLoop summary:\n------------\n\n", out);
        hd_sheet_write(&summary, out);
    }
    if (hd_config_flag(config, HD_OPTION_TIMESERIES, true))
        write_each(config, profile, NULL, out);
}
