"""A small file in each foreign format of profiles and traces."""
import json
import struct

from profiles import Profile, field, numbers

FOLDED = "main;grow 4\nmain;läuft;計算 2\nmain 1\n"

PERF_SCRIPT = """\
# hostname : box
my app 10/10 [000] 5.000000: 1000 cpu-clock:pppH:
\t    1234 std::fill(int)+0x4 (inlined)
\t    1234 grow+0x14 (/bin/app)
\t    1100 main+0x20 (/bin/app)

my app 10/10 [000] 5.001000: 1000 cpu-clock:pppH:
\t    1234 std::fill(int)+0x4 (inlined)
\t    1234 grow+0x14 (/bin/app)
\t    1100 main+0x20 (/bin/app)

рабочий 2 10/11 [001] 5.002000: 500 cpu-clock:pppH:
\t    7f00 [unknown] (/lib/libm.so.6)
\t    1108 main+0x28 (/bin/app)

my app 10/10 [000] 5.003000: 7 page-faults:
\t    1110 main+0x30 (/bin/app)

"""

SPEEDSCOPE = json.dumps({
    "$schema": "https://www.speedscope.app/file-format-schema.json",
    "shared": {"frames": [{"name": "main", "file": "app.py", "line": 3}, {"name": "läuft"}]},
    "profiles": [
        {"type": "sampled", "name": "one", "unit": "microseconds", "samples": [[0, 1], [0]],
         "weights": [4, 0.5]},
        {"type": "evented", "name": "two", "unit": "milliseconds", "events": [
            {"type": kind, "frame": frame, "at": at}
            for kind, frame, at in (("O", 0, 0), ("O", 1, 1), ("C", 1, 6), ("C", 0, 8))]}]})

V8 = json.dumps({
    "nodes": [{"id": node, "hitCount": hits, "children": children, "callFrame": {
        "functionName": name, "url": "file:///src/app.js", "lineNumber": 7}}
        for node, name, hits, children in ((1, "(root)", 0, [2]), (2, "main", 1, [3]),
                                           (3, "", 2, []))],
    "startTime": 1000, "endTime": 2000, "samples": [2, 3, 3], "timeDeltas": [100, 200, 300]})


def chrome(*events):
    """Each is a phase, a time in microseconds, a name, and perhaps further members."""
    return json.dumps({"traceEvents": [
        {"ph": phase, "ts": time, "name": name, "pid": 1, "tid": 2, **(more[0] if more else {})}
        for phase, time, name, *more in events]}).replace("}, {", "},\n{")


def fxt_record(kind, rest, *parts):
    """Texts are padded, and integers are words."""
    body = b"".join(struct.pack("<Q", part) if isinstance(part, int) else
                    part.encode() + bytes(-len(part.encode()) % 8) for part in parts)
    return struct.pack("<Q", kind | (1 + len(body) // 8) << 4 | rest << 16) + body


def fxt_event(kind, ticks, name, *more):
    """On thread 1 of the table. The name is an index too, or a text."""
    is_index = isinstance(name, int)
    reference = name if is_index else 0x8000 | len(name.encode())
    return fxt_record(4, kind | 1 << 8 | reference << 32, ticks, *([] if is_index else [name]),
                      *more)


def packet(*parts):
    return field(1, field(10, 1), *parts)


def track_event(time, kind, *parts):
    return packet(field(8, time), field(11, field(9, kind), field(11, 7), *parts))


# These three tell the same: `main` for 10 µs, with `läuft` for 4 of those.
SLICES = {"main": 6000, "main;läuft": 4000}

CHROME = chrome(("M", 0, "thread_name", {"args": {"name": "worker"}}), ("B", 1, "main"),
                ("X", 3, "läuft", {"dur": 4}), ("E", 11, "main"))

FXT = b"".join([
    struct.pack("<Q", 0x0016547846040010), fxt_record(1, 0, 10**6),
    fxt_record(2, 1 | 4 << 16, "main"), fxt_record(3, 1, 1, 2),
    fxt_record(7, 2 | 0x8006 << 8 | 1 << 24, 2, "worker", 8 | 3 << 4 | 0x8007 << 16, "process", 1),
    fxt_event(2, 1, 1), fxt_event(4, 3, "läuft", 7), fxt_event(3, 11, 1)])

PERFETTO = b"".join([
    packet(field(13, 1), field(60, field(1, 7), field(4, numbers(1, 2), field(5, "worker")))),
    packet(field(12, field(2, numbers(1, "main")))), track_event(1000, 1, field(10, 1)),
    track_event(3000, 1, field(23, "läuft")), track_event(7000, 2), track_event(11000, 2)])

PPROF = bytes(Profile().sample("main:3+grow:7", 4, side="süd").sample("main:4;計算:1", 2))

CALI = r"""__rec=node,id=20,attr=10,data=276,parent=3
__rec=node,id=21,attr=8,data=region,parent=20
__rec=node,id=22,attr=10,data=2113,parent=5
__rec=node,id=23,attr=8,data=sum#time.duration.ns,parent=22
__rec=node,id=24,attr=10,data=85,parent=1
__rec=node,id=25,attr=8,data=mpi.rank,parent=24
__rec=node,id=30,attr=21,data=main
__rec=ctx,ref=30,attr=23=25,data=6000=0
__rec=node,id=31,attr=21,data=läuft\, a\=b,parent=30
__rec=ctx,ref=31,attr=23=25,data=1000=0
__rec=ctx,ref=31,attr=23=25,data=3e+03=1
__rec=node,id=32,attr=10,data=524,parent=3
__rec=node,id=33,attr=8,data=cali.channel,parent=32
__rec=globals,attr=33,data=runtime-profile
"""

JSON_SPLIT = json.dumps({
    "columns": ["mpi.rank", "time", "path"],
    "column_metadata": [{"is_value": True}, {"is_value": True, "attribute.unit": "sec"},
                        {"is_value": False}],
    "nodes": [{"label": "main"}, {"label": "läuft, a=b", "parent": 0}],
    "data": [[0, 1.5, None], [0, 6e-6, 0], [0, 0.000001, 1], [1, 0.000003, 1]]}, indent=1)

TEXTS = {"folded": FOLDED, "perf": PERF_SCRIPT, "speedscope": SPEEDSCOPE, "v8": V8,
         "chrome": CHROME, "cali": CALI, "json-split": JSON_SPLIT}
ALL = {**{name: text.encode() for name, text in TEXTS.items()}, "fxt": FXT, "perfetto": PERFETTO,
       "pprof": PPROF}
