// What lies under the pointer on the timeline.
import {END, FIELDS, FULL_LOAD, LEAST, MOST, START, boxAt, firstReaching} from "boxes";

import {PADDING, STRIP_HEIGHT} from "tree";
import {amountText, countText, momentText, plural, shareText, timeText} from "units";

/** @typedef {{lines: string[], box?: import("types").Box, branch?: import("tree").Branch}} Hit */

/**
 * The nearest, if it is within a few pixels.
 * @param {import("painter").Painter} painter
 * @param {number} strip
 * @param {number} time
 */
function nearestBox(painter, strip, time) {
    const slack = 3 / painter.scale,
        slot = painter.slots.find(({to}) => time <= to)?.slot;
    const boxes = slot && painter.tiles.best(slot, strip)?.part;
    let best = -1,
        least = slack;
    for (
        let at = boxes ? firstReaching(boxes, time - slack) : 0;
        boxes && boxes[at + START] <= time + slack;
        at += FIELDS
    ) {
        const distance = Math.max(boxes[at + START] - time, time - boxes[at + END], 0);
        if (distance <= least) [best, least] = [at, distance];
    }
    return best < 0
        ? null
        : {box: boxAt(boxes, best, strip), least: boxes[best + LEAST], most: boxes[best + MOST]};
}

/**
 * @param {import("painter").Painter} painter
 * @param {number[]} load
 * @param {number} x
 */
function loadText(painter, load, x) {
    let text = "";
    painter.eachStep(load, (from, to, value) => {
        if (from <= x && x < to)
            text = `about ${Math.round((100 * value) / FULL_LOAD)}% busy${load.length > 1 ? `, of ${countText(load.length)}` : ""}`;
    });
    return text;
}

/**
 * @param {import("painter").Painter} painter
 * @param {import("types").Box} box
 * @returns {Hit}
 */
function describeBox(painter, box) {
    const {name, kind} = painter.tiles.paints[box.look],
        length = box.end - box.start;
    if (box.count > 1)
        return {
            box,
            lines: [
                `${countText(box.count)} within ${timeText(length)}`,
                `busy for ${timeText(box.busy)}; the longest is ${name}`,
            ],
        };
    return {
        box,
        lines: [
            name,
            kind === "sampled"
                ? `in samples of ${timeText(box.busy)}`
                : length
                  ? timeText(length)
                  : `at ${momentText(box.start)}`,
        ],
    };
}

/**
 * @param {import("painter").Painter} painter
 * @param {import("tree").Line} line
 * @param {number} x
 * @param {number} y From the line's top.
 * @returns {?Hit}
 */
export function hitTest(painter, line, x, y) {
    const time = painter.window.start + x / painter.scale,
        {branch} = line;
    if (line.kind === "title") return null;
    if (line.kind === "load")
        return branch.load.length
            ? {lines: [branch.label, loadText(painter, branch.load, x)]}
            : null;
    if (line.kind === "heat") {
        const band =
            branch.bands?.[
                Math.floor(((y - PADDING) / (line.height - 2 * PADDING)) * branch.bands.length)
            ];
        const [first, ...others] = band?.members ?? [];
        return band
            ? {
                  branch: first,
                  lines: [
                      others.length
                          ? `${first.label} and ${plural(others.length, "other")}`
                          : first.label,
                      loadText(painter, band.load, x),
                  ],
              }
            : null;
    }
    if (line.kind === "totals") {
        const parts = line.strips.flatMap(strip => nearestBox(painter, strip, time)?.box ?? []);
        return parts.length
            ? {
                  box: parts[0],
                  lines: [
                      `Totals of ${timeText(parts[0].end - parts[0].start)}, where there is no timeline`,
                      ...parts.map(
                          ({look, busy, start, end}) =>
                              `${shareText(busy, end - start)} ${painter.tiles.paints[look].name}`,
                      ),
                  ],
              }
            : null;
    }
    const strip = line.strips[line.kind === "boxes" ? Math.floor((y - PADDING) / STRIP_HEIGHT) : 0];
    const found = strip === undefined ? null : nearestBox(painter, strip, time);
    if (!found || line.kind !== "counter") return found && describeBox(painter, found.box);
    const [least, most] = [found.least, found.most].map(value =>
        amountText(value, branch.row?.unit),
    );
    return {lines: [branch.label, least === most ? most : `${least} to ${most}`]};
}
