// Starts the page, follows the run, and shows the view that is chosen.
import {byId, fill, hideTip, note} from "dom";
import {durations} from "durations";
import {enclosedSource} from "enclosed";
import {flame} from "flame";
import {functions, source} from "functions";
import {graph} from "graph";
import {showFilters, showProblems, showProgress, showRun} from "header";
import {matrix} from "matrix";
import {drawMinimap} from "minimap";
import {model} from "model";
import {overview} from "overview";
import {ranks} from "ranks";
import {reports} from "reports";
import {adjust, choose, chosen, link, onChange} from "state";
import {Tiles} from "tiles";
import {timeline} from "timeline";
import {Tree} from "tree";

const VIEWS = {
    overview,
    timeline,
    flame,
    functions,
    durations,
    source,
    graph,
    messages: matrix,
    ranks,
    reports,
};
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const help = /** @type {HTMLDialogElement} */ (byId("help"));
/** @type {{name: string, view: ?import("types").View, tabs: string}} */
const shown = {name: "", view: null, tabs: ""};

/** Those that this run has something for, with their titles. */
function tabs() {
    const {run, tree} = model,
        hasTimeline = !tree?.isEmpty;
    return [
        ["overview", "Overview"],
        ["timeline", hasTimeline && "Timeline"],
        ["flame", "Flame graph"],
        ["functions", "Functions"],
        ["durations", hasTimeline && run?.metrics.includes("time") && "Durations"],
        ["source", "Source"],
        ["graph", run?.hasTasks ? "Task graph" : "Call graph"],
        ["messages", run?.hasMessages && "Messages"],
        [
            "ranks",
            Number(run?.check.run.ranks) > 1
                ? "Ranks"
                : Number(run?.check.run.threads) > 1 && "Threads",
        ],
        ["reports", "Reports"],
    ].flatMap(([name, title]) => (title ? [[String(name), String(title)]] : []));
}

const isDark = () => (chosen("theme") ? chosen("theme") === "dark" : prefersDark.matches);
const switchTheme = () => adjust({theme: isDark() ? "light" : "dark"});

function update() {
    const name = /** @type {keyof VIEWS} */ (
        Object.keys(VIEWS).includes(chosen("view")) ? chosen("view") : "overview"
    );
    const theme = isDark() ? "dark" : "light",
        {dataset} = document.documentElement;
    if (dataset.theme !== theme) dataset.theme = theme;
    if (shown.tabs !== `${name} ${tabs()}`)
        fill(
            byId("tabs"),
            ...tabs().map(([view, title]) =>
                link({view}, {"data-key": view, "aria-current": view === name && "page"}, title),
            ),
        );
    shown.tabs = `${name} ${tabs()}`;
    if (name !== shown.name) {
        shown.view?.close();
        hideTip();
        fill(byId("view"));
        byId("view").toggleAttribute("aria-busy", false);
        Object.assign(shown, {name, view: VIEWS[name](byId("view"))});
    }
    showFilters();
    drawMinimap();
    shown.view?.update();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const {key, target} = event,
        tab = tabs()[Number(key) - 1];
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
        if (key === "Escape") {
            event.preventDefault();
            target.blur();
        }
        return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey || (help.open && key !== "?")) return;
    if (key === "?") help[help.open ? "close" : "showModal"]();
    else if (key === "t") switchTheme();
    else if (tab) choose({view: tab[0]});
    else if (shown.view?.key?.(event)) hideTip();
    else if (key === "/") document.getElementById("focus")?.focus();
    else if (key === "Escape" && chosen("range")) choose({range: null});
    else return;
    event.preventDefault();
}

/** True while there may be more to come. */
async function catchUp() {
    const {source: data} = model,
        status = await data.status(),
        before = model.status;
    const isNew = status.generation !== before.generation,
        hasGrown = isNew && before.generation > 0;
    const [run, index] = await Promise.all([
        status.isOpened && (!model.run || hasGrown) && data.ask("run", {}),
        isNew && data.index(status.generation),
    ]);
    model.status = status;
    model.run = run || model.run;
    model.edition += Number(hasGrown);
    if (index) Object.assign(model, {index, tiles: new Tiles(index), tree: new Tree(index.rows)});
    showProgress();
    if (run || index || status.error !== before.error) {
        showRun();
        showProblems();
        update();
    }
    return status.isGrowing || (!status.generation && !status.error);
}

async function follow() {
    model.source = (await enclosedSource()) ?? model.source;
    // A request may cross a new index, so one failure is not the end.
    for (let failures = 0, goesOn = true; goesOn;) {
        try {
            goesOn = await catchUp();
            failures = 0;
        } catch (error) {
            if (++failures === 4) throw error;
        }
        await new Promise(resolve => setTimeout(resolve, model.index ? 300 : 80));
    }
}

onChange(update);
prefersDark.addEventListener("change", update);
addEventListener("keydown", onKey);
byId("theme").addEventListener("click", switchTheme);
byId("keys").addEventListener("click", () => help.showModal());
help.addEventListener("click", () => help.close());
update();
follow().catch(error => {
    byId("progress").hidden = false;
    fill(byId("progress"), note(error.message));
});
