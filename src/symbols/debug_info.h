// debug_info.h: source lines and inlined functions, from DWARF.
#pragma once
#include "symbols/elf_file.h"

/** All texts are borrowed from the debug information, and may be NULL. */
struct hd_source_frame {
    const char *name, *linkage_name;
    const char *file, *folder; // The folder applies if the file's path is relative.
    uint32_t line;
    bool is_fortran;
};

typedef HD_VECTOR(struct hd_source_frame) hd_source_frames;

/** NULL if the file has no DWARF. */
struct hd_debug_info *hd_debug_info_open(Elf *elf);
void hd_debug_info_close(struct hd_debug_info *info);

/** The real function at an address, then each one inlined into it. None if nothing is known. */
void hd_debug_info_look_up(struct hd_debug_info *info, uint64_t address, hd_source_frames *frames);
