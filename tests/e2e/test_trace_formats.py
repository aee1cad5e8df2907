"""Chrome's JSON, FXT and Perfetto's packets."""
import collections
import json
import random
import zlib

from profile_samples import (CHROME, FXT, PERFETTO, SLICES, chrome, fxt_event, fxt_record, packet,
                             track_event)
from profiles import ImportCase, field


class All(ImportCase):
    def test_slices_and_threads(self):
        for trace in (CHROME, FXT, PERFETTO):
            self.assertEqual(self.assert_read(trace, SLICES).visits(), {"main": 1, "main;läuft": 1})
            [thread] = self.read(trace, view="threads")["rows"]
            self.assertEqual((thread["pid"], thread["tid"], thread["name"]), (1, 2, "worker"))
            self.assert_read(trace, {"main": 1000, "main;läuft": 3000}, "--start=3us", "--end=7us")


class Chrome(ImportCase):
    def test_each_way_to_hold_the_events(self):
        events = [
            json.dumps(event, ensure_ascii=False) for event in json.loads(CHROME)["traceEvents"]
        ]
        for text in (f"[{','.join(events)}]", "[" + ",\n".join(events) + ",\n", "\n".join(events),
                     json.dumps({"otherData": {"a": [1]}, **json.loads(CHROME), "z": 1}, indent=3)):
            self.assert_read(text, SLICES)

    def test_random_trees_told_in_any_order(self):
        def grow(path, start):
            now = start + chance.randrange(2)
            for _ in range(chance.randrange(4) if len(path) < 5 else 0):
                end = grow([*path, chance.choice("abc")], now)
                expected[";".join(path)] -= end - now
                now = end
            now += chance.randint(1, 3000)
            expected[";".join(path)] += now - start
            slices.append(("X", (10**12 + start) / 1000, path[-1], {"dur": (now - start) / 1000}))
            return now

        for seed in range(6):
            chance, expected, slices, now = random.Random(seed), collections.Counter(), [], 0
            for _ in range(40 if seed else 1500):
                now = grow(["root"], now)
            chance.shuffle(slices)
            self.assert_read(chrome(*slices), dict(expected))

    def test_slices_that_do_not_nest(self):
        self.assert_read(chrome(("X", 0, "a", {"dur": 4}), ("X", 2, "b", {"dur": 5})),
                         {"a": 2000, "a;b": 2000, "b": 3000}, crossed_end=1)
        self.assert_read(chrome(("E", 0, "x"), ("B", 1, "a"), ("X", 2, "b", {"dur": 3})),
                         {"a": 1000, "a;b": 3000}, surplus_end=1, missing_end=1)

    def test_slices_of_no_thread(self):
        self.assert_read(chrome(("b", 0, "load", {"id": "0x1"}), ("b", 1, "load", {"id": "0x2"}),
                                ("e", 5, "load", {"id": "0x1", "tid": 9}),
                                ("e", 7, "load", {"id": "0x2"})), {"load": 11000})

    def test_arguments_counters_and_instants(self):
        trace = chrome(("X", 0, "a", {"dur": 4, "args": {"n": 1}}), ("i", 1, "tick"),
                       ("X", 5, "a", {"dur": 2, "args": {"n": 2}}), ("s", 1, "flow"),
                       *(("C", time, "heap", {"args": {"used": time / 2}}) for time in (1, 5)))
        self.assert_read(trace, {"a": 2000}, "--where=n=2", ignored=1)
        self.assert_read(trace, {"a;tick": 1}, "--metric=marks", ignored=1)
        counter = self.read(trace, view="counters").row("heap used")
        self.assertEqual((counter["min"], counter["max"]), (0.5, 2.5))

    def test_counters_with_ids(self):
        trace = chrome(*(("C", 1, "queue", {"id": n, "args": {"value": n}}) for n in (1, 2)))
        self.assertEqual(self.read(trace, view="counters").column("max"),
                         {"queue[1]": 1, "queue[2]": 2})

    def test_the_arguments_of_an_end_join_those_of_its_beginning(self):
        trace = chrome(("B", 0, "get", {"args": {"url": "/", "status": "open"}}), ("B", 1, "wait"),
                       ("E", 3, "wait"), ("E", 7, "get", {"args": {"status": 404}}),
                       ("B", 8, "get"), ("E", 9, "get", {"args": {"status": 200}}))
        self.assert_read(trace, {"get": 5000}, "--where=status=404", "--where=url=/")
        self.assert_read(trace, {"get": 1000}, "--where=status=200")
        self.assertEqual(self.read(trace, "--where=status=open")["rows"], [])

    def test_reading_goes_on_after_damage(self):
        trace = chrome(*(("X", 10 * i, name, {"dur": 1}) for i, name in enumerate("abc")))
        report = self.assert_read(trace.replace('"b"', '"b\n'), {"a": 1000, "c": 1000}, corrupt=1)
        self.assertEqual(report["problems"][0]["offset"], trace.index('"b"'))

    def test_nesting_past_the_limit(self):
        trace = chrome(("X", 0, "a", {"dur": 1}), ("X", 2, "b", {"dur": 1, "x": "deep"}))
        report = self.read(trace.replace('"deep"', "[" * 100000))
        self.assertEqual(report.stacks(), {"a": 1000})
        self.assertIn("256", report["problems"][0]["message"])


