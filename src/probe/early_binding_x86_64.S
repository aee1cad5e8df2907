// Linked into traced code by `heddle flags`. gcc calls __return__ through the PLT, which is bound
// only after ifunc resolvers have run, and those of target_clones are traced too. A use of its GOT
// entry makes the linker bind it early. It lies in a note, which is never collected as garbage.
    #include <cet.h>

    .section .note.heddle, "a", @note
    .balign 4
    .long 7, 4, 1
    .asciz "heddle"
    .balign 4
    .long __return__@GOTPCREL

    .section .note.GNU-stack, "", @progbits
