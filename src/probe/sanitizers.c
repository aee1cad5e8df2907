// gcc's AddressSanitizer refuses to start behind a preloaded library, unless told not to check.
// ASAN_OPTIONS tells it so too, but job scripts often set that anew.
#include "probe/probe.h"

HD_EXPORT const char *__asan_default_options(void);

const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