class Fxt(ImportCase):
    def test_unknown_and_damaged_records(self):
        more = {**SLICES, "last": 1000}
        last = fxt_event(4, 20, "last", 21)
        self.assert_read(FXT + fxt_record(9, 0, 5) + last, more, ignored=1)
        self.assert_read(FXT + fxt_event(4, 12, "no end") + last, more, bad_record=1)
        self.assert_read(FXT + bytes(32) + last, more, corrupt=1)
        self.assert_read(FXT + fxt_event(4, 20, 77, 21), {**SLICES, "[unknown]": 1000}, undefined=1)

    def test_a_thread_that_is_named_without_its_process(self):
        report = self.read(FXT + fxt_record(7, 2 | 0x8005 << 8, 2, "other"), view="threads")
        self.assertEqual(report.column("tid"), {"other": 2})

    def test_an_id_belongs_to_its_name(self):
        events = [fxt_event(kind, ticks, name, 1) for kind, ticks, name in (
            (5, 20, "read"), (5, 30, "paint"), (7, 40, "read"), (7, 90, "paint"))]
        self.assert_read(FXT + b"".join(events), {**SLICES, "read": 20_000, "paint": 60_000})

    def test_each_id_of_a_counter_is_a_series(self):
        readings = [fxt_record(4, 1 | 1 << 4 | 1 << 8 | 1 << 32, 20,
                               1 | 1 << 4 | 1 << 16 | value << 32, own)
                    for own, value in ((1, 5), (2, 1000))]
        self.assertEqual(self.read(FXT + b"".join(readings), view="counters").column("max"),
                         {"main[1] main": 5, "main[2] main": 1000})


class Perfetto(ImportCase):
    def test_packed_packets(self):
        self.assert_read(field(1, field(50, zlib.compress(PERFETTO))), SLICES)

    def test_names_do_not_outlive_their_state(self):
        later = packet(field(13, 1)) + track_event(12000, 1, field(10, 1)) + track_event(13000, 2)
        report = self.read(PERFETTO + later)
        self.assertEqual((report.stacks()["main"], report["total"]), (6000, 11000))
        self.assertEqual(report.problems(), {"undefined": 1})

    def test_damage_and_loss(self):
        self.assert_read(PERFETTO + field(1, b"\x5a\x7f"), SLICES, bad_record=1)
        self.assert_read(PERFETTO + packet(field(42, 1)), SLICES, lost_events=1)
