#include "stacks/stubs.h"

#include <sys/shm.h>

void hd_stubs_destroy(struct hd_stubs *stubs)
{
    if (!stubs)
        return;
    if (stubs->order)
        shmdt(stubs->order);
    free(stubs->spots.at);
    free(stubs->switches.at);
    free(stubs->functions.at);
    free(stubs);
}

const struct hd_patched_function *hd_patched_function(const struct hd_stubs *stubs, uint64_t start)
{
    const size_t count = stubs ? hd_count_at_most(stubs->functions.at, stubs->functions.count,
                                                  sizeof *stubs->functions.at, start)
                               : 0;
    return count && stubs->functions.at[count - 1].start == start ? &stubs->functions.at[count - 1]
                                                                  : NULL;
}

const struct hd_door *hd_door_at(const struct hd_stubs *stubs, uint64_t address)
{
    const struct hd_door *doors = hd_order_doors(stubs->order);
    const size_t count = hd_count_at_most(doors, stubs->order->door_count, sizeof *doors, address);
    return count && doors[count - 1].address == address ? &doors[count - 1] : NULL;
}

const struct hd_stub_spot *hd_stub_spot_at(const struct hd_stubs *stubs, uint64_t offset)
{
    const size_t count =
        hd_count_at_most(stubs->spots.at, stubs->spots.count, sizeof *stubs->spots.at, offset);
    return count ? &stubs->spots.at[count - 1] : NULL;
}
