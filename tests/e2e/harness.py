"""What the tests on real programs share: building them, recording them and reading reports."""
import concurrent.futures
import contextlib
import filecmp
import functools
import hashlib
import json
import math
import os
import pathlib
import random
import shlex
import shutil
import subprocess
import tempfile
import time
import unittest
import zlib

from bounds import CaseWithBounds

SOURCE = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS = SOURCE / "tests" / "programs"
BUILD = pathlib.Path(os.environ.get("HEDDLE_BUILD", SOURCE / "build")).resolve()
HEDDLE = BUILD / "bin" / "heddle"
LIBRARIES = next(BUILD.glob("lib*/**/libheddle.so.1")).parent
LINK_HEDDLE = (f"-I{SOURCE}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lheddle")
TIME_LIMIT = 120
MILLISECOND = 10**6
# gcc's two kinds, and clang's best.
HOOKS = os.environ.get("HEDDLE_HOOKS", "fentry instrument clang").split()
ONE_TEST_IN = int(os.environ.get("HEDDLE_ONE_TEST_IN", 1))
IS_THOROUGH = bool(os.environ.get("HEDDLE_THOROUGH"))
EVERYTHING = ("--blocked", "--heap", "--io", "--counters=page-faults,cs,task-clock,cycles")
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def need(condition, what):
    """Skips a test that this machine cannot run."""
    if not condition:
        raise unittest.SkipTest(f"needs {what}")


def need_tool(name):
    """CI installs every tool, so there a missing one is a failure."""
    if not shutil.which(name) and os.environ.get("CI"):
        raise AssertionError(f"{name} is not installed")
    need(shutil.which(name), name)


@functools.lru_cache(maxsize=None)
def has_perf():
    doctor = subprocess.run([HEDDLE, "doctor"], capture_output=True, text=True, check=True)
    return doctor.stdout.startswith("ok")


def samplers():
    return ("perf", "timer") if has_perf() else ("timer",)


@functools.lru_cache(maxsize=None)
def build(source, *flags, compiler="cc", name=None):
    """Compiles a file of tests/programs, once in each process, and returns the output's path."""
    need_tool(compiler)
    key = hashlib.sha1(repr((source, flags, compiler)).encode()).hexdigest()[:12]
    output = BUILD / "tests" / "programs" / key / (name or pathlib.Path(source).stem)
    output.parent.mkdir(parents=True, exist_ok=True)
    usual = ("-O", "-g") if compiler == "rustc" else ("-O2", "-g", "-pthread")
    draft = output.with_name(f"{output.name}-{os.getpid()}")
    subprocess.run([compiler, *usual, PROGRAMS / source, "-o", draft, *flags], check=True,
                   cwd=output.parent)
    # A test in another process may be recording the old file, and would see that it has changed.
    with contextlib.suppress(FileExistsError):
        os.link(draft, output)
    if filecmp.cmp(draft, output, shallow=False):
        draft.unlink()
        return output
    return draft.replace(output)


@functools.lru_cache(maxsize=None)
def hook_flags(hooks):
    """A C compiler, a C++ compiler, and their flags, for one of HOOKS."""
    compilers = ("clang", "clang++") if hooks == "clang" else ("gcc", "g++")
    need_tool(compilers[0])
    if hooks == "instrument":
        return *compilers, ("-finstrument-functions",)
    said = subprocess.run([HEDDLE, "flags", compilers[0]], capture_output=True, text=True,
                          check=True)
    return *compilers, tuple(shlex.split(said.stdout))


def build_traced(source, *flags, hooks="fentry", **options):
    c_compiler, cpp_compiler, hook = hook_flags(hooks)
    compiler = cpp_compiler if str(source).endswith(".cpp") else c_compiler
    return build(source, *hook, *flags, compiler=compiler, **options)


def regions_program():
    return build("regions.c", *LINK_HEDDLE)


def some_of(cases, count):
    """A fixed choice of them, or all in a thorough run."""
    cases = list(cases)
    return cases if IS_THOROUGH else random.Random(1).sample(cases, min(count, len(cases)))


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def children_of(pid):
    """By their names."""
    pids = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {pathlib.Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in pids}


class Report(dict):
    """The JSON of a report."""

    def row(self, name):
        [found] = [row for row in self["rows"] if row["name"] == name]
        return found

    def column(self, field):
        return {row["name"]: row[field] for row in self["rows"]}

    def paths(self, field):
        """For a tree: a field of each row, by "outer;inner"."""
        names, values = {None: ()}, {}
        for row in self["rows"]:
            names[row["id"]] = (*names[row["parent"]], row["name"])
            path = ";".join(names[row["id"]])
            values[path] = values.get(path, 0) + row[field]
        return values

    def stacks(self):
        """For a tree: each path that has something of its own, and how much."""
        return {path: amount for path, amount in self.paths("self").items() if amount}

    def visits(self):
        """For a tree: the count of each path of the program's own."""
        return {path: count for path, count in self.paths("count").items() if path != "[heddle]"}

    def share_through(self, *frames):
        """For a tree: the part of the sampled total whose stacks have these frames in a row."""
        wanted, paths = f";{';'.join(frames)};", self.paths("self")
        found = sum(value for path, value in paths.items() if wanted in f";{path};")
        return found / (self["total"] - paths.get("[unsampled]", 0))

    def problems(self, severity=None):
        counts = {}
        for problem in self["problems"]:
            if severity in (None, problem["severity"]):
                counts[problem["kind"]] = counts.get(problem["kind"], 0) + problem["count"]
        return counts

    def region_problems(self):
        return {kind: count for kind, count in self.problems().items() if kind.endswith("_end")}

    def errors(self):
        """Without lost samples, which a busy machine may always cause."""
        errors = self.problems("error")
        errors.pop("lost_samples", None)
        return errors


