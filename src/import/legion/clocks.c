// Puts the nodes' clocks in step. Each counts from a zero of its own, and runs at its own speed.
//
// A log says how far its counter has run off from its host's clock, and when its zero was on that.
// If messages still arrive before they leave, the rest is fitted to them.
#include "base/clock.h"
#include "base/units.h"
#include "import/legion/job.h"
#include "store/clock_links.h"

#include <math.h>

#define LARGEST_DRIFT 0.02
enum { MOST_PASSES = 64 };

/** The messages from one log to another. */
struct pair {
    uint32_t sender, receiver;
    int64_t early, least_latency;
    double sum, squares; // Of how early they were.
};

struct survey {
    HD_DICT(struct pair) pairs;
    int64_t messages, early;
};

typedef void message_fn(void *state, uint32_t sender, int64_t sent, uint32_t receiver,
                        int64_t received);

static void each_message(const struct hd_legion_job *job, message_fn *take, void *state)
{
    HD_EACH(log, job->logs) {
        HD_EACH(item, (*log)->items) {
            const struct hd_legion_log *sender =
                item->kind == HD_ACTIVITY_HANDLER && item->detail >= 0 && item->create >= 0
                    ? hd_log_of_node(job, hd_node_of_event(item->creator))
                    : NULL;
            if (sender && sender != *log)
                take(state, sender->number, hd_job_time(sender, item->detail), item->log,
                     hd_job_time(*log, item->create));
        }
    }
}

static void count_message(void *state, uint32_t sender, int64_t sent, uint32_t receiver,
                          int64_t received)
{
    struct survey *survey = state;
    const size_t known = survey->pairs.count;
    struct pair *pair = hd_dict_entry(&survey->pairs.dict, (uint32_t[]){sender, receiver});
    pair->least_latency = survey->pairs.count > known
                              ? received - sent
                              : HD_MIN(pair->least_latency, received - sent);
    survey->messages++;
    if (received >= sent)
        return;
    survey->early++;
    pair->early++;
    pair->sum += (double)(sent - received);
    pair->squares += (double)(sent - received) * (double)(sent - received);
}

static void take_survey(const struct hd_legion_job *job, struct survey *survey)
{
    hd_dict_clear(&survey->pairs.dict);
    survey->messages = survey->early = 0;
    each_message(job, count_message, survey);
}

static void start_at_zero(struct hd_legion_job *job)
{
    int64_t least = INT64_MAX;
    HD_EACH(log, job->logs)
        least = HD_MIN(least, (*log)->offset);
    HD_EACH(log, job->logs)
        (*log)->offset = HD_MIN((*log)->offset - least, HD_LATEST_TIME / 8);
}

struct host {
    int64_t id, zero_time;
};

static void use_own_corrections(struct hd_legion_job *job)
{
    // The barriers at the start do better than the clocks of two hosts.
    HD_AUTO_DICT HD_DICT(struct host) hosts;
    if (!HD_DICT_INIT(hosts, zero_time))
        return;
    HD_EACH(entry, job->logs) {
        struct hd_legion_log *log = *entry;
        const double drift = -hd_ratio(log->calibration, log->last_time);
        log->drift = fabs(drift) < LARGEST_DRIFT ? drift : 0;
        if (log->host < 0 || log->zero_time <= 0)
            continue;
        struct host *host = hd_dict_entry(&hosts.dict, &log->host);
        host->zero_time = host->zero_time ? host->zero_time : log->zero_time;
        log->offset = log->zero_time - host->zero_time;
    }
    start_at_zero(job);
}

static void note_order(void *links, uint32_t sender, int64_t sent, uint32_t receiver,
                       int64_t received)
{
    hd_note_order(links, sender, sent, receiver, received);
}

static void fit_to_messages(struct hd_legion_job *job)
{
    HD_AUTO_FREE struct hd_clock *clocks = hd_allocate(job->logs.count, sizeof *clocks);
    struct hd_clock_links links = {0};
    if (!clocks)
        return;
    each_message(job, note_order, &links);
    hd_fit_clocks(&links, clocks, job->logs.count);
    for (size_t i = 0; i < job->logs.count; i++) {
        struct hd_legion_log *log = job->logs.at[i];
        log->drift = fmax(fmin((1 + log->drift) * (1 + clocks[i].drift) - 1, 2 * LARGEST_DRIFT),
                          -2 * LARGEST_DRIFT);
        log->offset += llround((double)clocks[i].offset / (1 + log->drift));
    }
    start_at_zero(job);
}

