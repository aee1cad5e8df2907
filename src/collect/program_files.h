// program_files.h: the files of code that a program starts with.
#pragma once
#include "symbols/function_list.h"

struct hd_program_file {
    char *path;
    struct hd_elf_file file;
    struct hd_function_list functions;
};

struct hd_program_files {
    HD_VECTOR(struct hd_program_file) all; // The program first. Empty for a script.
    bool is_static;
    bool may_bring_more; // It can load libraries, or start other programs.
};

void hd_program_files_init(struct hd_program_files *files, const char *program);
/** The same for those that a process has loaded. */
void hd_process_files_init(struct hd_program_files *files, int pid);
void hd_program_files_deinit(struct hd_program_files *files);
/** Whether it starts with a library of that name. This reads no symbols, and so is quick. */
bool hd_program_links(const char *program, const char *library);
/** The path of a program's dynamic linker, within the file; NULL if it has none. */
const char *hd_interpreter_of(Elf *elf);
