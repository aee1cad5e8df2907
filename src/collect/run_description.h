// run_description.h: the metadata that the collector itself gives a run.
#pragma once
#include "collect/collector.h"

void hd_describe_start(const struct hd_collector *collector);
void hd_describe_exit(struct hd_builder *builder, int wait_status, int64_t cpu_time);
void hd_describe_own_cost(struct hd_builder *builder);
/** The program's own. A key that heddle uses itself gets "program_" in front. */
void hd_describe_for_program(struct hd_builder *builder, struct hd_bytes key,
                             struct hd_bytes value);
