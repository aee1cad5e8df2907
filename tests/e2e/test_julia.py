"""Julia, recorded from outside and profiled from within. JULIA names another one to test."""
import os
import re
import shutil

from harness import PROGRAMS, SOURCE, Case, each_sampler, need

JULIA = (os.environ.get("JULIA") or shutil.which(SOURCE / "build-julia/bin/julia")
         or shutil.which("julia"))
# One of its libraries asks for that, which glibc 2.41 grants only if told to.
EXECUTABLE_STACK = {"GLIBC_TUNABLES": "glibc.rtld.execstack=2"}
SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}


class JuliaCase(Case):
    def setUp(self):
        super().setUp()
        need(JULIA, "Julia (scripts/install-julia)")
        self.env.update(EXECUTABLE_STACK, JULIA_DEPOT_PATH=f"{self.folder}/depot:",
                        HOME=str(self.folder))

    def assert_shares(self, totals):
        whole = sum(totals.values())
        for name, share in SHARES.items():
            self.assert_share(totals[name] / whole, share, whole / 4e6)

    def assert_no_caller_is_skipped(self, inputs=None):
        rows = self.report("callers", "--no-inlines", inputs=inputs)["rows"]
        calls = {(row["caller"].partition("(")[0], row["callee"].partition("(")[0]) for row in rows}
        self.assertEqual({call for call in calls if call[1] in ("inner", "middle")},
                         {("outer", "middle"), ("middle", "inner")})


class Recorded(JuliaCase):
    def assert_hot(self, sampler, *words):
        self.record(JULIA, *words, sampler=sampler)
        flat = self.report("flat")
        totals = flat.column("total")
        self.assert_shares({name: totals[name] for name in SHARES})
        self.assertLess(totals.get("[truncated]", 0), 0.02 * flat["total"])
        self.assertEqual([name for name in totals if re.match(r"julia_.*_\d+$", name)], [])
        self.assertEqual(flat.errors(), {})

    @each_sampler
    def test_names_shares_and_lines(self, sampler):
        self.assert_hot(sampler, PROGRAMS / "hot.jl", 600)
        rows = self.report("source", "--function=^sixty$")["rows"]
        self.assertIn("sixty(rounds, x) =", max(rows, key=lambda row: row["total"])["text"])
        self.assertFalse((self.folder / ".debug").exists())

    @each_sampler
    def test_stacks_of_tasks(self, sampler):
        self.assert_hot(sampler, "-t2", PROGRAMS / "hot.jl", 600, "tasks")

    def test_samples_in_prologues_and_epilogues(self):
        self.record(JULIA, "-e",
                    f'include("{PROGRAMS}/tiny_calls.jl"); tiny_calls(10^8); sleep(0.5)')
        self.assert_no_caller_is_skipped()


class Module(JuliaCase):
    def test_it_from_an_installed_tree(self):
        prefix = self.install()
        folder = self.command(prefix / "bin/heddle", "flags", "julia").stdout.strip()
        self.env["JULIA_LOAD_PATH"] = f"{folder}:"
        said = self.command(JULIA, "-t2", PROGRAMS / "uses_heddle.jl").stdout
        self.assertRegex(said, r"(?s)% compilation, .* allocations of .*\[compilation\]")

        def totals(name, *flags):
            report = self.report("flat", *flags, inputs=[name])
            self.assertEqual(report.problems(), {})
            return report.column("total")

        hot = totals("hot")
        self.assert_shares({name: hot[f"{name}(::Int64, ::UInt64)"] for name in SHARES})
        self.assertLessEqual({"shared_leaf(::Int64, ::UInt64)", "shared_leaf(::Int64, ::Float64)",
                              "@heddle"}, set(hot))
        self.assertLess(hot.get("[truncated]", 0), 0.02 * hot["@heddle"])
        tasks = self.report("flat", "--focus=^sixty", "--by=label:task", inputs=["tasks"])["rows"]
        self.assertEqual(len({row["by"]["label:task"] for row in tasks}), 2)
        self.assertEqual(totals("boxes", "--metric=alloc_count")["boxes(::Int64)"], 500)
        if " 1.10" not in self.command(JULIA, "--version").stdout:  # It does not know the type.
            self.assertEqual(totals("boxes", "--metric=alloc_bytes", "--where=type=Box")["@heddle"],
                             500 * 16)
        self.assertIn("[garbage collection]", totals("collecting"))
        self.assertIn("throw_often(::Int64)", totals("throwing"))
        self.assertIn("drive(::Int64)", totals("failing"))
        self.assertIn("descend(::Int64)", (self.folder / "viewed").read_text())
        self.assert_no_caller_is_skipped(["tiny"])
        package = totals("package", "--where=phase=running")
        self.assertLess(package.get("[truncated]", 0), 0.05 * package["@heddle"])
        deep = self.report("flat", "--focus=^drive", inputs=["deep"])["total"]
        self.assertLess(totals("deep").get("[heddle]", 0), 0.15 * deep)
