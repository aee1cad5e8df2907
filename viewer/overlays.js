// What is drawn over the timeline's lines: the ruler, gaps, problems, arrows and the critical path.
import {model, problems} from "model";
import {momentText, tickStep} from "units";

/** @typedef {import("painter").Painter} Painter */

/**
 * Far into a run, ticks count from a round moment, which is returned.
 * @param {Painter} painter
 * @param {number} height
 */
export function drawRuler(painter, height) {
    const {pen, theme, window} = painter,
        step = tickStep(110 / painter.scale);
    const round = step < 1e9 ? 10 ** Math.ceil(Math.log10(step * 10)) : 0;
    const origin =
        round && window.start > 1000 * step ? Math.floor(window.start / round) * round : 0;
    for (let time = Math.ceil(window.start / step) * step; time < window.end; time += step) {
        const x = Math.round(painter.x(time));
        pen.fillStyle = theme.faint;
        pen.fillRect(x, height - 8, 1, 8);
        pen.fillText(`${origin ? "+" : ""}${momentText(time - origin, step)}`, x + 4, height - 11);
    }
    return origin ? momentText(origin, round) : "";
}

/**
 * @param {Painter} painter
 * @param {number} height
 */
export function drawGrid(painter, height) {
    const {pen, theme, window} = painter,
        step = tickStep(110 / painter.scale);
    pen.fillStyle = theme.line;
    for (let time = Math.ceil(window.start / step) * step; time < window.end; time += step)
        pen.fillRect(Math.round(painter.x(time)), 0, 1, height);
}

/** Those that have a time, with the start of each gap that is an error. */
export function problemsInTime() {
    const gaps = (model.index?.rows.gaps ?? []).filter(gap =>
        ["damaged", "cut short"].includes(gap.cause),
    );
    return [
        ...problems()
            .filter(problem => problem.time !== null)
            .map(({time, severity, message}) => ({
                time: Number(time),
                isError: severity === "error",
                message,
            })),
        ...gaps
            .slice(0, 1000)
            .map(gap => ({time: gap.start, isError: true, message: `a file is ${gap.cause} here`})),
    ];
}

/** @param {Painter} painter */
export function drawProblems(painter) {
    const {pen, theme, window} = painter;
    for (const {time, isError} of problemsInTime()) {
        const x = painter.x(time);
        if (x < 0 || x > window.width + 1) continue;
        pen.fillStyle = isError ? theme.error : theme.faint;
        pen.beginPath();
        const size = isError ? 6 : 3;
        [
            [-size, 0],
            [size, 0],
            [0, 1.5 * size],
        ].forEach(([right, down]) => pen.lineTo(x + right, down));
        pen.fill();
    }
}

/**
 * Hatches what is not known of a line.
 * @param {Painter} painter
 * @param {import("tree").Line} line
 * @param {number} top
 * @param {import("types").Gap[]} gaps
 */
export function drawGaps(painter, line, top, gaps) {
    const {pen, theme, window} = painter;
    for (const {start, end, cause} of gaps) {
        const left = Math.max(painter.x(start), 0),
            right = Math.min(painter.x(end), window.width);
        if (
            right <= left ||
            (cause === "totals only" && ["totals", "load", "title"].includes(line.kind))
        )
            continue;
        pen.save();
        pen.beginPath();
        pen.rect(left, top, right - left, line.height - 1);
        pen.clip();
        pen.beginPath();
        for (let x = left - line.height - (left % 9); x < right; x += 9) {
            pen.moveTo(x, top + line.height);
            pen.lineTo(x + line.height, top);
        }
        pen.strokeStyle = pen.fillStyle = ["damaged", "cut short"].includes(cause)
            ? theme.error
            : theme.faint;
        pen.globalAlpha = 0.25;
        pen.stroke();
        pen.globalAlpha = 1;
        pen.fillText(cause, left + 6, top + 11);
        pen.restore();
    }
}

