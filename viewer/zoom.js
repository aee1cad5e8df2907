// Which stretch of time the timeline shows, and the way back to earlier ones.
import {model} from "model";
import {adjust, chosenRange, spellRange} from "state";

const NARROWEST = 20,
    GESTURE_PAUSE = 400;
/** @type {[number, number][]} */
const earlier = [];
/** @type {[number, number][]} */
const undone = [];
/** The address has whole nanoseconds, which would make a slow pan stick. */
let exact = {spelled: "", start: 0, end: 0};
let lastChange = -Infinity;

/**
 * With a margin, so that what lies on its very ends shows.
 * @returns {[number, number]}
 */
export function wholeRun() {
    const {start = 0, end = 0} = model.index?.rows ?? {};
    return [start, Math.max(end + Math.ceil((end - start) / 400), start + NARROWEST)];
}

/**
 * @param {number} start
 * @param {number} end
 * @returns {[number, number]}
 */
function withinRun(start, end) {
    const [first, last] = wholeRun();
    const length = Math.min(Math.max(end - start, NARROWEST, last / 2 ** 44), last - first);
    const from = Math.min(Math.max((start + end - length) / 2, first), last - length);
    return [from, from + length];
}

/** @returns {[number, number]} */
export function shownTime() {
    const range = chosenRange("zoom");
    if (!range) return wholeRun();
    return range.join("-") === exact.spelled ? [exact.start, exact.end] : withinRun(...range);
}

/**
 * Showing all of a run that grows goes on showing all.
 * @param {[number, number]} range
 */
function show([start, end]) {
    const [first, last] = wholeRun();
    exact = {spelled: spellRange(start, end), start, end};
    adjust({zoom: end - start < last - first ? exact.spelled : null});
}

/**
 * Changes in quick succession are undone as one.
 * @param {number} start
 * @param {number} end
 * @param {boolean} [isGradual]
 */
export function zoomTo(start, end, isGradual = false) {
    if (!isGradual || performance.now() - lastChange > GESTURE_PAUSE) earlier.push(shownTime());
    lastChange = isGradual ? performance.now() : -Infinity;
    undone.length = 0;
    show(withinRun(start, end));
}

/**
 * For a drag, which is undone as one however slow it is.
 * @param {number} start
 * @param {number} end
 * @param {boolean} isFirst
 */
export function dragTo(start, end, isFirst) {
    if (isFirst) zoomTo(start, end);
    else show(withinRun(start, end));
}

/**
 * @param {number} factor
 * @param {number} fixed The part of the width that stays in place.
 */
export function zoomBy(factor, fixed) {
    const [start, end] = shownTime(),
        pivot = start + (end - start) * fixed;
    if (factor > 1 || end - start > NARROWEST)
        zoomTo(pivot - (pivot - start) * factor, pivot + (end - pivot) * factor, true);
}

/** @param {number} widths */
export function panBy(widths) {
    const [start, end] = shownTime(),
        shift = (end - start) * widths;
    zoomTo(start + shift, end + shift, true);
}

/**
 * @param {number} start
 * @param {number} end
 */
export function zoomAround(start, end) {
    const margin = Math.max((end - start) / 2, NARROWEST);
    zoomTo(start - margin, end + margin);
}

/**
 * Moves no more than it takes to see a stretch.
 * @param {number} start
 * @param {number} end
 */
export function bringIntoView(start, end) {
    const [from, to] = shownTime(),
        length = to - from,
        own = end - start;
    if (own && own < length / 300) zoomTo(start - 15 * own, end + 15 * own);
    else if (start >= to || end <= from) zoomTo(start - length / 3, start + (2 * length) / 3);
}

/** @param {boolean} redoes */
export function undoZoom(redoes) {
    const range = (redoes ? undone : earlier).pop();
    if (!range) return;
    (redoes ? earlier : undone).push(shownTime());
    lastChange = -Infinity;
    show(range);
}
