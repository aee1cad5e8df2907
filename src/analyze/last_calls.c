#include "analyze/last_calls.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "base/units.h"
#include "store/comm_graph.h"
#include "store/source.h"

enum { MOST_NAMED_RANGES = 8, MOST_NAMED_NEEDS = 3 };

/** How far a rank has come on a communicator. */
struct progress {
    uint64_t group_key, rank;
    uint64_t collectives;
};

/** Those whom a collective still lacks. All its members ask the same. */
struct absence {
    uint64_t group_key, number;
    const char *text;
    int64_t first;
    uint32_t function; // Of the first that was found in it, as is its root.
    int32_t root;
    const char *quarrel; // How another differs from that one.
};

/** How many more messages one rank has sent, or begun to send, than the other has received. */
struct balance {
    int64_t source, target;
    int64_t count;
};

struct examiner {
    const struct hd_traffic *traffic;
    struct hd_table *table;
    HD_DICT(struct progress) progress;
    HD_DICT(struct absence) absences;
    HD_DICT(struct balance) balances;
};

bool hd_job_is_unfinished(const struct hd_run *run)
{
    HD_EACH(member, run->members)
        if (member->finished == HD_NO_TIME)
            return true;
    return false;
}

const char *hd_ranks_text(struct hd_table *table, const int64_t *ranks, size_t count)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    size_t first = 0;
    for (size_t end = 0, ranges = 0; first < count && ranges < MOST_NAMED_RANGES;
         first = end, ranges++) {
        for (end++; end < count && ranks[end] <= ranks[end - 1] + 1; end++)
            continue;
        hd_buffer_print(&text, "%s%lld", first ? ", " : "", (long long)ranks[first]);
        if (ranks[end - 1] > ranks[first])
            hd_buffer_print(&text, "-%lld", (long long)ranks[end - 1]);
    }
    if (first < count)
        hd_buffer_print(&text, " and %s more", hd_count_text((int64_t)(count - first)).text);
    return hd_table_format(table, "rank%s %s", count && ranks[0] != ranks[count - 1] ? "s" : "",
                           hd_buffer_text(&text));
}

static struct progress *progress_of(struct examiner *examiner, uint64_t group_key, int64_t rank)
{
    return hd_dict_entry(&examiner->progress.dict, (uint64_t[]){group_key, rank});
}

static void add_to_balance(struct examiner *examiner, int64_t source, int64_t target, int64_t count)
{
    struct balance *balance = hd_dict_entry(&examiner->balances.dict, (int64_t[]){source, target});
    balance->count = hd_add(balance->count, count);
}

static void note_traffic(struct examiner *examiner)
{
    HD_EACH(row, examiner->traffic->rows) {
        const int64_t rank = hd_rank_of(examiner->traffic->run, row->key.track);
        if (row->key.kind == HD_SENT)
            add_to_balance(examiner, rank, row->key.other, row->amount.count);
        else if (row->key.kind == HD_RECEIVED)
            add_to_balance(examiner, row->key.other, rank, -HD_MAX(row->amount.count, -INT64_MAX));
    }
}

static void compare_with_others(struct examiner *examiner, const struct hd_last_call *call,
                                const struct hd_last_need *need)
{
    const struct hd_run *run = examiner->traffic->run;
    const uint32_t function = hd_call_site_of(run, call->site).name;
    const char *name = hd_run_text(run, function);
    if (hd_starts_with(name, "MPI_Wait") || hd_starts_with(name, "MPI_Test"))
        return;
    struct absence *absence =
        hd_dict_entry(&examiner->absences.dict, (uint64_t[]){need->group_key, need->number});
    if (!absence->function) {
        absence->function = function;
        absence->root = need->peer;
    } else if (absence->function != function) {
        absence->quarrel = hd_table_format(examiner->table, "the others, but %s has met %s",
                                           hd_run_text(run, absence->function), name);
    } else if (absence->root != need->peer && !strstr(name, "can")) { // A scan has its own rank.
        absence->quarrel = "the others, but they name different roots";
    }
}

