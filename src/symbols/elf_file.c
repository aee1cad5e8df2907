#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((constructor)) static void start_libelf(void) { elf_version(EV_CURRENT); }

static bool accept(struct hd_elf_file *file, Elf *elf)
{
    file->elf = elf;
    if (elf && elf_kind(elf) == ELF_K_ELF)
        return true;
    hd_elf_close(file);
    return false;
}

bool hd_elf_open_fd(struct hd_elf_file *file, int fd)
{
    *file = (struct hd_elf_file){0};
    return accept(file, elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

bool hd_elf_open_path(struct hd_elf_file *file, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *file = (struct hd_elf_file){.owned_fd_plus_one = fd + 1};
    return fd >= 0 && accept(file, elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

bool hd_elf_open_bytes(struct hd_elf_file *file, struct hd_bytes bytes)
{
    *file = (struct hd_elf_file){.image = hd_copy_text(bytes.data, bytes.size)};
    return file->image && accept(file, elf_memory(file->image, bytes.size));
}

void hd_elf_close(struct hd_elf_file *file)
{
    elf_end(file->elf);
    free(file->image);
    if (file->owned_fd_plus_one)
        close(file->owned_fd_plus_one - 1);
    *file = (struct hd_elf_file){0};
}

void hd_elf_release_pages(Elf *elf)
{
    size_t size = 0;
    char *start = elf_rawfile(elf, &size), mapping[64];
    const size_t page = getpagesize();
    // libelf reads a file that it cannot map into the heap, which must not be emptied.
    snprintf(mapping, sizeof mapping, "/proc/self/map_files/%zx-%zx", (size_t)start,
             (size_t)start + (size + page - 1) / page * page);
    struct stat ignored;
    if (start && lstat(mapping, &ignored) == 0)
        madvise(start, size, MADV_DONTNEED);
}

const char *hd_elf_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *hd_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(hd_elf_section_name(elf, header), name) == 0)
            return section;
    return NULL;
}

struct hd_bytes hd_elf_section_bytes(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = hd_elf_section(elf, name, &header);
    if (!section || (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return hd_bytes_of("");
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct hd_bytes){data->d_buf, data->d_size} : hd_bytes_of("");
}

struct hd_build_id hd_elf_build_id(Elf *elf)
{
    struct hd_build_id id = {0};
    const void *bytes;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0 && size <= HD_LONGEST_BUILD_ID)
        memcpy(id.bytes, bytes, id.size = size);
    return id;
}

bool hd_build_id_equal(const struct hd_build_id *a, const struct hd_build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct hd_build_id_text hd_build_id_text(const struct hd_build_id *id)
{
    struct hd_build_id_text out = {""};
    for (size_t i = 0; i < id->size; i++)
        snprintf(out.text + 2 * i, 3, "%02x", id->bytes[i]);
    return out;
}
