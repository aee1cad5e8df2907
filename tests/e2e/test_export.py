"""Exports, as other people's readers see them."""
import gzip

from harness import PROGRAMS, Case, build, need_tool, regions_program
from profiles import ImportCase, real_pprof


class Pprof(ImportCase):
    def pprof(self, *flags):
        return self.command(real_pprof(), "-symbolize=none", *flags, "out.pb.gz").stdout

    def top(self, *flags):
        return self.pprof_top("-unit=ns", *flags, "out.pb.gz")

    def assert_same_figures(self, ours=(), theirs=(), exported=()):
        self.heddle("export", "--to", "pprof", "-o", "out.pb.gz", *exported)
        rows, top = self.report("flat", *ours)["rows"], self.top(*theirs)
        # pprof adds up functions that share a name, whatever their library.
        own_times = {}
        for row in rows:
            own_times[row["name"]] = own_times.get(row["name"], 0) + row["self"]
        self.assertGreater(len(rows), 2)
        self.assertEqual({name: flat for name, (flat, _) in top.items()}, own_times)
        names = [row["name"] for row in rows]
        for row in rows:
            if names.count(row["name"]) == 1:
                self.assertEqual(top[row["name"]][1], row["total"], row["name"])

    def test_lammps(self):
        need_tool("lmp")
        self.record("lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt")
        self.assert_same_figures()

    def test_filters_mean_the_same(self):
        self.record(build("sampling/split.c"), 2, 200)
        self.assert_same_figures()
        for name, pattern in (("focus", "sixty"), ("ignore", "thirty"), ("hide", "churn|spend"),
                              ("focus", r"spin\.h")):
            with self.subTest(name):
                self.assert_same_figures((f"--{name}", pattern), (f"-{name}={pattern}",))
                self.assert_same_figures((f"--{name}", pattern), (), (f"--{name}", pattern))
        self.assert_same_figures(("--thread", "split-0"), ("-tagfocus=thread=split-0",))

    def test_lines(self):
        # Passes of 20 ms would keep in step with the timer, which might never see `ten`.
        self.record(build("sampling/split.c"), 1, 210)
        self.heddle("export", "--to", "pprof", "-o", "out.pb.gz")
        lines = (PROGRAMS / "sampling" / "split.c").read_text().splitlines()
        places = self.top("-lines")
        for function, call in (("sixty_inner", "shared_leaf(0.6);"), ("worker", "  thirty();"),
                               ("inlined_caller", "shared_leaf(0.1);")):
            [number] = [number for number, line in enumerate(lines, 1) if call in line]
            self.assertIn(f"{function} {PROGRAMS}/sampling/split.c:{number}", places)

    def test_pprof_finds_the_instructions(self):
        program = build("sampling/split.c", "-no-pie")
        self.record(program, 1, 50)
        self.heddle("export", "--to", "pprof", "-o", "out.pb.gz")
        self.assertRegex(self.pprof("-disasm=.", program), r"\dms +[\d.]+ms +4[0-9a-f]+: ")

    def test_names_become_valid_utf_8(self):
        trace = self.write(b'[{"ph":"X","ts":0,"dur":1,"pid":1,"tid":1,"name":"cut \xe3\x83"}]')
        for form in ("pprof", "fxt"):
            self.heddle("export", "--to", form, "-o", form, trace)
        for content in (gzip.decompress((self.folder / "pprof").read_bytes()),
                        (self.folder / "fxt").read_bytes()):
            self.assertIn("cut \ufffd\ufffd".encode(), content)

    def test_regions_and_labels(self):
        self.record(regions_program(), "phases")
        self.assert_same_figures(("--where", "step=0"), ("-tagfocus=step=^0$",))
        self.assert_same_figures(("--where", "region=solve"), ("-tagfocus=region=solve",))
        self.assert_same_figures(("--metric", "time"), (), ("--metric", "time"))
        self.assertEqual(self.top("-sample_index=calls")["solve"], (3, 3))


class Folded(Case):
    def stacks(self, *flags):
        lines = self.heddle("export", "--to", "folded", "-o", "-", *flags).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    def test_it_is_the_tree(self):
        self.record(build("sampling/split.c"), 2, 100)
        own_times = self.report("tree").paths("self")
        self.assertEqual(self.stacks(), {path: time for path, time in own_times.items() if time})

    def test_groups_become_roots(self):
        self.record(regions_program(), "phases")
        self.assertIn("[label:step 2];main;solve",
                      self.stacks("--metric", "time", "--by", "label:step"))

    def test_no_name_splits_a_frame_or_a_line(self):
        self.record(regions_program(), "names")
        self.assertIn('"quoted", with:all?', self.stacks("--metric", "time"))


class Output(Case):
    def test_a_failure_leaves_what_was_there(self):
        self.record("true")
        original = self.run_file.read_bytes()
        (self.folder / "out").write_text("earlier")
        self.heddle("export", "--to", "pprof", "-o", "out", "--metric", "joules", status=2)
        self.heddle("export", "--to", "pprof", "-o", "out", "missing", status=1)
        self.heddle("export", "--to", "pprof", "-o", self.run_file, status=1)
        self.assertIn("No space", self.heddle("export", "--to", "pprof", "-o", "/dev/full",
                                              status=1).stderr)
        self.assertEqual((self.folder / "out").read_text(), "earlier")
        self.assertEqual(self.run_file.read_bytes(), original)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"out", "run.heddle"})
