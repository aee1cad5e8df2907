// What pointer and keys do on the timeline.
import {followDrag, pointIn} from "canvas";
import {hideTip, showTip} from "dom";
import {model} from "model";
import {problemsInTime} from "overlays";
import {adjust, choose, chosenRange, spellRange} from "state";
import {hitTest} from "timeline_tips";
import {dragTo, panBy, shownTime, undoZoom, wholeRun, zoomAround, zoomBy, zoomTo} from "zoom";

export class Controls {
    /** @param {import("timeline").Timeline} view */
    constructor(view) {
        this.view = view;
        /** @type {?[number, number]} A range that is being chosen. */
        this.dragged = null;
        /** @type {Set<string>} */
        this.held = new Set();
        /** The part of the width that keys zoom around. */
        this.pointer = 0.5;
        this.closing = new AbortController();
        this.listen();
    }

    close() {
        this.closing.abort();
        this.held.clear();
    }

    listen() {
        const {canvas, ruler, scroller} = this.view,
            {signal} = this.closing;
        for (const target of [canvas, ruler]) {
            target.addEventListener("wheel", event => this.wheel(event), {passive: false});
            target.addEventListener("pointerdown", event => event.button || this.press(event));
            target.addEventListener("pointermove", event => this.hover(event));
            target.addEventListener("pointerleave", hideTip);
        }
        canvas.addEventListener("dblclick", event => {
            const found = this.hit(event)?.box;
            if (found) zoomAround(found.start, found.end);
        });
        scroller.addEventListener("scroll", () =>
            adjust({y: Math.round(scroller.scrollTop) || null}),
        );
        addEventListener("keyup", event => this.held.delete(event.code), {signal});
        addEventListener("blur", () => this.held.clear(), {signal});
    }

    /** @param {MouseEvent} event */
    hit(event) {
        const {x, y} = pointIn(event, this.view.canvas),
            place = y + this.view.scroller.scrollTop;
        const [line] = this.view.linesBetween(place, place + 0.01);
        return line && this.view.painter && event.target === this.view.canvas
            ? hitTest(this.view.painter, line, x, place - line.top)
            : null;
    }

    /** @param {MouseEvent} event */
    hover(event) {
        const {x} = pointIn(event, this.view.canvas),
            {painter} = this.view;
        this.pointer = x / this.view.canvas.clientWidth;
        const lines =
            event.target === this.view.ruler && painter
                ? problemsInTime()
                      .filter(({time}) => Math.abs(painter.x(time) - x) < 8)
                      .slice(0, 5)
                      .map(({message}) => message)
                : (this.hit(event)?.lines ?? []);
        if (lines.length && !event.buttons) showTip(event, ...lines);
        else hideTip();
    }

    /** @param {WheelEvent} event */
    wheel(event) {
        const pixels = event.deltaMode ? 30 : 1,
            width = this.view.canvas.clientWidth;
        event.preventDefault();
        hideTip();
        if (event.shiftKey) this.view.scroller.scrollTop += (event.deltaY || event.deltaX) * pixels;
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
            panBy((event.deltaX * pixels) / width);
        else
            zoomBy(
                2 ** ((event.deltaY * pixels) / (event.ctrlKey ? 100 : 250)),
                pointIn(event, this.view.canvas).x / width,
            );
    }

    /** @param {PointerEvent} press */
    press(press) {
        const [start, end] = shownTime(),
            width = this.view.canvas.clientWidth,
            {scrollTop} = this.view.scroller;
        const timeAt = (/** @type {MouseEvent} */ event) =>
            start +
            (end - start) * Math.min(Math.max(pointIn(event, this.view.canvas).x / width, 0), 1);
        const choosesRange = press.shiftKey || press.target === this.view.ruler,
            hit = this.hit(press);
        let moves = 0;
        followDrag(
            press,
            event => {
                const shift = ((press.clientX - event.clientX) / width) * (end - start);
                if (choosesRange) {
                    this.dragged = [
                        Math.min(timeAt(press), timeAt(event)),
                        Math.max(timeAt(press), timeAt(event)),
                    ];
                    this.view.redraw();
                } else {
                    this.view.scroller.scrollTop = scrollTop + press.clientY - event.clientY;
                    adjust({y: Math.round(this.view.scroller.scrollTop) || null});
                    dragTo(start + shift, end + shift, !moves++);
                }
            },
            hasMoved => {
                const range = this.dragged;
                this.dragged = null;
                if (choosesRange) choose({range: range && spellRange(...range)});
                else if (!hasMoved) this.click(hit);
            },
        );
    }

    /** @param {?import("timeline_tips").Hit} hit */
    click(hit) {
        const found = hit?.box;
        if (hit?.branch) this.view.reveal(hit.branch);
        else if (found && found.count > 1 && found.end - found.start > Number(model.index?.grain))
            zoomTo(
                found.start - 10 * (found.end - found.start),
                found.end + 10 * (found.end - found.start),
            );
        else if (found) this.view.selection.select(found, false);
        else adjust({at: null});
    }

    /** Keys that are held down move the view a little in each frame. */
    steer() {
        const now = performance.now(),
            seconds = Math.min(now - (this.steeredAt ?? now), 100) / 1000;
        this.steeredAt = this.held.size ? now : undefined;
        for (const code of this.held) this.move(code, seconds);
    }

    /**
     * @param {string} code
     * @param {number} seconds
     */
    move(code, seconds) {
        if (code === "KeyW" || code === "KeyS")
            zoomBy(2 ** ((code === "KeyW" ? -4 : 4) * seconds), this.pointer);
        else panBy((code === "KeyA" ? -1.2 : 1.2) * seconds);
    }

    /** @param {KeyboardEvent} event */
    key(event) {
        const {selection} = this.view,
            step = selection.step();
        const stretch = selection.box
            ? [selection.box.start, selection.box.end]
            : step
              ? [step.start, step.start + step.total]
              : null;
        if (["KeyW", "KeyA", "KeyS", "KeyD"].includes(event.code)) {
            if (!event.repeat) this.move(event.code, 0.05);
            this.held.add(event.code);
            return true;
        }
        const [start, end] = stretch ?? chosenRange("range") ?? wholeRun();
        /** @type {Record<string, () => unknown>} */
        const actions = {
            "/": () => this.view.finder.select(),
            n: () => selection.search(false),
            N: () => selection.search(true),
            z: () => undoZoom(false),
            Z: () => undoZoom(true),
            0: () => zoomTo(...wholeRun()),
            f: () => zoomAround(start, end),
            m: () => choose({range: stretch ? spellRange(start, end) : spellRange(...shownTime())}),
            ArrowLeft: () => selection.moveSideways(true),
            ArrowRight: () => selection.moveSideways(false),
            ArrowUp: () =>
                selection.box ? selection.moveUpOrDown(true) : this.view.scroller.scrollBy(0, -60),
            ArrowDown: () =>
                selection.box ? selection.moveUpOrDown(false) : this.view.scroller.scrollBy(0, 60),
            PageUp: () => this.view.scroller.scrollBy(0, -0.8 * this.view.scroller.clientHeight),
            PageDown: () => this.view.scroller.scrollBy(0, 0.8 * this.view.scroller.clientHeight),
            ",": () => selection.follow(true),
            ".": () => selection.follow(false),
            c: () => selection.togglePath(),
            "[": () => selection.walk(-1),
            "]": () => selection.walk(1),
            ...(stretch ? {Escape: () => adjust({at: null, step: null})} : {}),
        };
        actions[event.key]?.();
        return event.key in actions;
    }
}
