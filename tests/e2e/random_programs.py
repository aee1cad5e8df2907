"""Seeded random programs for tests/programs/random, which print their own true call trees."""
import random

PRELUDE = """#include "runtime.h"
#include <alloca.h>
#define TRACED __attribute__((noinline))
#define KEEP(x) __asm__ volatile("" : : "r"(x) : "memory")
#define ENTER() const int outer = s->path, own = s->path = visit(outer, __func__); (void)own
#define LEAVE() s->path = outer; KEEP(s)
"""

FIXED = """
TRACED void in_handler(struct strand *s) { ENTER(); LEAVE(); }
TRACED void traced_handler(int signal)
{
    struct strand *s = running_strand();
    ENTER();
    in_handler(s);
    if (s->catcher && s->random % 5 == 0)
        siglongjmp(*s->catcher, signal);
    LEAVE();
}
TRACED void traced_yield(struct strand *s) { ENTER(); yield(s); LEAVE(); }
TRACED void traced_root(void)
{
    struct strand *s = running_strand();
    ENTER();
    while (s->fuel-- > 0)
        any_function(s)(s, 0);
    end_fiber(s);
}
TRACED void traced_host(struct strand *s)
{
    ENTER();
    while (run_next_fiber(s))
        if (chance(s, 0, HOST_RESTS))
            any_function(s)(s, 2);
    LEAVE();
}
"""

FRAMES = ("", "", "char room[40]; KEEP(room);", "char room[3000]; KEEP(room);",
          "char room[70000]; KEEP(room);", "KEEP(alloca(s->random % 9000));",
          "_Alignas(64) char room[64]; KEEP(room);")


def step(choose, count, has_huge_frames):
    call = f"f{choose.randrange(count)}(s, depth + 1);"
    callers = ["apply", "apply_large", "apply_deep", "apply_catching"]
    caller = choose.choice(callers + ["apply_huge"] * has_huge_frames)
    catching = ("{ sigjmp_buf here, *before = s->catcher; s->catcher = &here;"
                f" if (!sigsetjmp(here, 1)) {call} s->catcher = before; s->path = own; }}")
    action, rarity = choose.choice((
        (call, 1), (call, 2), ("any_function(s)(s, depth + 1);", 2), (catching, 2),
        (f"{caller}(f{choose.randrange(count)}, s, depth + 1);", 2),
        (f"{caller}(any_function(s), s, depth + 1);", 3),
        ("yield(s);", 3), ("traced_yield(s);", 3), ("raise_in(s);", 12),
        ("if (s->catcher) siglongjmp(*s->catcher, 1);", 5)))
    return f"    if (chance(s, depth, {rarity})) {{ {action} }}"


def generate(seed, fuel=300):
    """The source. Only every fourth has untraced frames larger than a copy of the stack."""
    choose = random.Random(seed)
    count = choose.randint(4, 7)
    settings = {"function_count": count, "thread_count": choose.randint(1, 3), "fuel": fuel,
                "fiber_count": choose.randint(20, 60), "lives": choose.randint(1, 3),
                "uses_ucontext": seed % 3 == 0, "has_traced_roots": choose.randint(0, 1)}
    lines = [PRELUDE, f"#define HOST_RESTS {choose.choice((1, 4, 1000))}"]
    lines += [f"const int {name} = {int(value)};" for name, value in settings.items()]
    names = ", ".join(f"f{i}" for i in range(count))
    lines += [f"step_fn {names};", f"step_fn *const functions[] = {{{names}}};", FIXED]
    for i in range(count):
        lines += [f"TRACED void f{i}(struct strand *s, int depth)", "{", "    ENTER();",
                  f"    {choose.choice(FRAMES)}"]
        lines += [step(choose, count, has_huge_frames(seed)) for _ in range(choose.randint(3, 6))]
        lines += ["    LEAVE();", "}"]
    return "\n".join(lines) + "\n"


def has_huge_frames(seed):
    return seed % 4 == 3
