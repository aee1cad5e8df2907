// record_summary.h: what `heddle record` says at its end.
#pragma once
#include "base/launcher.h"

/** Of a job's ranks only the first says anything. */
void hd_print_record_summary(const char *folder, struct hd_placement placement, bool has_succeeded);
