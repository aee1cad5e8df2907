"""record --pid: attaching to a process that runs already, and leaving it unharmed."""
import os
import pathlib
import signal
import subprocess

from harness import (AS_NOBODY, HEDDLE, MILLISECOND, Case, build, build_traced, children_of,
                     has_perf, is_built_in, need, wait_until)


def running_program(*flags):
    return build("calls/running.c", *flags)


def code_of(pid):
    """The program's own, as it is in memory."""
    line = next(line for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines()
                if " r-xp " in line and line.endswith("/running"))
    start, end = (int(address, 16) for address in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


class AttachCase(Case):
    def start(self, way, threads=0, program=None, under=()):
        self.process = subprocess.Popen([*under, program or running_program(), way, str(threads)],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.process.__exit__, None, None, None)
        self.assertEqual(self.process.stdout.readline(), "ready\n")

    def wait_for_state(self, letter):
        """Of the first thread."""
        status = pathlib.Path(f"/proc/{self.process.pid}/status")
        wait_until(lambda: f"State:\t{letter}" in status.read_text())

    def assert_unharmed(self):
        self.assertEqual((self.process.communicate()[0], self.process.returncode), ("ok\n", 0))

    def attach(self, duration, *flags, **options):
        return self.heddle("record", "--quiet", "--force", "-o", self.run_folder, "--pid",
                           self.process.pid, "--duration", duration, *flags, **options)

    def stay(self, *flags):
        recorder = subprocess.Popen([HEDDLE, "record", "--force", "-o", self.run_folder, "--pid",
                                     str(self.process.pid), *flags], env=self.env,
                                    stderr=subprocess.PIPE, text=True)
        self.addCleanup(recorder.__exit__, None, None, None)
        self.addCleanup(recorder.kill)
        self.assertIn("attached to process", recorder.stderr.readline())
        return recorder


class Samples(AttachCase):
    def setUp(self):
        super().setUp()
        need(has_perf(), "perf_event")

    def test_all_threads_and_a_wait_that_began_before(self):
        self.start("epoll", 2)
        self.wait_for_state("S")
        self.attach("400ms", "--blocked")
        self.assert_unharmed()
        threads = self.report("threads")["rows"]
        self.assertEqual((len(threads), sum(row["busy"] > 0 for row in threads)), (3, 2))
        self.assertGreater(self.report("tree").share_through("work", "once", "round_of"), 0.9)
        self.assertGreater(self.report("flat", "-m", "blocked").row("await_input")["total"],
                           350 * MILLISECOND)
        self.assertEqual(self.report("flat").errors(), {})

    def test_threads_for_which_no_descriptor_is_left_are_counted(self):
        self.start("epoll", 3)
        self.attach("100ms", under=("prlimit", f"--nofile={64 + 2 * os.cpu_count()}"))
        self.assert_unharmed()
        self.assertEqual([problem["count"] for problem in self.report("threads")["problems"]
                          if "ulimit -Hn" in problem["message"]], [3])

    def test_a_trigger_in_a_thread_that_was_there(self):
        need("--trigger needs no special build" in self.heddle("doctor").stdout, "breakpoints")
        self.start("epoll", 1)
        self.attach(0.3, "--trigger", "incident", "--snapshots", 2)
        self.assert_unharmed()
        self.assertEqual([row["reason"] for row in self.report("snapshots")["rows"]],
                         ["incident was entered"] * 2 + ["recording ended"])

    def test_it_ends_with_the_process(self):
        self.start("busy")
        recorder = self.stay()
        self.assert_unharmed()
        self.assertEqual(recorder.wait(), 0)
        self.assert_check_passes()


class Calls(AttachCase):
    def setUp(self):
        super().setUp()
        need(is_built_in("Patching"), "Zydis")
        need(os.geteuid() == 0, "root, since the process is no child of heddle's")

    def assert_true_paths(self):
        tree = self.regions()
        self.assertEqual(tree.errors(), {})
        visits = tree.visits()
        self.assertEqual({path.split(";once")[0] for path in visits} -
                         {"main", "main;work_until_input", "main;work_until_input;has_input",
                          "work"}, set())
        self.assertEqual(visits.get("work", 0), 0)  # It began before.
        twigs, leaves = (sum(count for path, count in visits.items() if path.endswith(name))
                         for name in (";twig", ";leaf"))
        self.assertIn(leaves - 7 * twigs, range(-21, 22))
        return twigs

    def test_a_hundred_times(self):
        self.start("busy", 1, running_program("-Os"))  # With no padding to use.
        twigs, sizes = 0, []
        for turn in range(100):
            self.attach("3ms", "--calls")
            if turn % 20 == 1:
                twigs += self.assert_true_paths()
                sizes.append(pathlib.Path(f"/proc/{self.process.pid}/maps").read_text().count("\n"))
        self.assert_unharmed()
        self.assertGreater(twigs, 1000)
        self.assertLess(sizes[-1], sizes[0] + 10)

    def test_sleeps_signals_new_threads_and_full_stacks(self):
        for way, threads in (("sleep", 0), ("epoll", 0), ("handler", 0), ("churn", 1),
                             ("cramped", 1)):
            with self.subTest(way=way):
                self.start(way, threads)
                for _ in range(4):
                    self.attach("10ms", "--calls")
                self.assert_unharmed()

    def test_ctrl_c_or_a_kill_takes_the_patches_out(self):
        self.start("busy", program=running_program("-falign-functions=1"))
        before = code_of(self.process.pid)
        for number in (signal.SIGINT, signal.SIGKILL):
            recorder = self.stay("--calls", "--mute-hot")
            self.assertNotEqual(code_of(self.process.pid), before)
            collector = f"/proc/{children_of(recorder.pid)['heddle-collect']}/exe"
            recorder.send_signal(number)
            self.assertEqual(recorder.wait(), 0 if number == signal.SIGINT else -number)
            wait_until(lambda: not os.path.exists(collector))  # EACCES, while it is reaped.
            self.assertEqual(code_of(self.process.pid), before)
        self.attach("50ms", "--calls")
        self.assertGreater(self.assert_true_paths(), 0)
        self.assert_unharmed()

    def test_a_program_with_hooks(self):
        self.start("busy", program=build_traced("calls/running.c"))
        for _ in range(2):
            self.attach("50ms", "--calls")
            self.assertGreater(self.assert_true_paths(), 0)
        self.assert_unharmed()

    def test_root_and_another_user(self):
        installed = self.install()
        program = installed / "running"
        program.write_bytes(running_program().read_bytes())
        program.chmod(0o755)
        self.start("busy", program=program, under=AS_NOBODY)
        self.command(installed / "bin" / "heddle", "record", "-q", "-o", self.run_folder, "--pid",
                     self.process.pid, "--duration=50ms", "--calls")
        self.assertGreater(self.assert_true_paths(), 0)
        self.assert_unharmed()
        self.start("sleep")
        said = self.command(*AS_NOBODY, installed / "bin" / "heddle", "record", "--pid",
                            self.process.pid, status=125).stderr
        self.assertIn("belongs to user 0; attaching needs that user, or CAP_SYS_PTRACE", said)

    def test_refusals_name_their_cause_and_leave_no_run(self):
        self.start("busy", program=running_program("-static", "-DIS_STATIC"))
        self.assertIn("a static program cannot be patched",
                      self.attach(1, "--calls", status=125).stderr)
        self.assert_unharmed()
        self.start("busy")
        self.process.send_signal(signal.SIGSTOP)
        self.wait_for_state("T")
        self.assertIn("is stopped", self.attach(1, "--calls", status=125).stderr)
        self.process.send_signal(signal.SIGCONT)
        self.assertFalse(self.run_folder.exists())
        first = self.stay("--calls")
        second = self.heddle("record", "--pid", self.process.pid, "--calls", status=125)
        self.assertIn("being recorded by another heddle", second.stderr)
        first.terminate()
        self.assertEqual(first.wait(), 0)
        self.assert_unharmed()
        self.assertIn("there is no process", self.attach(1, status=125).stderr)


class Options(Case):
    def test_wrong_calls(self):
        for flags in (("--pid", 1, "true"), ("--duration", 1, "true"), ("--pid", "one"),
                      ("--pid", 1, "--heap"), ("--pid", 1, "--duration", 0)):
            with self.subTest(flags=flags):
                self.heddle("record", *flags, status=2)
