// All that the user has chosen. It lives in the address, so a link or a reload shows the same.
import {element} from "dom";

/**
 * @typedef {Record<string, string|number|null|undefined>} Changes Null, or no text, removes one.
 */

const VERSION = "1";
/** @type {(() => void)[]} */
const listeners = [];
let current = new URLSearchParams(location.hash.slice(1));
let pendingWrite = 0;

/** @param {string} key */
export const chosen = key => current.get(key) ?? "";

/**
 * Two times, as "START-END".
 * @param {string} key
 * @returns {?[number, number]}
 */
export function chosenRange(key) {
    const [, start, end] = (/^(\d{1,19})-(\d{1,19})$/.exec(chosen(key)) ?? []).map(Number);
    return start < end ? [start, end] : null;
}

/**
 * @param {number} start
 * @param {number} end
 */
export const spellRange = (start, end) => `${Math.max(Math.floor(start), 0)}-${Math.ceil(end)}`;

/** @param {Changes} changes */
function changed(changes) {
    const next = new URLSearchParams(current);
    next.set("v", VERSION);
    for (const [key, value] of Object.entries(changes)) {
        if (value || value === 0) next.set(key, String(value));
        else next.delete(key);
    }
    return next;
}

function write() {
    clearTimeout(pendingWrite);
    pendingWrite = 0;
    history.replaceState(null, "", `#${current}`);
}

/**
 * A step that the browser's Back undoes.
 * @param {Changes} changes
 */
export function choose(changes) {
    if (pendingWrite) write();
    current = changed(changes);
    history.pushState(null, "", `#${current}`);
    listeners.forEach(listener => listener());
}

/**
 * For what changes with each frame; browsers limit how often the address may.
 * @param {Changes} changes
 */
export function adjust(changes) {
    current = changed(changes);
    pendingWrite ||= setTimeout(write, 350);
    listeners.forEach(listener => listener());
}

/** @param {() => void} listener */
export const onChange = listener => listeners.push(listener);

/**
 * @param {Changes} changes
 * @param {Record<string, any>} attributes
 * @param {import("dom").Child[]} children
 */
export function link(changes, attributes, ...children) {
    const made = element("a", {href: "#", ...attributes}, ...children);
    const aim = () => made.setAttribute("href", `#${changed(changes)}`);
    made.addEventListener("pointerenter", aim);
    made.addEventListener("focus", aim);
    made.addEventListener("click", event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        choose(changes);
    });
    return made;
}

addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    pendingWrite = 0;
    current = new URLSearchParams(location.hash.slice(1));
    listeners.forEach(listener => listener());
});
