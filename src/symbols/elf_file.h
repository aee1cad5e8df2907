// elf_file.h: an ELF file through libelf. Each thread needs a handle of its own.
#pragma once
#include "base/interner.h"

#include <gelf.h>

enum { HD_LONGEST_BUILD_ID = 64 };

struct hd_build_id {
    size_t size;
    uint8_t bytes[HD_LONGEST_BUILD_ID];
};

/** A zeroed one is closed. */
struct hd_elf_file {
    Elf *elf;
    char *image; // Owned, for a file that lives in memory.
    int owned_fd_plus_one;
};

/** The descriptor stays the caller's, and must stay open. */
bool hd_elf_open_fd(struct hd_elf_file *file, int fd);
bool hd_elf_open_path(struct hd_elf_file *file, const char *path);
/** Makes its own copy of the bytes. */
bool hd_elf_open_bytes(struct hd_elf_file *file, struct hd_bytes bytes);
void hd_elf_close(struct hd_elf_file *file);
/** What has been read so far no longer counts as this process's memory, until it is read again. */
void hd_elf_release_pages(Elf *elf);

/** The first section of that name that has contents, or NULL. */
Elf_Scn *hd_elf_section(Elf *elf, const char *name, GElf_Shdr *header);
const char *hd_elf_section_name(Elf *elf, const GElf_Shdr *header);
/** A section's contents, unpacked if need be; empty if there is none. */
struct hd_bytes hd_elf_section_bytes(Elf *elf, const char *name);
struct hd_build_id hd_elf_build_id(Elf *elf);

bool hd_build_id_equal(const struct hd_build_id *a, const struct hd_build_id *b);
struct hd_build_id_text {
    char text[2 * HD_LONGEST_BUILD_ID + 1];
} hd_build_id_text(const struct hd_build_id *id);
