// Functions by their cost; and for one of them its callers and callees, or its source.
import {heading, linksTo} from "details";
import {box, cut, note, toggle} from "dom";
import {chosenMetric, model, report} from "model";
import {panel} from "panel";
import {choose, chosen, link} from "state";
import {card, caveatsOf, tableOf, totalText} from "table";

/**
 * @param {import("types").Table} calls
 * @param {import("types").Row} current Functions of one name may lie in several modules.
 * @param {"caller"|"callee"} own
 */
function sideOf(calls, {name, module}, own) {
    const other = own === "callee" ? "caller" : "callee";
    const rows = calls.rows.filter(
        row => row[own] === name && (module === undefined || row[`${own}_module`] === module),
    );
    /** @type {import("table").Options} */
    const options = {
        lead: (to, row) => ({name: to, module: row[`${other}_module`]}),
        without: [own],
        page: 25,
    };
    return card(
        own === "callee" ? "Called by" : "Calls",
        rows.length ? tableOf({...calls, rows}, options) : note("None."),
    );
}

export const functions = panel(["name", "module", "compare"], async signal => {
    const compares = Boolean(model.run?.hasBase) && chosen("compare") !== "";
    const flat = await report(compares ? "diff" : "flat", signal),
        name = chosen("name") || flat.rows[0]?.name;
    const namesakes = flat.rows.filter(row => row.name === name);
    const current = namesakes.find(row => row.module === chosen("module")) ??
        namesakes[0] ?? {name};
    /** @type {import("table").Options["lead"]} */
    const lead = (to, {module}) => ({name: to, module});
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
                flat.rows.length > 0 && card(null, tableOf(flat, {lead, sortKey: "sort", current})),
            ),
            calls &&
                box(
                    "scrolls side",
                    heading(name, current.module),
                    box(
                        "bar",
                        ...linksTo(name, chosenMetric(), chosenMetric() === "time").slice(1),
                        model.tree?.isEmpty === false &&
                            link({view: "timeline", find: name}, {}, "Timeline"),
                    ),
                    sideOf(calls, current, "callee"),
                    sideOf(calls, current, "caller"),
                    calls.leftOut && note("The smallest calls are left out."),
                ),
        ),
    ];
});

export const source = panel(["name"], async signal => {
    const name = chosen("name"),
        lines = await report("source", signal, {name});
    const costliest =
        !name && (await report("flat", signal)).rows.find(row => row.kind === "function");
    return [
        box(
            "page scrolls listing",
            name &&
                box("bar", heading(name), link({name: null}, {}, "All the costliest functions")),
            !name &&
                costliest &&
                !lines.sections.some(({title}) => title?.startsWith(costliest.name)) &&
                note(
                    `The costliest, ${cut(costliest.name, 200)}, has no lines. Those take a build with -g.`,
                ),
            ...caveatsOf({...lines, leftOut: 0}),
            ...lines.sections.map(section => card(section.title, tableOf(section, {page: 1000}))),
        ),
    ];
});
