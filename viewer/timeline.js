// The timeline: which lines are in view, and all that is drawn of them.
import {oncePerFrame, penFor} from "canvas";
import {themeColours} from "colours";
import {box, button, element, fill, note} from "dom";
import {model} from "model";
import {
    drawArrow,
    drawCriticalPath,
    drawGaps,
    drawGrid,
    drawOutline,
    drawProblems,
    drawRange,
    drawRuler,
} from "overlays";
import {Painter} from "painter";
import {Selection} from "selection";
import {adjust, chosen, chosenRange} from "state";
import {Controls} from "timeline_controls";
import {flippedKeys, nameOf} from "timeline_names";
import {PADDING, STRIP_HEIGHT} from "tree";
import {countText, timeText} from "units";
import {shownTime, undoZoom, wholeRun, zoomTo} from "zoom";

/**
 * @typedef {import("tree").Line} Line
 * @typedef {import("tree").Branch} Branch
 */

const NAMES_WIDTH = 220,
    RULER_HEIGHT = 24;

export class Timeline {
    /** @param {HTMLElement} root */
    constructor(root) {
        this.root = root;
        this.canvas = element("canvas", {
            tabindex: 0,
            role: "application",
            "aria-label": "Timeline; ? lists its keys",
            class: "lines",
        });
        this.ruler = element("canvas", {class: "ruler"});
        this.origin = box("origin");
        this.names = box("names");
        this.stage = box("stage", this.names, this.canvas);
        this.spacer = box("spacer", this.stage);
        this.scroller = box("scroller", this.spacer);
        this.panel = element("section", {
            class: "details",
            "aria-label": "Details",
            "aria-live": "polite",
        });
        this.redraw = oncePerFrame(() => this.draw());
        this.selection = new Selection(this.panel, this.redraw, (branch, strip) =>
            this.reveal(branch, strip),
        );
        this.finder = element("input", {
            type: "search",
            id: "find",
            placeholder: "Find a name  /",
            "aria-label": "Find a name",
            input: () => adjust({find: this.finder.value}),
            keydown: (/** @type {KeyboardEvent} */ event) =>
                event.key === "Enter" && this.selection.search(event.shiftKey),
        });
        this.matches = element("output", {class: "note"});
        this.critical = button("Critical path", () => this.selection.togglePath());
        this.walkers = box(
            "bar",
            button("◂ step", () => this.selection.walk(-1)),
            button("step ▸", () => this.selection.walk(1)),
        );
        this.width = element("output", {class: "note width"});
        /** @type {Line[]} */
        this.lines = [];
        /** @type {Map<Branch, Line>} */
        this.lineOf = new Map();
        /** @type {Map<number, import("types").Gap[]>} By source. */
        this.gaps = new Map();
        /** @type {?Painter} */
        this.painter = null;

        /** @type {unknown[]} What the lines and their names were made from. */
        this.laidOut = [];
        this.named = "";

        this.counted = "";
        this.idle = 0;

        this.resizing = new ResizeObserver(this.redraw);
        this.resizing.observe(this.scroller);
        this.controls = new Controls(this);
    }

    close() {
        clearTimeout(this.idle);
        this.controls.close();
        this.selection.pending.abort();
        this.resizing.disconnect();
    }

    /** @param {KeyboardEvent} event */
    key(event) {
        return this.controls.key(event);
    }

    /** Why there is nothing to draw, or nothing. */
    excuse() {
        const {tree, status} = model;
        if (tree)
            return tree.isEmpty
                ? "This run has no timeline: nothing in it has a time of its own. The other views show its totals."
                : "";
        return status.error ?? "The timeline is being indexed. The other views are ready.";
    }

    mount() {
        const {selection} = this;
        fill(
            this.root,
            box(
                "timeline",
                box(
                    "bar tools",
                    this.finder,
                    button("Previous", () => selection.search(true)),
                    button("Next", () => selection.search(false)),
                    this.matches,
                    box("gap"),
                    this.width,
                    model.run?.hasPath && this.critical,
                    this.walkers,
                    button("Undo zoom", () => undoZoom(false)),
                    button("Show all", () => zoomTo(...wholeRun())),
                ),
                box("scale", this.origin, this.ruler),
                this.scroller,
                this.panel,
            ),
        );
    }

