// legacy.h: what gperftools' older formats share: bare addresses, and a map of memory at the end.
#pragma once
#include "import/pprof/profile.h"

#define HD_AUTO_PROFILE HD_AUTO(hd_profile_deinit)

/** The same as hd_profile_init(), with the empty string in its place. */
bool hd_legacy_init(struct hd_profile *profile, struct hd_intake *intake);
uint64_t hd_legacy_string(struct hd_profile *profile, const char *text);
void hd_legacy_add_type(struct hd_profile *profile, const char *name, const char *unit);
/** Reads the rest of the file as mappings, and makes each location the address that its id is. */
void hd_read_memory_map(struct hd_profile *profile);
