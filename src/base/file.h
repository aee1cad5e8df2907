// file.h: descriptors and paths. Failures leave their cause in errno.
#pragma once
#include "base/buffer.h"

#include <sys/types.h>

#define HD_AUTO_CLOSE HD_AUTO(hd_close_at)

/** Closes the descriptor unless it is negative, and sets it to -1. */
void hd_close_at(int *fd);
void hd_close_other_descriptors(const int *kept, size_t count);
bool hd_write_all(int fd, const void *bytes, size_t size);
/** Reads until `size` bytes or the end of the file. Returns how many, or -1. */
ssize_t hd_read_at(int fd, void *bytes, size_t size, uint64_t offset);
bool hd_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
/** A process's memory as a file, through which its code can be written too; or -1. */
int hd_open_memory(int pid);
/** Replaces the buffer's contents with a whole file. Works for /proc, whose files have no size. */
bool hd_read_file(const char *path, struct hd_buffer *contents);
/** The same for the list of a process's mappings. Returns its text, which is empty on failure. */
struct hd_bytes hd_read_maps(int pid, struct hd_buffer *text);
/** The number that a file starts with. */
bool hd_read_number(const char *path, int64_t *number);

struct hd_file_identity {
    uint64_t device, inode;
};
bool hd_identify_file(const char *path, struct hd_file_identity *identity);

const char *hd_base_name(const char *path);
bool hd_starts_with(const char *text, const char *prefix);
bool hd_ends_with(const char *text, const char *suffix);
