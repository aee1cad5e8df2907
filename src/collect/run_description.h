// run_description.h: the metadata that the collector itself gives a run.
#pragma once
#include "collect/collector.h"

void hd_describe_start(const struct hd_collector *collector);
void hd_describe_library(struct hd_collector *collector, const struct hd_binary *binary);
void hd_describe_exit(struct hd_builder *builder, const struct hd_message *ending);
void hd_describe_own_cost(struct hd_builder *builder);
/** The program's own. A key that heddle uses itself gets "program_" in front. */
void hd_describe_for_program(struct hd_builder *builder, struct hd_bytes key,
                             struct hd_bytes value);
