"""Legion Prof's logs, made up so that the answers are known: every version, and what goes wrong."""
import gzip
import json
import random

import legion_logs as logs
from harness import MILLISECOND, Case
from legion_logs import Log, event, memory, processor

TOP, SOLVE, KERNEL = 1, 2, 3


def small_run(version=1012, node=0, nodes=1, shift=0, **options):
    """`top` runs 1000..9000 and waits 3000..7000, for a copy and `solve`; all plus `shift`."""
    log = Log(version, node, nodes, **options)
    base = 10 * node

    def times(**values):
        return {name: time + shift for name, time in values.items()}

    for task_id, name in ((TOP, "top"), (SOLVE, "solve")):
        log.name_task(task_id, name)
    log.add("MetaDesc", kind=4, name="Mapping")
    log.add("MetaDesc", kind=5, message=1, name="Greeting")
    log.add("MapperCallDesc", kind=2, name="map_task")
    log.add("MemDesc", mem_id=memory(node), kind=logs.SYSTEM, capacity=1000)
    log.add("MemDesc", mem_id=memory(node, 1), kind=logs.FRAMEBUFFER, capacity=500)
    log.add("IndexSpaceRectDesc", unique_id=1, dim=1)
    log.add("IndexSpacePointDesc", unique_id=2, dim=1)
    for mode in (1, logs.REDUCE):
        log.add("PhysicalInstanceUsage", inst_uid=event(node, 8), mode=mode)
    top = log.task(base + 1, TOP, **times(start=1000, stop=9000), creator=event(node, base + 9))
    log.work("MetaInfo", base + 9, **times(start=500, stop=1000), on=0, lg_id=4)
    mapping = log.work("MetaInfo", base + 2, **times(create=2000, start=2100, stop=2900), on=0,
                       lg_id=4, creator=top)
    log.add("MapperCallInfo", kind=2, op_id=base + 2, **times(start=2200, stop=2500),
            proc_id=processor(node, 0), fevent=mapping)
    copy = log.work("CopyInfo", base + 3, **times(create=2800, start=3000, stop=4000), size=64,
                    creator=mapping)
    log.add("CopyInstInfo", src=memory(node), dst=memory(node, 1), fevent=copy,
            src_inst=event(node, 100), dst_inst=event(node, 101), num_hops=1)
    for number, size in enumerate((100, 200)):
        log.add("InstTimelineInfo", inst_uid=event(node, 100 + number), mem_id=memory(node, number),
                size=size, **times(create=2600, ready=2700, destroy=8000))
    log.operation(base + 4, base + 1, "solve.py:7")
    solve = log.work("TaskInfo", base + 4, **times(create=2850, ready=4000, start=4100, stop=6500),
                     on=2, task_id=SOLVE, creator=mapping, critical=event(node, 99))
    log.add("EventTriggerInfo", result=event(node, 99), fevent=mapping, precondition=copy,
            **times(performed=2800))
    log.add("TaskWaitInfo", op_id=base + 1, task_id=TOP, variant_id=1, wait_event=solve,
            **times(wait_start=3000, wait_ready=6500, wait_end=7000))
    return log


def greeting_run(shift=0, calibration=0):
    """Two nodes greet each other, with 100 ns on the way. Returns what writes them."""
    nodes = [small_run(node=0, nodes=2), small_run(node=1, nodes=2, shift=shift)]
    for sender, receiver in (nodes, nodes[::-1]):
        for i, time in enumerate((1100, 8000)):
            arrival = time + 100 + shift * receiver.node
            receiver.work("MessageInfo", 200 + i, arrival, arrival + 50, on=0, lg_id=5,
                          spawn=time + shift * sender.node,
                          creator=event(sender.node, 10 * sender.node + 1))
    return lambda folder: [log.write(folder, calibration=calibration) for log in nodes]


class LegionCase(Case):
    def view(self, view, log, *flags):
        return self.report(view, *flags, inputs=[log.write(self.folder)])

    def assert_small_run(self, report, nodes=1):
        self.assertEqual({row["name"]: (row["count"], row["total"]) for row in report["rows"]},
                         {"top": (nodes, 4000 * nodes), "solve": (nodes, 2400 * nodes)})


