// resource_options.h: the options of `record` for all but the CPU's time.
#pragma once
#include "cli/command.h"
#include "collect/recording.h"

/** Their settings start with an hd_record_options. */
extern const struct hd_option hd_resource_options[];

void hd_list_counters(const struct hd_terminal *terminal);
void hd_resource_options_deinit(struct hd_record_options *options);
