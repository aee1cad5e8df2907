"""The source and disassembly views, the call graph, and flame graphs."""
import json
import re
import shutil
from xml.etree import ElementTree

from harness import PROGRAMS, build, need_tool
from viewer_harness import drive
from profiles import ImportCase, Profile

SVG = "{http://www.w3.org/2000/svg}"
ODD = '<script>alert("&")</script>]]> \\N 計算'
STACKS = f"main;solve;step 50\nmain;solve 10\nmain;load;step 30\nmain;{ODD} 10\n"
LOOK_AT_FLAME_GRAPH = """(() => {
    const boxes = Array.from(document.getElementById('boxes').children);
    const name = (box) => box.querySelector('text').textContent;
    const width = (box) => box.querySelector('rect').getBoundingClientRect().width;
    return {
        widths: Object.fromEntries(boxes.filter((box) => getComputedStyle(box).display != 'none')
            .map((box) => [name(box), Math.round(100 * width(box) / width(boxes[0]))])),
        found: boxes.filter((box) => box.classList.contains('found')).map(name),
        details: document.getElementById('details').textContent,
        search: document.getElementById('search').textContent};
})()"""


class Listings(ImportCase):
    def test_source_has_amounts_in_its_margin(self):
        profile = Profile().sample("main:2;work:1", 30).sample("main:3", 10)
        self.assertIn("--source-path", self.heddle("report", "-v", "source",
                                                   self.write(profile)).stdout)
        (self.folder / "src").mkdir()
        self.write("first\r\n\tcall work\r\nloop ø\r\n", "src/m.src")
        rows = self.read(profile, "--source-path=src", "--function=main", view="source")["rows"]
        self.assertEqual([(row["line"], row["self"], row["total"], row["text"]) for row in rows],
                         [(2, 0, 30, "    call work"), (3, 10, 10, "loop ø")])
        text = self.heddle("report", "-v", "source", "--source-path=src", "input").stdout
        self.assertRegex(text, r"10 +25\.0%.* 10 +3 +loop ø")

    def test_a_recorded_program(self):
        program = shutil.copy(build("sampling/split.c"), self.folder)
        self.record(program, 1, 100, "work")
        own = self.report("flat", "--no-inlines").row("thirty")["self"]
        code = self.report("disassembly", "--function=^thirty$")["rows"]
        self.assertEqual(sum(row["self"] for row in code), own)
        theirs = self.command("objdump", "--disassemble=thirty", "--no-show-raw-insn",
                              program).stdout
        self.assertEqual([(row["address"][2:], row["instruction"].split()[0]) for row in code],
                         re.findall(r"^ +(\w+):\t(\S+)", theirs, re.M))

        hottest = max(self.report("source")["rows"], key=lambda row: row["self"])
        lines = (PROGRAMS / "sampling" / "spin.h").read_text().splitlines()
        self.assertEqual((hottest["name"], hottest["text"]), ("churn", lines[hottest["line"] - 1]))

        shutil.copy("/bin/sh", program)
        code = self.report("disassembly", "--function=^thirty$")["rows"]
        self.assertEqual((sum(row["self"] for row in code), {row["instruction"] for row in code}),
                         (own, {None}))


class Pictures(ImportCase):
    def test_the_call_graph(self):
        need_tool("dot")
        self.heddle("export", "--to", "dot", "-o", "calls.dot", self.write(STACKS))
        graph = json.loads(self.command("dot", "-Tdot_json", "calls.dot").stdout)
        names = [box["label"].partition("\\n")[0] for box in graph["objects"]]
        arrows = {(names[arrow["tail"]], names[arrow["head"]]): int(arrow["label"])
                  for arrow in graph["edges"] if "script" not in names[arrow["head"]]}
        self.assertEqual(arrows, {("main", "solve"): 60, ("solve", "step"): 50,
                                  ("main", "load"): 30, ("load", "step"): 30})
        self.heddle("export", "--to", "svg", "-o", "calls.svg", "input")
        texts = [
            text.text for text in ElementTree.parse(self.folder / "calls.svg").iter(f"{SVG}text")
        ]
        self.assertLessEqual({ODD, "80 (80.0%)", "of 60 (60.0%)"}, set(texts))

    def test_a_flame_graph_in_a_browser(self):
        self.heddle("export", "--to", "flamegraph", "-o", "flame.svg",
                    self.write(STACKS.replace("load;step", "load;stop")))
        drive("open", (self.folder / "flame.svg").as_uri())
        first = drive("evaluate", LOOK_AT_FLAME_GRAPH)
        drive("click", "#boxes svg:has(text:text-is('solve'))")
        zoomed = drive("evaluate", LOOK_AT_FLAME_GRAPH)
        drive("replyToPrompts", "^s")
        drive("keyboard.press", "Escape")
        drive("keyboard.press", "/")
        searched = drive("evaluate", LOOK_AT_FLAME_GRAPH)
        self.assertEqual(first["widths"], {"all": 100, "main": 100, "solve": 60, "step": 50,
                                           "load": 30, "stop": 30, ODD: 10})
        self.assertEqual(zoomed["widths"], {"all": 100, "main": 100, "solve": 100, "step": 83})
        self.assertEqual(zoomed["details"], "solve: 60, 60.00%; 10 its own")
        self.assertEqual(searched["widths"], first["widths"])
        self.assertEqual((searched["found"], searched["search"]),
                         (["solve", "step", "stop"], "90.0% match (/)"))

    def test_a_differential_flame_graph(self):
        picture = self.heddle("diff", "--format=flamegraph",
                              self.write("m;up 200\nm;down 600\nm;even 200\n", "before"),
                              self.write("m;up 600\nm;down 195\nm;even 205\n", "after")).stdout
        boxes = {box.find(f"{SVG}text").text: (box.find(f"{SVG}rect").get("fill").split(",")[:2],
                                               box.get("width"))
                 for box in ElementTree.fromstring(picture).find(f"{SVG}svg")}
        self.assertEqual(boxes["up"], (["hsl(8", "90%"], "40.000000%"))
        self.assertEqual(boxes["down"], (["hsl(212", "90%"], "39.750000%"))
        self.assertEqual(boxes["even"][0][1], "0%")
