// Corrects the clocks of a job's hosts from its messages.
//
// Ranks exchange nothing for our sake, since one that is not recorded would leave the rest hanging.
// But nothing arrives before it leaves, so the program's own messages bound the difference of two
// clocks from both sides. Each clock gets an offset and a drift along the best known links. Where a
// message still comes early, as clocks are steered, its receiver's clock leaps forward.
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "store/clock_links.h"
#include "store/comm_graph.h"
#include "store/source.h"

struct aligner {
    struct hd_comm_graph *graph;
    struct hd_run *run;
    struct hd_clock_links links;
    bool is_contradicted; // By the times as they are.
};

static uint32_t clock_of(const struct aligner *aligner, uint32_t call)
{
    const struct hd_run *run = aligner->run;
    return run->sources.at[run->tracks.at[aligner->graph->calls.at[call].track].source]->clock;
}

static bool crosses_hosts(const struct aligner *aligner, uint32_t first, uint32_t second)
{
    return hd_is_seen(aligner->graph, first) && hd_is_seen(aligner->graph, second) &&
           clock_of(aligner, first) != clock_of(aligner, second);
}

/** The first call began before the second ended. */
static void add_order(struct aligner *aligner, uint32_t first, uint32_t second)
{
    if (!crosses_hosts(aligner, first, second))
        return;
    const int64_t begin = aligner->graph->calls.at[first].begin,
                  end = aligner->graph->calls.at[second].end;
    aligner->is_contradicted |= end < begin;
    hd_note_order(&aligner->links, clock_of(aligner, first), begin, clock_of(aligner, second), end);
}

static void take_need(void *state, const struct hd_visit *visit, uint32_t needed)
{
    if (visit->pattern == HD_NEEDS_ROOT || visit->pattern == HD_GIVES_ROOT)
        add_order(state, needed, visit->side.done);
}

static bool is_strict(const struct hd_visit *visit)
{
    return visit->pattern == HD_NEEDS_BARRIER || visit->pattern == HD_NEEDS_ALL;
}

static void gather_bounds(struct aligner *aligner)
{
    const struct hd_comm_graph *graph = aligner->graph;
    HD_EACH(message, graph->messages)
        add_order(aligner, message->send.posted, hd_arrival_of(message));
    HD_EACH(gathering, graph->gatherings) {
        hd_each_need(graph, gathering, take_need, aligner);
        // Each against one of them, since all against all would be too many.
        const struct hd_visit *first = graph->visits.at + gathering->first,
                              *one = first + gathering->count - 1;
        for (const struct hd_visit *visit = first; visit < one && is_strict(one); visit++) {
            add_order(aligner, visit->side.posted, one->side.done);
            if (is_strict(visit))
                add_order(aligner, one->side.posted, visit->side.done);
        }
    }
}

/** Makes the earliest file of each job start at 0 again. */
static void restore_starts(struct hd_run *run)
{
    HD_AUTO_FREE int64_t *earliest = hd_allocate(run->sources.count, sizeof *earliest);
    for (size_t i = 0; earliest && i < run->sources.count; i++)
        earliest[i] = INT64_MAX;
    for (size_t i = 0; earliest && i < run->sources.count; i++) {
        const struct hd_source *source = run->sources.at[i];
        const struct hd_clock *clock = &run->clocks.at[source->clock];
        const int64_t start =
            source->shift + (int64_t)(clock->drift * (double)source->shift) + clock->offset;
        earliest[source->job] = HD_MIN(earliest[source->job], start);
    }
    for (size_t i = 0; earliest && i < run->clocks.count; i++)
        run->clocks.at[i].offset =
            hd_add(run->clocks.at[i].offset, -earliest[run->clocks.at[i].job]);
}

/** A message leaves or arrives. */
struct moment {
    int64_t time;
    uint32_t clock;
    uint32_t arrives;
    size_t message;
};

static int compare_moments(const void *a, const void *b)
{
    const struct moment *one = a, *other = b;
    return one->clock != other->clock       ? HD_COMPARE(one->clock, other->clock)
           : one->time != other->time       ? HD_COMPARE(one->time, other->time)
           : one->arrives != other->arrives ? HD_COMPARE(other->arrives, one->arrives)
                                            : HD_COMPARE(one->message, other->message);
}

static int64_t count_early_messages(const struct aligner *aligner)
{
    int64_t count = 0;
    const struct hd_comm_call *calls = aligner->graph->calls.at;
    const struct hd_clock *clocks = aligner->run->clocks.at;
    HD_EACH(message, aligner->graph->messages) {
        const uint32_t sent = message->send.posted, received = hd_arrival_of(message);
        if (crosses_hosts(aligner, sent, received) &&
            hd_corrected(&clocks[clock_of(aligner, received)], calls[received].end) <
                hd_corrected(&clocks[clock_of(aligner, sent)], calls[sent].begin))
            count++;
    }
    return count;
}

struct replay {
    struct aligner *aligner;
    HD_VECTOR(struct moment) moments;
    size_t *next;       // By clock.
    int64_t *left;      // By message: when, plus one, once that is settled.
    hd_id_vector ready; // Clocks that may go on.
};

