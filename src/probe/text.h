// text.h: the program's texts, as events take them.
//
// They are measured and copied without libc, whose functions may be patched: the stack would then
// have to hold a hook's frames on top of ours.
#pragma once
#include "probe/cpu.h"
#include "probe/probe.h"

struct hd_piece {
    const void *bytes;
    uint32_t size;
};

static inline void hd_copy_piece(char *to, struct hd_piece piece)
{
    typedef char __attribute__((vector_size(16), may_alias, aligned(1))) part;
    const char *from = piece.bytes;
    if (piece.size < sizeof(part)) {
        for (size_t i = 0; i < piece.size; i++)
            ((volatile char *)to)[i] = from[i];
        return;
    }
    const size_t last = piece.size - sizeof(part);
    for (size_t i = 0; i < last; i += sizeof(part))
        *(volatile part *)(to + i) = *(const part *)(from + i);
    *(part *)(to + last) = *(const part *)(from + last);
}

static inline struct hd_piece hd_text_piece(const char *text)
{
    text = text ? text : "(null)";
    size_t size = hd_text_size(text);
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
