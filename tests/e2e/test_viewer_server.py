"""heddle view as a server: whom it answers, wrong requests, and what its index holds."""
import collections
import os
import pathlib
import signal
import socket

from harness import build, build_traced, wait_until
from viewer_harness import ViewerCase

CELLS, STEPS = 512, 256


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def count_in(tile):
    """Of a tile of one strip."""
    size = next(varints(tile))
    numbers, count = varints(tile[(size.bit_length() + 6) // 7 or 1:][:size]), 0
    for _ in numbers:
        _, code = next(numbers), next(numbers)
        more = [next(numbers) for flag in (1, 2) if code & flag]
        count += more[-1] if code & 2 else 1
    return count


def descendants(pid):
    try:
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # It has ended since its parent named it.
        return []
    return [each for child in children for each in (int(child), *descendants(child))]


class Server(ViewerCase):
    def small(self, *flags):
        return self.serve(*flags, self.trace(("outer", 0, 10), ("inner", 2, 3)))

    def test_whom_it_answers(self):
        server, other = self.small(), self.small()
        self.assertRegex(server.address, "^http://127.0.0.1:[0-9]+/[0-9a-f]{48}/$")
        self.assertIn(f"ssh -N -L {server.port}:127.0.0.1:{server.port} ", server.lines[1])
        listening = [line.split()[1] for line in pathlib.Path("/proc/net/tcp").read_text()
                     .splitlines() if line.split()[1].endswith(f":{server.port:04X}")]
        self.assertEqual(set(listening), {f"0100007F:{server.port:04X}"})
        for host in ("localhost:9", "127.0.0.1", f"[::1]:{server.port}"):
            self.assertEqual(server.request(server.path, Host=host).status, 200)
        for host in ("example.org", "localhost.example.org", "127.0.0.1:80.example.org", ""):
            self.assertEqual(server.request(server.path, Host=host).status, 403)
        for path in ("/", "/api/status", other.path, server.path[:-2], server.path.upper()):
            self.assertEqual(server.request(path).status, 403)
        self.assertIsNone(server.request(server.path).getheader("Access-Control-Allow-Origin"))

    def test_the_browser_gets_an_address_that_works_once(self):
        (self.folder / "browser").write_text('#!/bin/sh\necho "$1" >new && mv new given\n')
        (self.folder / "browser").chmod(0o755)
        self.env["BROWSER"] = str(self.folder / "browser")
        self.small("--no-open").indexed()
        self.assertFalse((self.folder / "given").exists())
        server = self.small()
        wait_until((self.folder / "given").exists)
        ticket = "/" + (self.folder / "given").read_text().strip().split("/")[-1]
        self.assertNotIn(ticket, server.path)
        first = server.request(ticket)
        self.assertEqual((first.status, first.getheader("Location"), server.request(ticket).status),
                         (303, server.path, 403))

    def test_wrong_requests(self):
        server = self.small()
        server.indexed()
        tile = "tile?generation=1&level=0&tile=0"
        for status, *routes in (
                (404, "", "nothing", "../../etc/passwd"), (409, "rows?generation=2"),
                (400, "rows", "tile?generation=1", "tile?generation=1&level=53&tile=0",
                 "tile?generation=1&level=52&tile=9", f"{tile}&strips=99", f"{tile}&strips=1-0",
                 f"{tile}&strips=x", f"{tile}&loads=0-18446744073709551615",
                 f"{tile}&loads={'0,' * 5000}", "look?generation=1&id=0", "look?generation=1&id=99",
                 "links?generation=1&track=-1", "search?generation=1&time=1e9", "report",
                 "report?view=flat&focus=(", "report?view=flat&start=5&end=5", "report?view=diff",
                 "report?view=flat&by=x", "report?view=flat&limit=0", "report?view=flat&x=%00",
                 "report?view=flat&output=x", "report?view=critical-path&rank=1",
                 "report?" + "a=1&" * 30, "activity?track=999&time=0")):
            for route in routes:
                with self.subTest(route=route[:60]):
                    self.assertEqual(server.request(f"{server.path}api/{route}").status, status)
        self.assertEqual(server.request(server.path, "POST").status, 405)
        for garbage in (b"\0\xff\r\n\r\n", b"GET /" + b"a" * 100000, b"GET / HTTP/1.1\r\nHost"):
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(garbage)
        self.assertEqual(server.get("report", view="flat")["total"], 10000)

    def test_how_it_ends(self):
        (self.folder / "empty").touch()
        done = self.heddle("view", "--no-open", "empty", status=1)
        self.assertIn("empty", done.stderr)
        self.assertIn("its page has the other filters",
                      self.heddle("export", "--to=html", "-o-", "--focus=x", status=2).stderr)
        server = self.small()
        self.assertIn("cannot listen", self.heddle("view", "--no-open", "--port", server.port,
                                                   "trace.json", status=1).stderr)
        server.indexed()
        [holder, *_] = descendants(server.process.pid)
        server.process.send_signal(signal.SIGINT)
        self.assertEqual((server.process.wait(), os.path.exists(f"/proc/{holder}")), (0, False))

    def test_without_room_for_the_index_the_other_views_work(self):
        self.env["TMPDIR"] = str(self.folder / "missing")
        server = self.small()
        self.assertIn("TMPDIR", wait_until(lambda: server.get("status")["error"]))
        self.assertEqual(server.get("report", view="flat")["total"], 10000)

    def test_an_analysis_ends_with_its_asker_and_takes_nothing_down(self):
        (self.folder / "dot").write_text(
            '#!/bin/sh\ntouch asked\nwhile kill -0 $PPID; do sleep 0.02; done\n')
        (self.folder / "dot").chmod(0o755)
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        server = self.small()
        server.indexed()
        for leaves in (True, False):
            wait_until(lambda: len(descendants(server.process.pid)) == 1)
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(
                    f"GET {server.path}api/picture HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                wait_until((self.folder / "asked").exists)
                (self.folder / "asked").unlink()
                analysis = descendants(server.process.pid)[1]
                self.assertEqual(server.get("report", view="flat")["total"], 10000)
                if not leaves:
                    os.kill(analysis, signal.SIGKILL)
                    self.assertRegex(connection.recv(1000), b"^HTTP/1.1 500")
            wait_until(lambda: not os.path.exists(f"/proc/{analysis}"))

    def test_replies_grow_with_pixels_and_lose_no_call(self):
        self.record(build_traced("../../bench/calls.c"), 10000, flags=["--calls", "--hz=0"])
        server = self.serve()
        rows = server.get("rows", generation=server.indexed())
        [spans] = [row for row in rows["rows"] if row["kind"] == "spans"]
        tiles = [server.get("tile", generation=1, level=(rows["end"] // CELLS).bit_length(), tile=0,
                            strips=spans["first"] + depth) for depth in range(spans["strips"])]
        self.assertEqual([count_in(tile) for tile in tiles], [1, 1, 10000, 30000, 120000, 840000])
        self.assertLess(max(map(len, tiles)), 16 * CELLS * 2)

    def test_loads_are_those_of_the_report(self):
        self.env["OMP_NUM_THREADS"] = "2"
        for program, flags in ((build("openmp/cholesky.c", "-fopenmp", compiler="clang"), ["4"]),
                               (build("openmp/imbalance.c", "-fopenmp", compiler="clang"), []),
                               (build("sampling/split.c"), ["2", "50"])):
            self.record(program, *flags)
            server = self.serve()
            rows = server.get("rows", generation=server.indexed())
            level, busy = (rows["end"] // CELLS).bit_length(), collections.Counter()
            for row in rows["rows"]:
                if row["kind"] == "busy":
                    tile = server.get("tile", generation=1, level=level, tile=0, loads=row["first"])
                    busy[row["track"]] = sum(tile[-STEPS:]) / 255 * 2 ** (level + 1)
            self.assertAlmostEqual(sum(busy.values()) / self.report("utilisation")["total"], 1,
                                   delta=0.03)
