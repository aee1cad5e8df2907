// The source of an exported page: what src/serve/html.c has put into it.
import {Reader} from "boxes";
import {enclosedIndex} from "enclosed_index";
import {countText, timeText} from "units";

/** @param {string} name */
async function unpack(name) {
    const text = document.getElementById(`enclosed-${name}`)?.textContent;
    if (!text) return null;
    const letters = atob(text),
        packed = new Uint8Array(letters.length);
    for (let i = 0; i < letters.length; i++) packed[i] = letters.charCodeAt(i);
    const stream = new Blob([packed]).stream();
    const whole = new Response(stream.pipeThrough(new DecompressionStream("gzip")));
    return new Reader(new Uint8Array(await whole.arrayBuffer()));
}

/**
 * @param {import("types").Table} table
 * @param {string} name
 */
function keepName(table, name) {
    const places = ["name", "caller", "callee"].map(wanted =>
        table.columns.findIndex(column => column.name === wanted),
    );
    return {
        ...table,
        cells: table.cells.filter(row => places.some(place => row[place] === name)),
        sections: table.sections.filter(section => section.title?.startsWith(`${name}, in `)),
    };
}

/**
 * @param {Record<string, any>} answers
 * @param {any} timeline
 */
function omissionsOf(answers, timeline) {
    const {links = [], count = 0} = timeline?.arrows ?? {};
    return [
        !timeline && "The timeline is left out: not even its outline fits the file's size.",
        timeline?.grain &&
            `On the timeline, things within ${timeText(timeline.grain)} of each ` +
                "other are merged; a search finds only the longest of each such box.",
        links.length < count && `Arrows are left out after ${timeText(links.at(-1)?.[1] ?? 0)}.`,
        Object.values(answers).some(answer => answer.leftOut) &&
            `Tables are cut to their first ${countText(answers.mostRows)} rows.`,
        "Tables and graphs cover all that was exported; choosing a range or a filter takes " +
            "heddle view. Source is there for the 20 costliest functions.",
    ].filter(Boolean);
}

/**
 * Null in a page that has a server.
 * @returns {Promise<?import("types").Source>}
 */
export async function enclosedSource() {
    const answers = (await unpack("answers"))?.json();
    if (!answers) return null;
    const strips = await unpack("timeline"),
        timeline = strips?.json();
    return {
        isEnclosed: true,
        omissions: omissionsOf(answers, timeline),
        status: async () => ({
            generation: timeline ? 1 : 0,
            isOpened: true,
            isGrowing: false,
            activity: "",
            fraction: 1,
            error: timeline ? null : "this file has no timeline",
        }),
        index: async () => enclosedIndex(/** @type {Reader} */ (strips), timeline),
        async ask(route, {view, metric, by, name}) {
            const answer = answers[[route, view, metric, by].filter(Boolean).join(" ")];
            if (!answer || answer.refusal)
                throw new Error(answer?.refusal ?? "this file lacks that; heddle view shows it");
            return name ? keepName(answer, String(name)) : answer;
        },
    };
}
