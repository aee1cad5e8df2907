// Zoom, search and details for a flame graph. Names are only ever set as text.
(function () {
    "use strict";

    /** @typedef {{node: Element, name: string, start: number, width: number, y: number}} Box */

    /** @type {(id: string) => Element} */
    const part = (id) => /** @type {Element} */ (document.getElementById(id));
    /** @type {(node: Element, attribute: string) => number} */
    const numberOf = (node, attribute) => parseFloat(node.getAttribute(attribute) || "0");
    /** @type {(node: Element, tag: string) => string} */
    const textOf = (node, tag) => node.getElementsByTagName(tag)[0].textContent || "";

    const ROUNDING = 1e-5;
    /** @type {Box[]} Parents come before their children. */
    const boxes = Array.from(part("boxes").children, (node) => ({
        node,
        name: textOf(node, "text"),
        start: numberOf(node, "x"),
        width: numberOf(node, "width"),
        y: numberOf(node, "y"),
    }));
    let lastPattern = "";

    /** @type {(outer: Box, inner: Box) => boolean} */
    const holds = (outer, inner) =>
        outer.y <= inner.y &&
        inner.start >= outer.start - ROUNDING &&
        inner.start + inner.width <= outer.start + outer.width + ROUNDING;

    /** @param {Box} chosen */
    function zoom(chosen) {
        for (const box of boxes) {
            const isAbove = box !== chosen && holds(box, chosen);
            const start = isAbove ? 0 : (100 * (box.start - chosen.start)) / chosen.width;
            const width = isAbove ? 100 : (100 * box.width) / chosen.width;
            box.node.setAttribute("display", isAbove || holds(chosen, box) ? "inline" : "none");
            box.node.setAttribute("x", `${start}%`);
            box.node.setAttribute("width", `${width}%`);
            box.node.classList.toggle("above", isAbove);
        }
        part("reset").textContent = chosen === boxes[0] ? "" : "Reset zoom (Esc)";
    }

    /**
     * A whole name is found too, whatever signs it has.
     * @param {string} pattern
     * @returns {(name: string) => boolean}
     */
    function matcher(pattern) {
        try {
            const expression = new RegExp(pattern);
            return (name) => name.includes(pattern) || expression.test(name);
        } catch {
            return (name) => name.includes(pattern);
        }
    }

    /** @param {string} pattern */
    function search(pattern) {
        const matches = matcher(pattern);
        let share = 0;
        let covered = 0; // What lies within a match is counted once.
        for (const box of boxes.slice(1)) {
            const isFound = pattern !== "" && matches(box.name);
            box.node.classList.toggle("found", isFound);
            if (isFound && box.start >= covered - ROUNDING) {
                share += box.width;
                covered = box.start + box.width;
            }
        }
        lastPattern = pattern;
        part("search").textContent = pattern ? `${share.toFixed(1)}% match (/)` : "Search (/)";
    }

    function ask() {
        const pattern = window.prompt("Find names, by a regular expression", lastPattern);
        if (pattern !== null) search(pattern);
    }

    if (!boxes.length) return;
    for (const box of boxes) {
        box.node.addEventListener("click", () => zoom(box));
        box.node.addEventListener("mouseover", () => {
            part("details").textContent = textOf(box.node, "title").replace("\n", ": ");
        });
    }
    part("reset").addEventListener("click", () => zoom(boxes[0]));
    part("search").addEventListener("click", ask);
    window.addEventListener("keydown", (event) => {
        if (event.key === "Escape") zoom(boxes[0]);
        if (event.key === "/") {
            event.preventDefault();
            ask();
        }
    });
    search(new URLSearchParams(window.location.search).get("s") || "");
})();
