"""A small file in each format: cut at each byte, damaged at random, and short of memory."""
import gzip
import json
import random
import re
import shutil
import struct

import branch_traces
import legion_logs
import profile_samples
from harness import (HEDDLE, Case, build, has_perf, is_built_in, need,
                     regions_program, some_of)
from otf2_archives import Archive

OLD_CPU = struct.pack("<15Q", 0, 3, 0, 10000, 0, 7, 2, 0x1100, 0x1200, 2, 1, 0x1300, 0, 1, 0)
OLD_HEAP = (b"heap profile: 3: 1500 [3: 1500] @ heapprofile\n1: 1000 [1: 1000] @ 0x1100 0x1200\n"
            b"2: 500 [2: 500] @ 0x1300\n")
IS_SANITIZED = b"__asan_init" in HEDDLE.read_bytes()
CAPPED = () if IS_SANITIZED else ("prlimit", f"--as={2 << 30}")


def in_zstd(content):
    """A frame of one raw block."""
    return b"\x28\xb5\x2f\xfd\0\0" + (len(content) << 3 | 1).to_bytes(3, "little") + content


class Damage(Case):
    def setUp(self):
        super().setUp()
        self.excuse_leaks_of_libotf2()
        self.inputs = {name: {"input": content} for name, content in {
            **profile_samples.ALL, "cpu": OLD_CPU, "heap": OLD_HEAP,
            "gzip": gzip.compress(profile_samples.PPROF, mtime=0),
            "zstd": in_zstd(profile_samples.FOLDED.encode()),
            "branches": branch_traces.random_run(1, steps=12).text().encode(),
            "legion": legion_logs.ring_node(0, 1, 2).content()}.items()}
        self.record(regions_program(), "flood", 10, flags=("--hz", 0))
        self.inputs["heddle"] = {"input.heddle": self.run_file.read_bytes()}
        if is_built_in("OTF2"):
            self.inputs["otf2"] = self.otf2_files()
        if has_perf() and shutil.which("perf"):
            self.command("perf", "record", "-qNg", "-e", "cpu-clock", "-F", 200, "-o", "perf.data",
                         regions_program(), "late_start")
            self.inputs["perf.data"] = {"input": (self.folder / "perf.data").read_bytes()}

    def otf2_files(self):
        folder = self.folder / "archive"
        archive = Archive(folder, "input")
        archive.process(0, 0)
        for i in range(3):
            archive.visit(0, "step", 1000 + 10 * i, 1007 + 10 * i)
        anchor = archive.close()
        return {str(path.relative_to(folder)): path.read_bytes()
                for path in (anchor, *sorted(folder.rglob("*"))) if path.is_file()}

    def read(self, case, files, *flags, **environment):
        """The first of the files is the one that is named."""
        folder = self.folder / "-".join(map(str, case)).replace("/", "-")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        done = self.command(*CAPPED, "env", *map("=".join, environment.items()), HEDDLE, "report",
                            "-j1", "--format=json", *flags, next(iter(files)), cwd=folder,
                            status=None)
        shutil.rmtree(folder)
        assert done.returncode in (0, 1, 2) or done.stderr.startswith("excused"), \
            f"status {done.returncode}: {done.stderr[-300:]}"
        assert done.returncode == 0 or done.stderr, "it failed without a word"
        return done

    def whole(self, name):
        done = self.read((name, "whole"), self.inputs[name], "--view=tree")
        report = json.loads(done.stdout)
        self.assertTrue(report["total"], name)
        return report

    def test_every_prefix(self):
        wholes = {name: self.whole(name) for name in self.inputs}

        def check(case):
            name, file, size = case
            whole, prefix = wholes[name], self.inputs[name][file][:size]
            done = self.read(case, {**self.inputs[name], file: prefix}, "--view=tree", "--metric",
                             whole["metric"])
            if done.returncode:
                return
            report = json.loads(done.stdout)
            is_told = any(each not in whole["problems"] for each in report["problems"])
            assert (is_told or report["rows"] == whole["rows"] or
                    is_a_shorter_file(name, self.inputs[name][file], size)), \
                f"a silent cut after {prefix[-30:]}"

        cases = [case for name, files in self.inputs.items() for file, content in files.items()
                 for case in some_of(((name, file, size) for size in range(len(content))), 20)]
        self.assert_all_pass(check, cases)

    def test_random_damage(self):
        def check(case):
            name, seed = case
            choose = random.Random(seed)
            file = choose.choice(sorted(self.inputs[name]))
            done = self.read(case, {**self.inputs[name],
                                    file: damaged(self.inputs[name][file], choose)},
                             "--view", choose.choice(("summary", "tree", "critical-path")))
            if done.returncode == 0:
                json.loads(done.stdout)

        cases = [(name, seed) for name in self.inputs for seed in some_of(range(400), 12)]
        self.assert_all_pass(check, cases)

    def test_each_allocation_fails_in_turn(self):
        need(not IS_SANITIZED, "the C library's own allocator")
        starve = str(build("faults/starve.c", "-shared", "-fPIC"))

        def read(case):
            name, number = case
            return self.read(case, self.inputs[name], "--view=tree", LD_PRELOAD=starve,
                             FAILING_ALLOCATION=str(number))

        def check(case):
            done, whole = read(case), json.loads(wholes[case[0]].stdout)
            if done.returncode == 0:
                report = json.loads(done.stdout)
                assert report["rows"] == whole["rows"] or any(
                    each not in whole["problems"] for each in report["problems"]), "a silent change"

        wholes = {name: read((name, 0)) for name in self.inputs}
        cases = [(name, number) for name, done in wholes.items()
                 for number in some_of(range(1, int(done.stderr.split()[-1]) + 1), 15)]
        self.assert_all_pass(check, cases)

    def test_a_lack_of_memory_is_not_taken_for_damage(self):
        """zstd reports both in the same way."""
        need(not IS_SANITIZED, "the C library's own allocator")
        self.env["LD_PRELOAD"] = str(build("faults/starve.c", "-shared", "-fPIC"))

        def read(number):
            return self.read(("zstd", number), self.inputs["zstd"], FAILING_ALLOCATION=str(number))

        def check(number):
            done = read(number)
            assert not re.search("damaged|corrupt", done.stdout + done.stderr), done

        self.assert_all_pass(check, range(1, min(int(read(0).stderr.split()[-1]), 120)))


