// makecontext takes any number of arguments, and the others must see their true caller. So
// these wrappers leave all in place, and end in a jump.

.macro wrapper name
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    stp x29, x30, [sp, -80]!
    .cfi_def_cfa_offset 80
    .cfi_offset x29, -80
    .cfi_offset x30, -72
    mov x29, sp
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    bl hd_before_\name
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldp x29, x30, [sp], 80
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .irp name, makecontext, swapcontext, setcontext, longjmp, _longjmp, siglongjmp, __longjmp_chk
    wrapper \name
    .endr

    .section .note.GNU-stack, "", %progbits
