// process.h: runs a helper program, with no shell in between.
#pragma once
#include "base/buffer.h"

/**
 * Returns its exit status, or -1 if it could not be run or was killed. Its stdout is appended to
 * `output`, and its stderr is dropped.
 */
int hd_run_quietly(const char *const *command, struct hd_buffer *output);
/** The same, with a descriptor for its stdin; /dev/null if that is negative. */
int hd_run_on_input(const char *const *command, int input, struct hd_buffer *output);
/** Whether Graphviz's `dot` can be run. */
bool hd_has_graphviz(void);