def damaged(content, choose):
    content = bytearray(content)
    for _ in range(choose.choice((1, 1, 2, 8))):
        at, size = choose.randrange(len(content) + 1), choose.choice((1, 1, 4, 8, 40))
        source = choose.randrange(len(content) + 1)
        content[at:at + size] = choose.choice((
            choose.randbytes(size), b"\xff" * size, bytes(size), b"9" * size, b"",
            content[source:source + size], content[at:at + size] * 2))
    return bytes(content)


def is_a_shorter_file(name, content, size):
    """These formats have no mark at their end, so a cut between two records cannot be seen."""
    if name in ("fxt", "perfetto", "pprof"):
        return size in record_ends(name, content)
    prefix = content[:size].rstrip(b" ")
    is_between_lines = prefix.endswith(b"\n") or content[size:].startswith(b"\n")
    is_one_folded_stack = re.fullmatch(rb"(#.*\n)?.* [\d.]+", prefix)
    return (name in ("folded", "perf", "cali", "heap", "branches") and is_between_lines or
            name in ("perf", "branches") and is_one_folded_stack)


def record_ends(name, content):
    at = 0
    while at < len(content):
        if name == "fxt":
            at += 8 * (struct.unpack_from("<H", content, at)[0] >> 4)
        else:
            key, at = take_varint(content, at)
            value, at = take_varint(content, at)
            at += value * (key & 7 == 2)
        yield at


def take_varint(content, at):
    size = next(i for i, byte in enumerate(content[at:], 1) if byte < 0x80)
    return sum((byte & 0x7f) << 7 * i for i, byte in enumerate(content[at:at + size])), at + size