class Formats(LegionCase):
    def test_one_heddle_reads_every_version(self):
        for version in logs.VERSIONS:
            for packed, dimensions in ((True, 1), (False, 3)):
                with self.subTest(version=version, packed=packed):
                    inputs = [small_run(version, dimensions=dimensions).write(self.folder, packed)]
                    self.heddle("check", *inputs)
                    self.assert_small_run(self.report("tasks", inputs=inputs))
                    self.assertEqual(self.report("channels", inputs=inputs).column("bytes"),
                                     {"System 0 to Framebuffer 1": 64})
                    self.assertEqual(self.report("memory", inputs=inputs).column("peak"),
                                     {"System 0": 100, "Framebuffer 1": 200})
                    self.assertEqual(self.report("tasks", "--where", "provenance=solve.py:7",
                                                 inputs=inputs).column("total"), {"solve": 2400})

    def test_a_later_version_may_add_records_and_fields(self):
        log = small_run(1099)
        log.shapes["Novelty"] = (900, [("wide", "16"), ("name", "string"), ("start", "8")])
        log.add("Novelty", name="line\nbreak")
        self.assert_small_run(self.view("tasks", log))

    def test_names_in_any_script_stay_text(self):
        log = small_run()
        log.name_task(SOLVE, "求解 \x1b[31m")
        log.name_task(TOP, b"caf\xe9")
        self.assertIn("求解 \x1b[31m [solve]", self.view("tasks", log).column("count"))
        self.assertNotIn("\x1b", self.heddle("report", self.folder / "prof_0.gz").stdout)

    def test_the_ascii_form_says_how_to_get_the_other(self):
        (self.folder / "prof_0.log").write_text(
            "[0 - 7f61] 0.2036 {3}{legion_prof}: Prof Task Info 38 1 2 1d00000000000001\r\n")
        self.assertIn("-lg:prof_logfile", self.heddle("report", "prof_0.log", status=1).stderr)


class Views(LegionCase):
    def test_the_whole_critical_path(self):
        steps = self.view("critical-steps", small_run())
        self.assertEqual([(row["name"], row["start"], row["total"]) for row in steps["rows"]], [
            ("Mapping", 500, 500), ("top", 1000, 1000), ("[scheduling]", 2000, 100),
            ("Mapping", 2100, 100), ("map_task", 2200, 300), ("Mapping", 2500, 300),
            ("[scheduling]", 2800, 200), ("copy", 3000, 1000), ("[scheduling]", 4000, 100),
            ("solve", 4100, 2400), ("[scheduling]", 6500, 500), ("top", 7000, 2000)])
        path = self.view("critical-path", small_run())
        self.assertEqual((path["span"], path.row("top")["total"], path["incomplete"]),
                         (8500, 3000, False))

    def test_utilisation_leaves_waits_out(self):
        busy = {}
        for row in self.view("utilisation", small_run())["rows"]:
            busy[row["name"]] = busy.get(row["name"], 0) + row["busy"]
            self.assertLessEqual(row["value"], 1)
        self.assertEqual(busy, {"CPU": 6400, "Utility": 1300})

    def test_statistics(self):
        log = Log()
        log.name_task(SOLVE, "solve", "fast")
        for i, length in enumerate((100, 200, 600)):
            log.task(i + 1, SOLVE, 1000 * i, 1000 * i + length)
        row = self.view("durations", log).row("solve [fast]")
        self.assertEqual([row[field] for field in ("count", "total", "mean", "median", "min", "max",
                                                   "deviation")], [3, 900, 300, 200, 100, 600, 265])

    def test_latencies(self):
        found = {(row["kind"], row["name"]): row["total"]
                 for row in self.view("latencies", small_run())["rows"]}
        self.assertEqual((found["deferred", "solve"], found["delayed", "solve"]), (1150, 100))

    def test_the_runtimes_tasks_come_on_request(self):
        self.assertEqual(self.view("tasks", small_run(), "--runtime").row("Mapping")["total"], 1300)

    def test_a_gpu_task_has_two_spans_and_may_have_reversed_times(self):
        log = Log()
        log.name_task(KERNEL, "stencil")
        log.work("GPUTaskInfo", 1, 100, 200, on=3, task_id=KERNEL, gpu_start=150, gpu_stop=900)
        log.work("GPUTaskInfo", 2, 1000, 1100, on=3, task_id=KERNEL, gpu_start=1300, gpu_stop=1200)
        self.assertEqual(self.view("durations", log).column("total"),
                         {"stencil": 200, "stencil (on the device)": 751})

    def test_ranges_nest_and_take_their_waits(self):
        log = small_run()
        log.add("Provenance", provenance=77, prov='["time step", {"line": 3}]')
        log.add("ApplicationCallInfo", provenance=77, start=2500, stop=7500, proc_id=processor(0),
                fevent=event(0, 1))
        tree = self.view("tree", log)
        self.assertEqual((tree.paths("total")["top;time step"], tree.visits()["top;time step"]),
                         (1000, 1))

    def test_gathers_scatters_and_copies_over_several_channels(self):
        log = small_run()
        near, far = memory(0), memory(0, 1)
        routes = {20: [(near, far, 0), (far, near, 0)],
                  21: [(near, 0, 1), (near, far, 0), (far, far, 0)],
                  22: [(0, near, 1), (far, near, 0), (far, far, 0)],
                  23: [(near, far, 1), (near, far, 0)]}
        for number, rows in routes.items():
            copy = log.work("CopyInfo", number, 100 * number, 100 * number + 50, size=1000)
            for source, target, indirect in rows:
                log.add("CopyInstInfo", src=source, dst=target, indirect=indirect, fevent=copy)
        report = self.view("channels", log)
        self.assertEqual((report["copies"], report["copied_bytes"]), (5, 4064))
        self.assertEqual(report.column("bytes"), {
            "System 0 to Framebuffer 1": 1064, "Framebuffer 1 to System 0": 1000,
            "several to Framebuffer 1": 1000, "Framebuffer 1 to several": 1000,
            "several to several": 1000})

    def test_slow_settings_are_named(self):
        log = small_run()
        log.add("RuntimeConfig", debug=1, bounds_checks=1)
        self.assertIn("a debug build, checks of bounds",
                      self.heddle("check", log.write(self.folder)).stdout)

    def test_every_view_and_export_works(self):
        inputs = greeting_run()(self.folder)
        listed = self.heddle("report", "--help").stdout.split("Views")[1].split("\n\n")[0]
        views = [line.split()[0] for line in listed.splitlines()[1:] if line[2] != " "]
        self.assertIn("efficiency", views)
        for view in views:
            self.assertEqual(self.report(view, inputs=inputs).errors(), {})
            self.heddle("report", "--view", view, "--format", "csv", *inputs)
        for form in ("pprof", "folded", "perfetto", "fxt", "chrome", "dot"):
            self.heddle("export", "--to", form, "-o", form, *inputs)
        events = json.loads((self.folder / "chrome").read_text())["traceEvents"]
        names = [item.get("name") for item in events if item["ph"] == "B"]
        self.assertEqual((names.count("instance"), names.count("copy")), (4, 2 + 1))
        self.assertEqual((self.folder / "dot").read_text().count("->"), 2)


