// jit_names.h: from the names that runtimes give their compiled code to those in the source.
#pragma once
#include "base/interner.h"

/** Its texts are parts of the symbol. */
struct hd_jit_name {
    struct hd_bytes name, file;
    uint32_t line;
};

/** Knows those of Julia, V8 and Python. Any other stays as it is. */
struct hd_jit_name hd_parse_jit_name(struct hd_bytes symbol);
/** "sixty" of "julia_sixty_123", whose number differs from run to run. Empty if it is not Julia's.
 */
struct hd_bytes hd_julia_name(struct hd_bytes symbol);
