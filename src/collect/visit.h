// visit.h: tracing calls in a process that runs already, and leaving it as it was.
#pragma once
#include "collect/collector.h"

/** Loads the probe into the process, and patches it. */
bool hd_visit_for_calls(struct hd_collector *collector, struct hd_process *process,
                        struct hd_error *error);
/** Takes the patches out of all processes that still run. */
void hd_end_visit(struct hd_collector *collector);
