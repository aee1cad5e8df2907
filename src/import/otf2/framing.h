// framing.h: how many whole records a file of an OTF2 archive has.
//
// libotf2 reads on past the end of a cut file, into whatever its buffer held before. So it is asked
// for no more records than are counted here. It also believes the length of any list.
#pragma once
#include "base/cursor.h"

struct hd_otf2_framing {
    enum hd_otf2_ending {
        HD_OTF2_GOES_ON,
        HD_OTF2_WHOLE,
        HD_OTF2_MISSING,
        HD_OTF2_UNREADABLE,
        HD_OTF2_EMPTY,
        HD_OTF2_CUT,
        HD_OTF2_DAMAGED,
    } ending;
    int cause;        // An errno, if it is unreadable.
    uint64_t records; // Time stamps and lists of attributes are parts of events.
    uint64_t offset;  // Where the last of them ends.
};

struct hd_otf2_layout {
    uint64_t chunk_size;
    enum hd_otf2_content {
        HD_OTF2_SHARED_DEFINITIONS,
        HD_OTF2_OWN_DEFINITIONS,
        HD_OTF2_EVENTS
    } content;
};

/** Adds the chunk that begins at `start`. If it is short, the file ends there. */
void hd_frame_otf2_chunk(struct hd_otf2_framing *framing, struct hd_otf2_layout layout,
                         uint64_t start, struct hd_bytes chunk);
struct hd_otf2_framing hd_frame_otf2_file(const char *path, struct hd_otf2_layout layout);
/** Whether it is long enough for the properties that it counts. */
bool hd_otf2_anchor_has_room(struct hd_bytes anchor);
