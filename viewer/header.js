// What stands above every view: the run, its problems, and the filters that are chosen.
import {box, button, byId, cut, element, fill, menu, note} from "dom";
import {chosenMetric, followsFilters, model, problems} from "model";
import {choose, chosen, chosenRange, link, spellRange} from "state";
import {countText, momentText, plural, rangeText, timeText} from "units";

const MOST_PROBLEMS = 200;

export function showRun() {
    const {run, status} = model,
        {
            ranks = 0,
            threads = 0,
            duration = 0,
            metadata = {},
        } = (model.index?.rows ?? run)?.check.run ?? {};
    const title = !run
        ? ""
        : (run.isOneJob && metadata.command) ||
          (run.isOneJob ? run.file : "several runs, merged") ||
          "";
    document.title = `${cut(title, 80)} · heddle`;
    fill(
        byId("run"),
        element("bdi", {title: cut(title, 1000)}, cut(title, 1000)),
        element(
            "small",
            {},
            [
                duration > 1 && timeText(duration),
                ranks > 1 && plural(ranks, "rank"),
                threads > 0 && plural(threads, run?.hasActivities ? "processor" : "thread"),
            ]
                .filter(Boolean)
                .join(" · "),
        ),
        status.isGrowing && element("small", {class: "live"}, "recording"),
    );
}

export function showProgress() {
    const {generation, error, activity, fraction} = model.status;
    byId("progress").hidden = generation > 0 || error !== null;
    fill(
        byId("progress"),
        note(activity === "Replaying" ? "Indexing the timeline" : activity),
        element("progress", {value: fraction}),
    );
}

/** @param {import("types").Problem} problem */
function problemOf({severity, message, file, offset, time, count}) {
    const around = Math.max(Number(model.run?.check.run.duration) / 100, 1000);
    return element(
        "li",
        {class: severity},
        element("b", {}, severity),
        " ",
        file && `${file}${offset === null ? "" : `, byte ${countText(offset)}`}: `,
        cut(message, 2000),
        count > 1 && ` (${countText(count)} times)`,
        " ",
        time !== null &&
            link(
                {view: "timeline", zoom: spellRange(time - around, time + around)},
                {},
                `${count > 1 ? "first " : ""}at ${momentText(time, 1e6)}`,
            ),
    );
}

/**
 * A note that many files have comes once.
 * @param {import("types").Problem[]} all
 */
function merged(all) {
    /** @type {Map<unknown, import("types").Problem>} */
    const found = new Map();
    for (const problem of all) {
        const key = problem.severity === "error" ? problem : problem.message,
            first = found.get(key);
        found.set(
            key,
            first ? {...first, file: null, count: first.count + problem.count} : problem,
        );
    }
    return [...found.values()];
}

export function showProblems() {
    // The heading tells of the first, and nobody looks for a timeline in a profile.
    const isPlain = ["recording", model.run?.check.run.metadata.format && "no_timeline"];
    const all = merged(problems().filter(problem => !isPlain.includes(problem.kind))),
        {omissions} = model.source;
    const errors = all.filter(problem => problem.severity === "error"),
        notes = all.filter(problem => problem.severity !== "error");
    const [first] = [...errors, ...notes],
        wasOpen = byId("problems").querySelector("details")?.open;
    const counts = [
        errors.length && plural(errors.length, "error"),
        notes.length && plural(notes.length, "note"),
    ];
    fill(
        byId("problems"),
        first &&
            element(
                "details",
                {class: errors.length ? "error" : "", open: wasOpen},
                element(
                    "summary",
                    {"data-key": "problems"},
                    element("b", {}, counts.filter(Boolean).join(" and ")),
                    " ",
                    element(
                        "span",
                        {},
                        first.file && `${first.file.split("/").pop()}: `,
                        cut(first.message, 300),
                    ),
                ),
                element(
                    "ul",
                    {},
                    ...[...errors, ...notes].slice(0, MOST_PROBLEMS).map(problemOf),
                    all.length > MOST_PROBLEMS && element("li", {}, "heddle check lists the rest."),
                ),
            ),
        omissions.length > 0 &&
            element(
                "details",
                {id: "omissions"},
                element(
                    "summary",
                    {},
                    element("b", {}, "Left out of this file"),
                    " ",
                    element("span", {}, omissions[0]),
                ),
                element("ul", {}, ...omissions.map(text => element("li", {}, text))),
            ),
    );
}

/**
 * @param {string} key
 * @param {string} text
 */
const chip = (key, text) =>
    button(`${text} ×`, () => choose({[key]: null}), {
        class: "chip",
        title: "Remove this filter",
        "data-key": key,
    });

let shownFilters = "";

export function showFilters() {
    const {run, source} = model,
        range = chosenRange("range");
    const wanted = JSON.stringify([
        run?.metrics,
        ...["metric", "range", "rank", "thread", "focus", "view", "report"].map(chosen),
    ]);
    if (!run || wanted === shownFilters) return;
    shownFilters = wanted;
    const view = chosen("view"),
        isOfStacks =
            view === "reports"
                ? followsFilters(chosen("report") || "threads")
                : !["timeline", "durations", "messages"].includes(view);
    const focus = element("input", {
        type: "search",
        id: "focus",
        "data-key": "focus",
        placeholder: "Keep stacks that match…",
        "aria-label": "Keep stacks that match a pattern",
        change: () => setTimeout(() => choose({focus: focus.value})),
    });
    focus.value = chosen("focus");
    fill(
        byId("filters"),
        range &&
            chip(
                "range",
                `${rangeText(...range)} (${timeText(range[1] - range[0])})` +
                    (source.isEnclosed ? ", on the timeline only" : ""),
            ),
        !source.isEnclosed &&
            box(
                "bar",
                ...["rank", "thread"].map(
                    key => chosen(key) && chip(key, `${key} ${cut(chosen(key), 30)}`),
                ),
                isOfStacks && focus,
            ),
        isOfStacks &&
            run.metrics.length > 0 &&
            menu("Metric", run.metrics, chosenMetric(), metric => choose({metric})),
    );
}
