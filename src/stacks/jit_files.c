// Reads jitdumps and perf maps, as far as they have been written.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "stacks/jit_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DUMP_MAGIC = 0x4a695444,
    COUNTS_TICKS = 1,
    LOAD = 0,
    MOVE,
    LINES,
    LARGEST_PART = 16 << 20,
    LONGEST_NAME = 4096,
    MAP_AT_ONCE = 64 << 10
};

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t kind, size;
    int64_t time;
};

bool hd_is_jit_dump(const char *path)
{
    struct hd_bytes name = hd_bytes_of(hd_base_name(path));
    return hd_take(&name, "jit-") && hd_take_number(&name, 10, &(uint64_t){0}) &&
           hd_begins(name, ".dump");
}

/** Anybody may have put a link or a pipe there. */
static int open_plain(const char *path, struct stat *status)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode)))
        hd_close_at(&fd);
    return fd;
}

void hd_open_jit_dump(struct hd_jit_code *jit, const char *path)
{
    struct stat status;
    const int fd = open_plain(path, &status);
    if (fd < 0)
        return;
    hd_jit_code_deinit(jit);
    jit->dump.fd_plus_one = fd + 1;
}

static uint64_t take_word(struct hd_cursor *fields)
{
    uint64_t word = 0;
    const struct hd_bytes bytes = hd_cursor_take(fields, sizeof word, "");
    memcpy(&word, bytes.data, bytes.size);
    return word;
}

static uint32_t take_text(struct hd_jit_code *jit, struct hd_cursor *fields)
{
    const size_t size = strnlen((const char *)fields->data + fields->pos, hd_cursor_left(fields));
    const struct hd_bytes text =
        hd_cursor_take(fields, HD_MIN(size + 1, hd_cursor_left(fields)), "");
    return hd_intern(&jit->texts, (struct hd_bytes){text.data, HD_MIN(size, text.size)});
}

static void take_lines(struct hd_jit_code *jit, struct hd_cursor *fields)
{
    enum {
        ALLOWANCE = 0x40
    }; // LLVM and V8 add the size of the ELF header that perf would put in front.
    jit->lines_owner = take_word(fields);
    jit->first_new_line = jit->lines.count;
    uint64_t shift = 0;
    for (uint64_t i = 0, count = take_word(fields); i < count && hd_cursor_more(fields); i++) {
        const uint64_t address = take_word(fields);
        const uint32_t line = take_word(fields);
        shift = i ? shift : address - jit->lines_owner >= ALLOWANCE ? ALLOWANCE : 0;
        HD_PUSH(jit->lines, (struct hd_jit_line){address - shift, line, take_text(jit, fields)});
    }
}

static void take_code(struct hd_jit_code *jit, uint32_t kind, struct hd_cursor *fields)
{
    take_word(fields); // Its process and thread,
    take_word(fields); // and its address once more.
    struct hd_jit_function function = {.start = take_word(fields)};
    if (kind == MOVE) {
        const struct hd_jit_function *old = hd_jit_function_at(jit, function.start);
        function = (struct hd_jit_function){take_word(fields), old ? old->size : 0,
                                            .name = old ? old->name : 0};
    } else {
        function.size = take_word(fields);
        take_word(fields); // Its number.
        function.name = take_text(jit, fields);
        function.first_line = jit->first_new_line;
        function.lines =
            jit->lines_owner == function.start ? jit->lines.count - jit->first_new_line : 0;
        jit->lines_owner = 0;
    }
    if (hd_cursor_ok(fields) && function.name)
        hd_add_jit_function(jit, function);
}

void hd_read_jit_dump(struct hd_jit_code *jit)
{
    const int fd = jit->dump.fd_plus_one - 1;
    struct dump_header file;
    struct record_header header;
    if (hd_read_at(fd, &file, sizeof file, 0) != sizeof file || file.magic != DUMP_MAGIC)
        return;
    jit->is_current = true;
    jit->dump.offset = HD_MAX(jit->dump.offset, file.size);
    while (hd_read_at(fd, &header, sizeof header, jit->dump.offset) == sizeof header &&
           header.size >= sizeof header &&
           (header.time <= jit->moment.time || file.flags & COUNTS_TICKS ||
            header.time > hd_now())) { // Or its clock is another.
        const size_t size =
            HD_MIN(header.size - sizeof header,
                   header.kind == LINES ? LARGEST_PART : LONGEST_NAME); // The code is of no use.
        if (!HD_RESERVE(jit->record, size + 1) ||
            hd_read_at(fd, jit->record.at, size, jit->dump.offset + sizeof header) != (ssize_t)size)
            return;
        struct hd_cursor fields = {jit->record.at, size, 0, &(struct hd_error){0}};
        if (header.kind == LINES)
            take_lines(jit, &fields);
        else if (header.kind == LOAD || header.kind == MOVE)
            take_code(jit, header.kind, &fields);
        jit->dump.offset += header.size;
    }
}

static void open_map(struct hd_jit_code *jit)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", jit->moment.pid);
    int fd = open_plain(path, &status);
    if (fd >= 0 && ((status.st_uid != geteuid() && status.st_uid && geteuid()) ||
                    hd_nanoseconds(status.st_mtim) < jit->moment.since ||
                    hd_nanoseconds(status.st_mtim) > jit->moment.until))
        hd_close_at(&fd);
    jit->map.fd_plus_one = fd + 1;
}

void hd_read_perf_map(struct hd_jit_code *jit)
{
    if (!jit->map.fd_plus_one)
        open_map(jit);
    for (ssize_t size = MAP_AT_ONCE;
         size == MAP_AT_ONCE && jit->map.fd_plus_one && HD_RESERVE(jit->record, MAP_AT_ONCE);) {
        size = hd_read_at(jit->map.fd_plus_one - 1, jit->record.at, MAP_AT_ONCE, jit->map.offset);
        struct hd_bytes whole = {(const char *)jit->record.at, HD_MAX(size, 0)}, unfinished;
        if (!hd_cut_last(&whole, '\n', &unfinished) && size < MAP_AT_ONCE)
            return;
        jit->map.offset += whole.size + 1;
        while (whole.size) {
            struct hd_bytes line = hd_take_until(&whole, '\n');
            struct hd_jit_function function = {0};
            if (hd_take_number(&line, 16, &function.start) &&
                hd_take_number(&line, 16, &function.size) &&
                (function.name = hd_intern(&jit->texts, hd_trimmed(line))))
                hd_add_jit_function(jit, function);
        }
    }
}
