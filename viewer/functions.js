// Functions by their cost; and for one of them its callers and callees, or its source.
import {heading, linksTo} from "details";
import {box, note, toggle} from "dom";
import {chosenMetric, model, report} from "model";
import {panel} from "panel";
import {choose, chosen, link} from "state";
import {card, caveatsOf, tableOf, totalText} from "table";

const lead = (/** @type {string} */ name) => ({name});

/**
 * @param {import("types").Table} calls
 * @param {string} name
 * @param {"caller"|"callee"} own
 */
function sideOf(calls, name, own) {
    const rows = calls.rows.filter(row => row[own] === name);
    return card(
        own === "callee" ? "Called by" : "Calls",
        rows.length ? tableOf({...calls, rows}, {lead, without: [own], page: 25}) : note("None."),
    );
}

export const functions = panel(["name", "compare"], async signal => {
    const compares = Boolean(model.run?.hasBase) && chosen("compare") !== "";
    const flat = await report(compares ? "diff" : "flat", signal),
        name = chosen("name") || flat.rows[0]?.name;
    const calls = name && (await report("callers", signal, {name}));
    return [
        box(
            "split",
            box(
                "scrolls",
                box(
                    "bar",
                    note(compares ? "" : totalText(flat)),
                    box("gap"),
                    model.run?.hasBase &&
                        toggle("Compare with the base", compares, () =>
                            choose({compare: compares ? null : 1, sort: null}),
                        ),
                ),
                ...caveatsOf(flat),
                flat.rows.length > 0 &&
                    card(null, tableOf(flat, {lead, sortKey: "sort", current: name})),
            ),
            calls &&
                box(
                    "scrolls side",
                    heading(name),
                    box(
                        "bar",
                        ...linksTo(name, chosenMetric(), chosenMetric() === "time").slice(1),
                        model.tree?.isEmpty === false &&
                            link({view: "timeline", find: name}, {}, "Timeline"),
                    ),
                    sideOf(calls, name, "callee"),
                    sideOf(calls, name, "caller"),
                    calls.leftOut && note("The smallest calls are left out."),
                ),
        ),
    ];
});

export const source = panel(["name"], async signal => {
    const name = chosen("name"),
        lines = await report("source", signal, {name});
    return [
        box(
            "page scrolls listing",
            name &&
                box("bar", heading(name), link({name: null}, {}, "All the costliest functions")),
            ...caveatsOf({...lines, leftOut: 0}),
            ...lines.sections.map(section => card(section.title, tableOf(section, {page: 1000}))),
        ),
    ];
});
