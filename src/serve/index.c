#include "serve/index.h"

#include "base/file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_from(struct hd_index *index, uint64_t offset)
{
    index->mapped = index->file.size - offset;
    void *mapping = mmap(NULL, index->mapped, PROT_READ, MAP_SHARED, index->file.fd, (off_t)offset);
    index->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return index->mapping;
}

bool hd_index_init(struct hd_index *index, int fd, struct hd_error *error)
{
    struct stat status;
    struct hd_index_contents contents;
    *index = (struct hd_index){.file = {.fd = fd, .size = 1}};
    if (fstat(fd, &status) != 0 || hd_read_at(fd, &contents, sizeof contents,
                                              status.st_size - sizeof contents) != sizeof contents)
        return hd_fail(error, HD_SYSTEM, "cannot read the timeline's index: %m");
    index->file.size = status.st_size;
    uint64_t origin = 0;
    if (map_from(index, 0)) {
        index->file.map = index->mapping;
    } else {
        origin = contents.parts[0].offset - contents.parts[0].offset % getpagesize();
        if (!map_from(index, origin))
            return hd_fail(error, HD_SYSTEM, "cannot map the timeline's index: %m");
    }
    const void *parts[HD_PART_COUNT];
    for (size_t part = 0; part < HD_PART_COUNT; part++)
        parts[part] = (const char *)index->mapping + (contents.parts[part].offset - origin);
    index->strips = parts[HD_PART_STRIPS];
    index->is_searched = parts[HD_PART_IS_SEARCHED];
    index->looks = parts[HD_PART_LOOKS];
    index->links = parts[HD_PART_LINKS];
    index->texts = parts[HD_PART_TEXTS];
    index->rows = (struct hd_bytes){parts[HD_PART_ROWS], contents.parts[HD_PART_ROWS].size};
    index->strip_count = contents.parts[HD_PART_STRIPS].size / sizeof *index->strips;
    index->look_count = contents.parts[HD_PART_LOOKS].size / sizeof *index->looks;
    index->link_count = contents.parts[HD_PART_LINKS].size / sizeof *index->links;
    return true;
}

void hd_index_deinit(struct hd_index *index)
{
    if (index->mapping)
        munmap(index->mapping, index->mapped);
    if (index->file.size)
        close(index->file.fd);
    *index = (struct hd_index){0};
}

void hd_index_shed_pages(const struct hd_index *index)
{
    madvise(index->mapping, index->mapped, MADV_DONTNEED);
}
