// The source that asks `heddle view`.
import {LOAD_STEPS, Reader, readBoxes} from "boxes";

/**
 * @param {string} route
 * @param {import("types").Parameters} parameters
 * @param {AbortSignal} [signal]
 */
async function get(route, parameters = {}, signal) {
    const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
    const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
    const reply = await fetch(`api/${route}?${query}`, {signal}).catch(error => {
        throw signal?.aborted ? error : new Error("heddle view no longer answers");
    });
    // A newer index is about to be taken up, which needs no words.
    if (!reply.ok) throw new Error(reply.status === 409 ? "" : (await reply.text()).trim());
    return reply;
}

/** @type {import("types").Source["ask"]} */
const ask = async (route, parameters, signal) => (await get(route, parameters, signal)).json();

/**
 * As "3-7.12".
 * @param {number[]} strips
 */
function spell(strips) {
    const ranges = [];
    for (let first = 0, end = 1; first < strips.length; first = end++) {
        while (strips[end] === strips[end - 1] + 1) end++;
        ranges.push(end - first > 1 ? `${strips[first]}-${strips[end - 1]}` : strips[first]);
    }
    return ranges.join(".");
}

/**
 * @param {number} generation
 * @returns {Promise<import("types").Index>}
 */
async function index(generation) {
    return {
        rows: await ask("rows", {generation}),
        grain: 0,
        async tile(level, tile, strips, loads) {
            const reply = await get("tile", {
                generation,
                level,
                tile,
                strips: spell(strips),
                loads: loads.map(spell).join(),
            });
            const reader = new Reader(new Uint8Array(await reply.arrayBuffer()));
            return {
                strips: strips.map(() => readBoxes(reader.take())),
                looks: reader.json(),
                loads: loads.map(() => reader.take(LOAD_STEPS)),
            };
        },
        look: async id => (await ask("look", {generation, id}))[id],
        links: (track, start, end) => ask("links", {generation, track, start, end}),
        search: search => ask("search", {generation, ...search}),
    };
}

/** @type {import("types").Source} */
export const server = {
    isEnclosed: false,
    omissions: [],
    status: () => ask("status", {}),
    index,
    ask,
};
