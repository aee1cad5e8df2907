"""From addresses to names: languages, stripped files and separate debug files."""
import os
import re
import shutil

from harness import (BUILD, LINK_HEDDLE, PROGRAMS, Case, build, each_sampler, has_perf, need,
                     need_tool)


class Languages(Case):
    def test_cpp(self):
        for compiler in ("g++", "clang++"):
            with self.subTest(compiler):
                self.record(build("names/shapes.cpp", *LINK_HEDDLE, compiler=compiler))
                tree, grid = self.report("tree"), "shapes::Grid<float>::"
                self.assertGreater(tree.share_through("main", f"{grid}sweep(int) const",
                                                      f"{grid}touch() const"), 0.35)
                self.assertGreater(tree.share_through("main", f"{grid}sweep(double) const"), 0.35)
                self.assertEqual(self.region_counts(),
                                 {"outer": 1, "outer;throws": 1, "outer;catches": 1})

    def test_fortran(self):
        self.record(build("names/heat.f90", "-O0", compiler="gfortran"))
        self.assertGreater(self.report("tree").share_through("heat", "outside", "physics::diffuse"),
                           0.7)

    def test_rust(self):
        need("libiberty): yes" in self.heddle("--version").stdout, "a build with libiberty")
        for scheme in ((), ("-Csymbol-mangling-version=v0",)):
            with self.subTest(scheme):
                self.record(build("names/orbit.rs", *scheme, compiler="rustc"))
                hottest = next(row["name"] for row in self.report("flat")["rows"]
                               if row["name"] != "[unsampled]")  # Lost samples are there.
                self.assertRegex(hottest, r"^<?orbit::sky::Planet>?::advance$")

    def test_go(self):
        need(has_perf(), "perf_event, since Go programs are static")
        need_tool("go")
        self.env["GOCACHE"] = str(BUILD / "go-cache")
        self.command("go", "build", PROGRAMS / "names" / "spin.go")
        self.record("./spin")
        tree = self.report("tree")
        self.assertGreater(tree.share_through("main.spin"), 0.8)
        self.assertLess(tree.share_through("[truncated]"), 0.2)


class StrippedFiles(Case):
    def setUp(self):
        super().setUp()
        self.prepare()

    def prepare(self, *flags):
        self.original = build("sampling/split.c", *flags)
        self.program = self.folder / "split"
        self.command("objcopy", "--only-keep-debug", self.original, "split.debug")
        self.command("strip", "-o", self.program, self.original)

    def names(self):
        self.record(self.program, 1, 210)  # Passes of 20 ms would keep in step with the timer.
        return {row["name"] for row in self.report("flat")["rows"] if row["module"] == "split"}

    def test_each_unnamed_function_is_one_entry(self):
        listing = self.command("nm", self.original).stdout
        starts = {name: int(start, 16) for start, name in re.findall(r"(\w+) [tT] (\w+)", listing)}
        names = self.names()
        for function in ("worker", "sixty", "sixty_inner", "shared_leaf", "thirty", "ten"):
            self.assertIn(f"split+{starts[function]:#x}", names)
        tree = self.report("tree")
        self.assert_share(tree.share_through(f"split+{starts['shared_leaf']:#x}"), 0.7, 50)

    def test_debug_link(self):
        for flags in ((), ("-Wl,--build-id=none",)):
            with self.subTest(flags):
                self.prepare(*flags)
                self.command("objcopy", "--add-gnu-debuglink=split.debug", self.program)
                self.assertLessEqual({"sixty", "inlined_outer"}, self.names())
                self.command("objcopy", "--only-keep-debug",
                             build("sampling/split.c", "-O1", *flags), "split.debug")
                self.assertNotIn("sixty", self.names(), "another build's names were used")

    def test_build_id(self):
        [build_id] = re.findall(r"Build ID: (\w+)", self.command("readelf", "-n", "split").stdout)
        folder = self.folder / "debug" / ".build-id" / build_id[:2]
        folder.mkdir(parents=True)
        self.command("objcopy", "--compress-debug-sections", "split.debug",
                     folder / f"{build_id[2:]}.debug")
        self.assertNotIn("sixty", self.names())
        self.env["HEDDLE_DEBUG_PATH"] = f"/nowhere:{self.folder}/debug"
        self.assertLessEqual({"sixty", "inlined_outer"}, self.names())

    def test_mini_debug_info(self):
        need("liblzma): yes" in self.heddle("--version").stdout, "a build with liblzma")
        need_tool("xz")
        self.command("objcopy", "--strip-debug", "split.debug", "mini")
        self.command("xz", "mini")
        self.command("objcopy", "--add-section", ".gnu_debugdata=mini.xz", self.program)
        self.assertIn("sixty", self.names())


class ChangingFiles(Case):
    def test_names_are_stored_in_the_run(self):
        program = shutil.copy(build("sampling/split.c"), self.folder)
        self.record(program, 1, 100)
        os.unlink(program)
        self.assertIn("inlined_outer", self.report("flat").column("total"))

    @each_sampler
    def test_two_programs_at_one_path(self, sampler):
        script = (f"cp {build('sampling/split.c')} p && ./p 1 150 && rm p && "
                  f"cp {build('stacks.c')} p && ./p realigned && rm p")
        self.record("sh", "-c", script, sampler=sampler)
        tree = self.report("tree")
        self.assertAlmostEqual(tree.share_through("worker"), 0.5, delta=0.12)
        self.assertAlmostEqual(tree.share_through("main", "realigned"), 0.5, delta=0.12)
