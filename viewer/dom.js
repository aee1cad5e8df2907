// Elements are only ever built from nodes and text, so a name from a trace cannot become markup.

/** @typedef {Node|string|number|null|undefined|false} Child */

// eslint-disable-next-line no-control-regex
const UNSEEN = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Spells out control characters, and those that would reorder the text around them.
 * @param {string} text
 */
export const plain = text =>
    text.replace(UNSEEN, found => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * @param {string} text
 * @param {number} length
 */
export const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** @param {Child[]} children */
const nodesOf = children =>
    children.flatMap(child =>
        child instanceof Node
            ? /** @type {(Node|string)[]} */ ([child])
            : child
              ? [plain(String(child))]
              : [],
    );

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes Functions are listeners, and `style` is an object.
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") made.addEventListener(name, value);
        else if (name === "style")
            Object.entries(value).forEach(([key, setting]) => made.style.setProperty(key, setting));
        else if (value !== undefined && value !== null && value !== false)
            made.setAttribute(name, value === true ? "" : plain(String(value)));
    }
    made.append(...nodesOf(children));
    return made;
}

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export const box = (classes, ...children) => element("div", {class: classes}, ...children);
/** @param {Child[]} children */
export const note = (...children) => element("p", {class: "note"}, ...children);
/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} label
 * @param {() => void} click
 * @param {Record<string, any>} [more]
 */
export const button = (label, click, more) =>
    element("button", {type: "button", "data-key": label, click, ...more}, label);

/**
 * @param {string} label
 * @param {boolean} isOn
 * @param {() => void} click
 */
export const toggle = (label, isOn, click) => button(label, click, {"aria-pressed": `${isOn}`});

/**
 * @param {string} label
 * @param {string[]} choices
 * @param {string} chosen
 * @param {(choice: string) => void} choose
 */
export function menu(label, choices, chosen, choose) {
    const made = element(
        "select",
        {"aria-label": label, "data-key": label},
        ...choices.map(choice => element("option", {selected: choice === chosen}, cut(choice, 60))),
    );
    made.addEventListener("change", () => choose(choices[made.selectedIndex]));
    return made;
}

/**
 * Replaces the children. The focus stays on the one with the same `data-key`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
    const active = document.activeElement;
    const key = parent.contains(active) ? active?.getAttribute("data-key") : null;
    parent.replaceChildren(...nodesOf(children));
    const again = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (again instanceof HTMLElement) again.focus({preventScroll: true});
}

/**
 * @param {MouseEvent} event
 * @param {Child[]} lines The first is the title.
 */
export function showTip(event, ...lines) {
    const tip = byId("tip");
    fill(
        tip,
        ...lines.map(line => line && box("", typeof line === "string" ? cut(line, 400) : line)),
    );
    tip.hidden = false;
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8);
    const below = event.clientY + 18;
    const top = below + tip.offsetHeight < innerHeight ? below : below - tip.offsetHeight - 26;
    tip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTip() {
    byId("tip").hidden = true;
}
