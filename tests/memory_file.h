// memory_file.h: a run file that lives in memory, for unit tests and fuzz targets.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct memory_file {
    int fd;
    char path[32];
};

static inline struct memory_file memory_file_of(const void *bytes, size_t size)
{
    struct memory_file file = {.fd = (int)syscall(SYS_memfd_create, "run", 0)};
    if (file.fd < 0 || (size && write(file.fd, bytes, size) != (ssize_t)size))
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}