/**
 * @param {Painter} painter
 * @param {?[number, number]} range
 * @param {number} height
 */
export function drawRange(painter, range, height) {
    if (!range) return;
    const {pen, theme, window} = painter;
    const [left, right] = range.map(time =>
        Math.min(Math.max(painter.x(time), -2), window.width + 2),
    );
    pen.fillStyle = theme.accent;
    pen.fillRect(left, 0, 1, height);
    pen.fillRect(right, 0, 1, height);
    pen.globalAlpha = 0.13;
    pen.fillRect(left, 0, right - left, height);
    pen.globalAlpha = 1;
}

/**
 * @param {Painter} painter
 * @param {number} time
 */
const near = (painter, time) => Math.min(Math.max(painter.x(time), -1e5), 1e5);

/**
 * @param {Painter} painter
 * @param {{start: number, end: number}} box
 * @param {number} top
 * @param {number} height
 * @param {string} colour
 */
export function drawOutline(painter, {start, end}, top, height, colour) {
    const {pen} = painter,
        left = near(painter, start);
    pen.strokeStyle = colour;
    pen.lineWidth = 2;
    pen.strokeRect(left - 0.5, top - 0.5, Math.max(near(painter, end) - left, 2), height + 1);
    pen.lineWidth = 1;
}

/**
 * @param {Painter} painter
 * @param {{time: number, y: number}} from
 * @param {{time: number, y: number}} to
 */
export function drawArrow(painter, from, to) {
    const {pen, theme} = painter,
        x = near(painter, from.time),
        toX = near(painter, to.time);
    const bend = Math.min(Math.max(Math.abs(toX - x) / 2, 18), 80);
    pen.beginPath();
    pen.moveTo(x, from.y);
    if (from.y === to.y)
        pen.quadraticCurveTo(
            (x + toX) / 2,
            to.y - Math.min(Math.abs(toX - x) / 3, 30),
            toX - 3,
            to.y,
        );
    else pen.bezierCurveTo(x + bend, from.y, toX - bend - 6, to.y, toX - 6, to.y);
    for (const [colour, width] of /** @type {[string, number][]} */ ([
        [theme.page, 3.5],
        [theme.text, 1.4],
    ])) {
        Object.assign(pen, {strokeStyle: colour, lineWidth: width});
        pen.stroke();
    }
    pen.lineWidth = 1;
    pen.fillStyle = theme.text;
    pen.beginPath();
    [
        [0, 0],
        [-8, -4],
        [-8, 4],
    ].forEach(([right, down]) => pen.lineTo(toX + right, to.y + down));
    pen.fill();
    pen.beginPath();
    pen.arc(x, from.y, 2.5, 0, 2 * Math.PI);
    pen.fill();
}

/**
 * @param {Painter} painter
 * @param {import("types").Row[]} steps
 * @param {number} height
 * @param {(track: number) => number} underside Of the track's line.
 */
export function drawCriticalPath(painter, steps, height, underside) {
    const {pen, theme, window} = painter;
    Object.assign(pen, {fillStyle: theme.page, globalAlpha: 0.4});
    pen.fillRect(0, 0, window.width, height);
    Object.assign(pen, {fillStyle: theme.critical, strokeStyle: theme.critical, globalAlpha: 1});
    pen.beginPath();
    let reached = -Infinity,
        y = NaN;
    for (const step of steps) {
        const left = near(painter, step.start),
            right = near(painter, step.start + step.total);
        if (right < reached + 1 && reached > 0) continue;
        const next = step.track_id ? underside(step.track_id) : y;
        if (right >= 0) {
            pen.moveTo(Math.max(reached, -1e5), Number.isNaN(y) ? next : y);
            pen.lineTo(left, next);
            pen.fillRect(left, next - 2, Math.max(right - left, 1), 4);
        }
        [reached, y] = [right, next];
        if (left > window.width) break;
    }
    pen.stroke();
}
