// Tells what a file is, by its content, and adds it to a run.
#include "base/file.h"
#include "store/content.h"
#include "store/source.h"

#include <errno.h>
#include <fcntl.h>

static bool is_run_file(const char *start, size_t size)
{
    const size_t magic_size = strlen(HD_FILE_MAGIC);
    // A chunk near the start tells that the file is ours, even if its first bytes are damaged.
    return memcmp(start, HD_FILE_MAGIC, HD_MIN(size, magic_size)) == 0 ||
           (size > sizeof(struct hd_file_header) + strlen(HD_CHUNK_MAGIC) &&
            memcmp(start + sizeof(struct hd_file_header), HD_CHUNK_MAGIC, strlen(HD_CHUNK_MAGIC)) ==
                0);
}

void hd_read_input_file(struct hd_run *run, const char *path, uint32_t file,
                        enum hd_severity if_foreign)
{
    HD_AUTO_CLOSE int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A FIFO must not hang us.
    char start[512];
    const ssize_t size = fd < 0 ? -1 : hd_read_at(fd, start, sizeof start, 0);
    if (size < 0)
        hd_run_problem(run, "unreadable", if_foreign, path, HD_NO_OFFSET, "cannot be read: %s",
                       errno == ESPIPE ? "a run must be a file, not a pipe" : strerror(errno));
    else if (size == 0)
        hd_run_problem(run, "empty", if_foreign, path, 0, "the file is empty");
    else if (is_run_file(start, size) || (hd_ends_with(path, HD_FILE_SUFFIX) && hd_holds_chunk(fd)))
        hd_source_load(run, path, file, fd);
    else
        hd_run_problem(run, "foreign", if_foreign, path, 0, HD_FOREIGN_MESSAGE,
                       hd_guess_content((struct hd_bytes){start, size}));
}
