"""record --io and --counters, the use of memory and CPUs, and a run's metadata."""
import errno
import os
import re
import socket

from harness import LINK_HEDDLE, Case, build, each_sampler, has_perf, need


def activity(*flags):
    return build("resources/activity.c", *flags, *LINK_HEDDLE)


class Io(Case):
    @each_sampler
    def test_by_file_stack_and_region(self, sampler):
        self.record(activity(), "files", flags=["--io"], sampler=sampler)
        rows = {
            row["file"].removeprefix(f"{self.folder}/"): row
            for row in self.report("io")["rows"]
        }
        fields = ("read_bytes", "reads", "write_bytes", "writes", "syncs")
        self.assertEqual({file: [row[field] for field in fields] for file, row in rows.items()},
                         {"plain ø.dat": [11, 1, 10011, 11, 1], "text": [8292, 4, 8192, 2, 0],
                          "x" * 200: [0, 0, 100, 1, 0], "[pipe]": [3, 1, 3, 1, 0],
                          "[descriptor 99]": [0, 1, 0, 0, 0]})
        self.assertGreater(rows["[pipe]"]["total"], 90e6)
        written = self.report("flat", "--metric=io_bytes",
                              "--where=operation=write").column("total")
        self.assertEqual((written["write_plainly"], written["use_stdio"]), (10011, 8192))
        self.assertEqual(
            self.report("flat", "--metric=io_calls", "--where=region=save")["total"], 13)
        slowest = max(rows.values(), key=lambda row: row["total"])  # On a busy disk, not the pipe.
        self.assertRegex(self.heddle("report").stdout,
                         f"Input and output took .* for {re.escape(slowest['file'])}: ")


class Counters(Case):
    def by_region(self, metric):
        report = self.report("events", "--by=region")
        return {
            row["by"]["region"]: row[metric]
            for row in report["rows"] if row["name"] == "[all]"
        }

    def test_faults_and_switches(self):
        need(has_perf(), "perf_event")
        self.record(activity("-Wl,-z,now"), "faults",
                    flags=["--counters=page-faults,no-such-thing", "--counters", "cs"])
        faults = self.by_region("page-faults")
        self.assertIn(faults["many"] - 3000, range(3))  # heddle's ring may take one.
        self.assertIn(faults["few"] - 7, range(3))
        self.assertIn(self.by_region("cs")["naps"], range(20, 40))
        flat = self.report("flat", "--metric=page-faults")
        self.assertEqual(flat.row("touch")["self"], 3008)
        self.assertGreaterEqual(flat.row("touch_many")["total"], 2900)
        [note] = [each for each in flat["problems"] if each["kind"] == "no_counter"]
        self.assertRegex(note["message"],
                         "^no-such-thing was not counted: no counter has that name")
        whole = self.report("events")["rows"][0]
        self.assertAlmostEqual(whole["faults_per_ms"], 1e6 * whole["page-faults"] / whole["cpu"], 3)

    def test_two_kinds_of_core(self):
        """Both count with the kernel's clocks here, and the second lacks one event."""
        need(has_perf() and {0, 1} <= os.sched_getaffinity(0), "perf_event, and two CPUs")
        units = {
            "cpu_core": {
                "cpus": "0",
                "format/event": "config:0-7",
                "events/odd": "event=1",
                "events/cpu-cycles": "event=0x00",
                "events/instructions": "event=1"
            },
            "cpu_atom": {
                "cpus": "1-4095",
                "format/low": "config:0",
                "format/high": "config:1-3",
                "events/cpu-cycles": "high=0",
                "events/instructions": "low,high=0x0"
            }
        }
        for unit, files in units.items():
            for name, text in {"type": "1", **files}.items():
                path = self.folder / "sys/bus/event_source/devices" / unit / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        self.env["HEDDLE_SYSFS"] = str(self.folder / "sys")
        self.record("sh", "-c", "taskset -c 0 $0 1 200; taskset -c 1 $0 1 200",
                    build("sampling/split.c"), flags=["--counters=PAPI_TOT_INS,cycles,odd"])
        report = self.report("events", "--by=process", "--focus=^worker$")
        rows = [row for row in report["rows"] if row["name"] == "[all]"]
        self.assertEqual(sorted(row["odd"] > 0 for row in rows), [False, True])
        self.assertAlmostEqual(sum(row["odd"] for row in rows) / 2e8, 1, delta=0.4)
        for row in rows:
            self.assertAlmostEqual(row["PAPI_TOT_INS"] / 2e8, 1, delta=0.4)
            self.assertAlmostEqual(row["ipc"], 1, delta=0.4)
        self.assertIn("odd was not counted on CPUs 1", str(report["problems"]))

    def test_counters_keep_to_the_kernels_highest_rate(self):
        need(has_perf() and self.command("unshare", "-m", "true", status=None).returncode == 0,
             "perf_event, and a mount namespace")
        (self.folder / "rate").write_text("100\n")
        lowered = 'mount --bind rate /proc/sys/kernel/perf_event_max_sample_rate && exec "$@"'
        self.record(build("sampling/split.c"), 1, 200, flags=["--counters=task-clock"],
                    under=("unshare", "-m", "sh", "-c", lowered, "sh"))
        [(samples,)] = self.sql_over([self.run_folder],
                                     "select count(*) from samples where metric = 'task-clock'")
        self.assertAlmostEqual(samples, 20, delta=10)

    def test_without_perf_event_the_setting_is_named(self):
        done = self.heddle("record", "--counters=page-faults", "--", "true",
                           under=[build("deny_perf.c"), errno.EACCES])
        self.assertRegex(done.stderr, "page-faults was not counted: .*perf_event_paranoid")


class Always(Case):
    @each_sampler
    def test_resident_memory_and_use_of_cpus(self, sampler):
        script = ("import time; x = b'x' * 2**26; time.sleep(0.4)\n"
                  "while time.process_time() < 0.6: pass")
        self.record("taskset", "-c", min(os.sched_getaffinity(0)), "/usr/bin/python3", "-c", script,
                    sampler=sampler)
        [row] = self.report("usage")["rows"]
        self.assertTrue(2**26 < row["resident"] < 2**27)
        self.assertEqual((row["host"], row["cpus"]),
                         (socket.gethostname(), str(min(os.sched_getaffinity(0)))))
        self.assertEqual(self.report("memory").column("peak"), {"resident": row["resident"]})
        [(least, used)] = self.sql_over([self.run_folder],
                                        "select min(value), sum(value) / 10 from usage "
                                        "where name = 'CPUs busy' and time > 150e6")
        self.assertEqual(least, 0)
        self.assertAlmostEqual(used, 0.5, delta=0.2)
        self.assertEqual(self.report("counters")["rows"], [])

    def test_metadata(self):
        self.env.update(OMP_NUM_THREADS="3", SLURM_JOB_ID="4711", OMP_SECRET="hunter2",
                        TOKEN="hunter2")
        program = build("sampling/split.c", "-Wl,--build-id=0xabcd1234")
        self.record(program, 1, 1)
        facts = self.report("metadata").get("run")["metadata"]
        expected = {"host": socket.gethostname(), "kernel": os.uname().release, "job": "4711",
                    "OMP_NUM_THREADS": "3", f"library {program}": "abcd1234"}
        self.assertEqual({key: facts[key] for key in expected}, expected)
        with open("/proc/cpuinfo") as cpus:
            self.assertIn(f": {facts['cpu_model']}\n", cpus.read())
        self.assertTrue(any(key.endswith("/libc.so.6") and len(facts[key]) == 40 for key in facts))
        self.assertNotIn("hunter2", str(facts))
