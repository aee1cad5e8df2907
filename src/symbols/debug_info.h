// debug_info.h: source lines and inlined functions, from DWARF.
#pragma once
#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

/** All texts are borrowed from the debug information, and may be NULL. */
struct hd_source_frame {
    const char *name, *linkage_name;
    const char *file, *folder; // The folder applies if the file's path is relative.
    uint32_t line;
    bool is_fortran, is_julia;
};

typedef HD_VECTOR(struct hd_source_frame) hd_source_frames;

/** NULL if the file has no DWARF. */
struct hd_debug_info *hd_debug_info_open(Elf *elf);
void hd_debug_info_close(struct hd_debug_info *info);

/** The real function at an address, then each one inlined into it. None if nothing is known. */
void hd_debug_info_look_up(struct hd_debug_info *info, uint64_t address, hd_source_frames *frames);
/** Makes a frame's line the first one that a function's start has: that of its heading. */
void hd_debug_info_first_line(struct hd_debug_info *info, uint64_t start,
                              struct hd_source_frame *frame);
/** Names, each once, the bodies of OpenMP directives to which an address's unit gives no code. */
const char *hd_debug_info_take_unplaced_body(struct hd_debug_info *info, uint64_t address);

Dwarf *hd_debug_info_dwarf(const struct hd_debug_info *info);
/** The entry of the real function at an address, or NULL. */
Dwarf_Die *hd_debug_info_function(struct hd_debug_info *info, uint64_t address);
bool hd_is_fortran(Dwarf_Die *unit);