class Case(CaseWithBounds):
    """Runs in a folder of its own, and fails if a sanitizer has spoken in any heddle process."""

    def setUp(self):
        if zlib.crc32(self.id().encode()) % ONE_TEST_IN:
            self.skipTest(f"only one test in {ONE_TEST_IN} is run")
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="heddle-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.logs = pathlib.Path(tempfile.mkdtemp(prefix="heddle-logs-"))
        self.addCleanup(shutil.rmtree, self.logs)
        self.logs.chmod(0o777)
        unwanted = ("COLUMNS", "NO_COLOR", "LC_ALL", "LC_CTYPE")
        self.env = {key: value for key, value in os.environ.items() if key not in unwanted}
        self.env.update(LANG="C.UTF-8", TERM="xterm", ASAN_OPTIONS=f"log_path={self.logs}/log",
                        UBSAN_OPTIONS=f"log_path={self.logs}/log")
        self.run_folder = self.folder / "run.heddle"
        self.run_file = self.run_folder / "rank0.heddle"

    def assert_all_pass(self, check, cases, at_once=os.cpu_count()):
        """Names every case for which `check` has raised an assertion."""
        def complaint(case):
            try:
                check(case)
            except (AssertionError, subprocess.TimeoutExpired) as failure:
                return f"\n{case}: {failure}"
            return ""
        self.assertTrue(cases)
        with concurrent.futures.ThreadPoolExecutor(at_once) as pool:
            complaints = "".join(pool.map(complaint, cases))
        if complaints:
            self.fail(complaints)

    def tearDown(self):
        self.assertEqual([log.read_text() for log in self.logs.iterdir()], [])

    def excuse_leaks_of_libotf2(self):
        excuses = self.logs.with_name(self.logs.name + ".leaks")
        excuses.write_text("leak:libopen-trace-format2\n")  # On bad input.
        self.addCleanup(excuses.unlink)
        self.env["LSAN_OPTIONS"] = f"suppressions={excuses}:print_suppressions=0"

    def command(self, *words, status=0, **options):
        options = {"cwd": self.folder, "env": self.env, "stdin": subprocess.DEVNULL, **options}
        done = subprocess.run([str(word) for word in words], capture_output=True, check=False,
                              timeout=TIME_LIMIT, errors="surrogateescape", **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr[-2000:])
        return done

    def heddle(self, *words, under=(), **options):
        return self.command(*under, HEDDLE, *words, **options)

    def record(self, *command, sampler="auto", flags=(), **options):
        return self.heddle("record", "--quiet", "--force", "-o", self.run_folder, "--sampler",
                           sampler, *flags, "--", *command, **options)

    def start_recording(self, *command, flags=(), **options):
        """Leaves it running, with pipes, until the test has ended it or is over."""
        words = [HEDDLE, "record", "--force", "-o", self.run_folder, *flags, "--", *command]
        process = subprocess.Popen([str(word) for word in words], cwd=self.folder, env=self.env,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        return process

    def report(self, view, *flags, inputs=None):
        done = self.heddle("report", "--format", "json", "--view", view, *flags,
                           *([self.run_folder] if inputs is None else inputs))
        return Report(json.loads(done.stdout))

    def assert_check_passes(self, *inputs):
        """Unless it fails for lost samples alone, which a busy machine may always cause."""
        done = self.heddle("check", "--format=json", self.run_folder, *inputs, status=None)
        verdict = Report(json.loads(done.stdout))
        self.assertEqual((verdict.errors(), done.returncode),
                         ({}, int("lost_samples" in verdict.problems())))

    def sql_over(self, inputs, statement, *flags):
        """The rows, as tuples."""
        need(is_built_in("SQL"), "a build with SQLite")
        done = self.heddle("query", "--format", "json", *flags, statement, *inputs)
        return [tuple(row.values()) for row in json.loads(done.stdout)["rows"]]

    def regions(self, *flags):
        return self.report("tree", "--metric", "time", *flags)

    def region_counts(self, *flags):
        return self.regions(*flags).visits()

    def assert_share(self, found, expected, samples):
        """Within three standard deviations of sampling, and never tighter than 3%."""
        allowed = max(0.03, 3 * math.sqrt(expected * (1 - expected) / samples))
        self.assertAlmostEqual(found, expected, delta=allowed)

    def install(self, name="installed"):
        """A copy that the user nobody can run too."""
        self.folder.chmod(0o777)
        self.command("cmake", "--install", BUILD, "--prefix", self.folder / name, umask=0o022)
        return self.folder / name


def each_sampler(test):
    """Runs a test once with each sampler that this machine allows."""
    @functools.wraps(test)
    def with_each(self):
        for sampler in samplers():
            with self.subTest(sampler=sampler):
                test(self, sampler)
    return with_each


def each_hook(test):
    """Runs a test once with each kind of hook."""
    @functools.wraps(test)
    def with_each(self):
        for hooks in HOOKS:
            with self.subTest(hooks=hooks):
                test(self, hooks)
    return with_each


def corpus(name):
    """A folder of real files from other tools, and what each should give."""
    folder = pathlib.Path(os.environ.get("HEDDLE_CORPUS", SOURCE.parent / "shared/corpus")) / name
    need(folder.is_dir(), f"the corpus in {folder}")
    return folder, json.loads((folder / "expected.json").read_text())


@functools.lru_cache(maxsize=None)
def is_built_in(feature):
    said = subprocess.run([HEDDLE, "--version"], capture_output=True, text=True, check=True)
    return any(line.startswith(feature) and line.endswith("yes")
               for line in said.stdout.splitlines())
