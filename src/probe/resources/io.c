// The wrappers of the calls that read and write.
#include "probe/resources/resources.h"
#include "wire/ticks.h"

#include <fcntl.h>
#include <heddle.h>
#include <stdio.h>

enum { NONE = -1, USUAL_NAME = 128 };

// clang-format off
/** The name, and among the arguments a to f the descriptors that it reads and writes. */
#define TRANSFERS(X) \
    X(read, a, NONE) X(readv, a, NONE) X(pread, a, NONE) X(pread64, a, NONE) \
    X(preadv, a, NONE) X(preadv64, a, NONE) X(preadv2, a, NONE) X(preadv64v2, a, NONE) \
    X(__read_chk, a, NONE) X(__pread_chk, a, NONE) X(__pread64_chk, a, NONE) \
    X(recv, a, NONE) X(recvfrom, a, NONE) X(recvmsg, a, NONE) \
    X(__recv_chk, a, NONE) X(__recvfrom_chk, a, NONE) \
    X(write, NONE, a) X(writev, NONE, a) X(pwrite, NONE, a) X(pwrite64, NONE, a) \
    X(pwritev, NONE, a) X(pwritev64, NONE, a) X(pwritev2, NONE, a) X(pwritev64v2, NONE, a) \
    X(send, NONE, a) X(sendto, NONE, a) X(sendmsg, NONE, a) \
    X(sendfile, b, a) X(sendfile64, b, a) X(splice, a, c) X(copy_file_range, a, c)
// clang-format on
/** stdio's own calls of read and write pass no symbol, but do pass these two, from a table. */
#define STREAM_TRANSFERS(X) \
    X(_IO_file_read, ((FILE *)a)->_fileno, NONE) X(_IO_file_write, NONE, ((FILE *)a)->_fileno)
#define SYNCS(X) X(fsync) X(fdatasync)
#define ALL(X) TRANSFERS(X) SYNCS(X) STREAM_TRANSFERS(X)

#define PLACE(name, ...) OF_##name,
enum { ALL(PLACE) HOOKS };

static struct hd_hook hooks[HOOKS];
static bool uses_cpu_ticks;

/** Asked at each call, since libc opens and closes descriptors where no wrapper would see it. */
static uint32_t name_descriptor(int descriptor, char *name, size_t room)
{
    char path[32] = "/proc/self/fd/", *end = path + sizeof "/proc/self/fd/" - 1;
    for (int rest = descriptor; end++, rest /= 10;)
        continue;
    for (int rest = descriptor; *--end = (char)('0' + rest % 10), rest /= 10;)
        continue;
    const long size = syscall(SYS_readlinkat, AT_FDCWD, path, name, room);
    return size > 0 ? size : 0;
}

static void tell(struct hd_io_call call)
{
    for (size_t room = USUAL_NAME; call.descriptor >= 0; room = HD_LONGEST_NAME) {
        const struct hd_reservation reservation =
            heddle_probe_reserve(HD_EVENT_IO, sizeof call + room);
        if (!reservation.slot)
            return;
        struct hd_io_call *told = (struct hd_io_call *)hd_slot_data(reservation.slot);
        *told = call;
        told->name_size = name_descriptor(call.descriptor, (char *)(told + 1), room);
        const bool is_cut = told->name_size == USUAL_NAME && room == USUAL_NAME;
        told->kind = is_cut ? HD_IO_KINDS : call.kind; // The next one tells it.
        hd_commit(reservation, __builtin_frame_address(0));
        if (!is_cut)
            return;
    }
}

static void tell_call(uint64_t began, long moved, int source, int target,
                      enum hd_io_kind target_kind, const struct hd_call_origin *caller)
{
    if (!heddle_recording_)
        return;
    HD_KEEP_ERRNO;
    const uint64_t ticks = hd_ticks(uses_cpu_ticks) - began, bytes = moved > 0 ? moved : 0;
    const uint32_t chain = hd_chain_of(caller);
    tell((struct hd_io_call){target < 0 ? ticks : 0, bytes, chain, HD_IO_READ, source, 0});
    tell((struct hd_io_call){ticks, bytes, chain, target_kind, target, 0});
}

#define WRAPPER(name, moved, source, target, target_kind)                                     \
    static long wrap_##name(hd_word a, hd_word b, hd_word c, hd_word d, hd_word e, hd_word f) \
    {                                                                                         \
        const uint64_t began = hd_ticks(uses_cpu_ticks);                                      \
        const long result =                                                                   \
            ((__typeof__(&wrap_##name))hooks[OF_##name].original)(a, b, c, d, e, f);          \
        tell_call(began, moved, (int)(source), (int)(target), target_kind, &HD_CALL_ORIGIN);  \
        return result;                                                                        \
    }
#define TRANSFER(name, source, target) WRAPPER(name, result, source, target, HD_IO_WRITE)
#define SYNC(name) WRAPPER(name, 0, NONE, a, HD_IO_SYNC)
TRANSFERS(TRANSFER)
STREAM_TRANSFERS(TRANSFER)
SYNCS(SYNC)

/** Not all of stdio's tables have names, but nothing else in libc's data holds these addresses. */
static void rebind_streams(const struct hd_object *libc)
{
    for (size_t i = 0; i < libc->segment_count; i++) {
        const ElfW(Phdr) *segment = &libc->segments[i];
        hd_word *word = (hd_word *)((libc->base + segment->p_vaddr + 7) & -(hd_word)8),
                *end = (hd_word *)(libc->base + segment->p_vaddr + segment->p_filesz);
        for (; segment->p_type == PT_LOAD && segment->p_flags & PF_W && word + 1 <= end; word++)
            for (int id = OF__IO_file_read; id <= OF__IO_file_write; id++)
                if (*word && *word == hooks[id].original)
                    hd_overwrite(libc, word, hooks[id].wrapper);
    }
}

void hd_watch_io(const struct hd_control *control)
{
#define DESCRIBE(name, ...) hooks[OF_##name] = (struct hd_hook){#name, (hd_word)wrap_##name, 0};
    ALL(DESCRIBE)
    uses_cpu_ticks = control->uses_cpu_ticks;
    // Beneath any other wrapper. Before glibc 2.34, libpthread has some of them too.
    static const char *const libraries[] = {"libc.so", "libpthread"};
    struct hd_object libc;
    for (int id = 0; id < HOOKS; id++)
        if (hd_find_definer(hooks[id].name, libraries, &libc))
            hd_install_hook(&libc, &hooks[id]);
    hd_rebind_hooks(hooks, HOOKS);
    if (hooks[OF_write].original && hooks[OF__IO_file_write].original)
        rebind_streams(&libc);
    else
        hd_tell_unwatched("input and output were not recorded, or not all, because libc's symbols "
                          "could not be changed");
}
