// record_pt.h: `heddle record --pt`, which has perf record and decode a trace of Intel PT.
#pragma once
#include "collect/recording.h"

/** With `is_whole` it keeps all of the trace, and else only its end. */
struct hd_recording hd_record_pt(const struct hd_record_options *options, bool is_whole);
