// Draws the lines of the timeline from tiles. Boxes go through pixels of our own, since a frame may
// have a hundred thousand of them.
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
    firstReaching,
} from "boxes";
import {NARROWEST_CAPTION, Raster, drawCaption} from "canvas";
import {INK, blend, pixelOf} from "colours";
import {tileLength} from "tiles";
import {PADDING, STRIP_HEIGHT} from "tree";

/**
 * @typedef {import("tree").Line} Line
 * @typedef {{start: number, end: number, width: number}} Window Its width is in CSS pixels.
 * @typedef {{x: number, y: number, width: number, name: string, isFaint: boolean}} Caption
 */

const FAINT = 0.22; // For what a search has not found.
const boxRaster = new Raster(),
    heatRaster = new Raster();

/** @type {Map<string, Uint32Array>} */
const heatScales = new Map();

/** @param {string[]} stops */
function heatColours(stops) {
    const colours =
        heatScales.get(`${stops}`) ??
        Uint32Array.from(
            {length: FULL_LOAD + 1},
            (_, value) => pixelOf(blend(stops, value / FULL_LOAD)) | (255 << 24),
        );
    heatScales.set(`${stops}`, colours);
    return colours;
}

export class Painter {
    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {import("tiles").Tiles} tiles
     * @param {Window} window
     * @param {import("colours").Theme} theme
     * @param {string} [sought]
     */
    constructor(pen, tiles, window, theme, sought = "") {
        this.pen = pen;
        this.tiles = tiles;
        this.window = window;
        this.theme = theme;
        this.sought = sought.toLowerCase();
        /** @type {boolean[]} By look. */
        this.isFaint = [];
        this.scale = window.width / (window.end - window.start);

        this.slots = tiles.slotsFor(window);
    }

    /** @param {number} time */
    x(time) {
        return (time - this.window.start) * this.scale;
    }

    /**
     * @param {number} strip
     * @param {(boxes: Float64Array, at: number, from: number, to: number) => void} take It gets the
     *     part of the box that lies in its tile.
     */
    eachBox(strip, take) {
        for (const {slot, from, to} of this.slots) {
            const boxes = this.tiles.best(slot, strip)?.part;
            for (
                let at = boxes ? firstReaching(boxes, from) : 0;
                boxes && boxes[at + START] < to;
                at += FIELDS
            )
                if (boxes[at + END] > from || boxes[at + START] >= from)
                    take(
                        boxes,
                        at,
                        Math.max(boxes[at + START], from),
                        Math.min(boxes[at + END], to),
                    );
        }
    }

    /**
     * @param {number[]} load
     * @param {(from: number, to: number, value: number) => void} take
     */
    eachStep(load, take) {
        for (const {slot, from, to} of this.slots) {
            const best = this.tiles.best(slot, load);
            if (!best) continue;
            const length = tileLength(best.slot.level),
                step = length / LOAD_STEPS;
            const origin = best.slot.place * length;
            for (let i = Math.floor((from - origin) / step); origin + i * step < to; i++)
                take(
                    this.x(Math.max(origin + i * step, from)),
                    this.x(Math.min(origin + (i + 1) * step, to)),
                    best.part[i],
                );
        }
    }

    /** @param {number} look */
    strength(look) {
        const {sought} = this;
        this.isFaint[look] ??=
            sought !== "" && !this.tiles.paints[look].name.toLowerCase().includes(sought);
        return this.isFaint[look] ? FAINT : 1;
    }

    /**
     * A pixel has the colour of what fills most of it, and is the paler the less of it is filled.
     * @param {number} strip
     * @param {Uint32Array} pixels
     * @param {number} y
     * @param {Caption[]} captions
     */
    rasterise(strip, pixels, y, captions) {
        const {paints} = this.tiles,
            width = pixels.length,
            scale = width / this.window.width;
        const filled = new Float32Array(width),
            heaviest = new Float32Array(width);
        let captioned = -1;
        this.eachBox(strip, (boxes, at, from, to) => {
            const look = boxes[at + LOOK],
                start = boxes[at + START],
                end = boxes[at + END];
            const left = this.x(from) * scale,
                right = this.x(to) * scale,
                strength = this.strength(look);
            const first = Math.min(Math.floor(left), width - 1),
                colour = paints[look].pixel;
            const last = Math.max(Math.min(Math.ceil(right), width), first + 1);
            const density = end > start ? Math.min(boxes[at + BUSY] / (end - start), 1) : 1;
            if (boxes[at + COUNT] === 1 && (end - start) * this.scale > 4) {
                // It stops a pixel short, which parts it from the next.
                pixels.fill(
                    colour | ((255 * strength) << 24),
                    Math.round(left),
                    Math.round(right) - Number(to === end),
                );
                heaviest.fill(2, Math.round(left), Math.round(right) - Number(to === end));
                const x = Math.max(this.x(start), 0),
                    room = Math.min(this.x(end), this.window.width) - x;
                if (room >= NARROWEST_CAPTION && start !== captioned)
                    captions.push({
                        x,
                        y,
                        width: room,
                        name: paints[look].name,
                        isFaint: strength < 1,
                    });
                captioned = start;
                return;
            }
            for (let x = first; x < last; x++) {
                const part = (Math.min(right, x + 1) - Math.max(left, x)) * density + 1e-6;
                const weight = strength < 1 ? part / 2 : this.sought ? 0.5 + part : part;
                filled[x] += part;
                if (heaviest[x] === 2) continue;
                const alpha = 255 * Math.min(0.45 + 0.55 * filled[x], 1);
                if (weight > heaviest[x]) pixels[x] = colour | ((alpha * strength) << 24);
                else if (!this.sought) pixels[x] = (pixels[x] & 0xffffff) | (alpha << 24);
                heaviest[x] = Math.max(heaviest[x], weight);
            }
        });
    }

