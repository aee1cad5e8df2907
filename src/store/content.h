// content.h: what a file seems to be, for telling people why it is not read.
#pragma once
#include "base/interner.h"

#define HD_FOREIGN_MESSAGE "not a run, a profile or a trace that heddle reads: it looks like %s"
#define HD_REPEATED_MESSAGE "the file was given twice, and is counted once"

/** From its first bytes, as in "a zip archive". */
const char *hd_guess_content(struct hd_bytes start);
bool hd_is_text(struct hd_bytes start);
