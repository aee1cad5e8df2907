// preflight.h: looks for what --calls and the triggers ask for, before an expensive run begins.
#pragma once
#include "collect/recording.h"

/**
 * Looks into the program's file and the libraries that it needs. False if something is certain to
 * be missing. If the program may yet load or start other code, the user is only warned. Without
 * `program`, it looks into the running process.
 */
bool hd_preflight(const struct hd_record_options *options, const char *program, bool *is_static,
                  struct hd_error *error);
