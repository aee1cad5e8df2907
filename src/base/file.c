#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void hd_close_at(int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void hd_close_other_descriptors(const int *kept, size_t count)
{
    HD_AUTO_VECTOR HD_VECTOR(int) open_ones = {0};
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            HD_PUSH(open_ones, (int)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    for (int fd = 0; !folder && fd < 1024; fd++)
        HD_PUSH(open_ones, fd);
    HD_EACH(fd, open_ones) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == *fd;
        if (!keep)
            close(*fd);
    }
}

bool hd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += HD_MAX(written, 0);
    }
    return true;
}

ssize_t hd_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += HD_MAX(got, 0);
    }
    return (ssize_t)done;
}

bool hd_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

int hd_open_memory(int pid)
{
    HD_AUTO_FREE char *path = hd_format("/proc/%d/mem", pid);
    return path ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

bool hd_read_file(const char *path, struct hd_buffer *contents)
{
    contents->count = 0;
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && HD_RESERVE(*contents, contents->count + 4096)) {
        const ssize_t got =
            read(fd, contents->at + contents->count, contents->capacity - contents->count);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            break;
        contents->count += HD_MAX(got, 0);
    }
    return false;
}

struct hd_bytes hd_read_maps(int pid, struct hd_buffer *text)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    return hd_read_file(path, text) && *hd_buffer_text(text) ? hd_buffer_bytes(text)
                                                             : hd_bytes_of("");
}

bool hd_read_number(const char *path, int64_t *number)
{
    char text[32] = "", *end;
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return false;
    *number = strtoll(text, &end, 10);
    return end != text;
}

const char *hd_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool hd_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool hd_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool hd_identify_file(const char *path, struct hd_file_identity *identity)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *identity = (struct hd_file_identity){status.st_dev, status.st_ino};
    return true;
}
