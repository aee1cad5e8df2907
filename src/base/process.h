// process.h: runs a helper program, with no shell in between.
#pragma once
#include "base/buffer.h"

/**
 * Returns its exit status, or -1 if it could not be run or was killed. Its stdout is appended to
 * `output`, and its stderr is dropped.
 */
int hd_run_quietly(const char *const *command, struct hd_buffer *output);
