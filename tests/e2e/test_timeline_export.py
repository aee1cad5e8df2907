"""The exports of the timeline, as Perfetto's own importer reads them."""
import collections
import json
import resource

from harness import (BUILD, LINK_HEDDLE, PROGRAMS, SOURCE, Case, build, build_traced, need,
                     need_tool, regions_program)
from legion_logs import ring_node
from mpi_harness import LAUNCHERS, SETTINGS, program
from profile_samples import chrome
from tasks_harness import workload
from test_calls import calls_program

FORMATS = ("perfetto", "fxt", "chrome")
SLICES = """select s.id, s.parent_id, s.name, s.ts, s.dur, s.track_id, s.arg_set_id,
    coalesce(t.name, h.name) track from slice s join track t on t.id = s.track_id
    left join thread_track u on u.id = t.id left join thread h using (utid) order by s.id"""
ARGUMENTS = "select arg_set_id, key, display_value from args"
ERRORS = "select name from stats where severity in ('error', 'data_loss') and value > 0"


class Timeline(Case):
    def query(self, *queries):
        importer = next((SOURCE / "build-perfetto").rglob("trace_processor.wasm"), None)
        need(importer, "Perfetto's importer (scripts/install-perfetto)")
        need_tool("node")
        # Node's optimising compiler would take longer than most imports.
        said = self.command("node", "--liftoff-only", SOURCE / "tests" / "tools" / "tpquery.js",
                            importer.parent, "trace", *queries).stdout
        return [json.loads(line) for line in said.splitlines()]

    def imported(self, form, *flags, more=()):
        """The slices, with their paths and arguments; then the answers to `more`."""
        self.heddle("export", "--to", form, "-o", "trace", *flags)
        slices, arguments, errors, *answers = self.query(SLICES, ARGUMENTS, ERRORS, *more)
        self.assertEqual(errors, [])
        sets, paths = collections.defaultdict(dict), {None: ()}
        for each in arguments:
            key = each["key"].removeprefix("debug.").removeprefix("args.")
            sets[each["arg_set_id"]][key] = each["display_value"]
        for each in slices:
            self.assertGreaterEqual(each["dur"], 0)
            paths[each["id"]] = (*paths[each["parent_id"]], each["name"])
            each.update(path=";".join(paths[each["id"]]), arguments=sets[each["arg_set_id"]])
        return slices, *answers

    def assert_same_visits(self, slices, *flags):
        begun = collections.Counter(
            each["path"] for each in slices
            if not each["name"].startswith(("[", "fiber ", "solved"))
            and not {"began_earlier", "continued"} & set(each["arguments"]))
        self.assertTrue(begun)
        self.assertEqual(begun, +collections.Counter(self.region_counts(*flags)))

    def test_slices_have_our_counts_and_parents(self):
        for name in ("fibers_migrate.c", "fibers_asm.c", "exceptions.cpp", "fork.c"):
            self.record(build_traced(f"control_flow/{name}"), flags=["--calls"])
            for form in FORMATS:
                with self.subTest(name=name, form=form):
                    self.assert_same_visits(*self.imported(form))

    def test_thread_states_and_usage(self):
        self.record(build("sampling/waits.c"), flags=["--blocked", "--heap"])
        blocked = self.report("flat", "--metric=blocked", "--focus=^wait_in_mutex$")["total"]
        for form in FORMATS:
            slices, gauges = self.imported(form, more=["select name from counter_track"])
            drawn = sum(each["dur"] for each in slices if each["name"] == "blocked"
                        and "wait_in_mutex" in each["arguments"]["stack"])
            self.assertAlmostEqual(drawn / blocked, 1, delta=0.01)
            for name in ("resident", "CPUs busy", "heap"):
                self.assertIn(name, str(gauges), form)

    def test_slices_of_no_length_keep_their_parents(self):
        events = [(phase, time, name)
                  for time, phases, names in ((1, "BBBEE", "abccb"), (2, "BEE", "dda"), (2, "BE",
                                                                                         "ee"))
                  for phase, name in zip(phases, names)]
        (self.folder / "given").write_text(chrome(*events))
        for form in FORMATS:
            [slices] = self.imported(form, "given")
            self.assertEqual([each["path"] for each in slices], ["a", "a;b", "a;b;c", "a;d", "e"],
                             form)

    def test_edges_between_tasks_are_flows(self):
        self.record(workload("cholesky"))
        edges = {(row["source"], row["target"]) for row in self.report("task-graph")["rows"]}
        for form in FORMATS:
            with self.subTest(form=form):
                slices, flows = self.imported(form, more=["select slice_out, slice_in from flow"])
                tasks = {each["id"]: int(each["arguments"].get("task", 0)) for each in slices}
                self.assertEqual(sorted(filter(None, tasks.values())), list(range(1, 21)))
                self.assertEqual({(tasks[flow["slice_out"]], tasks[flow["slice_in"]])
                                  for flow in flows if tasks[flow["slice_in"]]}, edges)

    def test_messages_are_flows(self):
        self.env.update(SETTINGS)
        self.record(*LAUNCHERS["openmpi"], "-np", 4, program("ring"))
        for form in FORMATS:
            with self.subTest(form=form):
                slices, flows = self.imported(form, more=["select slice_out, slice_in from flow"])
                by_id = {each["id"]: each for each in slices}
                pairs = collections.Counter()
                for flow in flows:
                    sent, received = by_id[flow["slice_out"]], by_id[flow["slice_in"]]
                    self.assertEqual((sent["name"], received["name"]), ("MPI_Send", "MPI_Recv"))
                    self.assertLessEqual(sent["ts"], received["ts"] + received["dur"])
                    pairs[received["arguments"]["from_rank"], sent["arguments"]["to_rank"]] += 1
                self.assertEqual(pairs, {(f"{rank}", f"{(rank + 1) % 4}"): 10 for rank in range(4)})

    def test_fibers_are_tracks_and_threads_tell_when_they_ran_them(self):
        self.record(build_traced("control_flow/fibers_migrate.c"), flags=["--calls"])
        ours = collections.Counter()
        for row in self.report("fibers")["rows"]:
            ours[f"fiber {row['fiber']}", f"fibers_migrate {row['tid']}: fibers"] = row["runs"]
        self.assertEqual(len(ours), 8)
        for form in FORMATS:
            [slices] = self.imported(form)
            roots = [each["track"] for each in slices if each["name"] == "fiber_entry"]
            self.assertEqual(sorted(roots), [f"fiber {number}" for number in (1, 2, 3, 4)])
            self.assertEqual(collections.Counter((each["path"], each["track"]) for each in slices
                                                 if each["name"].startswith("fiber ")), ours)

    def test_a_mark_lies_on_its_fiber(self):
        self.record(calls_program(), "suspension", flags=["--calls"])
        self.assertEqual([each["path"] for each in self.imported("perfetto")[0]
                          if each["name"] == "rested"], ["fiber_main;fiber_step;step;rested"] * 3)

    def test_times_marks_counters_labels_and_sources(self):
        self.record(calls_program(), "with_regions", flags=["--calls"])
        source = PROGRAMS / "calls" / "calls.c"
        line = source.read_text().splitlines().index("CALLED void nap(int milliseconds)") + 2
        for form in FORMATS:
            slices, readings = self.imported(form, more=[
                "select value from counter c join track t on t.id = c.track_id "
                "where t.name like 'residual%' order by ts"])
            self.assert_same_visits(slices)
            self.assertEqual([each["value"] for each in readings], [0, 1.5, 3])
            naps = [each for each in slices if each["name"] == "nap"]
            self.assertAlmostEqual(sum(each["dur"] for each in naps), delta=500_000,
                                   second=self.report("flat", "-m", "time").row("nap")["total"])
            said = naps[0]["arguments"]
            self.assertEqual(said["phase"], '"first"')
            self.assertEqual(said.get("source") or
                             f"{said['source.file_name']}:{said['source.line_number']}",
                             f"{source}:{line}")
            self.assertEqual([each["dur"] for each in slices if each["name"] == "solved"], [0] * 3)
            self.assertEqual(sum("continued" in each["arguments"] for each in slices
                                 if each["name"] != "all"), 6)

    def test_samples(self):
        self.record(BUILD / "examples" / "heat")
        self.heddle("export", "--to", "perfetto", "-o", "trace")
        [leaves] = self.query("""select f.name, count(*) n from perf_sample p
            join stack_profile_callsite c on c.id = p.callsite_id
            join stack_profile_frame f on f.id = c.frame_id group by 1""")
        theirs = {each["name"]: each["n"] for each in leaves}
        ours = self.report("flat").column("self")
        self.assertEqual(set(theirs), {name for name in ours if ours[name]} - {"[unsampled]"})
        self.assertAlmostEqual(theirs["relax"] / theirs["residual"],
                               ours["relax"] / ours["residual"], delta=0.1)
        for form in FORMATS[1:]:
            stacks = [each["arguments"]["stack"] for each in self.imported(form)[0]
                      if each["name"] == "[sample]"]
            self.assertEqual(collections.Counter(stack.split(" < ")[0] for stack in stacks), theirs)

    def test_a_range_and_a_window_mark_what_began_earlier(self):
        self.record(calls_program(), "nested", 3000, flags=["--calls"])
        [whole] = self.imported("fxt")
        branches = [each["ts"] for each in whole if each["name"] == "branch"]
        flags = ("--start", f"{branches[1000]}ns", "--end", f"{branches[2000]}ns")
        for form in FORMATS:
            [slices] = self.imported(form, *flags)
            self.assert_same_visits(slices, *flags)
            self.assertEqual([each["name"] for each in slices
                              if "began_earlier" in each["arguments"]], ["main", "nested"])
        self.record(calls_program(), "in_late_thread", 100_000,
                    flags=["--calls", "--keep-last", "8K", "--trigger", "rare"])
        for form in FORMATS:
            [slices] = self.imported(form)
            self.assert_same_visits(slices)
            self.assertEqual(["began_earlier" in each["arguments"] for each in slices
                              if each["name"] == "incident"], [True, True])
            self.assertEqual([each["arguments"]["reason"] for each in slices
                              if each["name"] == "[snapshot]"], ["rare was entered"])

    def test_a_span_that_ends_as_a_range_starts_is_not_in_it(self):
        spans = [("outer", 0, 40), ("before", 10, 10), ("after", 20, 10)]
        (self.folder / "in.json").write_text(json.dumps(
            [dict(ph="X", pid=1, tid=1, name=name, ts=ts, dur=dur) for name, ts, dur in spans]))
        [slices] = self.imported("fxt", "--start", "20us", "in.json")
        self.assertEqual([(each["name"], "began_earlier" in each["arguments"]) for each in slices],
                         [("outer", True), ("after", False)])

    def test_processors_and_channels_of_legion_are_tracks(self):
        logs = [ring_node(node, 2, 5).write(self.folder) for node in range(2)]
        for form in FORMATS:
            [slices] = self.imported(form, *logs)
            found = collections.Counter((each["track"], each["name"], each["dur"])
                                        for each in slices)
            self.assertEqual(found["CPU 1", "step", 80_000], 10)
            self.assertEqual(found["node 0 System 0 to node 1 System 0", "copy", 6000], 5)

    def test_filters(self):
        self.record(calls_program(), "nested", 10, flags=["--calls"])
        for flags in (("--hide", "twig"), ("--ignore", "twig")):
            self.assert_same_visits(*self.imported("perfetto", *flags), *flags)
        [slices] = self.imported("fxt", "--focus=twig")
        paths = collections.Counter(each["path"] for each in slices)
        self.assertEqual(paths["main;nested;branch;twig;leaf"], 30)
        self.assertNotIn("main;nested;branch;leaf", paths)
        done = self.heddle("export", "--to", "chrome", "-o", "-", "--thread", "none")
        self.assertIn("the trace is empty", done.stderr)

    def test_folded_recursion_is_drawn_as_it_was(self):
        self.record(calls_program(), "explosion", 18, flags=["--calls"])
        self.assertIn("folded", self.regions().problems())
        self.heddle("export", "--to", "fxt", "-o", "trace")
        [levels] = self.query("select count(*) n from slice where name in ('left', 'right') "
                              "group by depth order by depth")
        self.assertEqual([level["n"] for level in levels], [2**depth for depth in range(19)])

    def test_deep_stacks_are_cut_where_viewers_need_it(self):
        self.record(build_traced("control_flow/deep_recursion.c"), flags=["--calls"])
        for form in FORMATS:
            paths = [each["path"] for each in self.imported(form)[0]]
            self.assertIn(f"deep_thread;{'descend;' * 249}[deeper]", paths)
            self.assertIn("deep_thread;work", paths)

    def test_any_name_and_more_than_fit_the_tables_of_fxt(self):
        self.record("sh", "-c", '"$0" names; "$1" 80000 40000; "$2" many_threads 300',
                    regions_program(), build(SOURCE / "bench" / "regions.c", *LINK_HEDDLE),
                    calls_program(), flags=["--calls=work_briefly"])
        ours = +collections.Counter(self.report("flat", "-m", "time").column("count"))
        del ours["[heddle]"]
        for form in FORMATS:
            self.heddle("export", "--to", form, "-o", "trace")
            [rows, errors] = self.query("select name, count(*) n from slice group by 1", ERRORS)
            theirs = {each["name"].replace("[No name]", ""): each["n"] for each in rows
                      if each["name"] not in ("[heddle]", "[sample]")}
            self.assertEqual(errors, [])
            self.assertGreater(len(theirs), 16000)
            self.assertEqual({*theirs.items()} ^ {*ours.items()}, set())

    def test_it_streams(self):
        need("-sanitized" not in BUILD.name, "a build without sanitizers")
        self.record(calls_program(), "nested", 300_000, flags=["--calls"])
        for form in FORMATS:  # Each makes over 60 MB.
            self.heddle("export", "--to", form, "-o", "/dev/null", preexec_fn=lambda: (
                resource.setrlimit(resource.RLIMIT_DATA, (20 << 20, 20 << 20))))

    def test_a_run_without_a_timeline_says_so(self):
        self.record(calls_program(), "nested", 10, flags=["--calls", "--timeline-size", 0])
        done = self.heddle("export", "--to", "chrome", "-o", "-")
        self.assertEqual(json.loads(done.stdout)["traceEvents"], [])
        self.assertIn("no timeline at all", done.stderr)
