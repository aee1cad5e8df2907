// code.h: names a profile's bare addresses, from the binaries at hand.
#pragma once
#include "import/intake.h"
#include "stacks/binaries.h"

/** Its `module` is set. It has a `fault` if there is no file. NULL for memory that is no file's. */
struct hd_binary *hd_foreign_binary(struct hd_intake *intake,
                                    const struct hd_wanted_binary *wanted);
/** `address` is the binary's own. */
uint32_t hd_locate_foreign_code(struct hd_intake *intake, struct hd_binary *binary,
                                uint64_t address);
/** The frames of that location, outermost first. Returns how many, which is at most HD_MOST_FRAMES.
 */
size_t hd_name_foreign_code(struct hd_intake *intake, struct hd_binary *binary, uint64_t address,
                            struct hd_frame *frames, uint32_t *names);
void hd_close_foreign_binaries(struct hd_intake *intake);