    layOut() {
        const {tree, index} = model;
        if (!tree || !index || (tree === this.laidOut[0] && chosen("folds") === this.laidOut[1]))
            return;
        this.laidOut = [tree, chosen("folds")];
        this.lines = tree.layOut(flippedKeys());
        this.lineOf = new Map(
            this.lines.filter(line => line.kind !== "heat").map(line => [line.branch, line]),
        );
        this.gaps.clear();
        index.rows.gaps.forEach(gap =>
            this.gaps.set(gap.source, [...(this.gaps.get(gap.source) ?? []), gap]),
        );
        const last = this.lines[this.lines.length - 1];
        this.spacer.style.height = `${last.top + last.height + 8}px`;
        this.named = "";
    }

    update() {
        if (this.excuse() || !model.run) {
            fill(this.root, box("empty", note(this.excuse())));
            return;
        }
        if (!this.scroller.isConnected) this.mount();
        this.layOut();
        if (Math.abs(this.scroller.scrollTop - Number(chosen("y"))) > 1)
            this.scroller.scrollTop = Number(chosen("y"));
        if (this.finder.value !== chosen("find")) this.finder.value = chosen("find");
        this.critical.setAttribute("aria-pressed", `${Boolean(chosen("critical"))}`);
        this.walkers.hidden = !chosen("critical");
        this.countMatches();
        this.selection.update();
        this.fetchAhead([shownTime()]);
        this.redraw();
    }

    /**
     * Asks for tiles without waiting for a frame.
     * @param {number[][]} stretches Each as if it filled the view.
     */
    fetchAhead(stretches) {
        const {scrollTop, clientHeight, clientWidth} = this.scroller,
            width = clientWidth - NAMES_WIDTH;
        const lines = this.linesBetween(scrollTop, scrollTop + clientHeight);
        for (const [start, end] of width > 0 ? stretches : [])
            model.tiles?.want(lines, {start, end, width});
        model.tiles?.fetch(this.redraw);
    }

    /** What a pan or a zoom would show next. */
    fetchNeighbours() {
        const [start, end] = shownTime(),
            half = (end - start) / 2,
            closer = start + this.controls.pointer * half;
        this.fetchAhead([
            [closer, closer + half],
            [start - half, end - half],
            [start + half, end + half],
            [start - half, end + half],
        ]);
    }

    countMatches() {
        const text = chosen("find"),
            counted = `${model.status.generation} ${text}`;
        if (counted === this.counted) return;
        this.counted = counted;
        this.matches.textContent = "";
        if (text)
            model.index?.search({text, time: model.index.rows.end + 1, strip: -1}).then(
                ({count}) => {
                    if (text === chosen("find"))
                        this.matches.textContent = `${countText(count)} found`;
                },
                () => (this.counted = ""),
            );
    }

    /**
     * Unfolds all around it, and scrolls to it.
     * @param {Branch} branch
     * @param {number} [strip]
     */
    reveal(branch, strip) {
        const keys = flippedKeys(),
            isLeafOfSamples = branch.row?.kind === "samples" && strip === branch.strips[0];
        for (let outer = isLeafOfSamples ? branch.parent : branch; outer; outer = outer.parent)
            keys[outer.startsOpen ? "delete" : "add"](outer.key);
        if (branch.strips.indexOf(strip ?? -1) >= branch.usual) keys.add(`+${branch.key}`);
        adjust({folds: [...keys].join(" ")});
        const {scrollTop, clientHeight} = this.scroller,
            y = this.topOf(branch, strip);
        if (y < scrollTop || y > scrollTop + clientHeight - (this.panel.offsetHeight ? 30 : 220))
            adjust({y: Math.max(Math.round(y - clientHeight / 4), 0)});
    }

