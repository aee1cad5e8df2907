// The flame graph: from the roots down, from the leaves up, or against an earlier run.
import {NARROWEST_CAPTION, drawCaption, penFor, pointIn} from "canvas";
import {INK, colourOf, colourOfChange, hashOf, themeColours} from "colours";
import {heading, linksTo} from "details";
import {box, element, fill, hideTip, menu, note, showTip} from "dom";
import {chosenMetric, model, report} from "model";
import {drawWhenSized, panel} from "panel";
import {adjust, choose, chosen} from "state";
import {caveatsOf, totalText} from "table";
import {amountText, countText, shareText} from "units";

/**
 * @typedef {{row: import("types").Row, key: string, left: number, size: number, depth: number,
 *            parent: ?Frame, children: Frame[]}} Frame Its key stands for the names of its path.
 */

const ROW = 19;
/** @type {Record<string, {view: string, size: string}>} */
const MODES = {
    "top down": {view: "tree", size: "total"},
    inverted: {view: "inverted", size: "total"},
    "change, at the new sizes": {view: "diff-tree", size: "total_after"},
    "change, at the old sizes": {view: "diff-tree", size: "total_before"},
};

/**
 * The first is the whole.
 * @param {import("types").Table} table
 * @param {string} field
 */
function framesOf(table, field) {
    /** @type {Frame} */
    const whole = {
        row: {name: "all"},
        key: "",
        left: 0,
        size: 0,
        depth: 0,
        parent: null,
        children: [],
    };
    const byId = new Map([[null, whole]]),
        frames = [whole];
    for (const row of table.rows) {
        const parent = byId.get(row.parent) ?? whole,
            key = hashOf(`${parent.key};${row.name}`).toString(36);
        const frame = {
            row,
            key,
            left: 0,
            size: Math.abs(row[field]),
            depth: parent.depth + 1,
            parent,
            children: [],
        };
        byId.set(row.id, frames[frames.push(frame) - 1]);
        parent.children.push(frame);
    }
    // Amounts may be negative, so the children can be wider than their parent's own total.
    for (const frame of [...frames].reverse())
        frame.size = Math.max(
            frame.size,
            frame.children.reduce((sum, child) => sum + child.size, 0),
        );
    whole.size = field === "total" ? Math.max(whole.size, table.total) : whole.size;
    for (const frame of frames)
        frame.children
            .sort((a, b) => b.size - a.size)
            .reduce((left, child) => (child.left = left) + child.size, frame.left);
    return frames;
}

/**
 * @param {Frame} frame
 * @param {import("types").Table} table
 */
function figuresOf({row, parent}, table) {
    const amount = (/** @type {number} */ value) => amountText(value, table.unit);
    if (!parent) return totalText(table);
    if (row.verdict)
        return `${amount(row.total_before)} before, ${amount(row.total_after)} after: ${row.verdict}`;
    return [
        `${amount(row.total)} (${shareText(row.total, table.unfilteredTotal)})`,
        row.self && `${amount(row.self)} of its own`,
        row.count !== null && `count ${countText(row.count)}`,
        row.module,
        row.inlined && "inlined",
        row.guessed && "its caller is a guess",
        row.bounded && "its time is an upper bound",
        row.muted && "muted, so later calls are missing",
    ]
        .filter(Boolean)
        .join(" · ");
}

/** @param {import("types").Row} row */
function colourOfRow({name, kind, verdict, total, total_before: before, total_after: after}) {
    if (!verdict) return colourOf(name, kind);
    const change =
        verdict === "noise" ? 0 : total / (Math.max(Math.abs(before), Math.abs(after)) || 1);
    return colourOfChange(Math.sign(change) * Math.sqrt(Math.min(Math.abs(change), 1)));
}

class Flame {
    /**
     * @param {import("types").Table} table
     * @param {string} field
     */
    constructor(table, field) {
        this.table = table;
        this.frames = framesOf(table, field);
        this.canvas = element("canvas", {
            tabindex: 0,
            role: "application",
            class: "flame",
            "aria-label": "Flame graph; the arrow keys move, and Enter zooms",
        });
        const depth = this.frames.reduce((most, frame) => Math.max(most, frame.depth), 0);
        this.scroller = drawWhenSized(
            box(
                "scroller scrolls",
                element(
                    "div",
                    {class: "spacer", style: {height: `${(depth + 1) * ROW + 8}px`}},
                    box("stage", this.canvas),
                ),
            ),
            () => this.draw(),
        );
        this.details = element("section", {class: "details brief", "aria-live": "polite"});
        this.found = element("output", {class: "note"});
        this.scroller.addEventListener("scroll", () => this.draw());
        this.canvas.addEventListener("pointerleave", hideTip);
        this.canvas.addEventListener("pointermove", event => {
            const frame = this.frameAt(event);
            return frame ? showTip(event, frame.row.name, figuresOf(frame, table)) : hideTip();
        });
        this.canvas.addEventListener("click", event => this.zoom(this.frameAt(event)));
    }

    /** @param {string} key */
    chosenFrame(key) {
        return this.frames.find(frame => frame.key === chosen(key)) ?? this.frames[0];
    }

    /** @param {Frame|null|undefined} frame */
    zoom(frame) {
        if (frame)
            choose({root: frame.key, frame: frame.key, name: frame.parent && frame.row.name});
    }

