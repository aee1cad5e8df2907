"""`heddle record` stands between the shell and the program without showing."""
import os
import pathlib
import pty
import signal
import subprocess

from harness import (AS_NOBODY, HEDDLE, TIME_LIMIT, Case, build, each_sampler, need, samplers,
                     wait_until)


class Refusals(Case):
    def assert_refused(self, status, words, *arguments):
        before = sorted(self.folder.rglob("*"))
        self.assertIn(words, self.heddle("record", *arguments, status=status).stderr)
        self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_programs_that_cannot_start(self):
        (self.folder / "text").write_text("data")
        for name, text in (("script", "#!/no/such/shell\n"), ("local", "#!/bin/sh\n")):
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o755)
        self.assert_refused(127, "not found in PATH", "no-such-program")
        self.assert_refused(127, "did you mean ./local?", "local")
        self.assert_refused(127, "its interpreter", "./script")
        self.assert_refused(126, "Permission denied", "./text")
        self.assert_refused(126, "Is a directory", "/")

    def test_runs_are_not_overwritten(self):
        self.record("true")
        original = self.run_file.read_bytes()
        self.assert_refused(125, "--force", "-o", self.run_folder, "touch", "ran")
        (self.folder / "script").write_text("#!/no/such/shell\n")
        (self.folder / "script").chmod(0o755)
        self.assert_refused(127, "cannot run", "--force", "-o", self.run_folder, "./script")
        self.assertEqual(self.run_file.read_bytes(), original)
        self.record("echo", "again")
        self.assertEqual(self.report("flat")["run"]["metadata"]["command"], "echo again")

    def test_force_replaces_nothing_but_a_run(self):
        (self.folder / "thesis").mkdir()
        (self.folder / "thesis" / "draft.tex").write_text("years of work")
        self.assert_refused(125, "other things", "--force", "-o", "thesis", "true")
        self.assert_refused(125, "not a run", "--force", "-o", "thesis/draft.tex", "true")

    def test_folders_that_cannot_be_written(self):
        self.assert_refused(125, "No such file", "-o", "missing/run.heddle", "touch", "ran")
        need(os.geteuid() == 0, "root, to become another user")
        heddle = self.install() / "bin" / "heddle"
        done = self.command(*AS_NOBODY, heddle, "record", "-o", "/run.heddle", "touch", "ran",
                            status=125)
        self.assertIn("Permission denied", done.stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_wrong_calls(self):
        self.assert_refused(2, "needs a program")
        self.assert_refused(2, "did you mean --sampler?", "--smapler", "perf", "true")
        self.assert_refused(2, "with its unit", "--delay", "5", "true")
        self.assert_refused(2, "from 0 to", "--hz", "-1", "true")
        self.assert_refused(2, "takes a size", "--timeline-size", "big", "true")


class Transparency(Case):
    def test_exit_status(self):
        self.record("sh", "-c", "exit 42", status=42)
        self.record("sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
        self.assertIn("Segmentation fault", self.heddle("report").stdout)

    def test_default_names_and_the_newest_run(self):
        for word in ("first", "second"):
            done = self.heddle("record", "echo", word, "--quiet")
            self.assertEqual(done.stdout, f"{word} --quiet\n")
        self.assertIn("heddle report echo-2.heddle", done.stderr)
        self.assertEqual(self.report("flat", inputs=[])["run"]["metadata"]["command"],
                         "echo second --quiet")

    @each_sampler
    def test_descriptors_are_the_same(self, sampler):
        listing = ("sh", "-c", "ls /proc/$$/fd")
        with open(os.devnull, encoding="ascii") as extra:
            options = {"pass_fds": [extra.fileno()], "preexec_fn": lambda: os.close(0)}
            self.assertEqual(self.record(*listing, sampler=sampler, **options).stdout,
                             self.command(*listing, **options).stdout)

    def test_signal_state_is_the_same(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        listing = ("grep", "-E", "SigBlk|SigIgn", "/proc/self/status")
        self.assertEqual(self.record(*listing, preexec_fn=prepare).stdout,
                         self.command(*listing, preexec_fn=prepare).stdout)

    def test_a_closed_pipe_is_seen_at_once(self):
        process = self.start_recording("sh", "-c", "echo done; exec >&-; read line; exit 0")
        self.assertEqual(process.stdout.read(), "done\n")
        self.assertIsNone(process.poll())

    def test_a_signal_arrives_once(self):
        for send in (os.kill, os.killpg):
            with self.subTest(send.__name__):
                process = self.start_recording(build("count_signals.c"), start_new_session=True)
                self.assertEqual(process.stdout.readline(), "ready\n")
                send(process.pid, signal.SIGRTMIN)
                self.assertEqual(process.stdout.readline(), "got one\n")
                with self.assertRaises(subprocess.TimeoutExpired):
                    process.wait(0.3)
                self.assertEqual(process.communicate()[0], "1\n")

    def test_ctrl_c_ends_the_program_and_keeps_the_run(self):
        process = self.start_recording(
            "sh", "-c", "echo ready; read line", start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(TIME_LIMIT), 128 + signal.SIGINT)
        self.heddle("check", self.run_folder)

    def test_ctrl_c_on_a_terminal_stops_a_shell_loop(self):
        record = f"{HEDDLE} record -q --sampler {samplers()[0]}"  # `auto` may have a note to print.
        loop = f"for i in 1 2; do {record} sh -c 'echo ready; exec cat'; echo next; done"
        shell, terminal = pty.fork()
        if not shell:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.chdir(self.folder)
            os.execvpe("bash", ["bash", "-c", loop], self.env)
        self.addCleanup(os.close, terminal)
        self.assertIn(b"ready", os.read(terminal, 100))
        os.write(terminal, b"\x03")
        wait_until(lambda: os.waitpid(shell, os.WNOHANG)[0])
        self.assertEqual([path.name for path in self.folder.iterdir()], ["sh.heddle"])

    def test_the_programs_own_preload_stays_first(self):
        self.env["LD_PRELOAD"] = "libm.so.6"
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.assertRegex(self.record("printenv", "LD_PRELOAD").stdout, r"^libm.so.6:/.*libheddle")

    def test_a_child_left_behind_does_not_hold_it_up(self):
        for name in ("started", "gate"):
            os.mkfifo(self.folder / name)
        self.record("sh", "-c",
                    "sh -c 'echo >started; read line <gate' >/dev/null 2>&1 & read line <started")
        (self.folder / "gate").write_text("go")
        self.assertIn("still_running", self.report("flat").problems("note"))

    def test_shared_memory_is_private_and_goes_away(self):
        def segment_mode():
            for line in pathlib.Path("/proc/sysvipc/shm").read_text().splitlines():
                if line.split()[1] == segment:
                    return int(line.split()[2], 8) & 0o777
            return None
        process = self.start_recording("sh", "-c", "echo $HEDDLE_SEGMENT; read line")
        segment = process.stdout.readline().split(":")[0]
        self.assertEqual(segment_mode(), 0o600)
        process.communicate()
        wait_until(lambda: segment_mode() is None)

    def test_heddle_can_record_heddle(self):
        self.record(HEDDLE, "record", "-q", "-o", "inner.heddle", "true")
        self.heddle("check", "inner.heddle")
        self.assert_check_passes("inner.heddle")
