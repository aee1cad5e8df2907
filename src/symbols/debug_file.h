// debug_file.h: finds the files that hold what was stripped from a binary.
#pragma once
#include "symbols/elf_file.h"

/** Folders, separated by colons, that are searched before /usr/lib/debug. */
#define HD_DEBUG_PATH_VARIABLE "HEDDLE_DEBUG_PATH"

enum hd_debug_origin { HD_NO_DEBUG_FILE, HD_USERS_DEBUG_FILE, HD_SYSTEMS_DEBUG_FILE };

/** By build id, then by .gnu_debuglink. A file that belongs to another build is passed over. */
enum hd_debug_origin hd_open_debug_file(struct hd_elf_file *debug, Elf *elf, const char *path);

/** Opens the symbols packed into .gnu_debugdata, as Fedora and RHEL ship them. */
bool hd_open_mini_debug_info(struct hd_elf_file *mini, Elf *elf);
extern const bool hd_has_mini_debug_info;
