// Functions that are hard to patch, or must not be. awkward.c calls each, and checks its answers.
.macro begin name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .p2align 4
// Its loop goes back to its first instruction.
begin counts_down
    dec %edi
    jg counts_down
    mov %edi, %eax
    ret
end counts_down

    .p2align 4
// Hands its answer back in the carry flag and the overflow flag.
begin answers_in_flags
    add %esi, %edi
    ret
end answers_in_flags

    .p2align 4
begin reads_flags
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call answers_in_flags
    setc %al
    seto %ah
    movzwl %ax, %eax
    pop %rdx
    .cfi_adjust_cfa_offset -8
    ret
end reads_flags

    .p2align 4
// Passes a value in the red zone, through a tail call.
begin leaves_in_red_zone
    mov %rdi, -128(%rsp)
    mov %rdi, -8(%rsp)
    jmp finds_in_red_zone
end leaves_in_red_zone

    .p2align 4
begin finds_in_red_zone
    mov -128(%rsp), %rax
    add -8(%rsp), %rax
    ret
end finds_in_red_zone

    .p2align 4
// A conditional tail call, as clang makes them.
begin may_jump
    test %edi, %edi
    jnz counts_down
    mov $7, %eax
    ret
end may_jump

    .p2align 4
// The last case is a lone return, which only the table leads to, and no padding follows.
begin switches
    lea 3f(%rip), %rdx
    movslq (%rdx,%rdi,4), %rcx
    add %rdx, %rcx
    mov $40, %eax
    jmp *%rcx
1:  inc %eax
2:  ret
end switches
    .section .rodata
    .p2align 2
3:  .long 1b - 3b, 2b - 3b
    .text

// One byte, between two others.
begin is_tiny
    ret
end is_tiny

// Its table lies within it, and looks like instructions that return.
begin holds_data
    lea 1f(%rip), %rax
    movzbl (%rax,%rdi), %eax
    ret
1:  .byte 0x90, 0x90, 0x90, 0x90, 0x90, 0xc3
end holds_data

    .p2align 4
// It goes to a label plus a distance, which no table shows.
begin adds_to_label
    push %rbx
    .cfi_adjust_cfa_offset 8
    xor %eax, %eax
    lea 1f(%rip), %rdx
    lea (%rdx,%rdi,2), %rdx
    jmp *%rdx
1:  inc %eax
    inc %eax
    inc %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end adds_to_label

    .p2align 4
// The second way in lies within the first five bytes.
begin has_two_entries
    inc %edi
    .globl second_entry
    .type second_entry, @function
second_entry:
    lea 1(%rdi), %eax
    ret
    .size second_entry, . - second_entry
end has_two_entries

    .p2align 4
// It jumps over a prefix.
begin skips_lock
    test %esi, %esi
    jz 1f
    .byte 0xf0
1:  incl (%rdi)
    ret
end skips_lock

    .p2align 4
begin tells_return_address
    mov (%rsp), %rax
    ret
end tells_return_address

    .p2align 8
    .skip 256, 0xf4 // No padding is near the next.
// Its call must move, and yet return to its own code.
begin calls_at_once
    call tells_return_address
1:  lea calls_at_once(%rip), %rdx
    sub %rdx, %rax
    ret
end calls_at_once
    .skip 256, 0xf4

    .globl has_no_table
    .type has_no_table, @function
has_no_table:
    mov $5, %eax
    ret
    .size has_no_table, . - has_no_table

    .section .note.GNU-stack, "", @progbits