class ReportedFaults(LegionCase):
    """What has made Legion Prof stop, or lie."""

    def write_nodes(self, count=8):
        return [small_run(node=node, nodes=count).write(self.folder / "run")
                for node in range(count)]

    def errors(self, report):
        return {problem["kind"]: problem for problem in report["problems"]
                if problem["severity"] == "error"}

    def test_an_empty_log(self):
        inputs = self.write_nodes()
        inputs[0].write_bytes(b"")
        report = self.report("tasks", inputs=inputs)
        self.assert_small_run(report, nodes=7)
        empty = self.errors(report)["empty"]
        self.assertEqual(empty["file"], str(inputs[0]))
        self.assertRegex(empty["message"], "node 0.*empty.*killed.*-lg:prof_footprint")
        self.heddle("report", "--strict", *inputs, status=1)
        self.assertEqual(self.heddle("report", inputs[0], status=1).stderr.count("\n"), 1)

    def test_one_log_of_several(self):
        report = self.report("tasks", inputs=self.write_nodes()[3:4])
        self.assert_small_run(report)
        self.assertRegex(self.errors(report)["missing_rank"]["message"],
                         r"1 of 8 nodes.*prof_0.gz to prof_7.gz.*heddle report .*/prof_\*.gz")

    def test_a_missing_a_repeated_and_a_mismatched_log(self):
        inputs = self.write_nodes(4)
        inputs.pop().unlink()
        small_run(1008, node=2, nodes=4).write(self.folder / "run")
        report = self.report("tasks", inputs=[*inputs, inputs[1]])
        self.assert_small_run(report, nodes=2)
        self.assertEqual(report.problems()["repeated"], 1)
        self.assertRegex(self.errors(report)["other_job"]["message"], "node 2.*another version")
        self.assertIn("node 3: log is missing", self.errors(report)["missing_rank"]["message"])

    def test_a_copy_of_an_instance_that_no_record_describes(self):
        log = small_run()
        number = log.shapes["InstTimelineInfo"][0]
        log.records.remove(next(record for record in log.records if record[0] == number))
        report = self.view("channels", log)
        self.assertEqual((report["copied_bytes"], report.problems()), (64, {"dangling": 1}))

    def test_a_memory_without_capacity(self):
        log = Log()
        for index, capacity in enumerate((100, 0)):
            log.add("MemDesc", mem_id=memory(0, index), kind=logs.SYSTEM, capacity=capacity)
            log.add("InstTimelineInfo", inst_uid=event(0, index + 1), mem_id=memory(0, index),
                    size=(50, 200)[index], create=0, ready=0, destroy=10)
        report = self.view("memory", log)
        self.assertEqual((report.column("peak"), report.column("full")), (
            {"System 0": 50, "System 1": 200}, {"System 0": 0.5, "System 1": None}))

    def test_the_summary_names_only_a_memory_that_is_nearly_full(self):
        for size, findings in ((500, []), (950, [
                "The memory System 0 of rank 0 was 95% full at 7 ns, with 950 B."])):
            log = Log()
            log.add("MemDesc", mem_id=memory(0), kind=logs.SYSTEM, capacity=1000)
            log.add("InstTimelineInfo", inst_uid=event(0, 1), mem_id=memory(0), size=size,
                    create=7, ready=7, destroy=10)
            self.assertEqual([row["finding"] for row in self.view("summary", log)["rows"]
                              if row["kind"] == "full_memory"], findings)

    def test_five_milliseconds_of_skew(self):
        inputs = greeting_run(shift=5 * MILLISECOND)(self.folder)
        self.assertEqual(
            self.report("messages", "--raw-clocks", inputs=inputs)["received_before_sent"], 2)
        report = self.report("messages", inputs=inputs)
        self.assertEqual((report["received_before_sent"], report.problems()),
                         (0, {"clock_skew": 1}))
        self.assertEqual(self.sql_over(inputs, "select distinct received - sent from messages"),
                         [(100,)])
        self.assert_small_run(self.report("tasks", inputs=inputs), nodes=2)

    def test_a_wait_of_event_zero(self):
        log = small_run()
        log.add("EventWaitInfo", proc_id=processor(0), fevent=0, wait_event=event(0, 4))
        report = self.view("critical-path", log)
        self.assertEqual((report["span"], report.problems()["zero_id"]), (8500, 1))

    def test_processors_of_another_node_than_their_log(self):
        other = Log(node=1, nodes=2)
        other.name_task(SOLVE, "solve")
        other.task(50, SOLVE, 0, 70, proc_id=processor(0, 1), creator=event(0, 1))
        report = self.report("tasks", "--by", "rank", inputs=[
            log.write(self.folder) for log in (small_run(nodes=2), other)])
        self.assertEqual([row["total"] for row in report["rows"] if row["by"]["rank"] == 1], [70])
        self.assertEqual(report.problems()["wrong_node"], 1)

    def test_invocations_add_up_in_random_logs(self):
        for seed in range(20):
            choice, log, wanted = random.Random(seed), Log(logs.VERSIONS[seed % 11]), {}
            for number in range(1, 200):
                kind, start = choice.randrange(5), choice.randrange(5000)
                cuts = sorted(start + choice.randrange(300) for _ in range(3))
                log.task(number, kind, start, cuts[2], on=choice.randrange(4),
                         parent=choice.randrange(200), creator=event(0, choice.randrange(200)),
                         critical=event(0, choice.randrange(200)))
                log.add("TaskWaitInfo", op_id=number, wait_start=cuts[0], wait_ready=cuts[1],
                        wait_end=cuts[1], wait_event=event(0, choice.randrange(200)))
                count, total = wanted.get(f"task {kind}", (0, 0))
                wanted[f"task {kind}"] = (count + 1, total + cuts[2] - start - cuts[1] + cuts[0])
            choice.shuffle(log.records)
            self.assertEqual({row["name"]: (row["count"], row["total"])
                              for row in self.view("tasks", log)["rows"]}, wanted)
            self.assertGreater(self.view("critical-path", log)["span"], 0)

    def test_items_of_no_length_and_on_boundaries(self):
        log = Log()
        log.name_task(SOLVE, "solve")
        for number, (start, stop) in enumerate(((0, 0), (0, 100), (100, 100), (100, 4000),
                                                (4000, 4000))):
            log.task(number + 1, SOLVE, start, stop)
        self.assertEqual(self.view("tasks", log).row("solve")["count"], 5)
        self.assertEqual({row["value"] for row in self.view("utilisation", log)["rows"]}, {1})

    def test_an_event_that_was_never_logged(self):
        for is_logged in (True, False):
            log = small_run()
            log.task(30, SOLVE, 20000, 21000, create=1500, creator=event(0, 1),
                     critical=event(0, 31))
            if is_logged:
                log.add("EventMergerInfo", result=event(0, 31), fevent=event(0, 1), performed=1400,
                        pre0=event(0, 4), pre1=event(0, 3))
            report = self.view("critical-path", log)
            self.assertEqual((report["incomplete"], "[unknown cause]" in report.column("total")),
                             (not is_logged,) * 2)
            self.assertEqual(report["span"], 20500)

    def test_a_task_without_its_operation_or_creator(self):
        log = small_run()
        log.work("TaskInfo", 40, 100, 130, task_id=SOLVE, creator=0)
        report = self.view("tasks", log)
        self.assertEqual((report.row("solve")["total"], report.problems()),
                         (2430, {"zero_id": 1, "dangling": 1}))

    def test_a_cycle_of_events(self):
        log = small_run()
        for one, other in ((50, 51), (51, 50)):
            log.add("EventTriggerInfo", result=event(0, one), precondition=event(0, other))
        log.task(52, SOLVE, 100, 130, critical=event(0, 50), creator=event(0, 9), create=100)
        report = self.view("critical-path", log)
        self.assertEqual(report.problems()["cycle"], 1)
        self.assertEqual(report.row("copy")["total"], 1000)

    def test_a_trigger_that_is_logged_after_its_effect(self):
        log = Log()
        log.name_task(TOP, "ping")
        one, other = (log.task(i, TOP, 0, 1000, on=i) for i in (1, 2))
        log.add("TaskWaitInfo", op_id=1, wait_start=100, wait_ready=200, wait_end=200,
                wait_event=event(0, 10))
        log.add("TaskWaitInfo", op_id=2, wait_start=250, wait_ready=300, wait_end=300,
                wait_event=event(0, 11))
        log.add("EventTriggerInfo", result=event(0, 10), fevent=other, performed=400)
        log.add("EventTriggerInfo", result=event(0, 11), fevent=one, performed=300)
        report = self.view("critical-path", log)
        self.assertEqual((report["span"], report.problems().get("cycle")), (1000, None))

    def test_times_that_contradict_and_calls_that_cross(self):
        log = small_run()
        log.task(60, SOLVE, 300, 200, creator=event(0, 9))
        log.add("MapperCallInfo", kind=2, start=2400, stop=2700, proc_id=processor(0, 0),
                fevent=event(0, 2))
        report = self.view("tasks", log)
        self.assertEqual((report.row("solve")["count"], report.problems()),
                         (2, {"bad_time": 1, "crossed_end": 1}))

    def test_every_cut_gives_the_whole_records_before_it(self):
        log = small_run()
        content, start = log.content(), len(log.preamble())
        sizes = [len(record) for record in log.records]
        for size in random.Random(1).sample(range(start, len(content)), 40):
            (self.folder / "prof_0.gz").write_bytes(content[:size])
            whole = sum(start + sum(sizes[:i + 1]) <= size for i in range(len(sizes)))
            done = self.heddle("check", "prof_0.gz", status=1)
            self.assertRegex(done.stdout, f"cut short.* {whole} records? ")
        (self.folder / "prof_0.gz").write_bytes(gzip.compress(content)[:-8])
        report = self.report("tasks", inputs=["prof_0.gz"])
        self.assert_small_run(report)
        self.assertEqual(report.errors(), {"truncated": 1})

    def test_check_gives_each_run_of_a_sweep_a_verdict(self):
        for count in (1, 2, 4):
            paths = [small_run(node=node, nodes=count).write(self.folder / f"sweep/n{count}")
                     for node in range(count)]
            for path in paths[:count // 2 * 2 if count == 2 else count // 4]:
                path.write_bytes(b"")
        self.heddle("record", "--quiet", "-o", "sweep/n1/own.heddle", "--", "true")
        report = json.loads(self.heddle("check", "--format", "json", "sweep", status=1).stdout)
        self.assertEqual({row["path"]: row["verdict"] for row in report["rows"]}, {
            "sweep/n1/prof_*.gz": "whole", "sweep/n1/own.heddle": "whole",
            "sweep/n2/prof_*.gz": "unreadable", "sweep/n4/prof_*.gz": "incomplete"})
        self.assertIn("2 of 4 runs are whole", self.heddle("check", "sweep", status=1).stdout)
        self.heddle("check", "sweep/n1")
        self.assertIn("heddle check", self.heddle("report", "sweep", status=1).stderr)
