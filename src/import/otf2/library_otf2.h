// library_otf2.h: what the files that call libotf2 share.
#pragma once
#include <otf2/otf2.h>

/** One that prints nothing. NULL if the anchor cannot be read. */
OTF2_Reader *hd_open_otf2_anchor(const char *anchor);
