// For builds without liblzma.
#include "symbols/debug_file.h"

const bool hd_has_mini_debug_info = false;

bool hd_open_mini_debug_info(struct hd_elf_file *mini, Elf *elf)
{
    (void)mini;
    (void)elf;
    return false;
}
