"""The manual's scripts run as they stand, on programs and files that have the names they use."""
import re
import shutil
import subprocess

import legion_logs
import profile_samples
from caliper_harness import annotated
from harness import SOURCE, build, has_perf, is_built_in, need, need_tool
from manual import PAGES, ManualCase, scripts_of
from mpi_harness import MPIS, MpiCase, program
from tasks_harness import workload
from test_julia import EXECUTABLE_STACK, JULIA
from test_mpi import MELT

# These build heddle, as CI has done; need Intel's hardware; or are a synopsis.
NOT_RUN = re.compile(r"(?m)^(make|cmake) .*|^.*(--pt\b|app\.txt|\.\.\.\]).*")


class Scripts(MpiCase, ManualCase):
    def setUp(self):
        super().setUp()
        self.install_on_paths()

    def place(self, source, *names):
        for name in names:
            shutil.copy(source, self.folder / name)

    def place_app(self, *names):
        self.place(build("manual/app.c", "-lm"), "app", *names)

    def place_runs(self, *names):
        self.place_app()
        self.record("./app")
        for name in names:
            shutil.copytree(self.run_folder, self.folder / name)

    def place_profiles(self, *names):
        need_tool("perf")
        need(has_perf(), "perf_event")
        self.command("perf", "record", "-qNg", "-e", "cpu-clock:u", "-o", "perf.data", "./app")
        for name in names:
            self.heddle("export", "--to", "pprof", "-o", name, self.run_folder)

    def run_page(self, name, smaller=None):
        """`smaller` has replacements for what would not fit this machine or a test's time."""
        [page] = [page for page in PAGES if page.stem == name]
        for script in scripts_of(page):
            for old, new in (smaller or {}).items():
                script = script.replace(old, new)
            self.command("bash", "-eo", "pipefail", "-c", NOT_RUN.sub("", script))

    def test_every_page_is_run(self):
        with_commands = {page.stem for page in PAGES
                         if NOT_RUN.sub("", "".join(scripts_of(page))).strip()}
        self.assertEqual({name for name in with_commands
                          if not hasattr(self, f"test_{name.lower().replace('-', '_')}")},
                         {"tutorial"})  # test_docs reads its output too.

    def test_readme(self):
        need_tool("lmp")
        self.run_page("README")

    def test_attaching(self):
        need(has_perf() and is_built_in("Patching"), "perf_event and Zydis")
        self.place_app()
        with subprocess.Popen([self.folder / "app", "serve"]) as server:
            try:
                self.run_page("attaching", {
                    "--duration 10": "", "--duration 500ms": "",
                    "--pid 4242": f"--pid {server.pid} --duration 100ms"})
            finally:
                server.kill()

    def test_caliper(self):
        self.place_runs("app.heddle")
        self.place(annotated(), "app")
        self.command("env", "CALI_CONFIG=runtime-profile,event-trace(output=trace.cali)", "./app",
                     "solver")
        self.run_page("caliper", {"./app": "./app solver", "$PREFIX/lib": "$LD_LIBRARY_PATH"})

    def test_calls(self):
        need(is_built_in("Patching"), "Zydis")
        self.place_app()
        self.place(SOURCE / "bench/calls.c", "app.c")
        self.run_page("calls")

    def test_diff(self):
        self.place_runs("before.heddle", "after.heddle", "main.heddle", "branch.heddle")
        self.place_profiles("old.pb.gz")
        self.run_page("diff")

    def test_flight_recorder(self):
        need(is_built_in("Patching"), "Zydis")
        self.place_app("server")
        self.run_page("flight-recorder")

    def test_installing(self):
        self.place(SOURCE / "tests/released/user.c", "app.c")
        self.run_page("installing")

    def test_julia(self):
        need(JULIA, "Julia (scripts/install-julia)")
        need_tool("node")
        for name in ("app.jl", "app.js"):
            (self.folder / name).write_text("1 + 1")
        self.env.update(EXECUTABLE_STACK)
        self.run_page("julia", {"-- julia": f"-- {JULIA}"})

    def test_legion(self):
        self.place_app()
        (self.folder / "sweep").mkdir()
        for folder in (self.folder, self.folder / "sweep"):
            for node in range(2):
                legion_logs.ring_node(node, 2, 3).write(folder)
        self.run_page("legion")

    def test_mpi(self):
        self.place(program("ring", MPIS[0]), "app")
        launcher = " ".join(self.launcher(MPIS[0], "2"))
        self.run_page("mpi", {f"mpirun -np {ranks}": launcher for ranks in (64, 4, 8)})

    def test_otf2(self):
        need(is_built_in("OTF2"), "a build with libotf2")
        need_tool("dot")
        self.record(workload("diamond"))
        shutil.copytree(self.run_folder, self.folder / "app.heddle")
        for name in ("scorep-app", "trace"):
            self.heddle("export", "--to", "otf2", "-o", name, self.run_folder)
        self.run_page("otf2")

    def test_patching(self):
        need(is_built_in("Patching"), "Zydis")
        need_tool("lmp")
        self.place_app()
        with open(MELT) as melt:
            (self.folder / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 1", melt.read()))
        self.run_page("patching")

    def test_profiles(self):
        self.place_runs()
        self.place_profiles("cpu.pb.gz")
        (self.folder / "refused.pb.gz").write_bytes(profile_samples.PPROF)
        self.run_page("profiles")

    def test_resources(self):
        self.place_app()
        self.run_page("resources")

    def test_sql(self):
        need(is_built_in("SQL"), "a build with SQLite")
        self.place_runs("app.heddle")
        self.run_page("sql")

    def test_task_api(self):
        need_tool("gfortran")
        (self.folder / "app.f90").write_text("use heddle\ncall heddle_mark('here')\nend\n")
        self.run_page("task-api")

    def test_tasks(self):
        need_tool("dot")
        self.place(workload("cholesky"), "cholesky")
        self.run_page("tasks")
