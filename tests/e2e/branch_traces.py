"""A made-up CPU that prints its branches as `perf script` does, and knows its true call paths."""
import collections
import random

KERNEL = 0xffffffff81000000


class Machine:
    """Each function has 4,096 bytes. A frame is a function and the address that it returns to."""

    def __init__(self):
        self.lines, self.time, self.tid = [], 5 * 10**9, 7
        self.starts, self.truth = {}, collections.Counter()
        self.stack = [("main", 0)]

    def address(self, name, offset=0):
        base = KERNEL if name.startswith("sys_") else 0x400000
        return self.starts.setdefault(name, base + 4096 * len(self.starts)) + offset

    def place(self, address):
        name = next((name for name, start in self.starts.items() if 0 <= address - start < 4096),
                    None)
        return (f"{address:x} {name}+{address % 4096:#x} (/opt/app)" if name
                else "0 [unknown] ([unknown])")

    def stamp(self):
        self.time += 10
        return f"{self.time // 10**9}.{self.time % 10**9:09}"

    def branch(self, flags, source, target):
        self.lines.append(f" 7/{self.tid} {self.stamp()}:  1 branches:u:   {flags:<20} "
                          f"{self.place(source)} => {self.place(target)}\n")

    def here(self, offset=4000):
        return self.address(self.stack[-1][0], offset)

    def enter(self, name, returns_to):
        self.stack.append((name, returns_to))
        self.truth[";".join(name for name, _ in self.stack)] += 1

    def call(self, name, site=1):
        self.branch("call", self.here(16 * site), self.address(name))
        self.enter(name, self.here(16 * site + 5))

    def tail_call(self, name):
        self.branch("jmp", self.here(), self.address(name))
        self.enter(name, self.stack.pop()[1])

    def leave(self):
        self.branch("return", self.here(), self.stack[-1][1])
        self.stack.pop()

    def long_jump(self, depth, landing):
        self.call("longjmp", 30)
        self.branch("jmp", self.here(), landing)
        del self.stack[depth:]

    def system_call(self, is_traced):
        self.branch("syscall" if is_traced else "tr end  syscall", self.here(3000),
                    self.address("sys_read") if is_traced else 0)
        resumes_at = self.here(3002)
        self.enter("[kernel]", 0)
        if is_traced:
            self.enter("sys_read", 0)
            self.call("sys_copy")
            self.leave()
        self.branch("sysret" if is_traced else "tr strt", self.here() if is_traced else 0,
                    resumes_at)
        del self.stack[-1 - is_traced:]

    def signal(self):
        self.branch("tr end  async", self.here(3500), 0)
        self.enter("[kernel]", 0)
        self.stack.pop()
        self.branch("tr strt", 0, self.address("on_signal"))
        self.enter("on_signal", self.address("__restore_rt"))
        self.leave()
        self.enter("__restore_rt", 0)
        self.branch("tr end  syscall", self.here(7), 0)
        self.enter("[kernel]", 0)
        del self.stack[-2:]
        self.branch("tr strt", 0, self.here(3500))

    def switch(self, routine, stack, root, site):
        """To a parked stack, or to an empty one."""
        self.call(routine, site)
        self.branch("return", self.here(), stack[-1][1] if stack else self.address(root))
        self.stack = stack
        if stack:
            stack.pop()
        else:
            self.enter(root, 0)

    def lose(self):
        self.lines.append(f" instruction trace error type 1 time {self.stamp()} cpu -1 pid 7 "
                          f"tid {self.tid} ip {self.here():#x} code 7: Overflow packet\n")

    def text(self):
        return "".join(self.lines)


def random_run(seed, steps=1500):
    """Each stack parks at a place of its own, so that no resume is in doubt."""
    choose, machine = random.Random(seed), Machine()
    machine.branch("tr strt", 0, machine.address("main"))
    machine.truth["main"] = 1
    stacks = [machine.stack, [], [], []]
    landings, current = [None] * len(stacks), 0
    for _ in range(steps):
        action, stack, name = choose.randrange(20), machine.stack, f"f{choose.randrange(5)}"
        if landings[current] and len(stack) < landings[current][0]:
            landings[current] = None
        is_above_landing = len(stack) > (landings[current] or (1,))[0]
        if action < 7 and len(stack) < 12:
            machine.call(name, choose.randrange(1, 4))
        elif action < 13 and len(stack) > 1:
            machine.leave()
        elif action == 13 and is_above_landing and name != stack[-1][0]:
            machine.tail_call(name)
        elif action == 14 and not landings[current]:
            site = 100 + 20 * current + len(stack)
            landings[current] = len(stack), machine.here(16 * site + 5)
            machine.call("_setjmp", site)
            machine.leave()
        elif action == 15 and landings[current]:
            machine.long_jump(*landings[current])
        elif action == 16:
            machine.system_call(choose.random() < 0.5)
        elif action == 17:
            machine.signal()
        elif action == 18:
            before, current = current, (current + choose.randrange(1, 4)) % len(stacks)
            machine.switch("swapcontext" if seed % 2 else "hop", stacks[current],
                           f"fiber{current}", 40 + before)
    return machine
