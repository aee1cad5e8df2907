// Puts a value in every register, calls a hook, and checks them all. Enough times to meet every
// slow path: a thread's first call, new callers, checkpoints and full rings.
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct registers {
    uint64_t general[16]; // All but the stack pointer.
    unsigned char vectors[16][32];
    long double x87;
};

/** Loads `before`, calls both hooks as a traced function would, and stores `after`. */
void traced(const struct registers *before, struct registers *after);
__asm__(".globl traced\n.type traced, @function\n"
        "traced:\n.cfi_startproc\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15, rsi\npush %\\r\n.cfi_adjust_cfa_offset 8\n.endr\n"
        ".irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\nvmovdqu 128+32*\\i(%rdi), %ymm\\i\n.endr\n"
        "fldt 640(%rdi)\n"
        ".set at, 0\n"
        ".irp r, rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15,rdi\n"
        "mov at(%rdi), %\\r\n.set at, at+8\n.endr\n"
        "call hooked\n"
        "xchg %rdi, (%rsp)\n"
        ".set at, 0\n"
        ".irp r, rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "mov %\\r, at(%rdi)\n.set at, at+8\n.endr\n"
        "popq at(%rdi)\n.cfi_adjust_cfa_offset -8\n"
        ".irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\nvmovdqu %ymm\\i, 128+32*\\i(%rdi)\n.endr\n"
        "fstpt 640(%rdi)\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\npop %\\r\n.cfi_adjust_cfa_offset -8\n.endr\n"
        "ret\n.cfi_endproc\n.size traced, .-traced\n"
        ".type hooked, @function\n"
        "hooked:\n.cfi_startproc\n"
        "call *__fentry__@GOTPCREL(%rip)\ncall *__return__@GOTPCREL(%rip)\nret\n"
        ".cfi_endproc\n.size hooked, .-hooked\n");

static void *check(void *failure)
{
    static __thread struct registers before, after;
    for (size_t i = 0; i < sizeof before.general - sizeof(uint64_t); i++)
        ((unsigned char *)before.general)[i] = i * 7 + 1;
    for (size_t i = 0; i < sizeof before.vectors; i++)
        ((unsigned char *)before.vectors)[i] = i * 13 + 5;
    before.x87 = 1.0L / 3;
    for (int i = 0; i < 1000000; i++) {
        errno = i;
        traced(&before, &after);
        if (errno != i || after.x87 != before.x87 ||
            memcmp(before.general, after.general, sizeof after.general) != 0 ||
            memcmp(before.vectors, after.vectors, sizeof after.vectors) != 0)
            return failure;
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;
    void *failed;
    if (pthread_create(&thread, NULL, check, &thread) != 0 || check(&thread) ||
        pthread_join(thread, &failed) != 0 || failed)
        return 1;
    puts("ok");
    return 0;
}
