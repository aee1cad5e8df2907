// What is known of the run, and the questions that views ask about the part that is chosen.
import {server} from "server";
import {chosen, chosenRange} from "state";

export const model = {
    source: server,
    /** @type {?import("types").Run} */
    run: null,
    /** @type {?import("types").Index} */
    index: null,
    /** @type {?import("tiles").Tiles} */
    tiles: null,
    /** @type {?import("tree").Tree} */
    tree: null,
    /** @type {import("types").Status} */
    status: {
        generation: 0,
        isOpened: false,
        isGrowing: false,
        activity: "Reading",
        fraction: 0,
        error: null,
    },
    /** Rises when the run has grown. */
    edition: 0,
};

const OF_PROFILES = [
    "summary",
    "flat",
    "tree",
    "inverted",
    "callers",
    "source",
    "disassembly",
    "labels",
    "threads",
    "diff",
    "diff-tree",
];
const OF_WHOLE_GRAPH = ["critical-path", "critical-steps", "task-graph", "efficiency"];

export const chosenMetric = () => chosen("metric") || model.run?.metric || "";
/** @param {string} view */
export const followsFilters = view => OF_PROFILES.includes(view);

/**
 * @param {string} view
 * @returns {import("types").Parameters}
 */
export function filtersFor(view) {
    const metric = followsFilters(view) ? chosenMetric() : "";
    if (model.source.isEnclosed) return {metric: view === "summary" ? model.run?.metric : metric};
    const [start, end] = chosenRange("range") ?? [];
    const tracks = OF_WHOLE_GRAPH.includes(view)
        ? {}
        : {rank: chosen("rank"), thread: chosen("thread")};
    return {start, end, metric, ...tracks, focus: followsFilters(view) && chosen("focus")};
}

/**
 * @param {import("types").Table} table
 * @returns {import("types").Table}
 */
function withRows(table) {
    const rows = table.cells.map(cells =>
        Object.fromEntries(
            table.columns.map(({name, by}, i) => [by ? `by_${name}` : name, cells[i]]),
        ),
    );
    return {...table, rows, sections: table.sections.map(withRows)};
}

/** @type {Map<string, any>} */
const answers = new Map();

/**
 * The latest answers are remembered.
 * @param {string} route
 * @param {import("types").Parameters} parameters
 * @param {AbortSignal} [signal]
 */
export async function ask(route, parameters, signal) {
    const key = JSON.stringify([model.edition, route, parameters]);
    if (!answers.has(key)) {
        const answer = await model.source.ask(route, parameters, signal);
        answers.set(key, route === "report" ? withRows(answer) : answer);
    }
    const answer = answers.get(key);
    if (answers.size > 24) answers.delete(answers.keys().next().value ?? "");
    return answer;
}

/**
 * A view of `heddle report`.
 * @param {string} view
 * @param {AbortSignal} [signal]
 * @param {import("types").Parameters} [more]
 * @returns {Promise<import("types").Table>}
 */
export const report = (view, signal, more) =>
    ask("report", {view, limit: 20000, ...filtersFor(view), ...more}, signal);

/** Those that indexing has found too. */
export const problems = () => (model.index?.rows ?? model.run)?.check.problems ?? [];