static void arrive(struct hd_clock *clock, int64_t time, int64_t left)
{
    const int64_t early = left - hd_corrected(clock, time);
    if (early > 0)
        HD_PUSH(clock->leaps,
                (struct hd_leap){
                    time,
                    hd_add(early, clock->leaps.count
                                      ? hd_leap_left(clock->leaps.at[clock->leaps.count - 1], time)
                                      : 0)});
}

/** Goes through a clock's moments, up to an arrival whose sending is not settled. */
static void advance(struct replay *replay, uint32_t id)
{
    struct hd_clock *clock = &replay->aligner->run->clocks.at[id];
    for (const struct moment *moment; replay->next[id] < replay->moments.count &&
                                      (moment = &replay->moments.at[replay->next[id]])->clock == id;
         replay->next[id]++) {
        int64_t *left = &replay->left[moment->message];
        if (moment->arrives && !*left)
            return;
        if (moment->arrives) {
            arrive(clock, moment->time, *left - 1);
        } else {
            *left = hd_corrected(clock, moment->time) + 1;
            HD_PUSH(replay->ready,
                    clock_of(replay->aligner,
                             hd_arrival_of(&replay->aligner->graph->messages.at[moment->message])));
        }
    }
}

static void add_leaps(struct aligner *aligner)
{
    const struct hd_comm_graph *graph = aligner->graph;
    HD_AUTO_FREE size_t *next = hd_allocate(aligner->run->clocks.count, sizeof *next);
    HD_AUTO_FREE int64_t *left = hd_allocate(graph->messages.count, sizeof *left);
    struct replay replay = {.aligner = aligner, .next = next, .left = left};
    for (size_t i = 0; next && left && i < graph->messages.count; i++) {
        const uint32_t sent = graph->messages.at[i].send.posted,
                       received = hd_arrival_of(&graph->messages.at[i]);
        if (!crosses_hosts(aligner, sent, received))
            continue;
        HD_PUSH(replay.moments,
                (struct moment){graph->calls.at[sent].begin, clock_of(aligner, sent), false, i});
        HD_PUSH(replay.moments, (struct moment){graph->calls.at[received].end,
                                                clock_of(aligner, received), true, i});
    }
    HD_SORT(replay.moments, compare_moments);
    for (size_t i = replay.moments.count; i-- > 0;) {
        const uint32_t clock = replay.moments.at[i].clock;
        next[clock] = i;
        if (!i || replay.moments.at[i - 1].clock != clock)
            HD_PUSH(replay.ready, clock);
    }
    for (size_t stuck = 0; !hd_memory_failed() && stuck < replay.moments.count;) {
        while (replay.ready.count)
            advance(&replay, replay.ready.at[--replay.ready.count]);
        // Only wrong data can wait in a circle. That arrival stays as it is, and is counted.
        while (stuck < replay.moments.count && stuck < next[replay.moments.at[stuck].clock])
            stuck++;
        if (stuck < replay.moments.count) {
            next[replay.moments.at[stuck].clock]++;
            HD_PUSH(replay.ready, replay.moments.at[stuck].clock);
        }
    }
    free(replay.moments.at);
    free(replay.ready.at);
}

static bool are_all_set(const struct hd_run *run)
{
    HD_EACH(source, run->sources)
        if (!(*source)->clock_is_set)
            return false;
    return true;
}

static void report_skew(const struct aligner *aligner)
{
    const int64_t early = count_early_messages(aligner);
    HD_AUTO_FREE char *sign =
        early ? hd_format(
                    "%s of %s arrive before they leave", hd_count_text(early).text,
                    hd_plural((int64_t)aligner->graph->messages.count, "message", "messages").text)
              : hd_format("ranks leave collectives before others come");
    hd_run_problem(aligner->run, "clock_skew", HD_NOTE, NULL, HD_NO_OFFSET,
                   "by the input's own clocks %s. The clocks were corrected", sign ? sign : "");
}

void hd_align_clocks(struct hd_comm_graph *graph)
{
    struct hd_run *run = graph->run;
    struct aligner aligner = {.graph = graph, .run = run};
    gather_bounds(&aligner);
    if (are_all_set(run) && aligner.is_contradicted)
        report_skew(&aligner);
    if (aligner.is_contradicted || !are_all_set(run))
        hd_fit_clocks(&aligner.links, run->clocks.at, run->clocks.count);
    else
        hd_clock_links_deinit(&aligner.links);
    restore_starts(run);
    if (count_early_messages(&aligner))
        add_leaps(&aligner);
    int64_t shift = 0;
    for (uint32_t id = 1; id < graph->calls.count; id++) {
        struct hd_comm_call *call = &graph->calls.at[id];
        const struct hd_clock *clock = &run->clocks.at[clock_of(&aligner, id)];
        call->begin = hd_corrected(clock, call->begin);
        call->end = hd_corrected(clock, call->end);
    }
    for (size_t i = 0; i < run->clocks.count && graph->known_until < INT64_MAX; i++)
        shift = HD_MIN(i ? shift : INT64_MAX,
                       hd_corrected(&run->clocks.at[i], graph->known_until) - graph->known_until);
    graph->known_until += shift;
    hd_correct_run(run);
}
