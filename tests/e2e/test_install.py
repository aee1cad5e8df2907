"""The installed tree, moved to a path with a space, as other projects use it."""
import shlex

from harness import PROGRAMS, Case, each_sampler, need_tool, samplers

PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(heddle 0.1 REQUIRED)
foreach(kind heddle static)
    add_executable(with_${{kind}} "{PROGRAMS}/regions.c")
    target_link_libraries(with_${{kind}} heddle::${{kind}} pthread)
endforeach()
"""


class Installed(Case):
    def setUp(self):
        super().setUp()
        self.prefix = self.install().rename(self.folder / "moved here")
        self.env["TMPDIR"] = str(self.folder)

    def assert_records(self, program, sampler):
        done = self.command(self.prefix / "bin" / "heddle", "record", "-q", "--force", "-o",
                            self.run_folder, "--sampler", sampler, program, "phases")
        self.assertEqual(done.stderr, "")
        self.assertEqual(self.region_counts()["main;solve"], 3)
        self.assertIn("solve", self.report("flat").column("total"))

    @each_sampler
    def test_pkg_config(self, sampler):
        need_tool("pkg-config")
        self.env["PKG_CONFIG_PATH"] = str(next(self.prefix.rglob("pkgconfig")))
        flags = self.command("pkg-config", "--cflags", "--libs", "heddle").stdout
        self.command("cc", "-pthread", PROGRAMS / "regions.c", "-o", "user", *shlex.split(flags))
        self.command("./user", "mistakes")
        self.assert_records("./user", sampler)

    def test_find_package(self):
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.command("cmake", "-S", ".", "-B", "user", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.command("cmake", "--build", "user")
        for program in ("user/with_heddle", "user/with_static"):
            self.assert_records(program, samplers()[0])  # `auto` may have a note to print.

    def test_the_header_is_clean_in_old_and_new_dialects(self):
        (self.folder / "user.c").write_text(
            '#include <heddle.h>\nint main(void) { HEDDLE_SCOPE("a"); HEDDLE_SCOPE("b");\n'
            'heddle_counter("c", 1); heddle_label("k", 0); heddle_pause(); return 0; }\n')
        for compiler in ("gcc", "clang"):
            need_tool(compiler)
            for language, standard in (("c", "c99"), ("c", "c17"), ("c++", "c++98"),
                                       ("c++", "c++20")):
                for switch in ("-UHEDDLE_DISABLE", "-DHEDDLE_DISABLE"):
                    self.command(compiler, f"-x{language}", f"-std={standard}", "-Wall", "-Wextra",
                                 "-Wshadow", "-pedantic", "-Werror", switch, "-fsyntax-only",
                                 f"-I{self.prefix}/include", "user.c")

    def test_missing_probes_are_named(self):
        next(self.prefix.rglob("libheddle-timer.so")).unlink()
        heddle = self.prefix / "bin" / "heddle"
        self.assertIn("libheddle-timer.so is missing",
                      self.command(heddle, "record", "true", status=125).stderr)
        self.assertIn("cannot record here", self.command(heddle, "doctor", status=1).stdout)
