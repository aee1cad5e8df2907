"""What the tests of foreign profiles share: protocol buffers by hand, and the real pprof."""
import functools
import json
import os
import re
import subprocess

from harness import BUILD, Case, Report, need_tool


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, *parts):
    """An integer, or a message of these parts, or a text."""
    if len(parts) == 1 and isinstance(parts[0], int):
        return varint(8 * number) + varint(parts[0])
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(8 * number + 2) + varint(len(body)) + body


def numbers(*values):
    """Fields 1, 2, 3 and so on."""
    return b"".join(field(place, value) for place, value in enumerate(values, 1))


class Profile:
    """A profile.proto that is valid until a test changes its lists of records."""

    def __init__(self, *types):
        self.strings, self.samples, self.others = [""], [], []
        self.functions, self.locations = [], []
        self.function_ids, self.location_ids = {}, {}
        self.types = [numbers(*map(self.string, kind)) for kind in types or [("cpu", "count")]]

    def string(self, text):
        if text not in self.strings:
            self.strings.append(text)
        return self.strings.index(text)

    def function(self, name):
        if name not in self.function_ids:
            self.function_ids[name] = len(self.function_ids) + 1
            self.functions.append(numbers(self.function_ids[name], self.string(name), 0,
                                          self.string(f"{name[0]}.src")))
        return self.function_ids[name]

    def location(self, frames):
        """`outer:3+inner:7` is a function with another inlined into it, and their lines."""
        if frames not in self.location_ids:
            self.location_ids[frames] = len(self.location_ids) + 1
            lines = [field(4, numbers(self.function(name), int(line or 0)))
                     for name, _, line in (frame.partition(":") for frame in frames.split("+"))]
            self.locations.append(numbers(self.location_ids[frames]) + b"".join(reversed(lines)))
        return self.location_ids[frames]

    def label(self, key, value):
        if isinstance(value, list):
            return b"".join(self.label(key, each) for each in value)
        if isinstance(value, str):
            return field(3, numbers(self.string(key), self.string(value)))
        return field(3, numbers(self.string(key), 0, value, self.string("bytes")))

    def sample(self, stack, *values, **labels):
        """The stack comes outermost first: `main;work`, or a list, which may hold raw ids."""
        ids = [place if isinstance(place, int) else self.location(place)
               for place in (stack.split(";") if isinstance(stack, str) else stack)]
        self.samples.append(field(1, *map(varint, reversed(ids))) + field(2, *map(varint, values))
                            + b"".join(self.label(*pair) for pair in labels.items()))
        return self

    def __bytes__(self):
        tables = {1: self.types, 2: self.samples, 4: self.locations, 5: self.functions,
                  6: self.strings}
        records = [field(number, record) for number, table in tables.items() for record in table]
        return b"".join(records + self.others)


@functools.lru_cache(maxsize=None)
def real_pprof():
    """From Debian's golang-github-google-pprof-dev, unless PPROF names one."""
    if "PPROF" in os.environ:
        return os.environ["PPROF"]
    need_tool("go")
    program = BUILD.parent / "build-pprof" / "pprof"
    if not program.exists():
        draft = program.with_name(f"pprof-{os.getpid()}")
        subprocess.run(["go", "build", "-o", draft, "github.com/google/pprof"], check=True,
                       env={**os.environ, "GO111MODULE": "off", "GOPATH": "/usr/share/gocode",
                            "GOCACHE": str(program.with_name("cache"))})
        draft.replace(program)
    return program


class ImportCase(Case):
    def write(self, content, name="input"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
        return path

    def read(self, content, *flags, view="tree"):
        return self.report(view, *flags, inputs=[self.write(content)])

    def assert_read(self, content, stacks, *flags, **problems):
        """What each stack has of its own, and all problems by kind."""
        report = self.read(content, *flags)
        self.assertEqual((report.stacks(), report.problems()), (stacks, problems))
        return report

    def pprof_top(self, *words):
        """Flat and cumulative amounts by name, as the real pprof sees them."""
        listing = self.command(real_pprof(), "-symbolize=none", "-top", "-nodefraction=0",
                               "-nodecount=100000", *words).stdout
        rows = re.findall(r"^ *(-?\d+)(?:ns|B)? +\S+% +\S+% +(-?\d+)(?:ns|B)? +\S+% +(.*)$",
                          listing, re.M)
        return {re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cumulative))
                for flat, cumulative, name in rows}

    def marks(self, source):
        """By path. Without any there is no such metric."""
        done = self.heddle("report", "--format=json", "--view=tree", "--metric=marks", source,
                           status=None)
        return Report(json.loads(done.stdout)).stacks() if done.returncode == 0 else {}