static void note_progress(struct examiner *examiner)
{
    const struct hd_traffic *traffic = examiner->traffic;
    HD_EACH(known, traffic->progress)
        progress_of(examiner, known->group_key, hd_rank_of(traffic->run, known->process))
            ->collectives = known->collectives;
    // A call is counted only when it has returned.
    HD_EACH(call, traffic->last_calls) {
        for (size_t i = call->first_need; i < call->first_need + call->needs; i++) {
            const struct hd_last_need *need = &traffic->needs.at[i];
            const int64_t rank = hd_rank_of(traffic->run, call->track);
            if (need->kind == HD_COMM_SEND)
                add_to_balance(examiner, rank, need->peer, 1);
            if (need->kind != HD_COMM_COLLECTIVE)
                continue;
            struct progress *progress = progress_of(examiner, need->group_key, rank);
            progress->collectives = HD_MAX(progress->collectives, need->number);
            compare_with_others(examiner, call, need);
        }
    }
}

static const struct absence *absent_from(struct examiner *examiner, const struct hd_last_need *need)
{
    struct absence *absence =
        hd_dict_entry(&examiner->absences.dict, (uint64_t[]){need->group_key, need->number});
    if (absence->text)
        return absence;
    HD_AUTO_VECTOR HD_VECTOR(int64_t) ranks = {0};
    for (size_t i = need->first_run; i < need->first_run + need->runs; i++) {
        const struct hd_rank_run run = examiner->traffic->runs.at[i];
        for (int64_t rank = run.first, left = run.count; left && rank >= 0 && rank < HD_MOST_RANKS;
             rank += run.step, left--)
            if (examiner->progress
                    .at[hd_dict_find(&examiner->progress.dict, (uint64_t[]){need->group_key, rank})]
                    .collectives < need->number)
                HD_PUSH(ranks, rank);
    }
    HD_SORT(ranks, hd_compare_leading_u64);
    absence->first = ranks.count ? ranks.at[0] : HD_NO_RANK;
    absence->text = ranks.count
                        ? hd_table_format(examiner->table, "%s to join it",
                                          hd_ranks_text(examiner->table, ranks.at, ranks.count))
                    : absence->quarrel ? absence->quarrel
                    : need->runs       ? "no rank, as all had joined it"
                                       : "its other members";
    return absence;
}

static void describe_need(struct examiner *examiner, const struct hd_last_need *need,
                          struct hd_last_place *place, struct hd_buffer *text)
{
    const struct absence *absence =
        need->kind == HD_COMM_COLLECTIVE ? absent_from(examiner, need) : NULL;
    if (!text->count) {
        place->awaited_rank = absence ? absence->first : need->peer;
        place->tag = absence ? HD_ANYONE : need->tag;
    }
    if (absence)
        hd_buffer_print(text, "%s", absence->text);
    else if (need->kind == HD_COMM_SEND)
        hd_buffer_print(text, "rank %d to receive its message", need->peer);
    else if (need->peer == HD_ANYONE)
        hd_buffer_print(text, "a message from any rank");
    else
        hd_buffer_print(text, "a message from rank %d", need->peer);
    if (!absence && need->tag != HD_ANYONE)
        hd_buffer_print(text, " with tag %d", need->tag);
}

/** Of several needs most are often met. These cannot be: nothing is on its way, or a rank is
 * absent. */
static bool is_surely_unmet(struct examiner *examiner, int64_t rank,
                            const struct hd_last_need *need)
{
    if (need->kind == HD_COMM_COLLECTIVE)
        return absent_from(examiner, need)->first != HD_NO_RANK;
    const uint32_t id = hd_dict_find(&examiner->balances.dict, (int64_t[]){need->peer, rank});
    return need->kind == HD_COMM_RECEIVE && need->peer != HD_ANYONE &&
           examiner->balances.at[id].count <= 0;
}

