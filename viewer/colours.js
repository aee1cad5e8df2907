// A name has the same colour in every view, run and theme. The hues lie along the axis from blue to
// yellow, or differ in lightness, so that they stay apart for people who confuse red and green.
// Orange is kept for MPI and what grew, and grey for waiting.

const OF_NAMES = [
    "#77aadd",
    "#99ddff",
    "#44bb99",
    "#bbcc33",
    "#eedd88",
    "#b3a6e6",
    "#ffc2cd",
    "#8fd9c4",
    "#5fb4e0",
    "#d6c35a",
    "#cfd8ff",
];
const OF_MPI = ["#ee8866", "#f5a071", "#e5764f"];
const GREY = "#aab1bc";
/** @type {Record<string, string>} */
const OF_STATES = {blocked: GREY, preempted: "#f5a071"};

export const INK = "#10151c"; // For text on any of these.

/**
 * @param {string} text
 * @param {number} [seed]
 */
export function hashOf(text, seed = 0x811c9dc5) {
    let hash = seed;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    return (hash ^ (hash >>> 15)) >>> 0;
}

/**
 * @param {string} name
 * @param {string} [kind]
 */
export function colourOf(name, kind) {
    if (kind === "state" && Object.keys(OF_STATES).includes(name)) return OF_STATES[name];
    if (kind === "wait" || /^\[[a-z ]+\]$/.test(name)) return GREY;
    const palette = /^P?MPI_/.test(name) ? OF_MPI : OF_NAMES;
    return palette[hashOf(name.slice(0, 80)) % palette.length];
}

/** @param {string} colour As "#rrggbb". */
export const channelsOf = colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));

/**
 * For the pixels of ImageData, without the alpha.
 * @param {number[]} channels
 */
export const pixelOf = channels => channels[0] | (channels[1] << 8) | (channels[2] << 16);

/**
 * @param {string[]} stops
 * @param {number} part From 0 to 1.
 */
export function blend(stops, part) {
    const place = Math.min(Math.max(part, 0), 0.9999) * (stops.length - 1),
        at = Math.floor(place);
    const to = channelsOf(stops[at + 1]);
    return channelsOf(stops[at]).map((from, i) => Math.round(from + (to[i] - from) * (place - at)));
}

/** @param {number} change From -1, all gone, to 1, all new. */
export const colourOfChange = change =>
    `rgb(${blend(["#4f9ae0", "#d9dde3", "#f07f3c"], (1 + change) / 2)})`;

/** The colours of style.css, for canvases. */
export function themeColours() {
    const style = getComputedStyle(document.documentElement);
    const of = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    return {
        page: of("page"),
        panel: of("panel"),
        text: of("text"),
        faint: of("faint"),
        line: of("line"),
        accent: of("accent"),
        load: of("load"),
        error: of("error"),
        critical: of("critical"),
        heat: of("heat").split(/\s+/),
    };
}

/** @typedef {ReturnType<typeof themeColours>} Theme */
