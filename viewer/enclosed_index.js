// The timeline of an exported page. It answers as src/serve/tiles.c and details.c do.
import {
    BUSY,
    COUNT,
    END,
    FIELDS,
    FULL_LOAD,
    LEAST,
    LOAD_STEPS,
    LOOK,
    MOST,
    START,
    TILE_CELLS,
    boxAt,
    firstReaching,
    readBoxes,
} from "boxes";

/**
 * @param {Float64Array} boxes
 * @param {number} start
 * @param {number} cell
 */
function mergeForTile(boxes, start, cell) {
    const merged = new Float64Array((2 * TILE_CELLS + 4) * FIELDS),
        end = start + cell * TILE_CELLS;
    let held = -FIELDS,
        longest = 0;
    for (let at = firstReaching(boxes, start); boxes[at + START] < end; at += FIELDS) {
        if (held < 0 || boxes[at + END] - merged[held + START] >= cell) {
            merged.set(boxes.subarray(at, at + FIELDS), (held += FIELDS));
            longest = boxes[at + BUSY];
            continue;
        }
        merged[held + END] = boxes[at + END];
        merged[held + COUNT] += boxes[at + COUNT];
        if (!boxes[at + LOOK]) {
            merged[held + LEAST] = Math.min(merged[held + LEAST], boxes[at + LEAST]);
            merged[held + MOST] = Math.max(merged[held + MOST], boxes[at + MOST]);
            continue;
        }
        merged[held + BUSY] += boxes[at + BUSY];
        if (boxes[at + BUSY] > longest) {
            longest = boxes[at + BUSY];
            merged[held + LOOK] = boxes[at + LOOK];
        }
    }
    return merged.slice(0, held + FIELDS);
}

/**
 * @param {Float64Array[]} strips
 * @param {number} start
 * @param {number} step
 */
function measureLoad(strips, start, step) {
    const busy = new Float64Array(LOAD_STEPS),
        end = start + step * LOAD_STEPS;
    for (const boxes of strips) {
        for (let at = firstReaching(boxes, start); boxes[at + START] < end; at += FIELDS) {
            const from = Math.max(boxes[at + START] - start, 0) / step;
            const to = Math.min((boxes[at + END] - start) / step, LOAD_STEPS);
            const density = boxes[at + BUSY] / (boxes[at + END] - boxes[at + START] || 1);
            for (let i = Math.floor(from); i < to; i++)
                busy[i] += density * (Math.min(to, i + 1) - Math.max(from, i));
        }
    }
    return Uint8Array.from(busy, sum =>
        sum > 0
            ? Math.min(Math.max(Math.round((sum / strips.length) * FULL_LOAD), 1), FULL_LOAD)
            : 0,
    );
}

/**
 * @param {Float64Array} boxes
 * @param {Set<number>} wanted
 * @param {number} time
 * @param {boolean} back From that time on, or going back before it.
 */
function findInStrip(boxes, wanted, time, back) {
    let at = firstReaching(boxes, time);
    if (boxes[at + START] < time) at += FIELDS;
    for (at -= back ? FIELDS : 0; at >= 0 && at < boxes.length; at += back ? -FIELDS : FIELDS)
        if (wanted.has(boxes[at + LOOK])) return at;
    return -1;
}

/**
 * @param {import("boxes").Reader} reader At the first strip.
 * @param {{rows: import("types").Rows, grain: number, looks: Record<number, import("types").Look>,
 *     arrows: {links: import("types").Link[]}}} enclosed
 * @returns {import("types").Index}
 */
export function enclosedIndex(reader, {rows, grain, looks, arrows}) {
    /** @type {Uint8Array[]} */
    const codes = [];
    while (reader.at < reader.bytes.length) codes.push(reader.take());
    /** @type {Float64Array[]} */
    const known = [];
    const boxesOf = (/** @type {number} */ strip) => (known[strip] ??= readBoxes(codes[strip]));
    const searched = rows.rows
        .filter(row => !["busy", "counter"].includes(row.kind))
        .flatMap(row =>
            Array.from({length: row.strips}, (_, i) => row.first + i).slice(
                row.kind === "samples" ? 1 : 0,
            ),
        );
    return {
        rows,
        grain,
        async tile(level, tile, strips, loads) {
            const cell = 2 ** level,
                start = tile * cell * TILE_CELLS;
            const merged = strips.map(strip => mergeForTile(boxesOf(strip), start, cell));
            return {
                strips: merged,
                looks,
                loads: loads.map(list => measureLoad(list.map(boxesOf), start, 2 * cell)),
            };
        },
        look: async id => looks[id],
        async links(track, start, end) {
            const all = arrows.links.filter(
                ([on, time]) => on === track && time >= start && time < end,
            );
            return {links: all.slice(0, 200), count: all.length};
        },
        async search({text, time, strip, back = false, stay}) {
            const wanted = new Set(
                Object.keys(looks)
                    .map(Number)
                    .filter(id => looks[id].name.toLowerCase().includes(text.toLowerCase())),
            );
            /** @type {?import("types").Box} */
            let found = null;
            for (const other of stay ? [strip] : searched) {
                const from = time + Number(back ? other < strip : other <= strip);
                const boxes = boxesOf(other),
                    at = findInStrip(boxes, wanted, from, back);
                if (at >= 0 && (!found || boxes[at + START] >= found.start === back))
                    found = boxAt(boxes, at, other);
            }
            return {found, count: [...wanted].reduce((sum, id) => sum + (looks[id].count ?? 0), 0)};
        },
    };
}
