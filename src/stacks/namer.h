// namer.h: gives locations their names, on a thread of its own.
//
// Reading debug information can take seconds, during which the rings would overflow. So a location
// is used at once, and its frames join the run when they are ready. All functions here are for the
// builder's thread.
#pragma once
#include "stacks/binaries.h"
#include "symbols/variables.h"

enum { HD_MOST_VARIABLES = 10000 };

/** With `shares_node` it spares memory. */
struct hd_namer *hd_namer_create(struct hd_builder *builder, bool shares_node);
/** Drops the work that has not begun, and waits for the rest. */
void hd_namer_destroy(struct hd_namer *namer);

/** The site's location in the run. If it is new, its naming begins. */
uint32_t hd_namer_locate(struct hd_namer *namer, struct hd_binary *binary, struct hd_site *site);
/** Gives a function the name of another symbol, which stands for it. */
void hd_namer_alias(struct hd_namer *namer, struct hd_binary *binary, struct hd_site *site,
                    const char *symbol);
/** Like hd_namer_locate, for a directive at that site. `construct` must last. */
uint32_t hd_namer_locate_directive(struct hd_namer *namer, struct hd_binary *binary,
                                   const struct hd_site *site, const char *construct,
                                   enum hd_function_kind kind);
/** The same for a variable. 0 once HD_MOST_VARIABLES have been asked for. */
uint32_t hd_namer_locate_variable(struct hd_namer *namer, struct hd_binary *binary,
                                  const struct hd_variable_place *place);
/** Adds the names that are ready to the run, waiting up to `patience` for all. Returns how many are
 * left. */
size_t hd_namer_collect(struct hd_namer *namer, int64_t patience);
