"""The viewer's timeline in Chromium, served and exported, and the page on odd input."""
import random

from harness import LINK_HEDDLE, build, build_traced, wait_until
from viewer_harness import Page, ViewerCase, drive

NESTED = [("outer", 0, 1000), ("first", 100, 200), ("second", 500, 400), ("inner", 600, 100)]
ODD_NAMES = ["<script>document.title = 'taken'</script>", "\"'><img src=x onerror=alert(1)>",
             "</script><!-- & %s ${x}", "مرحبا שלום (1)", "__proto__", "x" * 20000]


def zoom_of(page):
    return [int(time) for time in page.state().get("zoom", "0-0").split("-")]


class Timeline(ViewerCase):
    def both(self, *words, **state):
        """The served page, and then the exported one."""
        for source in (self.open, self.export):
            yield source(*words, view="timeline", **state)

    def test_what_is_drawn_where(self):
        for page in self.both(self.trace(*NESTED)):
            self.assertEqual([page.tip(page.point("thread 1", part, 10 + 17 * depth))
                              for part, depth in ((0.4, 0), (0.2, 1), (0.4, 1), (0.65, 2))],
                             [["outer", "1.00 ms"], ["first", "200 µs"], [], ["inner", "100 µs"]])
            self.assertEqual([page.colour_at(page.point("thread 1", part, 19 + 2))[3]
                              for part in (0.09, 0.11, 0.29, 0.31)], [0, 255, 255, 0])
            colour = page.colour_at(page.point("thread 1", 0.25, 21))
            page.press("t")
            self.assertEqual((page.value("document.documentElement.dataset.theme"),
                              page.colour_at(page.point("thread 1", 0.25, 21))), ("dark", colour))

    def test_from_the_keyboard(self):
        for page in self.both(self.trace(*NESTED)):
            names = []
            for key in ("ArrowRight", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowUp",
                        "ArrowLeft"):
                page.press(key)
                names.append(page.text(".details .named bdi"))
            self.assertEqual(names, ["outer", "first", "second", "inner", "second", "first"])
            page.press("f", "m", "?")
            self.assertEqual((zoom_of(page), page.state()["range"]), ([0, 400000], "100000-300000"))
            self.assertIn("undo", page.text("dialog[open]"))
            page.act("reload")
            self.assertEqual((page.facts()["start"], page.text(".width")),
                             ("100.000 µs", "400 µs shown"))

    def test_zoom_pan_and_undo(self):
        page = self.open(self.trace(*NESTED), view="timeline")
        middle = page.point("thread 1", 0.5)
        drive("mouse.move", *middle)
        page.act("mouse.wheel", 0, -500)
        start, end = zoom_of(page)
        self.assertAlmostEqual((start + end) / 2, 1002500 / 2, delta=1000)
        self.assertAlmostEqual(end - start, 1002500 / 4, delta=3)
        page.drag(middle, page.point("thread 1", 0.25))
        self.assertAlmostEqual(zoom_of(page)[0], start + (end - start) / 4, delta=500)
        page.press("z")
        self.assertEqual(zoom_of(page), [start, end])
        page.press("d", "w")
        moved = zoom_of(page)
        self.assertEqual((moved[0] > start, moved[1] - moved[0] < end - start), (True, True))
        page.press("0")
        self.assertNotIn("zoom", page.state())
        tiles = [address for address in drive("requests") if "/api/tile" in address]
        self.assertEqual(sorted(tiles), sorted(set(tiles)))

    def test_a_search_comes_to_each_in_order(self):
        chance = random.Random(1)
        events = [("needle" if chance.random() < 0.001 else f"hay {step % 90}", step // 3 * 10, 5,
                   1 + step % 3) for step in range(6000)]
        events[3:6] = [("needle", *event[1:]) for event in events[3:6]]
        needles = [(start, f"thread {thread}") for name, start, _, thread in events
                   if name == "needle"]
        for page in self.both(self.trace(*events), find="NEED"):
            found = []
            for key in "n" * (len(needles) + 1) + "NN":
                page.press(key)
                number, unit = page.facts()["start"].split()
                found.append((round(float(number) * {"µs": 1, "ms": 1000}[unit]),
                              page.facts()["on"]))
            self.assertEqual(found, [*needles, needles[0], needles[-1], needles[-2]])
            self.assertEqual(page.texts(".tools output")[0], f"{len(needles)} found")

    def test_many_threads_as_a_heat_map(self):
        events = [("work", 0, 1000 if thread > 150 else 500, thread) for thread in range(1, 601)]
        for page in self.both(self.trace(*events)):
            self.assertEqual(page.tip(page.point("process 1", 0.75))[1], "about 75% busy, of 600")
            self.assertEqual([page.tip(page.point("each, by how busy", 0.75, down))[1]
                              for down in (10, 190)],
                             ["about 0% busy, of 3", "about 100% busy, of 3"])
            self.assertLess(len(page.texts(".name")), 50)
            page.act("mouse.click", *page.point("each, by how busy", 0.75, 2 + 100.5))
            self.assertIn("thread 301", page.texts(".name bdi"))

    def test_odd_runs(self):
        day = 86400 * 10**6
        for events, shown, start in (([("only", 5, 7)], "7.00 µs", "0"),
                                     ([("only", 5, 0), ("other", 5, 0)], "1 ns", "0"),
                                     ([("a", 0, day), ("only", 9 * day, 0.003)], "9.00 d", "9 d")):
            for page in self.both(self.trace(*events), find="only"):
                self.assertEqual(page.text(".width"), f"{shown} shown")
                page.press("n")
                self.assertEqual((page.text(".details .named bdi"), page.facts()["start"]),
                                 ("only", start))
        self.record("true", flags=["--hz=0"])
        for page in self.both():
            for view in page.value("[...document.querySelectorAll('#tabs a')]"
                                   ".map(tab => tab.dataset.key)"):
                page.go(view)
                self.assertTrue(page.text("main") or page.texts("main img"))

    def test_names_are_only_ever_text(self):
        events = [(name, 100 * place, 90) for place, name in enumerate([*ODD_NAMES, "a\u202eb"])]
        for page in self.both(self.trace(*events, name="<b>.json")):
            for name in [*ODD_NAMES, "a\\u202eb"]:
                page.press("ArrowRight")
                self.assertEqual(page.text(".details .named bdi"), name)
            page.press("ArrowLeft")
            page.click(".details >> text=Callers and callees")
            self.assertEqual(page.text(".side .named bdi"), ODD_NAMES[-1])
            self.assertLessEqual(set(ODD_NAMES[:-1]), {row["name"] for row in page.rows("main")})
            for view in ("overview", "flame", "durations", "source", "graph", "reports"):
                page.go(view)
                self.assertEqual(page.value("document.querySelectorAll('main script, b.json, "
                                            "main img:not([alt])').length"), 0)
                self.assertEqual(page.value("document.documentElement.scrollWidth"), 1440)
            self.assertIn("<b>.json", page.value("document.title"))

    def test_totals_stand_in_for_a_timeline_that_was_cut(self):
        self.record(build_traced("../../bench/calls.c"), 20000,
                    flags=["--calls", "--hz=0", "--timeline-size=0"])
        page = self.open(view="timeline")
        tip = page.tip(page.point("time, totals", 0.5, 40))
        self.assertIn("where there is no timeline", tip[0])
        self.assertLessEqual({"leaf", "twig"}, {line.split()[1] for line in tip[1:]})

    def test_a_profile_gets_no_made_up_timeline(self):
        self.heddle("export", "--to=hatchet", "-o", "profile.json", self.trace(*NESTED))
        tabs = self.open("profile.json").texts("#tabs a")
        self.assertEqual({"Timeline", "Durations", "Functions"} & set(tabs), {"Functions"})

    def test_damage_is_named_and_drawn_where_it_is(self):
        self.record(build_traced("../../bench/calls.c"), 3000, flags=["--calls", "--hz=0"])
        content = bytearray(self.run_file.read_bytes())
        content[content.rindex(b"\xf7hd\xc1\3\0\0\0") + 48] ^= 255
        self.run_file.write_bytes(content)
        server = self.serve()
        page = Page(server.address, view="timeline")
        self.assertRegex(page.text("#problems .error"), "byte [0-9,]+: a chunk of the timeline")
        rows = server.get("rows", generation=1)
        [gap] = rows["gaps"]
        ruler = page.place(".ruler")
        x = ruler["left"] + 1 + ruler["width"] * gap["start"] / rows["end"] / 1.0025
        self.assertIn("a file is damaged here", page.tip((x, ruler["top"] + 3)))

    def test_a_run_that_is_being_recorded_grows(self):
        recording = self.start_recording(build("viewer_echo.c", *LINK_HEDDLE), flags=["--quiet"])
        print("before", file=recording.stdin, flush=True)
        wait_until(lambda: '"before"' in self.heddle("report", "-f", "json", "-m", "time", "-v",
                                                     "flat", status=None).stdout)
        page = self.open(view="functions", metric="time")
        self.assertEqual(page.text(".live"), "recording")
        print("after", file=recording.stdin, flush=True)
        wait_until(lambda: "after" in page.texts("td bdi"))
        page.go("timeline")
        for _ in range(40):
            self.assertRegex(page.text(".width"), "shown$")
            self.assertNotEqual(page.colour_at(page.point("resident", 0.8, 20))[3], 0)
            drive("waitForTimeout", 30)
        recording.stdin.close()
        wait_until(lambda: not page.text(".live"))
        page.act("fill", "#find", "after")
        page.press("Enter")
        self.assertEqual((page.text(".details .named bdi"), page.text(".error")), ("after", ""))


