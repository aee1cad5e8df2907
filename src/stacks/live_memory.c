#include "stacks/live_memory.h"

#include <errno.h>
#include <sys/uio.h>

bool hd_read_live(struct hd_live_memory *live, uint64_t address, size_t size)
{
    const bool has_room = HD_RESERVE(live->bytes, size);
    const struct iovec local = {live->bytes.at, size}, remote = {(void *)address, size};
    const ssize_t got = has_room ? process_vm_readv(live->tid, &local, 1, &remote, 1, 0) : 0;
    live->failure = got < 0 ? errno : 0;
    live->window = (struct hd_memory){live->bytes.at, address, HD_MAX(got, 0)};
    return got > 0;
}
