#include "collect/visit.h"

bool hd_visit_for_calls(struct hd_collector *collector, struct hd_process *process,
                        struct hd_error *error)
{
    (void)collector;
    (void)process;
    return hd_fail(error, HD_SYSTEM,
                   "--pid with --calls needs x86-64, and a heddle built with Zydis");
}

void hd_end_visit(struct hd_collector *collector) { (void)collector; }