class Export(ViewerCase):
    def test_it_fetches_nothing_and_has_the_figures(self):
        trace = self.trace(*NESTED)
        page = self.export(trace, view="functions")
        self.assert_rows(page.rows(".split > :first-child"), self.report("flat", inputs=[trace]))
        for view in ("overview", "timeline", "flame", "durations", "graph", "reports"):
            page.go(view)
            self.assertNotIn("lacks", page.text("main"))
        fetched = [each.split("#")[0] for each in drive("requests") if each[:5] != "data:"]
        self.assertEqual(fetched, [(self.folder / "page.html").as_uri()])
        self.assertNotIn("merged", page.text("#omissions"))

    def test_it_keeps_to_its_size_and_says_what_it_left_out(self):
        chance = random.Random(2)
        trace = self.trace(*((f"f{chance.randrange(50)}", 100 * step + chance.randrange(40) / 7,
                              chance.randrange(1, 90000) / 1000) for step in range(60000)))
        page = self.export("--size=450K", trace, view="timeline")
        self.assertIn((self.folder / "page.html").stat().st_size, range(350 << 10, 450 << 10))
        self.assertRegex(page.text("#omissions"), "things within .* of each other are merged")
        self.assertRegex(page.tip(page.point("thread 1", 0.5))[0], "[0-9]+ within")
        page.go("functions")
        self.assert_rows(page.rows(".split > :first-child"), self.report("flat", inputs=[trace]))

        page = self.export("--size=450K", "--start=1s", "--end=1.1s", trace, view="timeline")
        self.assertNotIn("merged", page.text("#omissions"))
        self.assertEqual(page.text(".width"), "100 ms shown")
        refusal = self.heddle("export", "--to=html", "--size=1K", "-o", "-", trace, status=2)
        self.assertEqual((refusal.stdout, "needs a --size" in refusal.stderr), ("", True))
