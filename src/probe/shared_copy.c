// Only in libheddle.so, which defers to nobody.
#include "probe/state.h"

hd_reserve_fn *hd_find_shared_probe(void) { return NULL; }

HD_EXPORT hd_reserve_fn *heddle_probe_shared(void);
hd_reserve_fn *heddle_probe_shared(void) { return heddle_probe_reserve; }
