"""The commands in the manual's tables and sentences run, on files that have the names they use."""
import gzip
import shutil
import subprocess

import legion_logs
import profile_samples
from harness import build, has_perf, is_built_in, need, need_tool
from manual import PAGES, ManualCase, commands_in_text
from tasks_harness import TaskCase, workload
from viewer_harness import Server

NAMES_ONLY = {"heddle record", "heddle query"}
STAND_INS = {"[COMPILER]": "gcc", "COMMAND": "report", "WORD...": "rep",
             "--pid 4242": "--pid $SERVER --duration 100ms", "report -": "report - <cpu.pb.gz"}


def filled_in(command):
    for old, new in STAND_INS.items():
        command = f"{command} ".replace(f"{old} ", f"{new} ").strip()
    return command


class Text(ManualCase, TaskCase):
    def place_inputs(self):
        shutil.copy(build("manual/app.c", "-lm"), self.folder)
        self.record(workload("diamond"))
        for name in ("before.heddle", "a", "b"):
            shutil.copytree(self.run_folder, self.folder / name)
        for form, name in (("otf2", "trace"), ("cali", "run.cali"), ("pprof", "cpu.pb.gz")):
            self.heddle("export", "--to", form, "-o", name, self.run_folder)
        (self.folder / "trace.fxt.gz").write_bytes(gzip.compress(profile_samples.FXT))
        for node in range(2):
            legion_logs.ring_node(node, 2, 3).write(self.folder)

    def assert_runs(self, command):
        words = ("bash", "-c", f"exec {filled_in(command)}")
        if not command.startswith("heddle view"):
            self.command(*words)
            return
        with subprocess.Popen(words, cwd=self.folder, env=self.env, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, text=True) as process:
            try:
                server = Server(process)
                self.assertTrue(server.address, "it serves nothing")
                server.indexed()
            finally:
                process.terminate()

    def test_every_command_runs(self):
        need(has_perf() and all(map(is_built_in, ("OTF2", "SQL", "Patching", "Viewer"))),
             "perf_event and every optional library")
        need_tool("dot")
        self.install_on_paths()
        self.place_inputs()
        self.env.update(DISPLAY="", WAYLAND_DISPLAY="")
        commands = {command for page in PAGES for command in commands_in_text(page)} - NAMES_ONLY
        recordings = {command for command in commands if command.startswith("heddle record")}
        with subprocess.Popen([self.folder / "app", "serve"]) as server:
            self.env["SERVER"] = str(server.pid)
            try:
                # Those that name no input read the newest run, so that stays the same until then.
                for group in (commands - recordings, recordings):
                    self.assert_all_pass(self.assert_runs, sorted(group), at_once=1)
            finally:
                server.kill()