static void describe_needs(struct examiner *examiner, struct hd_last_place *place)
{
    const struct hd_run *run = examiner->traffic->run;
    const struct hd_last_call *call = place->call;
    const struct hd_last_need *needs = examiner->traffic->needs.at + call->first_need;
    const char *function = hd_run_text(run, hd_call_site_of(run, call->site).name);
    const bool needs_all = !hd_starts_with(function, "MPI_Test") &&
                           !hd_ends_with(function, "any") && !hd_ends_with(function, "some");
    uint32_t unmet = 0, named = 0;
    for (uint32_t i = 0; needs_all && i < call->needs; i++)
        unmet += is_surely_unmet(examiner, place->rank, &needs[i]);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    // A send is often done before its request says so, so they come last.
    for (int sends = 0; sends < 2; sends++) {
        for (uint32_t i = 0; i < call->needs && named < MOST_NAMED_NEEDS; i++) {
            if ((needs[i].kind == HD_COMM_SEND) != sends ||
                (unmet && !is_surely_unmet(examiner, place->rank, &needs[i])))
                continue;
            hd_buffer_print(&text, "%s", !named++ ? "" : unmet ? ", and " : ", or ");
            describe_need(examiner, &needs[i], place, &text);
        }
    }
    place->waits_for = hd_table_format(examiner->table, "%s%s", hd_buffer_text(&text),
                                       named == (unmet ? unmet : call->needs) ? ""
                                       : unmet                                ? ", and more"
                                                                              : ", or more");
    place->is_held_up = call->is_inside && (unmet || call->needs == 1);
    if (!unmet && call->needs > 1)
        place->awaited_rank = place->tag = HD_ANYONE;
}

static struct hd_last_place place_of(struct examiner *examiner, const struct hd_last_call *call)
{
    const struct hd_run *run = examiner->traffic->run;
    const struct hd_track *track = &run->tracks.at[call->track];
    const struct hd_source *source = run->sources.at[track->source];
    const int64_t end =
        track->end != HD_NO_TIME ? track->end : hd_run_time(run, source, source->duration);
    struct hd_last_place place = {call, hd_rank_of(run, call->track), HD_MAX(end - call->since, 0),
                                  HD_NO_RANK, .tag = HD_ANYONE};
    if (call->needs)
        describe_needs(examiner, &place);
    return place;
}

static int compare_places(const void *a, const void *b)
{
    const struct hd_last_place *one = a, *other = b;
    return one->rank != other->rank ? HD_COMPARE(one->rank, other->rank)
           : one->call->is_inside != other->call->is_inside
               ? HD_COMPARE(other->call->is_inside, one->call->is_inside)
           : one->call->since != other->call->since
               ? HD_COMPARE(other->call->since, one->call->since)
               : HD_COMPARE(one->call, other->call);
}

hd_last_places hd_find_last_places(const struct hd_traffic *traffic, struct hd_table *table)
{
    const struct hd_run *run = traffic->run;
    hd_last_places places = {0};
    struct examiner examiner = {.traffic = traffic, .table = table};
    if (HD_DICT_INIT(examiner.progress, collectives) && HD_DICT_INIT(examiner.absences, text) &&
        HD_DICT_INIT(examiner.balances, count)) {
        note_traffic(&examiner);
        note_progress(&examiner);
        HD_EACH(call, traffic->last_calls)
            if (hd_rank_of(run, call->track) != HD_NO_RANK)
                HD_PUSH(places, place_of(&examiner, call));
    }
    hd_dict_deinit(&examiner.progress.dict);
    hd_dict_deinit(&examiner.absences.dict);
    hd_dict_deinit(&examiner.balances.dict);
    HD_SORT(places, compare_places);
    size_t kept = 0;
    HD_EACH(place, places) {
        const bool is_first = !kept || places.at[kept - 1].rank != place->rank;
        const int64_t end = run->tracks.at[place->call->track].end;
        if (!is_first && (end == HD_NO_TIME ||
                          end >= places.at[kept - 1].call->since + places.at[kept - 1].length / 2))
            place->has_company = places.at[kept - 1].has_company = true;
        if (place->call->is_inside || is_first)
            places.at[kept++] = *place;
    }
    places.count = kept;
    return places;
}