    /** @param {MouseEvent} event */
    frameAt(event) {
        const {x, y} = pointIn(event, this.canvas),
            root = this.chosenFrame("root");
        const depth = Math.floor((y + this.scroller.scrollTop) / ROW),
            at = root.left + (root.size * x) / this.canvas.clientWidth;
        return this.frames.find(
            frame => frame.depth === depth && frame.left <= at && at < frame.left + frame.size,
        );
    }

    /** @param {KeyboardEvent} event */
    key({key}) {
        const frame = this.chosenFrame("frame"),
            siblings = frame.parent?.children ?? [];
        const next = {
            ArrowUp: frame.parent,
            ArrowDown: frame.children[0],
            ArrowLeft: siblings[siblings.indexOf(frame) - 1],
            ArrowRight: siblings[siblings.indexOf(frame) + 1],
        }[key];
        if (next) {
            adjust({frame: next.key, name: next.parent && next.row.name});
            const {scrollTop, clientHeight} = this.scroller;
            this.scroller.scrollTop = Math.min(
                Math.max(scrollTop, (next.depth + 2) * ROW - clientHeight),
                next.depth * ROW,
            );
        }
        const zooms =
            key === "Enter"
                ? !document.activeElement?.matches("a, button")
                : key === "Escape" && chosen("root") !== "";
        if (zooms) this.zoom(key === "Enter" ? frame : this.frames[0]);
        return zooms || key.startsWith("Arrow");
    }

    /**
     * Each stack counts once.
     * @param {string} sought
     */
    amountFound(sought) {
        let sum = 0;
        for (let frame, waiting = [...this.frames[0].children]; (frame = waiting.pop());) {
            if (frame.row.name.toLowerCase().includes(sought)) sum += frame.size;
            else frame.children.forEach(child => waiting.push(child));
        }
        return sum;
    }

    draw() {
        const {clientWidth: width, clientHeight: height, scrollTop} = this.scroller,
            theme = themeColours();
        const pen = penFor(this.canvas, width, height),
            sought = chosen("find").toLowerCase();
        const root = this.chosenFrame("root"),
            current = this.chosenFrame("frame"),
            scale = width / root.size;
        for (const frame of this.frames) {
            const left = Math.max((frame.left - root.left) * scale, 0),
                y = frame.depth * ROW - scrollTop;
            const room = Math.min((frame.left + frame.size - root.left) * scale, width) - left;
            if (!(room >= 0.3) || y < -ROW || y > height) continue;
            const isFaint =
                frame.depth < root.depth ||
                (sought !== "" && !frame.row.name.toLowerCase().includes(sought));
            pen.globalAlpha = isFaint ? 0.3 : 1;
            pen.fillStyle = frame.parent ? colourOfRow(frame.row) : colourOfChange(0);
            pen.fillRect(left, y, room > 2 ? room - 1 : room, ROW - 1);
            Object.assign(pen, {
                globalAlpha: 1,
                fillStyle: isFaint ? theme.text : INK,
                strokeStyle: theme.text,
                lineWidth: 2,
            });
            if (room >= NARROWEST_CAPTION)
                drawCaption(pen, frame.row.name, left, y + ROW / 2 - 0.5, room);
            if (
                frame.parent &&
                (current.parent ? frame === current : frame.row.name === chosen("name"))
            )
                pen.strokeRect(left + 1, y + 1, room - 3, ROW - 3);
        }
        this.found.textContent =
            sought && `${shareText(this.amountFound(sought), this.frames[0].size)} found`;
        fill(
            this.details,
            box(
                "bar",
                current.parent && heading(current.row.name),
                note(figuresOf(current, this.table)),
                ...(current.parent
                    ? linksTo(current.row.name, chosenMetric(), chosenMetric() === "time")
                    : []),
            ),
        );
    }
}

/**
 * @param {HTMLElement} root
 * @returns {import("types").View}
 */
export function flame(root) {
    /** @type {?Flame} */
    let graph = null;
    const finder = element("input", {
        type: "search",
        id: "find",
        "data-key": "find",
        placeholder: "Find a name  /",
        "aria-label": "Find a name",
        input: () => adjust({find: finder.value}),
    });
    const view = panel(["mode"], async signal => {
        const modes = Object.keys(MODES).slice(0, model.run?.hasBase ? 4 : 2);
        const mode = modes.includes(chosen("mode")) ? chosen("mode") : modes[0];
        const table = await report(MODES[mode].view, signal);
        graph = new Flame(table, MODES[mode].size);
        return [
            box(
                "timeline",
                box(
                    "bar tools",
                    menu("Kind of graph", modes, mode, choice =>
                        choose({mode: choice, root: null, frame: null}),
                    ),
                    finder,
                    graph.found,
                    box("gap"),
                    MODES[mode].view === "diff-tree" && note("Orange grew, blue shrank."),
                    ...caveatsOf(table),
                ),
                graph.scroller,
                graph.details,
            ),
        ];
    })(root);
    return {
        close: view.close,
        update() {
            view.update();
            if (finder.value !== chosen("find")) finder.value = chosen("find");
            graph?.draw();
        },
        key(event) {
            if (event.key === "/") finder.select();
            return event.key === "/" || Boolean(graph?.key(event));
        },
    };
}
