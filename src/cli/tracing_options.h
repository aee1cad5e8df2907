// tracing_options.h: the options of `record` for calls and for the flight recorder.
#pragma once
#include "cli/command.h"
#include "collect/recording.h"

/** Their settings start with an hd_record_options. */
extern const struct hd_option hd_call_options[], hd_snapshot_options[];

void hd_tracing_options_deinit(struct hd_record_options *options);
