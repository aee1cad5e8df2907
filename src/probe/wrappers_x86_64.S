// makecontext takes any number of arguments, and the others must see their true caller. So
// these wrappers leave all in place, and end in a jump.
#include <cet.h>

.macro wrapper name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    _CET_ENDBR
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call hd_before_\name
    mov %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .irp name, makecontext, swapcontext, setcontext, longjmp, _longjmp, siglongjmp, __longjmp_chk
    wrapper \name
    .endr

    .section .note.GNU-stack, "", @progbits
