// Every view of `heddle report`, as a table.
import {box, element, note} from "dom";
import {followsFilters, model, report} from "model";
import {panel} from "panel";
import {chosen, link} from "state";
import {totalText, wholeTable} from "table";

export const reports = panel(["report"], async signal => {
    const views = (model.run?.views ?? []).filter(([name]) => name !== "summary");
    const [view, description] =
        views.find(([name]) => name === (chosen("report") || "threads")) ?? views[0];
    const namesFunctions =
        followsFilters(view) && !["threads", "source", "disassembly"].includes(view);
    const content = await report(view, signal).then(
        table => [
            table.metric && note(totalText(table)),
            ...wholeTable(table, {
                sortKey: "rows",
                lead: namesFunctions ? name => ({view: "functions", name}) : undefined,
            }),
        ],
        error => [note(error.message)],
    );
    return [
        box(
            "split",
            element(
                "nav",
                {class: "scrolls choices", "aria-label": "Reports"},
                ...views.map(([name, title]) =>
                    link(
                        {report: name, rows: null},
                        {title, "data-key": name, "aria-current": name === view && "page"},
                        name,
                    ),
                ),
            ),
            box(
                "scrolls",
                element("h2", {}, description[0].toUpperCase() + description.slice(1)),
                ...content,
            ),
        ),
    ];
});
