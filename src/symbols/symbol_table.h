// symbol_table.h: the function symbols of a binary, by address.
#pragma once
#include "symbols/elf_file.h"

struct hd_symbol {
    uint64_t start, size;
    const char *name; // Borrowed from the ELF file.
    bool is_local, is_exported;
    bool is_resolver; // It picks the code that its name stands for.
};

/** A zeroed table is empty. */
struct hd_symbol_table {
    HD_VECTOR(struct hd_symbol) symbols;
    bool has_locals; // Some file had a full table, so no function should be missing.
};

void hd_symbol_table_add(struct hd_symbol_table *table, Elf *elf);
/** Call after the last file. Of symbols at one address it keeps the one that people know best. */
void hd_symbol_table_sort(struct hd_symbol_table *table);

/**
 * The symbol that holds `address`, or NULL. Sizes are respected. A symbol without one counts only
 * within the stretch of code, from `stretch_start` on, that the unwind tables show to be one piece.
 */
const char *hd_symbol_at(const struct hd_symbol_table *table, uint64_t address,
                         uint64_t stretch_start);

/** The function that the PLT stub at `address` leads to, or NULL. */
const char *hd_plt_target(Elf *elf, const struct hd_symbol_table *table, uint64_t address);
