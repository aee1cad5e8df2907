"""Programs that break profilers behave as they do alone, and have the right regions."""
import functools

from harness import EVERYTHING, MILLISECOND, Case, hook_flags, is_built_in, need, samplers
from hazards import FOLDER, HAZARDS, LEAVE_REGIONS_OPEN, STAY_SAMPLED, build_hazard


class Hazards(Case):
    def check(self, command, sampler, flags=()):
        name, *arguments = command.split()
        program = build_hazard(name)
        (self.folder / "plugins").symlink_to(FOLDER / "plugins")
        # Older sanitizers cannot cope with the address randomisation of newer kernels.
        under = ("setarch", "-R") if "san_" in name else ()
        alone = self.command(*under, program, *arguments)
        recorded = self.record(program, *arguments, sampler=sampler, under=under, flags=flags)
        self.assertRegex(recorded.stdout, r"^ok \w+\n$")
        self.assertEqual((recorded.stdout, recorded.stderr), (alone.stdout, alone.stderr))

        expected, counts = HAZARDS[command], self.region_counts()
        varying = {path for path, count in expected.items() if count is None}
        self.assertEqual({path: count for path, count in counts.items() if path not in varying},
                         {path: count for path, count in expected.items() if path not in varying})
        regions = self.regions()
        self.assertEqual(regions.errors(), {})
        self.assertEqual(set(regions.region_problems()),
                         {"missing_end"} if name in LEAVE_REGIONS_OPEN else set())
        if command in STAY_SAMPLED:
            flat = self.report("flat", "--metric", "cpu")
            # A sanitizer's own start and end can take longer than the 50 ms that its program burns.
            least = 25 * MILLISECOND if "san_" in name else 0.4 * flat["total"]
            self.assertGreater(flat.row("burn")["total"], least)

    def check_traced(self, command):
        name, *arguments = command.split()
        (self.folder / "plugins").symlink_to(FOLDER / "plugins")
        under = ("setarch", "-R") if "san_" in name else ()
        for hooks in ("instrument",) if "clang" in name else ("fentry", "instrument"):
            program = build_hazard(name, *hook_flags(hooks)[2])
            done = self.record(program, *arguments, under=under, flags=["--calls"],
                               sampler="timer" if hooks == "instrument" else "auto")
            self.assertRegex(done.stdout + done.stderr, r"^ok \w+\n$")
            flat = self.report("flat", "--metric", "time")
            self.assertEqual(flat.errors(), {})
            self.assertIn("main", [row["name"] for row in flat["rows"]
                                   if row["kind"] == "function"])

    def check_patched(self, command):
        need(is_built_in("Patching"), "Zydis")
        name, *arguments = command.split()
        (self.folder / "plugins").symlink_to(FOLDER / "plugins")
        done = self.record(build_hazard(name), *arguments, flags=["--calls=.*"],
                           under=("setarch", "-R") if "san_" in name else (),
                           sampler=samplers()[len(command) % len(samplers())])
        self.assertRegex(done.stdout + done.stderr, r"^ok \w+\n$")
        flat = self.report("flat", "--metric", "time")
        self.assertEqual(flat.errors(), {})
        self.assertEqual("main" in flat.column("count"), "static" not in name)
        self.assertEqual([called for called, count in flat.column("count").items()
                          if count and called.startswith(("__sanitizer::", "__lsan::"))], [])

    def test_asan_under_a_script_that_sets_its_options(self):
        done = self.record("env", "ASAN_OPTIONS=detect_leaks=0", build_hazard("asan_gcc"),
                           under=("setarch", "-R"))
        self.assertEqual(done.stdout, "ok sanitized\n")


for hazard in HAZARDS:
    setattr(Hazards, f"test_{hazard.replace(' ', '_')}_with_calls",
            functools.partialmethod(Hazards.check_traced, hazard))
    setattr(Hazards, f"test_{hazard.replace(' ', '_')}_patched",
            functools.partialmethod(Hazards.check_patched, hazard))
    for kind in samplers():
        setattr(Hazards, f"test_{hazard.replace(' ', '_')}_under_{kind}",
                functools.partialmethod(Hazards.check, hazard, kind))
        setattr(Hazards, f"test_{hazard.replace(' ', '_')}_with_everything_under_{kind}",
                functools.partialmethod(Hazards.check, hazard, kind, EVERYTHING))
