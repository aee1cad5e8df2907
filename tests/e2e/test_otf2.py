"""OTF2 archives, made up so that the answers are known: each dialect, and what goes wrong."""
import ctypes
import json
import random

import otf2_archives as otf2
from harness import Case, is_built_in, need
from otf2_archives import NONE, Archive, array, call


class ArchiveCase(Case):
    def setUp(self):
        super().setUp()
        need(is_built_in("OTF2"), "a build with libotf2")
        self.excuse_leaks_of_libotf2()

    def steps(self, count, name="traces", folder=None):
        """A thread's visits of 7 ns, and a second thread's one."""
        archive = Archive(folder or self.folder, name)
        archive.process(0, 0, 1)
        for i in range(count):
            archive.visit(0, "step", 1000 + 10 * i, 1007 + 10 * i)
        archive.visit(1, "other", 1000, 1500)
        return archive.close()

    def ranks(self, count):
        archive = Archive(self.folder)
        for rank in range(count):
            archive.process(rank, rank << 32)
        archive.group(0, otf2.COMM_LOCATIONS, [rank << 32 for rank in range(count)])
        archive.communicator(0, range(count))
        return archive

    def flat(self, anchor):
        return self.report("flat", inputs=[anchor])


class Reading(ArchiveCase):
    def test_the_folder_or_the_anchor_under_any_name(self):
        folder = self.folder / "ein Lauf"
        anchor = self.steps(3, "läuft.7", folder)
        for given in (folder, anchor, folder / "läuft.7"):
            self.assertEqual(self.flat(given).column("total"), {"step": 21, "other": 500})
        for name in ("copy.otf2", "anchor"):
            anchor = anchor.rename(folder / name)
            for given in (folder, anchor):
                report = self.flat(given)
                self.assertEqual((report["total"], report.problems()), (521, {}))

    def test_mapping_tables_clock_offsets_and_ticks(self):
        archive = Archive(self.folder, ticks_per_second=2 * 10**9)
        archive.process(0, 0)
        archive.region("wrong")
        mapping = call("IdMap_CreateFromUint32Array", 1,
                       array(ctypes.c_uint32, [archive.region("right")]), 0)
        archive.define_locally(0, "MappingTable", 3, mapping)
        for tick, offset in ((1000, 0), (2000, 1000)):
            archive.define_locally(0, "ClockOffset", tick, offset, ctypes.c_double(0))
        archive.visit(0, "wrong", 1000, 1500)
        anchor = archive.close()
        self.assertEqual(self.flat(anchor).column("total"), {"right": 500})
        (self.folder / "traces/0.def").write_bytes(b"")  # libotf2 would say nothing.
        self.assertEqual(self.flat(anchor).errors(), {"empty": 1})

    def test_messages_are_in_world_ranks_and_pair_in_the_order_of_posting(self):
        archive = self.ranks(3)
        archive.communicator(1, [2, 0])
        receiver, sender = 0, 2 << 32
        archive.visit(receiver, "MPI_Irecv", 10, 11, ("MpiIrecvRequest", 5))
        archive.visit(receiver, "MPI_Irecv", 12, 13, ("MpiIrecvRequest", 6))
        archive.visit(receiver, "MPI_Wait", 20, 950, ("MpiIrecv", 0, 1, 9, 200, 6))
        archive.visit(receiver, "MPI_Wait", 960, 970, ("MpiIrecv", 0, 1, 9, 100, 5))
        archive.visit(sender, "MPI_Send", 100, 110, ("MpiSend", 1, 1, 9, 100))
        archive.visit(sender, "MPI_Send", 900, 910, ("MpiSend", 1, 1, 9, 200))
        archive.visit(sender, "MPI_Send", 920, 930, ("MpiSend", NONE - 1, 0, 0, 8))
        for rank in range(3):
            archive.visit(rank << 32, "MPI_Barrier", 1000 + 500 * (rank == 1), 1600,
                          ("MpiCollectiveEnd", 0, 0, NONE, 0, 0))
        inputs = [archive.close()]
        report = self.report("messages", inputs=inputs)
        self.assertEqual((report["rows"], report["unmatched"], report.problems()),
                         ([{"source": 2, "target": 0, "count": 2, "bytes": 300}], 0, {}))
        self.assertCountEqual(
            [(row["kind"], row["rank"], row["cause_rank"], row["total"])
             for row in self.report("waits", inputs=inputs)["rows"]],
            [("late_sender", 0, 2, 880), ("barrier", 0, 1, 500), ("barrier", 2, 1, 500)])

    def test_skew_that_only_barriers_show_is_corrected(self):
        archive = self.ranks(2)
        for rank, skew in enumerate((0, 10**6)):
            for time in (0, 10**5):
                archive.visit(rank << 32, "MPI_Barrier", time + skew, time + skew + 10,
                              ("MpiCollectiveEnd", 0, 0, NONE, 0, 0))
        inputs = [archive.close()]
        self.assertEqual(self.report("waits", inputs=inputs).problems(), {"clock_skew": 1})
        self.assertEqual(self.sql_over(inputs, "select distinct start from spans order by 1"),
                         [(0,), (10**5,)])

    def test_counters_are_charged_to_regions(self):
        archive = Archive(self.folder)
        archive.process(0, 0)
        archive.define("MetricMember", 0, *[archive.string("PAPI_TOT_CYC")] * 2, 1, 0, otf2.UINT64,
                       1, 0, archive.string("#"))
        archive.define("MetricClass", 0, 1, array(ctypes.c_uint32, [0]), 0, 2)
        for tick, cycles, record, name in ((0, 5, "Enter", "main"), (10, 25, "Enter", "solve"),
                                           (20, 325, "Leave", "solve"), (30, 330, "Leave", "main")):
            archive.event(0, tick, "Metric", 0, 1, array(ctypes.c_uint8, [otf2.UINT64]),
                          array(ctypes.c_uint64, [cycles]))
            archive.event(0, tick, record, archive.region(name))
        inputs = [archive.close()]
        self.assertEqual(self.report("flat", "--metric", "PAPI_TOT_CYC", inputs=inputs).column(
            "self"), {"main": 25, "solve": 300})
        self.assertEqual(self.report("counters", inputs=inputs).row("PAPI_TOT_CYC")["count"], 4)

    def test_fractions_add_up_and_instances_stay_apart(self):
        archive = Archive(self.folder)
        archive.process(0, 0)
        archive.define("MetricMember", 0, *[archive.string("energy")] * 2, 0, 0, otf2.DOUBLE, 1, 0,
                       archive.string("J"))
        archive.define("MetricClass", 0, 1, array(ctypes.c_uint32, [0]), 0, 1)
        for device in (1, 2):
            archive.define("MetricInstance", device, 0, 0, otf2.SCOPE_NODE, 0)
        for tick in range(16):
            for device in (1, 2):
                archive.event(0, tick, "Metric", device, 1, array(ctypes.c_uint8, [otf2.DOUBLE]),
                              array(ctypes.c_double, [(tick + 1) // 2 * device / 4]))
            archive.event(0, tick, "Leave" if tick % 2 else "Enter", archive.region("step"))
        counters = self.report("counters", inputs=[archive.close()])
        self.assertEqual(counters.column("max"), {"energy": 2, "energy[2]": 4})
        self.assertEqual(self.report("flat", "--metric", "energy",
                                     inputs=[archive.anchor]).column("self"), {"step": 2})

    def test_collectives_keep_their_waits_through_an_export(self):
        bcast, exscan = 1, 15
        archive = self.ranks(3)
        archive.communicator(1, (2, 1, 0))
        for rank in range(3):
            archive.visit(rank << 32, "MPI_Bcast", 10 if rank else 100, 110,
                          ("MpiCollectiveEnd", bcast, 0, 0, 0 if rank else 16, 8))
            archive.visit(rank << 32, "MPI_Exscan", 250 if rank == 1 else 200, 260,
                          ("MpiCollectiveEnd", exscan, 1, NONE, 8, 8))
        self.heddle("export", "--to", "otf2", "-o", "again", archive.close())
        for source in (archive.anchor, "again"):
            self.assertEqual(sorted((row["name"], row["rank"], row["total"])
                                    for row in self.report("waits", inputs=[source])["rows"]),
                             [("MPI_Bcast", 1, 90), ("MPI_Bcast", 2, 90), ("MPI_Exscan", 0, 50)])

    def test_tasks_as_score_p_writes_them(self):
        """`outer` is stolen, creates `inner`, and runs it in a taskwait."""
        archive = Archive(self.folder)
        archive.process(0, 0, 1)
        archive.group(0, otf2.COMM_LOCATIONS, [0, 1], otf2.OPENMP)
        archive.communicator(0, [0, 1], otf2.OPENMP)
        parallel, barrier, wait, outer, inner = (archive.region(*region) for region in (
            ("parallel", otf2.PARALLEL), ("barrier", otf2.BARRIER), ("taskwait", otf2.TASK_WAIT),
            ("outer", otf2.TASK), ("inner", otf2.TASK)))
        begin = [(100, "ThreadTeamBegin", 0), (100, "Enter", parallel)]
        end = [(900, "Leave", barrier), (900, "Leave", parallel), (900, "ThreadTeamEnd", 0)]
        for location, events in enumerate((
                [(0, "Enter", archive.region("main")), (100, "ThreadFork", otf2.OPENMP, 2), *begin,
                 (150, "ThreadTaskCreate", 0, 0, 1), (200, "Enter", barrier), *end,
                 (900, "ThreadJoin", otf2.OPENMP), (1000, "Leave", archive.region("main"))],
                [*begin, (110, "Enter", barrier), (300, "ThreadTaskSwitch", 0, 0, 1),
                 (300, "Enter", outer), (400, "ThreadTaskCreate", 0, 1, 1), (450, "Enter", wait),
                 (460, "ThreadTaskSwitch", 0, 1, 1), (460, "Enter", inner), (760, "Leave", inner),
                 (760, "ThreadTaskComplete", 0, 1, 1), (760, "ThreadTaskSwitch", 0, 0, 1),
                 (770, "Leave", wait), (800, "Leave", outer), (800, "ThreadTaskComplete", 0, 0, 1),
                 (800, "ThreadTaskSwitch", 0, 1, 0), *end])):
            for event in events:
                archive.event(location, *event)
        inputs = [archive.close()]
        tasks = self.report("tasks", inputs=inputs)
        self.assertEqual([(row["name"], row["line"], row["count"], row["total"])
                          for row in tasks["rows"]], [("inner", 7, 1, 300), ("outer", 7, 1, 180)])
        self.assertEqual(tasks.problems(), {"no_dependences": 1})
        self.assertEqual([(row["source"], row["target"])
                          for row in self.report("task-graph", inputs=inputs)["rows"]],
                         [(0, 1), (1, 2)])
        path = self.report("critical-path", inputs=inputs)
        self.assertAlmostEqual(path["work"], 790, delta=1)
        self.assertAlmostEqual(path["span"], 100 + 50 + 100 + 300 + 30 + 100, delta=1)

    def test_otters_openmp_dialect_with_a_group_that_creates_itself(self):
        archive = Archive(self.folder, model="OMP")
        archive.process(0, 0, creator=0)
        initial, wait = archive.region("initial task 0", otf2.TASK), archive.region("barrier",
                                                                                    otf2.BARRIER)
        archive.event(0, 0, "Enter", initial, region_type="initial_task")
        for task in (1, 2):
            archive.event(0, 10 * task, "ThreadTaskCreate", NONE, NONE, 0, unique_id=task,
                          task_has_dependences=1)
        archive.event(0, 30, "Enter", wait, event_type="sync_begin", sync_descendant_tasks=0)
        for tick, prior, status, following in ((40, 0, "switch", 1), (140, 1, "complete", 2),
                                               (440, 2, "complete", 0)):
            archive.event(0, tick, "ThreadTaskSwitch", NONE, NONE, 0, prior_task_id=prior,
                          prior_task_status=status, next_task_id=following)
        archive.event(0, 450, "Leave", wait, event_type="sync_end", sync_descendant_tasks=0)
        archive.event(0, 500, "Leave", initial, region_type="initial_task")
        inputs = [archive.close()]
        self.assertEqual(self.sql_over(inputs, "select total from tasks"), [(100,), (300,)])
        path = self.report("critical-path", inputs=inputs)
        self.assertAlmostEqual(path["span"], 20 + 300 + 50, delta=1)
        self.assertEqual((path["incomplete"], path.problems()),
                         (True, {"cycle": 1, "no_dependences": 1}))
        self.assertIn("Otter recorded no dependences",
                      self.heddle("export", "--to", "dot", "-o", "-", *inputs).stdout)

    def test_otters_annotated_dialect(self):
        archive = Archive(self.folder, model="TASKGRAPH")
        archive.process(0, 0)

        def switch(tick, task, kind):
            archive.event(0, tick, "ThreadTaskSwitch", NONE, NONE, 0, encountering_task_id=task,
                          event_type=kind)

        for task, parent, tick in ((0, 2**64 - 1, 0), (1, 0, 100), (2, 0, 400)):
            archive.event(0, tick, "ThreadTaskCreate", NONE, NONE, 0, unique_id=task, source_line=3,
                          encountering_task_id=parent, task_label="leaf" if task else "root",
                          source_file="serial.c")
            switch(tick, task, "task_enter")
            if task:
                switch(tick + 250, task, "task_leave")
        archive.event(0, 700, "Enter", NONE, encountering_task_id=0, sync_descendant_tasks=0,
                      endpoint="discrete")
        switch(800, 0, "task_leave")
        inputs = [archive.close()]
        self.assertEqual([(row["name"], row["file"], row["count"], row["total"])
                          for row in self.report("tasks", inputs=inputs)["rows"]],
                         [("leaf", "serial.c", 2, 500), ("root", "serial.c", 1, 300)])
        self.assertAlmostEqual(self.report("critical-path", inputs=inputs)["span"], 150 + 250 + 100,
                               delta=1)


class Damage(ArchiveCase):
    def test_a_cut_anywhere_gives_whole_events_and_no_others(self):
        count = 30000  # Three chunks.
        anchor, events = self.steps(count), self.folder / "traces/0.evt"
        content = events.read_bytes()
        per_visit = len(content) / count
        for size in (1, 18, 25, otf2.CHUNK - 1, otf2.CHUNK, otf2.CHUNK + 9, len(content) - 1,
                     *random.Random(1).sample(range(len(content)), 25)):
            events.write_bytes(content[:size])
            report = self.flat(anchor)
            [error] = report["problems"]
            self.assertEqual((error["kind"], error["file"]), ("truncated", str(events)))
            self.assertTrue(size - 60 <= error["offset"] <= size, error)
            visits = report.column("count").get("step", 0)
            self.assertAlmostEqual(visits, size / per_visit, delta=4)
            self.assertIn(report["total"] - 500, (7 * visits, 7 * visits - 7))

    def test_missing_and_empty_files(self):
        anchor = self.steps(3)
        (self.folder / "traces/1.evt").unlink()
        self.assertEqual((self.flat(anchor)["total"], self.flat(anchor).errors()),
                         (21, {"missing": 1}))
        (self.folder / "traces.def").write_bytes(b"")
        report = self.flat(anchor)
        self.assertEqual((report.column("total"), report.errors()),
                         ({"[region 0]": 21}, {"empty": 1, "missing": 1}))
        for spoil, word in ((lambda: anchor.write_bytes(anchor.read_bytes()[:20]), "cut short"),
                            (lambda: anchor.write_bytes(b""), "empty"), (anchor.unlink, "killed")):
            spoil()
            done = self.heddle("report", self.folder, status=1)
            self.assertEqual(done.stderr.count("\n"), 1, done.stderr)
            self.assertIn(word, done.stderr)

    def test_one_wrong_time_stamp_does_not_drag_the_rest_along(self):
        anchor, events = self.steps(100), self.folder / "traces/0.evt"
        stamp = b"\x05" + (1507).to_bytes(8, "little")
        events.write_bytes(events.read_bytes().replace(stamp, stamp[:5] + b"\xff" + stamp[6:]))
        report = self.flat(anchor)
        self.assertEqual((report.row("step")["total"], report.errors()), (693, {"bad_time": 1}))

    def test_ends_that_cross_are_lost_or_are_too_many(self):
        archive = Archive(self.folder)
        archive.process(0, 0)
        for tick, record, name in (
                (0, "Enter", "a"), (10, "Enter", "crossing"), (15, "Enter", "lost"),
                (20, "Leave", "a"), (50, "Leave", "crossing"), (60, "Leave", "a"),
                (70, "Enter", "open"), (100, "Enter", "a"), (100, "Leave", "a")):
            archive.event(0, tick, record, archive.region(name))
        archive.event(0, 100, "Enter", 99)
        archive.event(0, 100, "Leave", 99)
        report = self.flat(archive.close())
        self.assertEqual(report.column("total"),
                         {"a": 20, "crossing": 40, "lost": 0, "open": 30, "[region 99]": 0})
        self.assertEqual(report.problems(),
                         {"crossed_end": 1, "surplus_end": 1, "missing_end": 2, "dangling": 2})

    def test_a_list_that_claims_billions_of_entries_ends_its_file(self):
        archive = Archive(self.folder)
        archive.process(0, 0)
        many = array(ctypes.c_uint32, [archive.string("word")] * 77)
        archive.visit(0, "first", 0, 5)
        archive.event(0, 6, "Enter", archive.region("second"), **{f"a{i}": 1 for i in range(78)})
        archive.event(0, 7, "ProgramBegin", 0, 77, many)
        mapping = call("IdMap_CreateFromUint32Array", 77, many, 0)
        archive.define_locally(0, "MappingTable", 0, mapping)
        archive.group(0, otf2.COMM_GROUP, [0] * 77)
        anchor = archive.close()
        for name, count in (("traces/0.evt", 77), ("traces/0.evt", 78), ("traces/0.def", 77),
                            ("traces.def", 77)):
            path = self.folder / name
            content = path.read_bytes()
            at = (content.index if count == 78 else content.rindex)(bytes([1, count]))
            path.write_bytes(content[:at] + b"\4\0\0\0\x7f" + content[at + 5:])
            report = self.flat(anchor)
            self.assertEqual(report.row("first")["total"], 5)
            self.assertIn(("corrupt", str(path)),
                          [(problem["kind"], problem["file"]) for problem in report["problems"]])
            path.write_bytes(content)

    def test_random_damage_never_crashes_or_hangs(self):
        archive = self.ranks(2)
        for rank in range(2):
            for i in range(20):
                archive.visit(rank << 32, "MPI_Sendrecv", 10 * i, 10 * i + 5,
                              ("MpiSend", 1 - rank, 0, i, 8), ("MpiRecv", 1 - rank, 0, i, 8))
        archive.close()
        choice = random.Random(2)
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        for path in files * 15:
            content = path.read_bytes()
            damaged = bytearray(content)
            for _ in range(choice.randint(1, 3)):
                byte = choice.choice((0, 255, choice.randrange(256)))
                damaged[choice.randrange(len(damaged))] = byte
            path.write_bytes(damaged)
            done = self.heddle("check", "--format", "json", self.folder, status=None)
            self.assertIn(done.returncode, (0, 1), (path, damaged.hex()))
            self.assertEqual(json.loads(done.stdout)["view"], "check")
            path.write_bytes(content)
