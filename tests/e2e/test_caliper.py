"""Programs that are written for Caliper, on heddle's stand-in."""
import os
import shlex

from caliper_harness import (COUNTED, LINK_CALIPER, SOLVER, STAND_IN, CaliperCase, annotated,
                             column, tables)
from harness import (PROGRAMS, SOURCE, build, has_perf, need, need_tool, regions_program,
                     wait_until)
from mpi_harness import each_mpi

CLASSES = {"solve": 1, "solve;steps": 4, "solve;steps;attempt": 3, "solve;steps;recover": 3}


class Reports(CaliperCase):
    def test_the_layout_and_its_sums(self):
        done = self.configured("runtime-report,runtime-report(calc.inclusive)", annotated(),
                               "solver")
        lines = done.stderr.splitlines()
        self.assertEqual(lines[0], "Path           Min time/rank Max time/rank Avg time/rank "
                         "Time %    ")
        self.assertRegex(lines[1], r"^main {16}(0\.\d{6} {6}){2}0\.\d{6} [ \d]\d\.\d{6} $")
        own, whole = (column(table, "Avg time/rank") for table in tables(done.stderr))
        self.assertEqual([*own], [*SOLVER])
        self.assertGreater(own["main;steps;matvec"], 0.039)
        self.assertAlmostEqual(whole["main"], sum(own.values()), delta=1e-5)

    def test_the_columns_of_options_come_as_they_were_given(self):
        table = self.table("io.bytes,runtime-report(aggregate_across_ranks=false,mem.highwatermark)"
                           ",region.stats,region.count", annotated(), "resources")
        self.assertEqual([*table["grow"]], [
            "Time (E)", "Time (I)", "Time % (E)", "Time % (I)", "Mem HWM MB", "Bytes written",
            "Visits", "Nsec/visit (min)", "Nsec/visit (avg)", "Nsec/visit (max)", "Calls"])
        self.assertEqual(column(table, "Bytes written"), {"grow;save": 1234})
        self.assertEqual(column(table, "Mem HWM MB")["grow"], 8)

    def test_filters(self):
        for option, left in (('exclude_regions="startswith(ma),dot"',
                              {"main;setup", "main;setup;café, a=b", "main;steps"}),
                             ("include_regions=dot", {"main;steps;dot"}),
                             ("include_branches=setup", {"main;setup", "main;setup;café, a=b"}),
                             ("level=phase", {"main;setup"})):
            with self.subTest(option):
                self.assertEqual(column(self.table(f"{COUNTED},{option}", annotated(), "solver")),
                                 {path: SOLVER[path] for path in left})

    def test_files_that_read_back(self):
        self.configured("runtime-profile(region.count),spot(output=spot.cali),metadata(who=me),"
                        "hatchet-region-profile(output.format=json-split,region.count),"
                        "event-trace(output=deep/%problem.size%.cali)", annotated(), "solver")
        for name in ("region_profile.cali", "region_profile.json", "spot.cali", "deep/64.cali"):
            tree = self.report("tree", inputs=[name])
            self.assertEqual(tree.problems(), {})
            self.assertEqual(tree.visits(), {**SOLVER, "main;steps": 1 if "deep" in name else 5})
            self.assertEqual(tree["run"]["metadata"]["who"], "me")

    def test_samples(self):
        need(has_perf(), "perf_event")
        done = self.configured("sample-report(source.function=false),sample-profile,"
                               "sample.frequency=2000", annotated(), "solver")
        self.assertGreater(column(*tables(done.stderr), "Time %")["main;steps;matvec"], 60)
        stacks = self.report("tree", inputs=["sample_profile.cali"])
        self.assertGreater(stacks.share_through("work", "burn"), 0.7)

    def test_loops(self):
        done = self.configured("loop-report(iteration_interval=2)", annotated(), "solver")
        self.assertRegex(done.stdout, r"(?s)Loop summary:.*\nsteps +4 +0\.\d+.*"
                         r"Iteration summary \(steps\):.*\n +0 +2 .*\n +2 +2 ")

    def test_a_crossed_end_costs_one_warning(self):
        done = self.configured(COUNTED, annotated(), "crossed")
        self.assertEqual(column(*tables(done.stderr)), {"a": 1, "a;b": 1, "later": 3})
        self.assertEqual(done.stderr.count("heddle:"), 1)

    def test_a_wrong_config_is_named_and_the_program_runs(self):
        for config, message in (
                ("runtime-reprot", "Unknown config or parameter: runtime-reprot (the nearest is "
                 "runtime-report)"),
                ("spot(outptu=a)", "Unknown option: outptu (the nearest is output)"),
                ("runtime-report,calc.inclusive=maybe", 'Invalid value "maybe" for calc.inclusive'),
                ("spot,output=", 'Expected value after "output="')):
            self.assertEqual(self.configured(config, annotated(), "solver").stderr,
                             f"== CALIPER: CALI_CONFIG: error: {message}\n")

    def test_what_is_not_acted_on_says_so_once(self):
        said = self.configured(f"{COUNTED},mem.pages", annotated(), "declined").stderr
        self.assertEqual([said.count(what) for what in ("mem.pages", "data tracker", "heddle:")],
                         [1, 1, 2])
        self.assertEqual(column(*tables(said)), {"step": 3})

    def test_a_report_that_cannot_be_written_leaves_the_run(self):
        self.env["CALI_CONFIG"] = "runtime-report,output=/dev/full"
        said = self.command(annotated(), "solver").stderr
        self.assertIn("cannot write to '/dev/full'", said)
        visits = self.report("tree", inputs=said.split()[-1:]).visits()
        self.assertEqual(visits["main;steps;dot"], 4)


