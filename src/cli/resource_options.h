// resource_options.h: the options of `record` for all but the CPU's time.
#pragma once
#include "cli/command.h"
#include "collect/recording.h"

/** Their settings start with an hd_record_options. */
extern const struct hd_option hd_resource_options[];

extern const struct hd_choices hd_counter_choices;
void hd_resource_options_deinit(struct hd_record_options *options);
