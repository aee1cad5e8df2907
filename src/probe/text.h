// text.h: the program's texts, as events take them.
#pragma once
#include "probe/probe.h"

struct hd_piece {
    const void *bytes;
    uint32_t size;
};

static inline struct hd_piece hd_text_piece(const char *text)
{
    text = text ? text : "(null)";
    size_t size = strnlen(text, HD_LONGEST_NAME + 1);
    if (size > HD_LONGEST_NAME) {
        struct hd_control *control = heddle_probe_control();
        if (control)
            HD_INCREASE(control->cut_names, 1);
        // Not in the middle of a character.
        for (size = HD_LONGEST_NAME; size > HD_LONGEST_NAME - 3 && (text[size] & 0xc0) == 0x80;)
            size--;
    }
    return (struct hd_piece){text, size};
}