class Starting(CaliperCase):
    def test_the_program_sees_no_child(self):
        self.assertEqual(column(self.table(COUNTED, annotated(), "childless")), {"main": 1})

    def test_the_report_is_there_when_the_program_has_ended(self):
        done = self.configured(f"{COUNTED},output=report", "sh", "-c", '"$0" solver; cat report',
                               annotated())
        self.assertEqual(column(*tables(done.stdout)), SOLVER)

    def linked_to_another(self, extra=""):
        """With DT_RPATH, to a Caliper that records nothing."""
        (self.folder / "other.c").write_text(
            "void cali_begin_region(void) {} void cali_end_region(void) {} void cali_odd(void) {}")
        (self.folder / "user.c").write_text(
            '#include <caliper/cali.h>\nvoid cali_odd(void);\n'
            f'int main(void) {{ CALI_WRAP_STATEMENT("step", {extra}) }}')
        self.command("cc", "-shared", "-Wl,-soname,libcaliper.so.2", "other.c", "-o",
                     "libcaliper.so.2")
        self.command("cc", f"-I{SOURCE}/include", "user.c", "libcaliper.so.2", "-o", "user",
                     f"-Wl,--disable-new-dtags,-rpath,{self.folder}")
        return "./user"

    def test_preloaded_through_a_shell(self):
        table = self.table(COUNTED, "env", f"LD_PRELOAD={STAND_IN}/libcaliper.so.2", "sh", "-c",
                           f"{self.linked_to_another()}; true")
        self.assertEqual(column(table), {"step": 1})

    def test_a_program_that_needs_more_than_we_have_keeps_its_own(self):
        done = self.configured(COUNTED, "env", f"LD_PRELOAD=libm.so.6 {STAND_IN}/libcaliper.so.2",
                               self.linked_to_another("cali_odd()"))
        self.assertEqual(done.stderr, "heddle: the program calls cali_odd, which heddle's Caliper "
                         "lacks, so it runs on its own Caliper\n")

    def test_record_takes_the_place_of_another_caliper(self):
        self.assertEqual(self.record(self.linked_to_another()).stderr, "")
        self.assertEqual(self.region_counts(), {"step": 1})
        self.assertIn("it calls cali_odd", self.record(self.linked_to_another("cali_odd()")).stderr)

    def test_attributes_are_labels(self):
        self.record(annotated(), "attributes")
        self.assertEqual(self.region_counts(), {"7": 1, "7;smooth": 3})
        self.assertEqual(self.counts_by("mesh", "smooth"), {"fine": 1, "coarse": 2})
        self.record(annotated(), "solver")
        self.assertEqual(self.counts_by("iteration#steps", "dot"), {str(i): 1 for i in range(4)})

    def counts_by(self, label, name):
        rows = self.report("flat", "--metric", "time", "--by", f"label:{label}")["rows"]
        return {row["by"][f"label:{label}"]: row["count"] for row in rows if row["name"] == name}

    def test_heddles_own_api_without_a_launcher(self):
        self.env["HEDDLE_RECORD"] = f"--quiet -o {self.run_folder}"
        self.assertEqual(self.command(regions_program(), "phases").stderr, "")
        self.assertEqual(self.region_counts()["main;solve"], 3)
        self.env["HEDDLE_RECORD"] = "--heap"
        self.assertIn("need `heddle record`", self.command(regions_program(), "phases").stderr)


