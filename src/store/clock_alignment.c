// Corrects the clocks of a job's hosts from its messages.
//
// Ranks exchange nothing for our sake, since one that is not recorded would leave the rest hanging.
// But nothing arrives before it leaves, so the program's own messages bound the difference of two
// clocks from both sides. Each clock gets an offset and a drift along the best known links. Where a
// message still comes early, as clocks are steered, its receiver's clock leaps forward.
#include "base/clock.h"
#include "base/heap.h"
#include "store/clock_fit.h"
#include "store/comm_graph.h"
#include "store/source.h"

#include <math.h>

enum { FEW_BOUNDS = 1024 };
#define GREATEST_DOUBT HD_SECOND

struct link {
    uint32_t clocks[2]; // The lower first.
    hd_bounds upper, lower;
    struct hd_clock_fit fit;
    uint32_t next[2]; // Among the links of each.
};

struct aligner {
    struct hd_comm_graph *graph;
    struct hd_run *run;
    HD_DICT(struct link) links;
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
    const uint32_t from = clock_of(aligner, first), to = clock_of(aligner, second);
    const int64_t left = aligner->graph->calls.at[first].begin,
                  arrived = aligner->graph->calls.at[second].end;
    struct link *link =
        hd_dict_entry(&aligner->links.dict, (uint32_t[]){HD_MIN(from, to), HD_MAX(from, to)});
    if (link == aligner->links.at)
        return;
    hd_bounds *bounds = from < to ? &link->lower : &link->upper;
    if (bounds->count >= FEW_BOUNDS && bounds->count == bounds->capacity) {
        hd_prune_bounds(bounds, from > to);
        (void)HD_RESERVE(*bounds, 2 * bounds->count); // So that it is not pruned again at once.
    }
    HD_PUSH(*bounds, from < to ? (struct hd_bound){arrived, left - arrived}
                               : (struct hd_bound){left, arrived - left});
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

struct place {
    uint32_t first_link, via;
    int64_t doubt; // Along its best chain of links so far, plus one.
    bool is_fixed;
};

static void fix_clock(struct aligner *aligner, uint32_t id, const struct link *via)
{
    const int side = via->clocks[1] == id;
    const struct hd_clock *known = &aligner->run->clocks.at[via->clocks[!side]];
    const double scale = side ? 1 + via->fit.drift : 1 / (1 + via->fit.drift),
                 shift = side ? via->fit.offset : -via->fit.offset * scale,
                 offset = (double)known->offset + (1 + known->drift) * shift;
    struct hd_clock *clock = &aligner->run->clocks.at[id];
    clock->drift = fmax(fmin((1 + known->drift) * scale - 1, 0.25), -0.25);
    clock->offset = llround(fmax(fmin(offset, 1e18), -1e18));
}

/** From one clock outwards, each by the chain of links with the least doubt. */
static void fix_from(struct aligner *aligner, struct place *places, uint32_t start)
{
    HD_AUTO_VECTOR hd_heap queue = {0};
    hd_heap_push(&queue, places[start].doubt = 1, &places[start]);
    while (queue.count) {
        struct place *place = hd_heap_pop(&queue);
        const uint32_t id = place - places;
        if (place->is_fixed)
            continue;
        place->is_fixed = true;
        if (place->via)
            fix_clock(aligner, id, &aligner->links.at[place->via]);
        for (uint32_t at = place->first_link; at;) {
            const struct link *link = &aligner->links.at[at];
            struct place *other = &places[link->clocks[link->clocks[0] == id]];
            const int64_t doubt = place->doubt + (int64_t)fmin(link->fit.doubt, GREATEST_DOUBT);
            if (!other->is_fixed && (!other->doubt || doubt < other->doubt)) {
                other->via = at;
                hd_heap_push(&queue, other->doubt = doubt, other);
            }
            at = link->next[link->clocks[1] == id];
        }
    }
}

static void fix_clocks(struct aligner *aligner)
{
    struct hd_run *run = aligner->run;
    HD_AUTO_FREE struct place *places = hd_allocate(run->clocks.count, sizeof *places);
    for (uint32_t id = 1; places && id < aligner->links.count; id++) {
        struct link *link = &aligner->links.at[id];
        link->fit = hd_fit_clock(&link->upper, &link->lower);
        for (int side = 0; side < 2; side++) {
            link->next[side] = places[link->clocks[side]].first_link;
            places[link->clocks[side]].first_link = id;
        }
    }
    for (uint32_t id = 0; places && id < run->clocks.count; id++)
        if (!places[id].is_fixed)
            fix_from(aligner, places, id);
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

static bool has_early_message(const struct aligner *aligner)
{
    const struct hd_comm_call *calls = aligner->graph->calls.at;
    const struct hd_clock *clocks = aligner->run->clocks.at;
    HD_EACH(message, aligner->graph->messages) {
        const uint32_t sent = message->send.posted, received = hd_arrival_of(message);
        if (crosses_hosts(aligner, sent, received) &&
            hd_corrected(&clocks[clock_of(aligner, received)], calls[received].end) <
                hd_corrected(&clocks[clock_of(aligner, sent)], calls[sent].begin))
            return true;
    }
    return false;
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

void hd_align_clocks(struct hd_comm_graph *graph)
{
    struct hd_run *run = graph->run;
    struct aligner aligner = {.graph = graph, .run = run};
    if (HD_DICT_INIT(aligner.links, upper)) {
        gather_bounds(&aligner);
        fix_clocks(&aligner);
    }
    HD_EACH(link, aligner.links) {
        free(link->upper.at);
        free(link->lower.at);
    }
    hd_dict_deinit(&aligner.links.dict);
    restore_starts(run);
    if (has_early_message(&aligner))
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
