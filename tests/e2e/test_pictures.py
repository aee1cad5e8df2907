"""Pictures of the task graph, as Graphviz and an XML parser read them."""
import json
import re
from xml.etree import ElementTree

from harness import need_tool, regions_program
from tasks_harness import TaskCase, api_program, workload

RED = "#d7191c"
SVG = "{http://www.w3.org/2000/svg}"


class Pictures(TaskCase):
    def setUp(self):
        super().setUp()
        need_tool("dot")

    def picture(self, *flags):
        """Boxes by task number, or else by their first line; and arrows by the pairs of those."""
        self.heddle("export", "--to", "dot", "-o", "tasks.dot", *flags)
        graph = json.loads(self.command("dot", "-Tdot_json", "tasks.dot").stdout)
        names = []
        for box in graph["objects"]:
            number = re.search(r"#(\d+):", box["label"])
            is_start = number and "\\nafter " not in box["label"]
            names.append(int(number[1]) if is_start else box["label"].partition("\\n")[0])
        return (dict(zip(names, graph["objects"])),
                {(names[arrow["tail"]], names[arrow["head"]]): arrow for arrow in graph["edges"]})

    def test_the_diamond(self):
        self.record(workload("diamond"))
        boxes, arrows = self.picture()
        depends = {pair for pair, arrow in arrows.items() if "after" in arrow.get("label", "")}
        self.assertEqual(depends, {(1, 2), (2, 3), (2, 4), (3, 5), (4, 5), (5, 6)})
        self.assertEqual(arrows[2, 3]["label"].split(), ["b\\l", "read", "after", "write\\l"])
        chain = self.longest_chain_of_diamond()
        self.assertEqual({pair for pair in depends if arrows[pair]["color"] == RED},
                         set(zip(chain, chain[1:])))
        self.assertEqual([task for task in range(1, 8) if boxes[task]["color"] == RED], chain)
        self.assertLess(float(boxes[1]["width"]), float(boxes[7]["width"]))
        self.assertEqual({target for source, target in arrows
                          if isinstance(source, str) and isinstance(target, int)}, {1, 7})

    def test_a_large_graph_is_folded_unless_a_part_is_chosen(self):
        self.env["OMP_NUM_THREADS"] = "1"
        self.record(workload("fib"), 18)
        boxes, arrows = self.picture()
        self.assertIn("in 4,180 tasks", boxes["task fib.c:12"]["label"])
        self.assertIn("2,583×", arrows["task fib.c:12", "task fib.c:14"]["label"])
        boxes, _ = self.picture("--task", "14")  # It computes fib(4).
        self.assertEqual(sorted(name for name in boxes if isinstance(name, int)),
                         list(range(14, 23)))
        refusal = self.heddle("export", "--to", "svg", "--no-fold", "-o", "x.svg", status=2)
        self.assertIn("too many to lay out", refusal.stderr)
        refusal = self.heddle("export", "--to", "svg", "--task", 9000, "-o", "x.svg", status=2)
        self.assertIn("no task 9000", refusal.stderr)
        self.assertFalse((self.folder / "x.svg").exists())

    def test_names_stay_text(self):
        self.record(api_program(), "names")
        for flags in ((), ("--fold",)):
            self.heddle("export", "--to", "svg", "-o", "tasks.svg", *flags)
            root = ElementTree.parse(self.folder / "tasks.svg").getroot()
            texts = {element.text for element in root.iter(f"{SVG}text")}
            self.assertLessEqual({'say "hi"', "back\\slash\\N\\", "<b>&amp; & </svg>", "Größe 行列",
                                  "'; drop table tasks; --", "line break\ufffd[31m", "bad\ufffd",
                                  "w" * 30 + "…" + "w" * 29}, texts)

    def test_without_graphviz_the_dot_is_written(self):
        self.record(workload("diamond"))
        (self.folder / "mine.dot").write_text("mine")
        for asked, written in (("tasks.svg", "tasks.dot"), ("mine.svg", "mine.svg.dot")):
            done = self.heddle("export", "--to", "svg", "-o", asked,
                               env={**self.env, "PATH": "/none"})
            self.assertRegex(done.stderr, f"graphviz.*{written}")
            self.assertIn("<svg", self.command("dot", "-Tsvg", written).stdout)
            self.assertFalse((self.folder / asked).exists())
        self.assertEqual((self.folder / "mine.dot").read_text(), "mine")

    def test_a_run_without_tasks(self):
        self.record(regions_program(), "phases")
        drawn = self.heddle("export", "--to", "svg", "--graph", "tasks", "-o", "-")
        self.assertIn("no task graph", drawn.stdout)
        for view in ("tasks", "task-graph", "critical-path", "waits", "efficiency"):
            self.assertEqual(self.report(view)["rows"], [])
