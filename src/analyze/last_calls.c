#include "analyze/last_calls.h"

#include "base/buffer.h"
#include "base/launcher.h"
#include "base/units.h"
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
};

struct examiner {
    const struct hd_traffic *traffic;
    struct hd_table *table;
    HD_DICT(struct progress) progress;
    HD_DICT(struct absence) absences;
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
            struct progress *progress =
                need->kind == HD_COMM_COLLECTIVE
                    ? progress_of(examiner, need->group_key, hd_rank_of(traffic->run, call->track))
                    : NULL;
            if (progress)
                progress->collectives = HD_MAX(progress->collectives, need->number);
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
                    : need->runs ? "no rank, as all had joined it"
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

static struct hd_last_place place_of(struct examiner *examiner, const struct hd_last_call *call)
{
    const struct hd_run *run = examiner->traffic->run;
    const struct hd_track *track = &run->tracks.at[call->track];
    const struct hd_source *source = run->sources.at[track->source];
    const int64_t end =
        track->end != HD_NO_TIME ? track->end : hd_run_time(run, source, source->duration);
    struct hd_last_place place = {
        call, hd_rank_of(run, call->track), HD_MAX(end - call->since, 0), HD_NO_RANK, HD_ANYONE,
        NULL};
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    uint32_t named = 0;
    // A send is often done before its request says so, so they come last.
    for (int sends = 0; sends < 2; sends++) {
        for (size_t i = call->first_need;
             i < call->first_need + call->needs && named < MOST_NAMED_NEEDS; i++) {
            if ((examiner->traffic->needs.at[i].kind == HD_COMM_SEND) != sends)
                continue;
            hd_buffer_print(&text, "%s", named++ ? ", or " : "");
            describe_need(examiner, &examiner->traffic->needs.at[i], &place, &text);
        }
    }
    if (named)
        place.waits_for = hd_table_format(examiner->table, "%s%s", hd_buffer_text(&text),
                                          named < call->needs ? ", or more" : "");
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
    if (HD_DICT_INIT(examiner.progress, collectives) && HD_DICT_INIT(examiner.absences, text)) {
        note_progress(&examiner);
        HD_EACH(call, traffic->last_calls)
            if (hd_rank_of(run, call->track) != HD_NO_RANK)
                HD_PUSH(places, place_of(&examiner, call));
    }
    hd_dict_deinit(&examiner.progress.dict);
    hd_dict_deinit(&examiner.absences.dict);
    HD_SORT(places, compare_places);
    size_t kept = 0;
    HD_EACH(place, places)
        if (place->call->is_inside || !kept || places.at[kept - 1].rank != place->rank)
            places.at[kept++] = *place;
    places.count = kept;
    return places;
}
