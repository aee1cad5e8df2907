"""Seeded OpenMP programs, with their tasks, parents and edges worked out from the standard."""
import random

VARIABLES = 4


def dependences(siblings):
    """`siblings` are (name, {variable: access}) in order of creation."""
    edges = set()
    for variable in range(VARIABLES):
        groups = []
        for name, clauses in siblings:
            access = clauses.get(variable)
            if not access:
                continue
            if not groups or access != groups[-1][0] or access not in ("in", "mutexinoutset"):
                groups.append((access, []))
            groups[-1][1].append(name)
        for (_, earlier), (_, later) in zip(groups, groups[1:]):
            edges |= {(before, after) for before in earlier for after in later}
    return edges


class Graphs:
    """One program, whose argument chooses a graph. A task is named by the line of its directive."""

    def __init__(self, count):
        self.lines = ["#include <stdlib.h>", f"static int v[{VARIABLES}];",
                      "static volatile int sink;"]
        self.parents, self.edges = [], []
        for seed in range(count):
            self.random = random.Random(seed)
            self.parents.append({})
            self.edges.append(set())
            self.lines += [f"static void graph{seed}(void) {{", "#pragma omp parallel",
                           "#pragma omp single", "{"]
            self.add_body("implicit", 0)
            self.lines += ["}", "}"]
        table = ", ".join(f"graph{seed}" for seed in range(count))
        self.lines += ["int main(int argc, char **argv) {",
                       f"void (*graphs[])(void) = {{{table}}};", "graphs[atoi(argv[1])]();", "}"]

    def add_task(self, parent, depth):
        chosen = self.random.sample(range(VARIABLES), self.random.randrange(3))
        extra = self.random.choice(["", "", "", "", "if(0)", "untied", "final(1)", "priority(1)"])
        accesses = ["in", "in", "out", "inout", "mutexinoutset"]
        clauses = {variable: self.random.choice(accesses[:-1] if extra == "if(0)" else accesses)
                   for variable in chosen}
        text = " ".join(f"depend({access}: v[{at}])" for at, access in clauses.items())
        self.lines.append(f"#pragma omp task {text} {extra}")
        name = len(self.lines)
        self.parents[-1][name] = parent
        self.lines += ["{", f"sink = {name};"]
        # libomp by itself may hang when an untied task waits.
        if depth < 3 and extra != "untied" and self.random.random() < 0.3:
            self.add_body(name, depth + 1)
        self.lines.append("}")
        return name, clauses

    def add_body(self, parent, depth):
        siblings = []
        for _ in range(self.random.randrange(1, 5) if depth else 25):
            choice = self.random.random()
            if choice < 0.1:
                self.lines.append("#pragma omp taskwait")
            elif choice < 0.15:
                at = self.random.randrange(VARIABLES)
                self.lines.append(f"#pragma omp taskwait depend(in: v[{at}])")
            elif choice < 0.25:
                self.lines += ["#pragma omp taskgroup", "{"]
                siblings += [self.add_task(parent, depth) for _ in range(2)]
                self.lines.append("}")
            else:
                siblings.append(self.add_task(parent, depth))
        self.lines.append("#pragma omp taskwait")
        self.edges[-1] |= dependences(siblings)
