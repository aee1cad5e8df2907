// gcc's __fentry__ and __return__, and the same for the stubs of patched code. They run between a
// function and its caller, and so keep every register. The fast path has its four in the red zone,
// and calls nothing.
#include "probe/calls.h"

#include <cet.h>

#define XSAVE_STATE 0xe7 // x87, SSE, AVX, and the three parts of AVX-512.
#define XSAVE_SIZE 2688
#define OSXSAVE_BIT 27

.macro spill
    mov %rax, -8(%rsp)
    mov %rdx, -16(%rsp)
    mov %rcx, -24(%rsp)
    mov %rsi, -32(%rsp)
.endm

.macro unspill
    mov -8(%rsp), %rax
    mov -16(%rsp), %rdx
    mov -24(%rsp), %rcx
    mov -32(%rsp), %rsi
.endm

.macro leave_stub_hook
    mov 12(%rsp), %eax
    add $127, %al // The overflow flag.
    sahf
    unspill
    ret $HD_STUB_PUSHED
.endm

// Into %rax: where the hook returns to, or for a stub where it would.
.macro load_hook above
.if \above
    mov 16(%rsp), %rax
    inc %rax
.else
    mov (%rsp), %rax
.endif
.endm

// The event's stack pointer lies `above` the hook's. It returns, or goes on at `slow`.
.macro write_event is_exit, header_bits, above, slow
    mov hd_thread@gottpoff(%rip), %rax
    mov %fs:HD_AT_CHECKPOINT(%rax), %rsi // First: see hd_ring_with_room().
    mov %fs:(%rax), %rcx
    mov (%rcx), %rdx // A ring starts with its head.
    cmp (%rsi), %rdx
    jae \slow
.if !\is_exit
    mov \above + 8(%rsp), %rsi
    mov hd_known_callers(%rip), %rdx
    movzwl %si, %eax
    cmp (%rdx,%rax,8), %rsi
    jne .Lsignature\@
.endif
.Lwrite\@:
.if \is_exit && \above
    lea \above(%rsp), %rax
    mov %rax, HD_AT_TRAIL(%rcx)
.elseif \is_exit
    mov %rsp, HD_AT_TRAIL(%rcx)
.endif
    rdtsc
    mov $1, %esi
    xadd %rsi, (%rcx)
    shl $32, %rdx
    or %rdx, %rax
    mov %esi, %edx
    shl $32 - HD_SLOT_ORDER, %edx
    shr $32 - HD_SLOT_ORDER - 5, %edx
.if \above
    mov %rax, HD_AT_SLOTS + 8(%rcx,%rdx)
    lea \above(%rsp), %rax
    mov %eax, HD_AT_SLOTS + 2(%rcx,%rdx)
    shr $32, %rax
    mov %ax, HD_AT_SLOTS + 6(%rcx,%rdx)
.else
    mov %rsp, HD_AT_SLOTS + 2(%rcx,%rdx) // Runs on into the ticks.
    mov %rax, HD_AT_SLOTS + 8(%rcx,%rdx)
.endif
.if !\is_exit
    load_hook \above
    mov %rax, HD_AT_SLOTS + 16(%rcx,%rdx)
    lea \above(%rsp,%rax,8), %rax
    mov %rax, HD_AT_TRAIL(%rcx)
    mov \above + 8(%rsp), %rax
    mov %rax, HD_AT_SLOTS + 24(%rcx,%rdx)
.endif
    shr $HD_SLOT_ORDER, %esi
    movzbl %sil, %esi
    or $\header_bits, %esi
    mov %si, HD_AT_SLOTS(%rcx,%rdx)
    prefetchw HD_AT_SLOTS + 1024(%rcx,%rdx)
.if \above
    leave_stub_hook
.else
    unspill
    ret
.endif

.if !\is_exit
.Lsignature\@:
.if !\above
    mov (%rsp), %rax
    cmpw $HD_POP_STATIC_CHAIN, (%rax)
    je \slow
.endif
    imul $HD_CALL_MIX, HD_AT_TRAIL(%rcx), %rax
    lea \above(%rsp,%rax), %rax
    imul $HD_CALL_MIX, %rax, %rax
    add %rax, %rsi
    imul $HD_CALL_MIX, %rsi, %rsi
    mov %rsi, %rax
    shr $HD_SIGNATURE_SHIFT, %rax
    movzwl %ax, %eax
    cmp (%rdx,%rax,8), %rsi
    je .Lwrite\@
    jmp \slow
.endif
.endm

