// text.h: the program's texts, as events take them.
//
// They are measured and copied without libc, whose functions may be patched: the stack would then
// have to hold a hook's frames on top of ours.
#pragma once
#include "probe/probe.h"

struct hd_piece {
    const void *bytes;
    uint32_t size;
};

typedef uint64_t __attribute__((may_alias, aligned(1))) hd_text_word;

/** Stops soon after the longest name. An aligned word never reaches into the next page. */
static inline size_t hd_text_size(const char *text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const size_t before = (uintptr_t)text % sizeof(hd_text_word);
    const char *at = text - before;
    uint64_t word = *(const hd_text_word *)at | ((UINT64_C(1) << 8 * before) - 1), ends;
    while (!(ends = (word - ones) & ~word & ones << 7)) {
        at += sizeof word;
        if (at - text > HD_LONGEST_NAME)
            return at - text;
        word = *(const hd_text_word *)at;
    }
    return at + __builtin_ctzll(ends) / 8 - text;
}

static inline void hd_copy_piece(char *to, struct hd_piece piece)
{
    const char *from = piece.bytes;
    if (piece.size < sizeof(hd_text_word)) {
        for (size_t i = 0; i < piece.size; i++)
            ((volatile char *)to)[i] = from[i];
        return;
    }
    const size_t last = piece.size - sizeof(hd_text_word);
    for (size_t i = 0; i < last; i += sizeof(hd_text_word))
        *(volatile hd_text_word *)(to + i) = *(const hd_text_word *)(from + i);
    *(hd_text_word *)(to + last) = *(const hd_text_word *)(from + last);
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
