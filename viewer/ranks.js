// One function's amount on each rank, or in a run of one rank on each thread.
import {penFor, pointIn} from "canvas";
import {colourOf, themeColours} from "colours";
import {factList, heading} from "details";
import {box, element, hideTip, menu, note, showTip} from "dom";
import {model, report} from "model";
import {drawWhenSized, panel} from "panel";
import {choose, chosen} from "state";
import {card, caveatsOf, tableOf} from "table";
import {amountText} from "units";

/** @typedef {{label: string, number: number, value: number}} Part */

const HEIGHT = 230,
    AXIS = 22,
    LEFT = 62;

/**
 * @param {Part[]} parts
 * @param {string} colour
 * @param {?string} unit
 * @param {number} mean
 */
function chartOf(parts, colour, unit, mean) {
    const canvas = element("canvas", {
        role: "img",
        "aria-label": "A bar for each; the table has the figures",
    });
    const most = parts.reduce((largest, part) => Math.max(largest, part.value), 1),
        holder = box("plot", canvas);
    const y = (/** @type {number} */ value) =>
        8 + (HEIGHT - AXIS - 8) * (1 - Math.max(value, 0) / most);
    const size = () => Math.min((holder.clientWidth - LEFT) / parts.length, 90);
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("pointermove", event => {
        const part = parts[Math.floor((pointIn(event, canvas).x - LEFT) / size())];
        return part ? showTip(event, part.label, amountText(part.value, unit)) : hideTip();
    });
    return drawWhenSized(holder, () => {
        const pen = penFor(canvas, holder.clientWidth, HEIGHT),
            theme = themeColours(),
            each = size();
        parts.forEach(({value, number}, i) => {
            pen.fillStyle = colour;
            pen.fillRect(
                LEFT + i * each,
                y(value),
                Math.max(each > 4 ? each * 0.85 : each, 1),
                y(0) - y(value),
            );
            Object.assign(pen, {fillStyle: theme.faint, textAlign: "center"});
            if (i % Math.ceil(44 / each) === 0)
                pen.fillText(String(number), LEFT + (i + 0.42) * each, HEIGHT - AXIS / 2);
        });
        pen.textAlign = "right";
        [0, most / 2, most].forEach(value =>
            pen.fillText(amountText(value, unit), LEFT - 8, y(value)),
        );
        pen.fillStyle = theme.text;
        for (let x = LEFT; x < LEFT + each * parts.length; x += 7) pen.fillRect(x, y(mean), 4, 1);
    });
}

export const ranks = panel(["name", "part", "arrange"], async signal => {
    const by = Number(model.run?.check.run.ranks) > 1 ? "rank" : "thread",
        field = chosen("part") === "self" ? "self" : "total";
    const [flat, threads] = await Promise.all([
        report("flat", signal),
        report("threads", signal, {limit: 200000}),
    ]);
    const name = chosen("name") || flat.rows[0]?.name;
    if (!name) return [box("empty", ...caveatsOf(flat))];
    const split = await report("flat", signal, {by, name, limit: 200000});
    // One that never ran the function counts too, unless its row may have been cut away.
    /** @type {Map<number, Part>} */
    const parts = new Map();
    /**
     * @param {?number} number
     * @param {number} value
     */
    const add = (number, value) =>
        number !== null &&
        parts.set(number, {
            number,
            label: `${by} ${number}`,
            value: value + (parts.get(number)?.value ?? 0),
        });
    if (!split.leftOut)
        threads.rows.forEach(
            row => row.busy && row.kind !== "fiber" && add(by === "rank" ? row.rank : row.tid, 0),
        );
    split.rows.forEach(row => add(row[`by_${by}`], row[field]));
    const isRanked = chosen("arrange") === "largest first";
    const all = [...parts.values()].sort((a, b) =>
        isRanked ? b.value - a.value : a.number - b.number,
    );
    const mean = all.reduce((sum, part) => sum + part.value, 0) / all.length,
        amount = (/** @type {number} */ value) => amountText(value, flat.unit);
    const ranked = [...all].sort((a, b) => a.value - b.value),
        least = ranked[0],
        most = ranked[ranked.length - 1];
    return [
        box(
            "page scrolls",
            card(
                null,
                box(
                    "bar",
                    heading(name),
                    box("gap"),
                    menu("Amount", ["total", "self"], field, part => choose({part})),
                    menu("Order", [`by ${by}`, "largest first"], chosen("arrange"), arrange =>
                        choose({arrange}),
                    ),
                ),
                all.length
                    ? chartOf(all, colourOf(name), flat.unit, mean)
                    : note(`No ${by} has any of it here.`),
                all.length > 0 &&
                    box(
                        "figures",
                        factList([
                            ["least", `${amount(least.value)}, ${least.label}`],
                            ["mean", amount(mean)],
                            ["most", `${amount(most.value)}, ${most.label}`],
                            ["most over mean", mean > 0 && (most.value / mean).toFixed(2)],
                        ]),
                    ),
                split.leftOut && note(`A ${by} where it is not among the costliest is left out.`),
            ),
            box(
                "cards",
                card(
                    "Functions",
                    tableOf(flat, {
                        lead: other => ({name: other}),
                        current: flat.rows.find(row => row.name === name),
                        page: 25,
                        without: ["module"],
                    }),
                ),
                split.rows.length > 0 &&
                    card(`By ${by}`, tableOf(split, {without: ["name", "module"], page: 25})),
            ),
        ),
    ];
});