// A stub has pushed the address that it stands for, and its function's number. It may stand anywhere
// in a function, so the flags are kept too, beside that number. To an unwinder it is like a signal.
.macro stub_hook name, is_exit, header_bits
    .p2align 6
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_def_cfa_offset HD_STUB_PUSHED + 8
    .cfi_offset %rip, 8 - HD_STUB_PUSHED
    _CET_ENDBR
    spill
    lahf
    seto %al
    mov %eax, 12(%rsp)
    cmpl $HD_CALLS_OFF, hd_call_mode(%rip)
    je .Lleave\@
    mov 8(%rsp), %ecx
    mov hd_muted(%rip), %rax
    cmpb $0, (%rax,%rcx)
    jne .Lleave\@
    write_event \is_exit, \header_bits, HD_STUB_PUSHED, .Lslow\@
.Lslow\@:
    unspill
    push $HD_HOOK_OF_STUB | \is_exit
    .cfi_adjust_cfa_offset 8
    call slow_path
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    spill
.Lleave\@:
    leave_stub_hook
    .cfi_endproc
    .size \name, . - \name
.endm

.macro hook name, is_exit, header_bits
    .p2align 6
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    _CET_ENDBR
.Lstart\@:
    cmpl $HD_CALLS_ALL, hd_call_mode(%rip)
    jne .Lother_mode\@
    spill
.Lchosen\@:
    write_event \is_exit, \header_bits, 0, .Lslow\@

    .p2align 4
.Lother_mode\@:
    jg 1f
    ret
1:  cmpl $HD_CALLS_DEFERRED, hd_call_mode(%rip)
    jne 1f
    jmp *hd_next_hooks + 8 * \is_exit(%rip)
1:  spill
    cmpl $HD_CALLS_CHOSEN, hd_call_mode(%rip)
    jne .Lslow\@
    mov hd_chosen_code(%rip), %rcx
    mov (%rsp), %rsi
    mov %rsi, %rdx
    shr $HD_CODE_PAGE_ORDER, %rdx
    movzwl %dx, %eax
1:  cmp (%rcx,%rax,8), %rdx
    jne .Lnext_place\@
    shl $HD_CODE_PAGE_ORDER - 6, %eax
    mov %esi, %edx
    shr $6, %edx
    and $(1 << (HD_CODE_PAGE_ORDER - 6)) - 1, %edx
    add %edx, %eax
    mov 8 * HD_PAGE_PLACES(%rcx,%rax,8), %rax
    bt %rsi, %rax
    jc .Lchosen\@
    unspill
    ret
.Lnext_place\@:
    cmpq $0, (%rcx,%rax,8)
    je .Lslow\@
    inc %ax
    jmp 1b

.Lslow\@:
    unspill
    push $\is_exit
    .cfi_adjust_cfa_offset 8
    call slow_path
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    jz .Lstart\@
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    hook __fentry__, 0, HD_ENTER_BITS
    hook __return__, 1, HD_EXIT_BITS
    stub_hook heddle_probe_patched_entry, 0, HD_ENTER_BITS
    stub_hook heddle_probe_patched_exit, 1, HD_EXIT_BITS

// Calls hd_slow_hook() for the hook above its one argument. Sets the zero flag if that says false.
    .type slow_path, @function
slow_path:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rbx, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    .cfi_offset %rbx, -24
    and $-16, %rsp

    // %ebx becomes 0 if no vectors are saved, 1 for fxsave and 2 for xsave.
    xor %ebx, %ebx
    cmpl $HD_CALLS_UNDECIDED, hd_call_mode(%rip)
    je 1f
    cmpb $0, hd_is_visited(%rip)
    jne .Lsaved
    mov hd_thread@gottpoff(%rip), %rax
    mov %fs:HD_AT_CHECKPOINT(%rax), %rax
    cmpq $0, (%rax)
    jne .Lsaved
1:  cmpl $0, way_to_save(%rip)
    jne 1f
    mov $1, %eax
    cpuid
    shr $OSXSAVE_BIT, %ecx
    and $1, %ecx
    inc %ecx
    mov %ecx, way_to_save(%rip)
1:  mov way_to_save(%rip), %ebx
    sub $XSAVE_SIZE, %rsp
    and $-64, %rsp
    cmp $1, %ebx
    jne 1f
    fxsave64 (%rsp)
    jmp .Lsaved
1:  xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    mov %rdx, \offset(%rsp)
    .endr
    mov $XSAVE_STATE, %eax
    xsave64 (%rsp)

.Lsaved:
    lea 24(%rbp), %rdi
    mov (%rbp), %rsi
    mov 16(%rbp), %edx
    call hd_slow_hook
    mov %eax, %ecx
    cmp $1, %ebx
    jb 2f
    ja 1f
    fxrstor64 (%rsp)
    jmp 2f
1:  xor %edx, %edx
    mov $XSAVE_STATE, %eax
    xrstor64 (%rsp)
2:  test %cl, %cl
    lea -80(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbx, rbp
    pop %\register
    .endr
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbx
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size slow_path, . - slow_path

    .lcomm way_to_save, 4

    .section .note.GNU-stack, "", @progbits
