// symbolizer.h: names the addresses of one binary, from all that can be found about it.
#pragma once
#include "symbols/variables.h"

/** The texts are owned. All but the name may be NULL. */
struct hd_named_frame {
    char *name, *system_name, *file;
    uint32_t line;
    bool may_be_merged; // Directives of its unit may share a body. Set for the first one only.
};

typedef HD_VECTOR(struct hd_named_frame) hd_named_frames;

void hd_named_frames_deinit(hd_named_frames *frames);

/**
 * Takes `file` over. `path` is where debug files are looked for, and names unnamed functions. With
 * `shares_node`, the system's compressed debug files give only their symbols: each collector would
 * unpack a copy of the rest, which is 20 MB for libc.
 */
struct hd_symbolizer *hd_symbolizer_create(struct hd_elf_file file, const char *path,
                                           bool shares_node);
void hd_symbolizer_destroy(struct hd_symbolizer *symbolizer);

/**
 * The frames at an address, outermost first. `function_start` comes from the unwind tables; a
 * function without a symbol is called "library+0xSTART" after it, so that it stays one entry.
 */
hd_named_frames hd_symbolize(struct hd_symbolizer *symbolizer, uint64_t address,
                             uint64_t function_start);
/**
 * One frame for a directive, named after its construct and its line, as in "task fib.c:12". Its
 * address lies in a call that it makes, or is the start of its body.
 */
hd_named_frames hd_symbolize_directive(struct hd_symbolizer *symbolizer, const char *construct,
                                       uint64_t address, uint64_t function_start);
/** One frame, named as in "tile[1][0]"; or none. */
hd_named_frames hd_symbolize_variable(struct hd_symbolizer *symbolizer,
                                      const struct hd_variable_place *place);
