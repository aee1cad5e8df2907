// makecontext takes any number of arguments, so its wrapper must leave them all in place.
#include <cet.h>

    .text
    .globl makecontext
    .type makecontext, @function
makecontext:
    .cfi_startproc
    _CET_ENDBR
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call hd_before_makecontext
    mov %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size makecontext, . - makecontext

    .section .note.GNU-stack, "", @progbits