    /**
     * Of a strip; or of the line that stands for it, if it is folded away.
     * @param {?Branch} branch
     * @param {number} [strip]
     */
    topOf(branch, strip) {
        while (branch && !this.lineOf.has(branch)) branch = branch.parent;
        const line = branch && this.lineOf.get(branch);
        return line
            ? line.top + PADDING + STRIP_HEIGHT * Math.max(line.strips.indexOf(strip ?? -1), 0)
            : 0;
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    linesBetween(from, to) {
        return this.lines.filter(line => line.top < to && line.top + line.height > from);
    }

    /**
     * @param {Painter} painter
     * @param {number} scrolled
     * @param {number} height
     */
    drawSelection(painter, scrolled, height) {
        const {box: selected, links, path} = this.selection,
            {tree} = model,
            step = this.selection.step();
        if (!tree) return;
        const topOfTrack = (/** @type {number} */ track) =>
            this.topOf(
                tree.homeOf[track],
                tree.rowsOf[track]?.find(row => row.kind === "spans")?.first,
            ) - scrolled;
        if (path)
            drawCriticalPath(
                painter,
                path.rows,
                height,
                track => topOfTrack(track) + STRIP_HEIGHT - 2,
            );
        if (step?.track_id)
            drawOutline(
                painter,
                {start: step.start, end: step.start + step.total},
                topOfTrack(step.track_id),
                STRIP_HEIGHT - 1,
                painter.theme.critical,
            );
        if (!selected) return;
        const top = this.topOf(tree.byStrip.get(selected.strip) ?? null, selected.strip) - scrolled;
        drawOutline(painter, selected, top, STRIP_HEIGHT - 1, painter.theme.text);
        for (const [, time, track, otherTime, arrives] of links) {
            const here = {time, y: top + STRIP_HEIGHT / 2},
                there = {time: otherTime, y: topOfTrack(track) + STRIP_HEIGHT / 2};
            drawArrow(painter, arrives ? there : here, arrives ? here : there);
        }
    }

    draw() {
        const {tiles, tree} = model,
            {scroller} = this;
        const width = scroller.clientWidth - NAMES_WIDTH,
            height = scroller.clientHeight,
            scrolled = Math.round(scroller.scrollTop);
        if (!tiles || !tree || !scroller.isConnected || width < 10) return;
        this.layOut();
        this.controls.steer();
        const [start, end] = shownTime(),
            window = {start, end, width},
            theme = themeColours();
        const lines = this.linesBetween(scrolled, scrolled + height),
            range = this.controls.dragged ?? chosenRange("range");
        // When a run has grown, the old picture stays until the new one is whole.
        tiles.want(lines, window);
        const isWaiting = tiles.fetch(this.redraw);
        this.canvas.setAttribute("aria-busy", `${isWaiting && !tiles.failure?.message}`);
        if (isWaiting && this.painter && this.painter.tiles !== tiles) return;
        const painter = new Painter(
            penFor(this.canvas, width, height),
            tiles,
            window,
            theme,
            chosen("find"),
        );
        this.painter = painter;
        drawGrid(painter, height);
        painter.drawLines(lines, scrolled, height);
        for (const line of lines)
            drawGaps(
                painter,
                line,
                line.top - scrolled,
                this.gaps.get(tree.tracks[line.branch.track]?.source) ?? [],
            );
        drawRange(painter, range, height);
        this.drawSelection(painter, scrolled, height);

        const above = new Painter(penFor(this.ruler, width, RULER_HEIGHT), tiles, window, theme);
        drawRange(above, range, RULER_HEIGHT);
        drawProblems(above);
        this.origin.textContent = drawRuler(above, RULER_HEIGHT);
        this.width.textContent =
            tiles.failure?.message ||
            `${timeText(Math.min(end, Math.max(model.index?.rows.end ?? 0, start + 1)) - start)} shown`;

        if (this.named !== `${scrolled} ${height}`)
            fill(this.names, ...lines.map(line => nameOf(line, scrolled)));
        this.named = `${scrolled} ${height}`;
        this.stage.style.height = `${height}px`;
        clearTimeout(this.idle);
        if (!isWaiting && !model.source.isEnclosed)
            this.idle = setTimeout(() => this.fetchNeighbours(), 120);
    }
}

/**
 * @param {HTMLElement} root
 * @returns {import("types").View}
 */
export const timeline = root => new Timeline(root);
