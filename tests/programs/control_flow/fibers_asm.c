/* Stack switches in hand-written x86-64 assembly: no library call to intercept and no unwind
 * tables. The two stacks touch each other, are small, and lie inside main's own frame; fibers hand
 * over directly to each other; a second generation of fibers then reuses both stacks, although the
 * first generation never returned from its outermost frames. */
#include "cf.h"
#include <stdint.h>

void stack_switch(void **save_sp, void *new_sp);
__asm__(".text\n.globl stack_switch\n.type stack_switch,@function\nstack_switch:\n"
        "push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp,(%rdi)\nmov %rsi,%rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\nret\n"
        ".size stack_switch,.-stack_switch\n");

enum { STEPS = 4, WORDS = 4096 /* 32 KiB */ };
static void *sp_main, *sp_fiber[2];

FN void work(void) { TICK(); }
FN void main_work(void) { TICK(); }
FN void hand_over(int me)
{
    stack_switch(&sp_fiber[me], sp_fiber[!me]);
    NO_TAIL();
}
FN void leave(int me)
{
    stack_switch(&sp_fiber[me], sp_main);
    abort();
}
FN void ping_step(void)
{
    hand_over(0);
    work();
    NO_TAIL();
}
FN void pong_step(void)
{
    work();
    hand_over(1);
    NO_TAIL();
}
FN void ping(void)
{
    for (int i = 0; i < STEPS; i++)
        ping_step();
    leave(0);
    NO_TAIL();
}
FN void pong(void)
{
    for (;;)
        pong_step();
}
FN void second_step(void)
{
    work();
    NO_TAIL();
}
FN void second_0(void)
{
    second_step();
    hand_over(0);
    abort();
}
FN void second_1(void)
{
    second_step();
    leave(1);
    NO_TAIL();
}

FN void prepare(int i, uintptr_t *top, void (*entry)(void))
{
    *--top = 0;                /* where entry's return address would be */
    *--top = (uintptr_t)entry; /* taken by the switch's ret */
    for (int r = 0; r < 6; r++)
        *--top = 0;
    sp_fiber[i] = top;
}

FN void run(void)
{
    stack_switch(&sp_main, sp_fiber[0]);
    main_work();
    NO_TAIL();
}

int main(void)
{
    _Alignas(16) uintptr_t arena[2 * WORDS];
    prepare(0, arena + WORDS, ping);
    prepare(1, arena + 2 * WORDS, pong);
    run();
    prepare(0, arena + WORDS, second_0);
    prepare(1, arena + 2 * WORDS, second_1);
    run();
    FINISH(4 + 4 + 2 + 2);
}
