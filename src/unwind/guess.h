// guess.h: rules for code without tables, in the order in which to try them.
#pragma once

enum hd_guess {
    HD_GUESS_NO_FRAME, // The function has put nothing on the stack.
    HD_GUESS_ONE_WORD, // It has pushed one register, or aligned the stack for a call.
    HD_GUESS_FRAME_POINTER,
    HD_GUESS_COUNT
};