    /** @param {{strip: number, y: number}[]} strips */
    drawBoxes(strips) {
        const {pen} = this,
            width = Math.round(this.window.width * devicePixelRatio);
        const pixels = boxRaster.begin(width, strips.length);
        /** @type {Caption[]} */
        const captions = [];
        strips.forEach(({strip, y}, i) =>
            this.rasterise(strip, pixels.subarray(i * width, (i + 1) * width), y, captions),
        );
        const image = boxRaster.end();
        strips.forEach(({y}, i) =>
            pen.drawImage(image, 0, i, width, 1, 0, y, this.window.width, STRIP_HEIGHT - 1),
        );
        for (const {x, y, width: room, name, isFaint} of captions) {
            pen.fillStyle = isFaint ? this.theme.faint : INK;
            drawCaption(pen, name, x, y + (STRIP_HEIGHT - 1) / 2, room);
        }
    }

    /**
     * @param {number[]} load
     * @param {number} top
     * @param {number} height
     */
    drawLoad(load, top, height) {
        const {pen} = this;
        let begun = 0,
            reached = 0,
            level = 0;
        const flush = () =>
            level &&
            pen.rect(
                begun,
                top + height,
                reached - begun,
                -Math.max((height * level) / FULL_LOAD, 1),
            );
        pen.fillStyle = this.theme.load;
        pen.beginPath(); // One path has no seams between the screen's pixels.
        if (load.length)
            this.eachStep(load, (from, to, value) => {
                if (value !== level || Math.round(from) !== reached) {
                    flush();
                    [begun, level] = [Math.round(from), value];
                }
                reached = Math.round(to);
            });
        flush();
        pen.fill();
    }

    /**
     * @param {Line} line
     * @param {number} top
     */
    drawHeatMap({branch: {bands = []}, height}, top) {
        const width = Math.ceil(this.window.width / 2),
            pixels = heatRaster.begin(width, bands.length);
        const colours = heatColours(this.theme.heat);
        for (const {slot, from, to} of this.slots) {
            const first = Math.round(this.x(from) / 2),
                end = Math.min(Math.round(this.x(to) / 2), width);
            bands.forEach(({load}, band) => {
                const best = this.tiles.best(slot, load);
                if (!best) return;
                const length = tileLength(best.slot.level),
                    steps = best.part;
                const origin = this.x(best.slot.place * length),
                    perPixel = LOAD_STEPS / length / this.scale;
                for (let x = first; x < end; x++)
                    pixels[band * width + x] =
                        colours[
                            steps[Math.min((2 * x + 1 - origin) * perPixel, LOAD_STEPS - 1) | 0]
                        ];
            });
        }
        this.pen.drawImage(
            heatRaster.end(),
            0,
            0,
            width,
            bands.length,
            0,
            top + PADDING,
            2 * width,
            height - 2 * PADDING,
        );
    }

    /**
     * @param {Line} line
     * @param {number} top
     */
    drawCounter(line, top) {
        const {pen, theme} = this,
            {least = 0, most = 0} = line.branch.row ?? {};
        const low = Math.min(least, 0),
            high = Math.max(most, 0),
            room = line.height - 2 * PADDING - 1;
        const y = (/** @type {number} */ value) =>
            top + PADDING + room * (1 - (value / 2 - low / 2) / (high / 2 - low / 2 || 1));
        pen.fillStyle = theme.accent;
        this.eachBox(line.strips[0], (boxes, at, from, to) => {
            const x = Math.round(this.x(from)),
                width = Math.max(Math.round(this.x(to)) - x, 1);
            const upper = y(boxes[at + MOST]),
                lower = y(boxes[at + LEAST]);
            pen.globalAlpha = 0.16;
            pen.fillRect(x, lower, width, y(0) - lower);
            pen.globalAlpha = 0.8;
            pen.fillRect(x, upper, width, lower - upper + 1);
        });
        pen.globalAlpha = 1;
    }

