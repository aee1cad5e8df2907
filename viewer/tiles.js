// Remembers tiles, and fetches those that a drawing has missed. A coarser one stands in meanwhile.
import {END, FIELDS, START, TILE_CELLS, boxAt, firstReaching} from "boxes";
import {channelsOf, colourOf, pixelOf} from "colours";

/**
 * @typedef {number|number[]} Wanted A strip, or a list of strips whose load is wanted.
 * @typedef {{level: number, place: number, parts: Map<Wanted, Float64Array|Uint8Array>,
 *            missing: Set<Wanted>, isAsked: boolean}} Slot
 * @typedef {import("types").Look & {colour: string, pixel: number}} Paint
 */

const MOST_SLOTS = 96,
    MOST_AT_ONCE = 4,
    COARSER_LEVELS = 16;

/**
 * A cell is between one and two pixels wide.
 * @param {number} perPixel Nanoseconds.
 */
const levelFor = perPixel => Math.min(Math.max(Math.ceil(Math.log2(perPixel)), 0), 52);
/** @param {number} level */
export const tileLength = level => TILE_CELLS * 2 ** level;

export class Tiles {
    /** @param {import("types").Index} index */
    constructor(index) {
        this.index = index;
        /** @type {Map<string, Slot>} The last were used last. */
        this.slots = new Map();
        /** @type {Set<Slot>} */
        this.missed = new Set();
        /** @type {Paint[]} By look. */
        this.paints = [];
        /** @type {?Record<number, import("types").Look>} An exported page gives all, each time. */
        this.lastLooks = null;
        /** @type {Set<() => void>} Several drawings may wait for the same tile. */
        this.waiting = new Set();
        this.underWay = 0;
        /** @type {?Error} While there is one, nothing is asked for. */
        this.failure = null;
    }

    /**
     * @param {number} level
     * @param {number} place
     */
    slot(level, place) {
        const key = `${level} ${place}`;
        const slot = this.slots.get(key) ?? {
            level,
            place,
            parts: new Map(),
            missing: new Set(),
            isAsked: false,
        };
        this.slots.delete(key);
        this.slots.set(key, slot);
        if (this.slots.size > MOST_SLOTS) this.slots.delete(this.slots.keys().next().value ?? "");
        return slot;
    }

    /**
     * Those that cover a window, each with its part of that.
     * @param {import("painter").Window} window
     */
    slotsFor({start, end, width}) {
        const level = levelFor((end - start) / width),
            length = tileLength(level),
            slots = [];
        for (let place = Math.max(Math.floor(start / length), 0); place * length < end; place++)
            slots.push({
                slot: this.slot(level, place),
                from: Math.max(place * length, start),
                to: Math.min((place + 1) * length, end),
            });
        return slots;
    }

    /**
     * Notes what lines lack in a window, ahead of drawing them.
     * @param {import("tree").Line[]} lines
     * @param {import("painter").Window} window
     */
    want(lines, window) {
        for (const {slot} of this.slotsFor(window)) {
            for (const {kind, strips, branch} of lines) {
                const loads =
                    kind === "heat"
                        ? (branch.bands ?? []).map(band => band.load)
                        : kind === "load"
                          ? [branch.load]
                          : [];
                for (const wanted of [
                    ...strips,
                    ...loads,
                    ...(branch.runs === undefined ? [] : [branch.runs]),
                ])
                    if (!slot.parts.has(wanted)) this.best(slot, wanted);
            }
        }
    }

    /**
     * The tile's part, or that of one that covers it. What is missing is noted for `fetch`.
     * @param {Slot} slot
     * @param {Wanted} wanted
     * @returns {?{part: any, slot: Slot}}
     */
    best(slot, wanted) {
        const own = slot.parts.get(wanted);
        if (own) return {part: own, slot};
        slot.missing.add(wanted);
        this.missed.add(slot);
        for (let up = 1; up <= COARSER_LEVELS; up++) {
            const coarser = this.slots.get(
                `${slot.level + up} ${Math.floor(slot.place / 2 ** up)}`,
            );
            if (coarser?.parts.has(wanted)) return {part: coarser.parts.get(wanted), slot: coarser};
        }
        return null;
    }

    /**
     * Asks for what was missed since the last call. False if nothing was.
     * @param {() => void} redraw
     */
    fetch(redraw) {
        let hasMissed = false;
        for (const slot of this.missed) {
            const wanted = [...slot.missing].filter(one => !slot.parts.has(one));
            slot.missing.clear();
            hasMissed ||= wanted.length > 0;
            if (wanted.length && !slot.isAsked && this.underWay < MOST_AT_ONCE && !this.failure)
                this.load(slot, wanted);
        }
        this.missed.clear();
        if (hasMissed) this.waiting.add(redraw);
        return hasMissed;
    }

    /**
     * @param {Slot} slot
     * @param {Wanted[]} wanted
     */
    async load(slot, wanted) {
        const strips = wanted
            .filter(one => typeof one === "number")
            .map(Number)
            .sort((a, b) => a - b);
        const loads = /** @type {number[][]} */ (wanted.filter(one => typeof one !== "number"));
        slot.isAsked = true;
        this.underWay++;
        try {
            const tile = await this.index.tile(slot.level, slot.place, strips, loads);
            strips.forEach((strip, i) => slot.parts.set(strip, tile.strips[i]));
            loads.forEach((list, i) => slot.parts.set(list, tile.loads[i]));
            this.learn(tile.looks);
        } catch (error) {
            this.failure = /** @type {Error} */ (error);
            setTimeout(() => {
                this.failure = null;
                this.wake();
            }, 2000);
        }
        slot.isAsked = false;
        this.underWay--;
        this.wake();
    }

    wake() {
        this.waiting.forEach(redraw => redraw());
        this.waiting.clear();
    }

    /** @param {Record<number, import("types").Look>} looks */
    learn(looks) {
        if (looks === this.lastLooks) return;
        this.lastLooks = looks;
        for (const [id, look] of Object.entries(looks)) {
            if (this.paints[Number(id)]) continue;
            const colour = colourOf(look.name, look.kind);
            this.paints[Number(id)] = {...look, colour, pixel: pixelOf(channelsOf(colour))};
        }
    }

    /**
     * The boxes of these strips that touch a moment, in full detail.
     * @param {number[]} strips In order.
     * @param {number} time
     */
    async boxesAt(strips, time) {
        const tile = await this.index.tile(0, Math.floor(time / TILE_CELLS), strips, []);
        this.learn(tile.looks);
        return tile.strips.flatMap((boxes, i) => {
            const found = [];
            for (let at = firstReaching(boxes, time); boxes[at + START] <= time; at += FIELDS)
                if (boxes[at + END] > time || boxes[at + START] === time)
                    found.push(boxAt(boxes, at, strips[i]));
            return found;
        });
    }
}
