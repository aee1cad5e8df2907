// jit_folder.h: where Julia is to tell of the code that it compiles.
//
// Its name comes from the recording's secret, so nobody else can have made it.
#pragma once
#include <stdbool.h>
#include <stdint.h>

/** LLVM would make one that the user's group can read. */
void hd_make_jit_folder(uint64_t cookie);
/** Sets the variables in this process, unless the user has. False when memory runs out. */
bool hd_ask_for_jit_dumps(uint64_t cookie);
/** For one that has been opened. One outside the folder is the user's, and stays. */
void hd_remove_jit_dump(uint64_t cookie, const char *path);
void hd_remove_jit_folder(uint64_t cookie);
