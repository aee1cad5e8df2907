// clock_links.h: corrects any number of clocks, from moments on them whose order is known.
#pragma once
#include "base/dict.h"
#include "store/clocks.h"

/** A zeroed one knows of none. */
struct hd_clock_links {
    struct hd_dict links;
};

/** What the one clock showed as `left` came before what the other showed as `arrived`. */
void hd_note_order(struct hd_clock_links *links, uint32_t from, int64_t left, uint32_t to,
                   int64_t arrived);
/** Gives offsets and drifts to all but the first of each linked set, and frees the links. */
void hd_fit_clocks(struct hd_clock_links *links, struct hd_clock *clocks, size_t count);
void hd_clock_links_deinit(struct hd_clock_links *links);
