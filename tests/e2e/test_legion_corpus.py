"""Real logs of Legion's, against Legion Prof's answers and those of an independent reader."""
import collections
import json
import shutil

from harness import Case, corpus

CAUSES = {"ReservationAcquire": "reservation"}


def name_of(task):
    return task["task"] if task["variant"] in (task["task"], None) \
        else f"{task['task']} [{task['variant']}]"


class RealLogs(Case):
    def setUp(self):
        super().setUp()
        self.root, self.expected = corpus("legion")

    def runs(self, having="decoded"):
        return [(sorted((self.root / name).iterdir()), entry)
                for name, entry in self.expected.items()
                if having in entry and entry.get("decoded", {}).get("nodes")]

    def test_invocations_and_times(self):
        for logs, entry in self.runs():
            wanted = collections.defaultdict(lambda: [0, 0, 0])
            for task in entry["decoded"]["tasks"]:
                for i, field in enumerate(("invocations", "total_ns", "total_minus_waits_ns")):
                    wanted[name_of(task)][i] += task[field]
            self.assertEqual({row["name"]: [row["count"], row["total"], row["running"]]
                              for row in self.report("durations", inputs=logs)["rows"]
                              if row["kind"] == "task"}, wanted)
            self.assertEqual({row["name"]: [row["count"], row["total"]]
                              for row in self.report("tasks", inputs=logs)["rows"]},
                             {name: [sums[0], sums[2]] for name, sums in wanted.items()})

    def test_legion_profs_statistics(self):
        for logs, entry in self.runs("legion_prof"):
            rows = self.report("durations", inputs=logs)["rows"]
            is_rust = "statistics" in entry["legion_prof"]["tool"]
            for task in entry["legion_prof"]["tasks"]:
                # The older tool times a GPU task on the device.
                row = max((row for row in rows if row["name"].removesuffix(" (on the device)")
                           in (task["name"], f"{task['name']} [{task['name']}]")
                           or row["name"].removesuffix(" (on the device)").endswith(
                               f"[{task['name']}]")), key=lambda row: row["kind"] == "kernel")
                pairs = {"total_us": "total", "average_us": "mean", "min_us": "min",
                         "max_us": "max", "median_us": "median", "running_us": "self",
                         **({"stdev_us": "deviation"} if is_rust else {})}
                self.assertEqual(row["count"], task["invocations"], task["name"])
                for theirs in pairs.keys() & task.keys():
                    rounding = 0.011 + is_rust * (task[theirs] >= 1e6) * task[theirs] / 2000
                    self.assertAlmostEqual(row[pairs[theirs]] / 1000, task[theirs],
                                           msg=(task["name"], theirs), delta=rounding)

    def test_copies_fills_and_instances(self):
        for logs, entry in self.runs():
            wanted = entry["decoded"]
            report = self.report("channels", inputs=logs)
            self.assertEqual(
                (report["copies"], report["copied_bytes"], report["fills"], report["filled_bytes"]),
                (*(wanted[kind][field] for kind in ("copies", "fills")
                   for field in ("count", "bytes")),))
            self.assertEqual(
                sorted([row["count"], row["bytes"]] for row in report["rows"]
                       if row["kind"] == "copy" and " to " in row["name"]),
                sorted(sums for name, sums in wanted["channels"].items()
                       if ">" in name and int(name.split(">")[0] or "0", 16)))
            self.assertEqual(
                sorted((row["capacity"] or 0, row["instances"])
                       for row in self.report("memory", inputs=logs)["rows"]),
                sorted((capacity, count) for _, capacity, count in wanted["memories"].values()
                       if count))

    def test_peaks_match_legion_profs(self):
        for logs, entry in self.runs("legion_prof"):
            theirs = entry["legion_prof"]
            if "memories" in theirs:
                self.assertEqual(
                    sorted(round(100 * row["full"], 3)
                           for row in self.report("memory", inputs=logs)["rows"]),
                    sorted(memory["max_percent"] for memory in theirs["memories"].values()))

    def test_critical_causes(self):
        for logs, entry in self.runs():
            if "critical_causes" not in entry["decoded"]:
                continue
            # Legion Prof corrects no clocks, and so finds other causes where they are far off.
            found = self.sql_over(logs, "select operation, cause, released from activities "
                                  "where kind = 'task' and cause is not null", "--raw-clocks")
            self.assertEqual(collections.Counter(cause for _, cause, _ in found),
                             {CAUSES.get(cause, cause.lower()): count
                              for cause, count in entry["decoded"]["critical_causes"].items()})
            theirs = entry.get("legion_prof", {}).get("critical_by_op_id", {})
            for operation, cause, time in found if theirs else ():
                kind, their_time = theirs[str(operation)]
                self.assertEqual(cause, CAUSES.get(kind, kind.lower()))
                self.assertEqual(time, their_time)

    def test_no_message_arrives_before_it_leaves(self):
        for logs, entry in self.runs():
            early = entry["decoded"].get("messages_received_before_sent")
            report = self.report("messages", inputs=logs)
            self.assertEqual(report["received_before_sent"], 0)
            if early:
                self.assertIn("clock_skew", report.problems())
                # The others take the first message, which names no sender, to be node 0's.
                self.assertAlmostEqual(self.report("messages", "--raw-clocks", inputs=logs)[
                    "received_before_sent"], early, delta=len(logs) - 1)
                self.assertEqual(self.sql_over(
                    logs, "select count(*) > 1000, sum(received < sent) from messages"), [(1, 0)])

    def test_the_critical_path_is_whole_and_runs_forwards(self):
        for logs, entry in self.runs():
            path, steps = (self.report(view, inputs=logs)
                           for view in ("critical-path", "critical-steps"))
            self.assertNotIn("cycle", path.problems())
            self.assertEqual(sum(row["total"] for row in path["rows"]), path["span"])
            self.assertEqual(sum(row["total"] for row in steps["rows"]), path["span"])
            self.assertLessEqual(path["span"], entry["decoded"]["last_time_ns"] * 1.01)
            for step, following in zip(steps["rows"], steps["rows"][1:]):
                self.assertLessEqual(step["start"], following["start"] + 10**5)

    def test_killed_runs_give_every_whole_record(self):
        for logs, entry in self.runs():
            files = entry["decoded"]["files"]
            is_whole = all(file["whole"] for file in files.values())
            done = self.heddle("check", "--format", "json", *logs, status=0 if is_whole else 1)
            errors = [problem for problem in json.loads(done.stdout)["problems"]
                      if problem["severity"] == "error"]
            self.assertEqual(len(errors), 0 if is_whole else len(files))
            for error, log in zip(errors, logs):
                self.assertEqual((error["kind"], error["file"]), ("truncated", str(log)))
                self.assertIn(f"{files[log.name]['records']:,} records", error["message"])

    def test_an_emptied_log_leaves_the_other_seven(self):
        for name in ("24.03-circuit-8n", "25.06-circuit-8n"):
            run = self.folder / name
            shutil.copytree(self.root / name, run, copy_function=shutil.copyfile)
            run.chmod(0o755)
            (run / "prof_0.gz").write_bytes(b"")
            report = self.report("threads", inputs=sorted(run.iterdir()))
            self.assertEqual({row["rank"] for row in report["rows"]}, set(range(1, 8)))
            self.assertEqual(report.errors(), {"empty": 1, "missing_rank": 1})
            self.assertIn("critical path", self.heddle("report", run).stdout)

    def test_what_cannot_be_read_at_all_gets_one_line(self):
        for name, word in (("24.03-killed-2n", "empty"), ("24.03-stencil-2n-ascii", "ASCII")):
            done = self.heddle("report", *sorted((self.root / name).iterdir()), status=1)
            self.assertEqual((done.stdout, len(done.stderr.splitlines())), ("", 1))
            self.assertIn(word, done.stderr)
