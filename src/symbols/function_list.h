// function_list.h: the functions of a binary by name, for choosing what to trace or trigger on.
#pragma once
#include "base/buffer.h"
#include "symbols/symbol_table.h"

#define HD_ENTRY_HOOK "__fentry__"
#define HD_EXIT_HOOK "__return__"
#define HD_PROFILE_HOOK "__cyg_profile_func_enter"

/** A zeroed list is empty. */
struct hd_function_list {
    struct hd_symbol_table table;
    struct hd_elf_file debug, mini;
};

/** Takes symbols from the file, or from its debug files. `elf` must outlive the list. */
void hd_function_list_init(struct hd_function_list *list, Elf *elf, const char *path);
void hd_function_list_deinit(struct hd_function_list *list);

/** Walks the symbols that a file needs from others. It starts with only `elf` set. */
struct hd_imports {
    Elf *elf;
    const char *name;
    Elf_Scn *section;
    Elf_Data *symbols;
    size_t strings;
    int next;
};
bool hd_next_import(struct hd_imports *imports);
/** Whether a file needs a symbol from another. */
bool hd_elf_imports(Elf *elf, const char *name);
/** Of any type. */
bool hd_elf_exports(Elf *elf, const char *name, uint64_t *value);
/** Whether it was built with hooks on calls, of any kind that leads to heddle. */
bool hd_elf_has_hooks(Elf *elf);
bool hd_defines(const struct hd_function_list *list, const char *name);

/** By the linker's name, or by the one that reports show, with or without its parameters. */
bool hd_symbol_is_named(const char *symbol, const char *name);
/** A part that the compiler has moved out of a function, and that is entered by a jump. */
bool hd_symbol_is_fragment(const char *symbol);
