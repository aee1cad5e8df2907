// The panel beneath the timeline: all that is known of the box that is selected.
import {colourOf} from "colours";
import {box, button, cut, element, note} from "dom";
import {ask, model} from "model";
import {link, spellRange} from "state";
import {countText, momentText, plural, sizeText, timeText} from "units";

/** @typedef {[string, import("dom").Child]} Fact */

/** @type {Record<string, string[]>} What an arrow means at its tail, and at its head. */
const MEANINGS = {
    message: ["sends to", "receives from"],
    creates: ["creates", "created by"],
    depends: ["needed by", "depends on"],
    waits: ["releases", "waited for"],
    moves: ["goes on at", "came from"],
};

/** @param {Fact[]} facts */
export const factList = facts =>
    element(
        "dl",
        {},
        ...facts
            .filter(([, value]) => value)
            .flatMap(([term, value]) => [
                element("dt", {}, term),
                element("dd", {"data-fact": term}, value),
            ]),
    );

/**
 * @param {string} name
 * @param {string} [kind]
 */
export const heading = (name, kind) =>
    element(
        "h2",
        {class: "named"},
        element("i", {class: "swatch", style: {background: colourOf(name, kind)}}),
        element("bdi", {}, name),
        kind && element("small", {}, kind),
    );

/**
 * The views that tell more of a name.
 * @param {string} name
 * @param {string} metric
 * @param {boolean} hasDurations
 */
export const linksTo = (name, metric, hasDurations) => [
    link({view: "functions", name, metric}, {}, "Callers and callees"),
    hasDurations && link({view: "durations", name}, {}, "Durations"),
    link({view: "source", name, metric}, {}, "Source"),
    Number(model.run?.check.run.threads) > 1 &&
        link(
            {view: "ranks", name, metric},
            {},
            Number(model.run?.check.run.ranks) > 1 ? "By rank" : "By thread",
        ),
];

/**
 * @param {number} track
 * @param {import("types").Box} selected
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Fact[]>}
 */
async function lifeOf(track, selected, name, signal) {
    if (!model.run?.hasActivities || model.source.isEnclosed) return [];
    const life = await ask("activity", {track, time: selected.start, name}, signal);
    const between = (/** @type {string} */ from, /** @type {string} */ to) =>
        from in life && to in life && timeText(life[to] - life[from]);
    return [
        ["start to stop", between("start", "stop")],
        ["waited", life.waited && timeText(life.waited)],
        ["created to ready", between("created", "ready")],
        ["ready to start", between("ready", "start")],
        ["cause to ready", between("released", "ready")],
        ["last cause", life.cause],
        ["in flight", between("sent", "created")],
        ["from rank", life.sender?.toString()],
        ["size", "bytes" in life && sizeText(life.bytes)],
        ["operation", life.operation?.toString()],
    ];
}

/**
 * @param {{links: import("types").Link[], count: number}} arrows
 * @param {(track: number, time: number, name: string) => void} goTo
 */
function arrowList({links, count}, goTo) {
    const items = links.map(([, , track, time, arrives, kind, about, name]) =>
        element(
            "li",
            {},
            button(`${MEANINGS[kind][arrives]} ${cut(name, 60)}`, () => goTo(track, time, name), {
                class: "link",
                "data-key": `${track} ${time}`,
            }),
            element(
                "small",
                {},
                ` on ${model.tree?.placeOf(track).text}, at ${momentText(time, 1000)}${about && `, ${about}`}`,
            ),
        ),
    );
    return (
        count > 0 &&
        box(
            "column",
            element("h3", {}, plural(count, "arrow")),
            element("ul", {class: "arrows"}, ...items),
            count > links.length && note(`Only the first ${links.length} are drawn.`),
        )
    );
}

/**
 * @param {import("types").Box} selected
 * @param {{links: import("types").Link[], count: number}} arrows
 * @param {(track: number, time: number, name: string) => void} goTo
 * @param {AbortSignal} signal
 */
export async function describe(selected, arrows, goTo, signal) {
    const {index, tree} = model;
    if (!index || !tree) return [];
    const {name, kind, file, line, text, notes = {}} = await index.look(selected.look);
    const track = tree.trackOfStrip[selected.strip],
        place = tree.placeOf(track);
    const isSampled = kind === "sampled",
        isTotal = kind === "total",
        isMerged = selected.count > 1;
    const row = tree.byStrip.get(selected.strip)?.row,
        isSpan = row?.kind === "spans";
    /** @type {Fact[]} */
    const facts = [
        ["start", momentText(selected.start)],
        [
            isSampled || isTotal || isMerged ? "over" : "duration",
            `${timeText(selected.end - selected.start)}` +
                (selected.end - selected.start >= 1000
                    ? ` (${countText(selected.end - selected.start)} ns)`
                    : ""),
        ],
        [
            isSampled ? "sampled" : "in all",
            (isSampled || isTotal || isMerged) && timeText(selected.busy),
        ],
        ["on", place.text],
        ["place", file && `${file}${line ? `:${line}` : ""}`],
        ...(notes.labels ?? []),
    ];
    const caveats = [
        isSampled && "Samples in a row had this frame. It may have been many calls.",
        isMerged &&
            `${countText(selected.count)} things are merged here, and named after the longest.`,
        notes.guessed && "Its caller is a guess.",
        notes.bounded && "It may have ended earlier: one of its exits is not seen.",
        notes.beganEarlier && "It began before this.",
        notes.continued && "It goes on here under another parent.",
        isSpan &&
            selected.end > index.rows.linkedUntil &&
            `Arrows, waits and the load of OpenMP outside tasks are known up to ${timeText(index.rows.linkedUntil)}; heddle view --start shows later ones.`,
    ];
    const life = await lifeOf(track, selected, name, signal);
    const metric = isSampled ? model.run?.metric : isTotal ? row?.name : "time";
    return [
        box(
            "bar",
            heading(name, kind),
            ...(isSpan || isSampled || isTotal ? linksTo(name, metric ?? "", isSpan) : []),
            !model.source.isEnclosed &&
                selected.end > selected.start &&
                link({range: spellRange(selected.start, selected.end)}, {}, "Choose its range"),
            !model.source.isEnclosed &&
                place.thread &&
                link({rank: place.rank, thread: place.thread}, {}, "Only its thread"),
        ),
        box(
            "columns",
            box(
                "column",
                factList(facts),
                text && element("pre", {class: "code"}, `${line}  ${text.trim()}`),
                ...caveats.map(caveat => caveat && note(caveat)),
            ),
            life.some(([, value]) => value) && box("column", factList(life)),
            arrowList(arrows, goTo),
            Boolean(notes.stack?.length) &&
                box(
                    "column",
                    element("h3", {}, "Stack"),
                    ...(notes.stack ?? []).map(frame => box("frame", frame)),
                ),
        ),
    ];
}
