"""Code that Node.js compiles as it runs."""
import os

from harness import Case, each_sampler, need_tool

SCRIPT = """
function churn(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
function three() { return churn(3e6) + 1; }
function one() { return churn(1e6) + 1; }
for (let i = 0; i < 100; i++) { three(); one(); }
console.log(process.pid);
"""


class PerfMaps(Case):
    @each_sampler
    def test_node(self, sampler):
        need_tool("node")
        (self.folder / "app.js").write_text(SCRIPT)
        pid = self.record("node", "--perf-basic-prof", "--no-turbo-inlining",
                          "--interpreted-frames-native-stack", "app.js", sampler=sampler).stdout
        os.remove(f"/tmp/perf-{int(pid)}.map")
        callers = {row["caller"]: row["total"] for row in self.report("callers")["rows"]
                   if row["callee"] == "churn"}
        whole = sum(callers.values())
        self.assert_share(callers["three"] / whole, 0.75, whole / 4e6)
        self.assert_share(callers["one"] / whole, 0.25, whole / 4e6)
        totals = self.report("flat", "--focus=^churn$").column("total")
        self.assertLess(totals.get("[truncated]", 0), 0.02 * whole)

    def test_a_dump_that_is_held_back(self):
        need_tool("node")
        self.record("node", "--perf-prof", "-e", SCRIPT)
        self.assertIn("--perf-basic-prof", self.heddle("report").stderr)
