// What a generated program and its runtime share. The runtime is built without hooks.
//
// Each function tells the runtime where it is, so the program knows its own true call tree.
#pragma once
#include <setjmp.h>
#include <stdint.h>

/** A fiber, or a thread on its own stack. */
struct strand {
    uint64_t random;
    long fuel; // Calls left to make.
    int path;
    char *stack_end;
    sigjmp_buf *catcher;
};

typedef void step_fn(struct strand *strand, int depth);

// From the generated program.
extern step_fn *const functions[];
extern const int function_count, thread_count, fiber_count, lives, fuel, uses_ucontext,
    has_traced_roots;
void traced_root(void);
void traced_handler(int signal);
void traced_host(struct strand *strand);

/** Counts a visit of the function `name` under the path, and returns the path that it makes. */
int visit(int path, const char *name);
/** True once in `times`, and only while there is fuel, and stack to spare. */
int chance(struct strand *strand, int depth, unsigned times);
step_fn *any_function(struct strand *strand);

// Callbacks through frames of about 100 bytes, 20 KB and 100 KB, and through recursion.
void apply(step_fn *function, struct strand *strand, int depth);
void apply_large(step_fn *function, struct strand *strand, int depth);
void apply_huge(step_fn *function, struct strand *strand, int depth);
void apply_deep(step_fn *function, struct strand *strand, int depth);
/** Catches a jump itself, and then calls back again from further down. */
void apply_catching(step_fn *function, struct strand *strand, int depth);

/** Does nothing on a thread's own stack. */
void yield(struct strand *strand);
void raise_in(struct strand *strand);
struct strand *running_strand(void);
/** Runs one fiber until it yields. False when all are done. */
int run_next_fiber(struct strand *host);
_Noreturn void end_fiber(struct strand *strand);
