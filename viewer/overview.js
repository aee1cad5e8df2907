// The summary's findings and the costliest functions, each a link to its place.
import {box, cut, element, note} from "dom";
import {model, report} from "model";
import {panel} from "panel";
import {chosen, link, spellRange} from "state";
import {sizeText, timeText} from "units";
import {card, caveatsOf, forThePage, tableOf} from "table";

/** @type {Record<string, import("state").Changes>} By the kind of a finding. */
const PLACES = {
    hot_call: {view: "flame"},
    truncated: {view: "flame"},
    unsampled: {view: "flame"},
    openmp_runtime: {view: "flame"},
    slow_call: {view: "durations"},
    slow_region: {view: "durations"},
    small_tasks: {view: "durations"},
    span: {view: "timeline", critical: 1},
    slow_rank: {view: "reports", report: "waits"},
    mpi: {view: "reports", report: "waits"},
    unknown_waits: {view: "reports", report: "waits"},
    locks: {view: "reports", report: "waits"},
    slow_messages: {view: "reports", report: "latencies"},
    full_memory: {view: "reports", report: "memory"},
    io: {view: "reports", report: "io"},
    unfinished: {view: "reports", report: "unfinished"},
    snapshots: {view: "reports", report: "snapshots"},
    shared_cores: {view: "reports", report: "usage"},
    oversubscribed: {view: "reports", report: "usage"},
    signal: {view: "reports", report: "metadata"},
    other_metrics: {view: "functions"},
    blocked: {view: "flame", metric: "blocked"},
    preempted: {view: "flame", metric: "preempted"},
    heap: {view: "flame", metric: "peak_bytes"},
};

/**
 * @param {import("types").Row} finding
 * @returns {import("state").Changes}
 */
function placeOf({kind, name, metric, start, end}) {
    const range = end && spellRange(start, end);
    const usual = range
        ? {view: "timeline", range, zoom: range}
        : {view: name ? "functions" : "timeline"};
    return {name, ...(metric ? {metric} : {}), ...(PLACES[kind] ?? usual)};
}

/** @param {import("types").Row} row */
function findingOf(row) {
    const place = placeOf(row),
        text = forThePage(row.finding.replace(/ --(view|metric) \S+ shows all\.$/, ""));
    const [before, ...after] = row.name ? text.split(row.name) : [text];
    return element(
        "li",
        {},
        link(
            place,
            {"data-kind": row.kind},
            element(
                "span",
                {},
                cut(before, 2000),
                after.length > 0 && element("bdi", {}, cut(row.name, 160)),
                cut(after.join(row.name), 2000),
            ),
            element(
                "small",
                {},
                `${place.critical ? "critical path" : (place.report ?? place.view)} ›`,
            ),
        ),
    );
}

/**
 * @param {string} key
 * @param {string} value
 */
function readable(key, value) {
    const format = /(memory|resident)$/.test(key)
        ? sizeText
        : key.endsWith("cpu_time")
          ? timeText
          : null;
    return format && /^\d+$/.test(value) ? format(Number(value)) : cut(value, 300);
}

export const overview = panel([], async signal => {
    const summary = await report("summary", signal);
    if (!summary.total && chosen("focus"))
        return [box("empty", note(`No stack matches ${chosen("focus")}.`))];
    const change = model.run?.hasBase && (await report("diff", signal).catch(() => null));
    const sections = summary.sections.map(section =>
        card(
            section.title,
            tableOf(section, {
                without: ["min", "mean", "max", "max_rank"],
                lead: section.metric
                    ? name => ({view: "functions", name, metric: section.metric})
                    : undefined,
            }),
        ),
    );
    const metadata = Object.entries(model.run?.check.run.metadata ?? {}).filter(
        ([key]) => !key.startsWith("library "),
    );
    return [
        box(
            "page scrolls",
            card(
                "Findings",
                summary.rows.length
                    ? element("ul", {class: "findings"}, ...summary.rows.map(findingOf))
                    : note("Nothing stands out."),
                ...caveatsOf({...summary, whyEmpty: ""}),
            ),
            change &&
                card(
                    "Against the base",
                    ...caveatsOf({...change, leftOut: 0}),
                    tableOf(change, {
                        lead: name => ({view: "functions", name, compare: 1}),
                        page: 6,
                    }),
                ),
            box("cards", ...sections),
            metadata.length > 0 &&
                card(
                    "The run",
                    element(
                        "dl",
                        {class: "metadata"},
                        ...metadata.flatMap(([key, value]) => [
                            element("dt", {}, cut(key, 60)),
                            element("dd", {}, readable(key, value)),
                        ]),
                    ),
                ),
        ),
    ];
});
