// Lets a collector that has attached to a running process record its calls.
//
// The collector makes a thread call this, from a point where that holds no lock of the C library.
#include "probe/stubs.h"

enum { MOST_KEPT = 1024 };

/** Stubs are never unmapped, since a thread may be in them. The next collector can use them again.
 */
static struct kept_stubs {
    uint64_t shift, checksum;
    uintptr_t stubs;
} kept[MOST_KEPT];
static size_t kept_count;

HD_EXPORT void heddle_probe_join(struct hd_joining *joining);

static enum hd_patch_outcome find_stubs(const struct hd_patch_order *order,
                                        struct hd_joining_file *file)
{
    for (const struct kept_stubs *known = kept; known < kept + kept_count; known++) {
        if (known->shift == file->shift && known->checksum == order->checksum) {
            file->stubs = known->stubs;
            return HD_PATCHED;
        }
    }
    const enum hd_patch_outcome outcome = hd_map_stubs(order, file->shift, &file->stubs);
    if (outcome == HD_PATCHED && kept_count < MOST_KEPT)
        kept[kept_count++] = (struct kept_stubs){file->shift, order->checksum, file->stubs};
    return outcome;
}

void heddle_probe_join(struct hd_joining *joining)
{
    HD_KEEP_ERRNO;
    const struct hd_control *before = hd_attached_control();
    if (*joining->segment && before && !HD_LOAD(before->closed))
        return;
    if (*joining->segment) {
        HD_STORE(hd_call_mode, HD_CALLS_OFF);
        if (!hd_attach_anew(joining->segment))
            return;
        hd_forget_chosen_code();
        HD_STORE(hd_call_mode, HD_CALLS_UNDECIDED);
        hd_decide_call_mode();
    }
    joining->has_joined = true;
    for (struct hd_joining_file *file = joining->files; file < joining->files + joining->file_count;
         file++) {
        const struct hd_patch_order *order = hd_attach_order(file->order);
        file->outcome = order ? find_stubs(order, file) : HD_PATCH_NO_ROOM;
        if (order)
            syscall(SYS_shmdt, order);
    }
}
