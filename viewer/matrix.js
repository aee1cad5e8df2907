// Which rank sent how much to which.
import {penFor, pointIn} from "canvas";
import {blend, themeColours} from "colours";
import {box, element, hideTip, menu, note, showTip} from "dom";
import {report} from "model";
import {panel} from "panel";
import {choose, chosen} from "state";
import {card, caveatsOf, tableOf} from "table";
import {countText, plural, sizeText, tickStep} from "units";

const SIDE = 512,
    MARGIN = 40,
    MOST_CELLS = 256;

/**
 * With many ranks, a cell stands for several.
 * @param {import("types").Row[]} rows
 */
function cellsOf(rows) {
    const ranks = rows.reduce((most, row) => Math.max(most, row.source, row.target), 0) + 1;
    const each = Math.ceil(ranks / MOST_CELLS),
        count = Math.ceil(ranks / each);
    /** @type {Map<number, Record<string, number>>} */
    const cells = new Map();
    for (const {source, target, bytes, count: messages} of rows) {
        const key = Math.floor(source / each) * count + Math.floor(target / each),
            cell = cells.get(key);
        cells.set(key, {bytes: bytes + (cell?.bytes ?? 0), count: messages + (cell?.count ?? 0)});
    }
    return {ranks, each, count, cells};
}

/**
 * @param {import("types").Row[]} rows
 * @param {string} field
 */
function matrixOf(rows, field) {
    const {ranks, each, count, cells} = cellsOf(rows),
        size = Math.min(Math.floor(SIDE / count), 96);
    const most = [...cells.values()].reduce((largest, cell) => Math.max(largest, cell[field]), 1);
    const canvas = element("canvas", {
        role: "img",
        "aria-label": "Senders by receivers; the table has the figures",
    });
    const pen = penFor(canvas, MARGIN + size * count, MARGIN + size * count),
        theme = themeColours();
    const text = field === "bytes" ? sizeText : countText,
        gap = Number(size > 6);
    Object.assign(pen, {fillStyle: theme.panel, textAlign: "center"});
    pen.fillRect(MARGIN, MARGIN, size * count, size * count);
    for (const [key, cell] of cells) {
        const x = MARGIN + (key % count) * size,
            y = MARGIN + Math.floor(key / count) * size;
        const colour = blend(theme.heat, 0.2 + (0.8 * cell[field]) / most);
        pen.fillStyle = `rgb(${colour})`;
        pen.fillRect(x, y, size - gap, size - gap);
        pen.fillStyle = colour[1] > 140 ? "#000" : "#fff";
        if (size >= 56) pen.fillText(text(cell[field]), x + size / 2, y + size / 2, size - 4);
    }
    pen.fillStyle = theme.faint;
    for (let rank = 0; rank < ranks; rank += tickStep((34 * each) / size)) {
        const middle = MARGIN + (Math.floor(rank / each) + 0.5) * size;
        pen.fillText(String(rank), middle, MARGIN - 9);
        pen.fillText(String(rank), MARGIN - 15, middle);
    }
    pen.fillText("to rank", MARGIN + (size * count) / 2, 9);
    pen.fillText("from", MARGIN - 18, MARGIN - 9);
    const name = (/** @type {number} */ place) =>
        each > 1
            ? `ranks ${place * each} to ${Math.min((place + 1) * each, ranks) - 1}`
            : `rank ${place}`;
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("pointermove", event => {
        const {x, y} = pointIn(event, canvas),
            [source, target] = [y, x].map(at => Math.floor((at - MARGIN) / size));
        const cell = target >= 0 && cells.get(source * count + target);
        return cell
            ? showTip(
                  event,
                  `From ${name(source)} to ${name(target)}`,
                  `${sizeText(cell.bytes)} in ${plural(cell.count, "message")}`,
              )
            : hideTip();
    });
    const scale = [0.2, 0.4, 0.6, 0.8, 1].map(part => `rgb(${blend(theme.heat, part)})`);
    return [
        canvas,
        box(
            "bar legend",
            note("0"),
            element("i", {style: {background: `linear-gradient(90deg, ${scale})`}}),
            note(text(most)),
        ),
    ];
}

export const matrix = panel(["cells"], async signal => {
    const table = await report("messages", signal, {limit: 200000}),
        field = chosen("cells") === "count" || !table.total ? "count" : "bytes";
    const rows = table.rows.filter(row => row.source !== null && row.target !== null);
    return [
        box(
            "page scrolls",
            ...caveatsOf(table),
            box(
                "cards",
                rows.length > 0 &&
                    card(
                        null,
                        menu("Colour by", ["bytes", "count"], field, cells => choose({cells})),
                        ...matrixOf(rows, field),
                    ),
                box(
                    "",
                    rows.length > 0 && card("Pairs", tableOf(table, {sortKey: "pairs", page: 16})),
                    ...table.sections.map(section => card(section.title, tableOf(section))),
                ),
            ),
        ),
    ];
});