class Languages(CaliperCase):
    def test_a_manager_measures_while_it_is_started(self):
        done = self.command(annotated(), "manager", COUNTED)
        self.assertEqual(column(*tables(done.stdout)), {"measured": 2})
        self.assertTrue(done.stdout.endswith(" \nflushed\n"))
        self.assertEqual(self.command(annotated(), "manager", "spto").stdout,
                         "Unknown config or parameter: spto (the nearest is spot)\nflushed\n")

    def test_cpp(self):
        for compiler in ("g++", "clang++"):
            program = build("caliper/classes.cpp", "-Wall", "-Wextra", "-Werror", *LINK_CALIPER,
                            compiler=compiler)
            self.assertEqual(column(self.table("", program, COUNTED)), CLASSES)
            self.assertIn("the nearest is spot)\n", self.command(program, "spto").stdout)

    def test_fortran(self):
        need_tool("gfortran")
        self.command("gfortran", SOURCE / "include/caliper/caliper_mod.f90",
                     PROGRAMS / "caliper/module.f90", *LINK_CALIPER)
        done = self.command("./a.out")
        self.assertIn("the nearest is runtime-report", done.stdout)
        self.assertEqual(column(*tables(done.stderr)),
                         {"main": 1, "main;step": 3, "main;first": 1, "main;second": 1})
        # Caliper has the module's code in its library, and so must we.
        (self.folder / "bare.f90").write_text(
            "use caliper_mod\ncall cali_begin_region('step  ')\n"
            "call cali_end_region('step')\nend\n")
        self.command("gfortran", "bare.f90", *LINK_CALIPER)
        self.assertEqual(column(self.table(COUNTED, "./a.out")), {"step": 1})

    def test_the_installed_packages(self):
        package = next(self.install().rename(self.folder / "moved").rglob("caliper.pc")).parent
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.16)\nproject(user C)\n"
            "find_package(caliper 2.10 REQUIRED)\n"
            f'add_executable(user "{PROGRAMS}/caliper/annotated.c")\n'
            "target_link_libraries(user caliper)\n")
        self.command("cmake", "-S", ".", "-B", "made", f"-Dcaliper_DIR={package}")
        self.command("cmake", "--build", "made")
        flags = self.command("pkg-config", "--cflags", "--libs", package / "caliper.pc").stdout
        self.command("cc", PROGRAMS / "caliper/annotated.c", *shlex.split(flags))
        for program in ("made/user", "./a.out"):
            self.assertEqual(column(self.table(COUNTED, program, "solver")), SOLVER)

    def test_kokkos(self):
        need(os.path.exists("/usr/include/trilinos/Kokkos_Core.hpp") or os.environ.get("CI"),
             "Kokkos")
        program = build("caliper/kokkos.cpp", "-O0", "-I/usr/include/trilinos",
                        "-ltrilinos_kokkoscore", compiler="g++")
        self.assertEqual(self.record(program).stdout, "3000\n")
        self.assertLessEqual({"solve": 1, "solve;advance": 3, "solve;norm": 1,
                              "solve;copy field to saved": 1}.items(), self.region_counts().items())
        most = self.report("counters").column("max")
        self.assertEqual(most["bytes allocated for field in Host"], 8000)
        self.assertEqual(most["bytes copied from field to saved"], 8000)


class Jobs(CaliperCase):
    def job(self, mpi, ending, ranks=3):
        return (*self.launcher(mpi, ranks),
                build("caliper/job.c", *LINK_CALIPER, compiler=f"mpicc.{mpi}"), ending)

    @each_mpi
    def test_one_table(self, mpi):
        table = self.table(f"{COUNTED},profile.mpi,runtime-profile", *self.job(mpi, "well"))
        self.assertLessEqual({"main": 3, "main;step": 6, "main;step;MPI_Barrier": 6,
                              "main;MPI_Barrier": 3}.items(), column(table).items())
        self.assertEqual([column(table, f"Calls/rank ({end})")["main;step"]
                          for end in ("min", "max")], [1, 3])
        rows = self.report("flat", "--by", "rank", inputs=["region_profile.cali"])["rows"]
        self.assertEqual({row["by"]["rank"]: row["count"] for row in rows if row["name"] == "step"},
                         {0: 1, 1: 2, 2: 3})

    @each_mpi
    def test_mpi_report(self, mpi):
        table = self.table("mpi-report", *self.job(mpi, "well"))
        self.assertEqual([column(table, f"Count ({end})")["MPI_Barrier"] for end in ("min", "max")],
                         [2, 4])
        self.assertAlmostEqual(sum(column(table, "Time %").values()), 100, places=3)
        self.assertIn("", table)

    @each_mpi
    def test_an_error_handler_from_before_the_recording(self, mpi):
        program = build("caliper/forgiving.c", *LINK_CALIPER, compiler=f"mpicc.{mpi}")
        table = self.table("mpi-report", *self.launcher(mpi, 2), program)
        self.assertEqual(column(table, "Count (min)")["MPI_Comm_split"], 1)

    @each_mpi
    def test_a_job_that_ends_badly(self, mpi):
        for ending in ("unfinalized", "crash"):
            report = self.folder / f"{mpi}-{ending}"
            self.env["CALI_CONFIG"] = f"{COUNTED},output={report}"
            self.command(*self.job(mpi, ending), status=None)
            wait_until(lambda: not [*self.temporary.glob("heddle*")])
            self.assertEqual(column(*tables(report.read_text())), {"main": 3, "main;step": 6})
