"""use_flame_graph.py SVG NAME PATTERN: in Chromium, clicks a box, presses Escape, and searches.

It prints as JSON what is to be seen at first and after each step.
"""
import json
import os
import pathlib
import shutil
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

LOOK = """
const boxes = Array.from(document.getElementById('boxes').children);
const name = (box) => box.querySelector('text').textContent;
const width = (box) => box.querySelector('rect').getBoundingClientRect().width;
return {
    widths: Object.fromEntries(boxes.filter((box) => getComputedStyle(box).display != 'none')
        .map((box) => [name(box), Math.round(100 * width(box) / width(boxes[0]))])),
    found: boxes.filter((box) => box.classList.contains('found')).map(name),
    details: document.getElementById('details').textContent,
    search: document.getElementById('search').textContent};
"""
FIND = """
return Array.from(document.querySelectorAll('#boxes text'))
    .find((text) => text.textContent == arguments[0]).previousSibling;
"""


def main(path, name, pattern):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                          options=options) as browser:
        browser.get(pathlib.Path(path).resolve().as_uri())
        seen = [browser.execute_script(LOOK)]
        webdriver.ActionChains(browser).click(browser.execute_script(FIND, name)).perform()
        seen.append(browser.execute_script(LOOK))
        webdriver.ActionChains(browser).send_keys(Keys.ESCAPE, "/").perform()
        browser.switch_to.alert.send_keys(pattern)
        browser.switch_to.alert.accept()
        print(json.dumps([*seen, browser.execute_script(LOOK)]))


main(*sys.argv[1:])
