"""heddle view on large runs, in Chromium without a GPU."""
from __future__ import annotations

import contextlib
import json
import math
import pathlib
import random
import re
import shlex
import shutil
import subprocess
import threading
import time
import urllib.request
from typing import Any, Callable, Iterator

from measuring import BUILD, HEDDLE, HERE, RECORD, Row, run, time_and_memory

TOOLS = HERE.parent / "tests" / "tools"
JUMPS = 200
VIEW_WIDTH = 1220
JUMP = """new Promise(done => {
    const began = performance.now(), lines = document.querySelector(".lines");
    lines.setAttribute("aria-busy", "true");
    new MutationObserver((_, observer) => {
        if (lines.getAttribute("aria-busy") === "true") return;
        observer.disconnect();
        done(performance.now() - began);
    }).observe(lines, {attributes: true});
    location.hash = "view=timeline&zoom=%d-%d";
})"""
FRAMES = """new Promise(done => {
    const times = [];
    const note = time => times.push(time) && time - times[0] < 1500 ? requestAnimationFrame(note)
        : done(times.slice(1).map((later, i) => later - times[i]));
    requestAnimationFrame(note);
})"""

DIRECTLY = urllib.request.build_opener(urllib.request.ProxyHandler({}))

Drive = Callable[..., Any]


@contextlib.contextmanager
def browser() -> Iterator[Drive]:
    command = ["node", str(TOOLS / "browser.js"), shutil.which("chromium") or "chromium"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as driver:
        def drive(*words: Any) -> Any:
            assert driver.stdout
            print(json.dumps(words), file=driver.stdin, flush=True)
            answer = json.loads(driver.stdout.readline())
            assert not answer["faults"], answer["faults"]
            return answer["value"]

        yield drive


def memory_of(pid: int) -> float:
    """In MB, with its descendants and with mapped files; shared pages count once."""
    try:
        sizes = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = int(sizes.partition("\nPss:")[2].split()[0]) * 1024 / 1e6
    except (OSError, IndexError):
        return 0
    return own + sum(memory_of(int(child)) for child in children)


@contextlib.contextmanager
def server(path: str, peak: list[float]) -> Iterator[str]:
    with subprocess.Popen([HEDDLE, "view", "--no-open", path], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        def watch() -> None:
            while process.poll() is None:
                peak[0] = max(peak[0], memory_of(process.pid))
                time.sleep(0.1)

        threading.Thread(target=watch).start()
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def wait_for_index(drive: Drive) -> None:
    drive("waitForSelector", "#progress", {"state": "hidden", "timeout": 0})


def stretches(duration: int) -> Iterator[tuple[int, int]]:
    """At any place, and of any length from the whole run down to 10 us."""
    chance = random.Random(1)
    for _ in range(JUMPS):
        length = int(duration * (1e4 / duration) ** chance.random())
        start = chance.randrange(duration - length + 1)
        yield start, start + length


def answer_time(template: str, start: int, end: int) -> float:
    """Of all the tiles of a view, one after the other, with what the page has asked of one."""
    level = max(math.ceil(math.log2((end - start) / VIEW_WIDTH)), 0)
    began = time.perf_counter()
    for tile in range(start // 512 >> level, ((end - 1) // 512 >> level) + 1):
        address = re.sub(r"level=\d+&tile=\d+", f"level={level}&tile={tile}", template)
        with DIRECTLY.open(address) as reply:
            reply.read()
    return 1000 * (time.perf_counter() - began)


def percentiles(times: Iterator[float]) -> str:
    ranked = sorted(times)
    return "; ".join(f"{ranked[round(part * JUMPS) - 1]:.0f}" for part in (0.5, 0.99, 1))


def frames(drive: Drive) -> list[float]:
    drive("keyboard.press", "0")
    gaps = []
    for key in "wdwass":
        drive("keyboard.down", key)
        gaps += drive("evaluate", FRAMES)
        drive("keyboard.up", key)
    return gaps


def use(drive: Drive, title: str, path: str, targets: tuple[str, ...]) -> Iterator[Row]:
    duration = json.loads(run([HEDDLE, "check", "-f", "json", path]))["run"]["duration"]
    drive("open", "about:blank")
    peak, began = [0.0], time.perf_counter()
    with server(path, peak) as address:
        drive("goto", address)
        drive("waitForSelector", "#progress progress", {"state": "attached"})
        is_up = time.perf_counter() - began
        drive("waitForSelector", ".findings")
        yield (f"`heddle view` on {title}: the page is up; has its findings, s",
               f"{is_up:.2f}; {time.perf_counter() - began:.2f}", "", targets[0])
        wait_for_index(drive)
        yield "  the timeline is indexed, s", f"{time.perf_counter() - began:.1f}", "", ""
        drive("keyboard.press", "2")
        drive("settle")
        template = max((each for each in drive("requests") if "/api/tile" in each), key=len)
        yield ("  a view is answered, ms: median; 99th percentile; longest",
               percentiles(answer_time(template, *each) for each in stretches(duration)), "",
               targets[1])
        yield ("  a jump to it is drawn whole, ms: the same",
               percentiles(drive("evaluate", JUMP % each) for each in stretches(duration)), "", "")
        gaps = frames(drive)
        yield ("  frames a second under WASD", f"{1000 * len(gaps) / sum(gaps):.1f}", "",
               targets[2])
    yield "  peak memory of all its processes, MB", f"{peak[0]:.0f}", "", targets[3]


def record_calls(count: int) -> str:
    run([*RECORD, "--quiet", "--calls", "--timeline-size=8G", "--", "./calls", str(count // 100)])
    return "run.heddle"


def beside_perfetto(drive: Drive) -> Iterator[Row]:
    importer = next((HERE.parent / "build-perfetto").rglob("trace_processor.wasm"), None)
    if not importer:
        return
    run([HEDDLE, "export", "--to=perfetto", "-o", "calls.pftrace", record_calls(2 * 10**6)])
    seconds, memory = time_and_memory(["node", str(TOOLS / "tpquery.js"), str(importer.parent),
                                       "calls.pftrace", "select count(*) from slice"])
    drive("open", "about:blank")
    peak, began = [0.0], time.perf_counter()
    with server("calls.pftrace", peak) as address:
        drive("goto", address)
        drive("waitForSelector", ".findings")
        wait_for_index(drive)
        ours = time.perf_counter() - began
    yield ("`heddle view` on a Perfetto trace of 2 million calls: ready, s", f"{ours:.1f}",
           f"Perfetto's importer: {seconds:.1f}, {seconds / ours:.1f} times", "")
    yield ("  peak memory, MB", f"{peak[0]:.0f}",
           f"Perfetto's importer: {memory:.0f}, {memory / peak[0]:.1f} times", "")


def compile_calls() -> None:
    run(["cc", "-O2", "-pthread", str(HERE / "calls.c"), "-o", "calls",
         *shlex.split(run([HEDDLE, "flags", "cc"]))])


def viewer() -> Iterator[Row]:
    compile_calls()
    with browser() as drive:
        yield from use(drive, "100 million calls", record_calls(10**8),
                       ("2", "50", "60", "500"))
        run([str(BUILD / "bench" / "make_job"), "job.heddle", "4096"])
        yield from use(drive, "4,096 ranks", "job.heddle", ("",) * 4)
        yield from beside_perfetto(drive)


def billion() -> Iterator[Row]:
    compile_calls()
    with browser() as drive:
        yield from use(drive, "a billion calls", record_calls(10**9), ("", "", "", "2,000"))