    /**
     * A bar for each epoch, whose parts are stacked, so that they do not pass for calls.
     * @param {Line} line
     * @param {number} top
     */
    drawTotals(line, top) {
        const {pen} = this,
            room = line.height - 2 * PADDING;
        /** @type {Map<number, {paint: import("tiles").Paint, share: number, to: number}[]>} */
        const bars = new Map();
        for (const strip of line.strips) {
            this.eachBox(strip, (boxes, at, from, to) => {
                const share = boxes[at + BUSY] / (boxes[at + END] - boxes[at + START]);
                bars.set(from, [
                    ...(bars.get(from) ?? []),
                    {paint: this.tiles.paints[boxes[at + LOOK]], share, to},
                ]);
            });
        }
        for (const [from, parts] of bars) {
            let bottom = top + PADDING + room;
            for (const {paint, share, to} of parts.sort((a, b) =>
                a.paint.name < b.paint.name ? 1 : -1,
            )) {
                const height = Math.min(room * share, bottom - top - PADDING),
                    x = this.x(from),
                    width = this.x(to) - x;
                pen.fillStyle = paint.colour;
                pen.fillRect(x, (bottom -= height), Math.max(width - Number(width > 4), 1), height);
                pen.fillStyle = INK;
                if (width >= NARROWEST_CAPTION && height >= 11)
                    drawCaption(pen, paint.name, x, bottom + height / 2, width);
            }
        }
    }

    /**
     * @param {Line} line
     * @param {number} top
     */
    drawMarks(line, top) {
        const {pen} = this,
            middle = top + line.height / 2;
        let reached = -Infinity;
        this.eachBox(line.strips[0], (boxes, at, from) => {
            const x = this.x(from),
                look = boxes[at + LOOK];
            if (x < reached + 3) return;
            reached = x;
            pen.globalAlpha = this.strength(look);
            pen.fillStyle = this.tiles.paints[look].colour;
            pen.beginPath();
            [
                [0, -7],
                [5, 0],
                [0, 7],
                [-5, 0],
            ].forEach(([right, down]) => pen.lineTo(x + right, middle + down));
            pen.fill();
        });
        pen.globalAlpha = 1;
    }

    /**
     * @param {Line[]} lines
     * @param {number} scrolled
     * @param {number} height
     */
    drawLines(lines, scrolled, height) {
        const {pen, theme} = this,
            strips = [];
        for (const line of lines) {
            const top = line.top - scrolled;
            if (line.kind === "load" || line.kind === "title") {
                pen.fillStyle = theme.panel;
                pen.fillRect(0, top, this.window.width, line.height);
                if (line.kind === "load") this.drawLoad(line.branch.load, top + 3, line.height - 4);
            } else if (line.kind === "heat") {
                this.drawHeatMap(line, top);
            } else if (line.kind === "counter") {
                this.drawCounter(line, top);
            } else if (line.kind === "totals") {
                this.drawTotals(line, top);
            } else if (line.kind === "marks") {
                this.drawMarks(line, top);
            } else {
                strips.push(
                    ...line.strips.map((strip, i) => ({
                        strip,
                        y: top + PADDING + i * STRIP_HEIGHT,
                    })),
                );
            }
            pen.fillStyle = theme.line;
            pen.fillRect(0, top + line.height - 1, this.window.width, 1);
        }
        this.drawBoxes(strips.filter(({y}) => y > -STRIP_HEIGHT && y < height));
        for (const line of lines) this.drawSuspensions(line, line.top - scrolled);
    }

    /**
     * A fiber's spans stay open while it is suspended, and are pale then.
     * @param {Line} line
     * @param {number} top
     */
    drawSuspensions({branch: {runs}, height}, top) {
        if (runs === undefined) return;
        const {pen} = this;
        let reached = 0;
        /** @param {number} x */
        const veilUpTo = x => x > reached && pen.fillRect(reached, top, x - reached, height - 1);
        Object.assign(pen, {fillStyle: this.theme.page, globalAlpha: 0.55});
        this.eachBox(runs, (_boxes, _at, from, to) => {
            veilUpTo(this.x(from));
            reached = this.x(to);
        });
        veilUpTo(this.window.width);
        pen.globalAlpha = 1;
    }
}
