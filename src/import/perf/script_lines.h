// script_lines.h: the lines that `perf script` prints, whichever fields it was asked for.
#pragma once
#include "base/bytes.h"

/** "name pid/tid [cpu] time: period event: rest". Texts that are absent are empty, and numbers -1.
 */
struct hd_script_heading {
    struct hd_bytes name, event, rest;
    int64_t pid, tid, time, period;
};

/** "address symbol+offset (module)". */
struct hd_script_frame {
    uint64_t address, offset;       // The second is UINT64_MAX if it is not given.
    struct hd_bytes symbol, module; // Empty if they are not known.
    bool is_inlined;
};

bool hd_parse_script_heading(struct hd_bytes line, struct hd_script_heading *heading);
bool hd_parse_script_frame(struct hd_bytes line, struct hd_script_frame *frame);