/** The fit heeds only the best links. This puts receivers forward until all hold, if they can. */
static void satisfy_all_pairs(struct hd_legion_job *job, const struct survey *survey)
{
    enum { ROUNDING = 8 };
    HD_AUTO_FREE int64_t *steps = hd_allocate(job->logs.count, sizeof *steps);
    bool has_moved = steps != NULL;
    for (int pass = 0; has_moved && pass < MOST_PASSES; pass++) {
        has_moved = false;
        for (const struct pair *pair = survey->pairs.at + 1;
             pair < survey->pairs.at + survey->pairs.count; pair++) {
            const int64_t needed = hd_add(steps[pair->sender], ROUNDING - pair->least_latency);
            has_moved |= needed > steps[pair->receiver];
            steps[pair->receiver] = HD_MAX(steps[pair->receiver], needed);
        }
    }
    for (size_t i = 0; steps && !has_moved && i < job->logs.count; i++)
        job->logs.at[i]->offset +=
            llround(fmin((double)steps[i] / (1 + job->logs.at[i]->drift), 1e17));
    start_at_zero(job);
}

static int compare_most_early_first(const void *a, const void *b)
{
    const struct pair *one = a, *other = b;
    return one->early != other->early ? HD_COMPARE(other->early, one->early)
                                      : memcmp(one, other, offsetof(struct pair, early));
}

static void describe_skew(const struct hd_legion_job *job, struct survey *survey,
                          struct hd_buffer *text)
{
    int64_t both_ways = 0;
    for (const struct pair *pair = survey->pairs.at + 1;
         pair < survey->pairs.at + survey->pairs.count; pair++)
        both_ways +=
            pair->early && pair->sender < pair->receiver &&
            survey->pairs
                .at[hd_dict_find(&survey->pairs.dict, (uint32_t[]){pair->receiver, pair->sender})]
                .early;
    qsort(survey->pairs.at + 1, survey->pairs.count - 1, sizeof *survey->pairs.at,
          compare_most_early_first);
    hd_buffer_print(text, "by the logs' own clocks %s of %s arrive before they leave",
                    hd_count_text(survey->early).text,
                    hd_plural(survey->messages, "message", "messages").text);
    const struct pair *worst = &survey->pairs.at[1];
    const double count = (double)worst->early, mean = worst->sum / count;
    hd_buffer_print(
        text, ", most of all from node %lld to node %lld (%s, by %s on average, deviation %s)",
        (long long)job->logs.at[worst->sender]->node,
        (long long)job->logs.at[worst->receiver]->node, hd_count_text(worst->early).text,
        hd_time_text(llround(mean)).text,
        hd_time_text(llround(sqrt(fmax(worst->squares / count - mean * mean, 0)))).text);
    if (both_ways)
        hd_buffer_print(text, ", and both ways between %s of nodes",
                        hd_plural(both_ways, "pair", "pairs").text);
}

void hd_set_legion_clocks(struct hd_legion_job *job)
{
    HD_AUTO_DICT struct survey survey = {0};
    HD_AUTO_BUFFER struct hd_buffer skew = {0};
    if (job->logs.count < 2 || !HD_DICT_INIT(survey.pairs, early))
        return;
    take_survey(job, &survey);
    if (survey.early && !hd_memory_failed())
        describe_skew(job, &survey, &skew);
    if (job->import->keeps_raw_clocks) {
        if (skew.count)
            hd_run_problem(&job->import->notes, "clock_skew", HD_NOTE, NULL, HD_NO_OFFSET, "%s",
                           hd_buffer_text(&skew));
        return;
    }
    use_own_corrections(job);
    take_survey(job, &survey);
    if (survey.early) {
        fit_to_messages(job);
        take_survey(job, &survey);
    }
    if (survey.early) {
        satisfy_all_pairs(job, &survey);
        take_survey(job, &survey);
    }
    if (skew.count)
        hd_run_problem(&job->import->notes, "clock_skew", HD_NOTE, NULL, HD_NO_OFFSET,
                       "%s. The clocks were corrected, and now %s", hd_buffer_text(&skew),
                       survey.early ? hd_plural(survey.early, "does", "do").text : "none does");
}
