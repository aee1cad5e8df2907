"""What the tests of the viewer share: its server, and Chromium."""
import atexit
import functools
import http.client
import json
import os
import shutil
import subprocess
import urllib.parse

from harness import HEDDLE, SOURCE, TIME_LIMIT, Case, is_built_in, need, need_tool, wait_until

ROWS_OF = """[...document.querySelectorAll(%s + " tbody tr")].map(row => Object.fromEntries(
    [...row.querySelectorAll("[data-column]")].map(cell => [cell.dataset.column,
        "value" in cell.dataset ? Number(cell.dataset.value) : cell.querySelector("bdi").textContent
    ])))"""


@functools.lru_cache(maxsize=None)
def browser():
    need_tool("chromium")
    need((SOURCE / "node_modules/playwright-core").is_dir() or os.environ.get("CI"),
         "playwright-core (scripts/install-node-tools)")
    driver = subprocess.Popen(["node", SOURCE / "tests/tools/browser.js", shutil.which("chromium")],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(driver.communicate)
    return driver


def drive(*command):
    """See tests/tools/browser.js. A fault of the page's fails the test."""
    print(json.dumps(command), file=browser().stdin, flush=True)
    answer = json.loads(browser().stdout.readline())
    assert not answer["faults"], answer["faults"]
    return answer["value"]


class Page:
    def __init__(self, address, **state):
        drive("open", f"{address}#{urllib.parse.urlencode(state)}")
        drive("settle")

    def act(self, *command):
        drive(*command)
        drive("settle")

    def click(self, selector):
        self.act("click", selector)

    def go(self, view):
        self.click(f"#tabs [data-key={view}]")

    def press(self, *keys):
        for key in keys:
            self.act("keyboard.press", key)

    def value(self, expression):
        return drive("evaluate", expression)

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".map(found => found.textContent)")

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, selector):
        """Of a table, with the exact numbers."""
        return self.value(ROWS_OF % json.dumps(selector))

    def facts(self):
        return dict(zip(self.texts("main dt"), self.texts("main dd")))

    def state(self):
        """The address follows gestures a little late."""
        self.value("new Promise(done => setTimeout(done, 360))")
        return dict(urllib.parse.parse_qsl(self.value("location.hash")[1:]))

    def place(self, selector):
        return self.value(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def point(self, name, part, down=10, nth=0):
        """On the timeline: at a part of its width, in the line of that name."""
        lines = self.place(".lines")
        top = self.value(f"""[...document.querySelectorAll(".name")].filter(line =>
            line.querySelector("bdi").textContent === {json.dumps(name)})[{nth}]
            .getBoundingClientRect().top""")
        return lines["left"] + part * lines["width"], top + down

    def tip(self, point):
        drive("mouse.move", *point)
        return self.texts("#tip:not([hidden]) div")

    def drag(self, start, end):
        drive("mouse.move", *start)
        drive("mouse.down")
        drive("mouse.move", *end, {"steps": 3})
        self.act("mouse.up")

    def colour_at(self, point):
        """Of the timeline's canvas."""
        lines = self.place(".lines")
        return self.value(f"""[...(canvas => {{
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(canvas, {-round(point[0] - lines["left"])},
                          {-round(point[1] - lines["top"])});
            return pen.getImageData(0, 0, 1, 1).data;
        }})(document.querySelector(".lines"))]""")


class Server:
    def __init__(self, process):
        self.process = process
        self.lines = [process.stdout.readline().strip() for _ in range(3)]
        self.address = self.lines[0]
        parts = urllib.parse.urlsplit(self.address)
        self.port, self.path = parts.port, parts.path

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIME_LIMIT)
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        reply.body = reply.read()
        connection.close()
        return reply

    def get(self, route, **parameters):
        reply = self.request(f"{self.path}api/{route}?{urllib.parse.urlencode(parameters)}")
        assert reply.status == 200, reply.body
        return reply.body if route == "tile" else json.loads(reply.body)

    def indexed(self):
        return wait_until(lambda: self.get("status")["generation"])


class ViewerCase(Case):
    def serve(self, *words, under=()):
        need(is_built_in("Viewer"), "a build with libmicrohttpd")
        self.env.update(DISPLAY="", WAYLAND_DISPLAY="")
        process = subprocess.Popen(
            [str(word) for word in (*under, HEDDLE, "view", *(words or [self.run_folder]))],
            cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return Server(process)

    def open(self, *words, **state):
        return Page(self.serve(*words).address, **state)

    def export(self, *words, **state):
        done = self.heddle("export", "--to=html", "-o", "page.html", *(words or [self.run_folder]))
        self.assertNotIn("picture", done.stderr)
        return Page((self.folder / "page.html").as_uri(), **state)

    def trace(self, *events, name="trace.json"):
        """A file of Chrome's, from (name, start, length) in microseconds, and perhaps a thread."""
        (self.folder / name).write_text(json.dumps([
            {"name": name, "ph": "X", "ts": start, "dur": length, "pid": 1, "tid": (*thread, 1)[0]}
            for name, start, length, *thread in events]))
        return self.folder / name

    def assert_rows(self, shown, report):
        """Each figure that is shown is that of `heddle report`."""
        self.assertTrue(shown)
        self.assertEqual(shown, [{key: row[key] for key in seen}
                                 for seen, row in zip(shown, report["rows"])])
