// Which sampler, counters and triggers this machine allows.
#include "base/file.h"
#include "collect/collector_process.h"

#include <stdio.h>

bool hd_choose_triggers(struct hd_collector *collector, struct hd_error *refusal,
                        struct hd_error *error)
{
    const struct hd_record_options *options = collector->options;
    bool has_entry_trigger = false;
    HD_EACH(trigger, options->triggers)
        has_entry_trigger |= !trigger->longest;
    if (!has_entry_trigger)
        return true;
    HD_AUTO_CLOSE int trial = hd_uses_perf(collector)
                                  ? hd_perf_break_at(collector->perf.rings.at, 0, (uintptr_t)abort)
                                  : -1;
    if (trial < 0 && hd_uses_perf(collector))
        hd_fail(refusal, HD_SYSTEM, "this machine gives perf_event no hardware breakpoints (%m)");
    collector->wants_breakpoints = trial >= 0;
    return trial >= 0 || options->traces_calls ||
           hd_fail(error, HD_SYSTEM,
                   "--trigger needs a breakpoint, but %s. With --calls, or with heddle_snapshot() "
                   "in the program, it needs none",
                   refusal->cause);
}

bool hd_choose_sampler(struct hd_collector *collector, int launcher, struct hd_message *ready,
                       struct hd_error *refusal, struct hd_error *error)
{
    const struct hd_record_options *options = collector->options;
    collector->sampler = options->hz ? HD_SAMPLER_TIMER : HD_SAMPLER_NONE;
    const char *const *counters = (const char *const *)options->counters.at;
    if (options->sampler == HD_SAMPLER_TIMER)
        hd_fail(refusal, HD_SYSTEM, "--sampler timer does without perf_event");
    else if (hd_perf_open(&collector->perf, launcher, options->hz, hd_has_peers(options->placement),
                          options->watches_blocked ||
                              hd_counts_switches(counters, options->counters.count),
                          refusal))
        collector->sampler = options->hz ? HD_SAMPLER_PERF : HD_SAMPLER_NONE;
    else if (options->attaches && !options->traces_calls)
        return hd_fail(error, HD_SYSTEM, "%s; --pid needs it, for all but --calls", refusal->cause);
    else if (options->sampler == HD_SAMPLER_PERF)
        return hd_fail(error, HD_SYSTEM, "%s; --sampler timer works without it", refusal->cause);
    else if (options->hz)
        snprintf(ready->text, sizeof ready->text, "%.500s; %s", refusal->cause,
                 options->running_pid ? "nothing is sampled, since the timer needs `heddle record`"
                                      : "sampling from a timer instead");
    if (options->running_pid && collector->sampler == HD_SAMPLER_TIMER)
        collector->sampler = HD_SAMPLER_NONE;
    hd_open_counters(&collector->resources.counters, counters, options->counters.count,
                     &collector->perf, launcher, options->hz, refusal->cause);
    return !options->watches_blocked || collector->perf.tells_switches ||
           collector->sampler == HD_SAMPLER_TIMER ||
           hd_fail(error, HD_SYSTEM, "--blocked needs the timer sampler here, and --hz above 0: %s",
                   hd_uses_perf(collector) ? "this kernel's perf_event does not tell of switches"
                                           : refusal->cause);
}
