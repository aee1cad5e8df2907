// A view that is made anew from the state. An answer that nobody waits for any more is given up.
import {box, fill, note} from "dom";
import {model} from "model";
import {chosen} from "state";

/** @typedef {(signal: AbortSignal) => Promise<import("dom").Child[]>} Render */

const FILTERS = ["metric", "range", "focus", "rank", "thread", "theme"];

/**
 * @param {string[]} keys Of the state, beside the filters.
 * @param {Render} render
 * @returns {(root: HTMLElement) => import("types").View}
 */
export const panel = (keys, render) => root => {
    let pending = new AbortController(),
        shown = "",
        edition = 0,
        isBusy = false;
    async function update() {
        const wanted = JSON.stringify([...FILTERS, ...keys].map(chosen));
        // A run may grow faster than it is added up, so that alone interrupts nothing.
        if (!model.run || (wanted === shown && (isBusy || edition === model.edition))) return;
        if (wanted !== shown) root.setAttribute("aria-busy", "true");
        [shown, edition, isBusy] = [wanted, model.edition, true];
        pending.abort();
        const {signal} = (pending = new AbortController());
        const content = await render(signal).catch(error => [box("empty", note(error.message))]);
        if (signal.aborted) return;
        const scrolled = [...root.querySelectorAll(".scrolls")].map(part => part.scrollTop);
        fill(root, ...content);
        root.querySelectorAll(".scrolls").forEach((part, i) => (part.scrollTop = scrolled[i] ?? 0));
        root.removeAttribute("aria-busy");
        isBusy = false;
        update();
    }
    return {update, close: () => pending.abort()};
};

/**
 * Draws on a canvas whenever its holder gets a new size.
 * @param {HTMLElement} holder
 * @param {() => void} draw
 */
export function drawWhenSized(holder, draw) {
    const observer = new ResizeObserver(() =>
        holder.isConnected ? draw() : observer.disconnect(),
    );
    observer.observe(holder);
    return holder;
}
