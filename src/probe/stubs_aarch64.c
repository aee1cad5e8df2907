// Nothing is patched on AArch64, so the collector gives no orders.
#include "probe/stubs.h"

const struct hd_patch_order *hd_attach_order(int segment)
{
    (void)segment;
    return NULL;
}

enum hd_patch_outcome hd_map_stubs(const struct hd_patch_order *order, uintptr_t shift,
                                   uintptr_t *stubs)
{
    (void)order;
    (void)shift;
    *stubs = 0;
    return HD_PATCH_FORBIDDEN;
}
