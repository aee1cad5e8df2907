// What is selected on the timeline, and the ways to move on from it: by search, by neighbours, along
// arrows, and along the critical path.
import {describe, factList, heading} from "details";
import {box, fill, note} from "dom";
import {model, report} from "model";
import {adjust, choose, chosen} from "state";
import {countText, momentText, shareText, timeText} from "units";
import {bringIntoView, shownTime, zoomAround} from "zoom";

/** @typedef {import("types").Box} Box */

export class Selection {
    /**
     * @param {HTMLElement} panel
     * @param {() => void} redraw
     * @param {(branch: import("tree").Branch, strip: number) => void} reveal
     */
    constructor(panel, redraw, reveal) {
        this.panel = panel;
        this.redraw = redraw;
        this.reveal = reveal;
        /** @type {?Box} */
        this.box = null;
        /** @type {import("types").Link[]} */
        this.links = [];
        /** @type {?import("types").Table} */
        this.path = null;

        this.shown = "";
        this.pending = new AbortController();
    }

    /**
     * @param {Box} found
     * @param {boolean} [moves] Whether the view goes there.
     */
    select(found, moves = true) {
        const branch = model.tree?.byStrip.get(found.strip);
        if (!branch) return;
        adjust({
            at: `${branch.key}.${branch.strips.indexOf(found.strip)}.${found.start}`,
            step: null,
            go: null,
        });
        if (moves) {
            bringIntoView(found.start, found.end);
            this.reveal(branch, found.strip);
        }
    }

    /**
     * The innermost box of a track at a moment, or the one with that name.
     * @param {number} track
     * @param {number} time
     * @param {string} [name]
     */
    async boxOn(track, time, name) {
        const {tree, tiles} = model,
            home = tree?.homeOf[track];
        if (!tiles || !home) return null;
        const own = home.strips.filter(strip => tree.trackOfStrip[strip] === track);
        const found = await tiles.boxesAt(
            [...own].sort((a, b) => a - b),
            time,
        );
        return (
            found.find(one => one.start === time && tiles.paints[one.look].name === name) ??
            found.reverse().find(one => tiles.paints[one.look].name === name) ??
            found[0] ??
            null
        );
    }

    /**
     * @param {number} track
     * @param {number} time
     * @param {string} [name]
     */
    async goTo(track, time, name) {
        const found = await this.boxOn(track, time, name),
            home = model.tree?.homeOf[track];
        if (found) {
            this.select(found);
        } else if (home) {
            adjust({go: null});
            bringIntoView(time, time);
            this.reveal(home, home.strips[0]);
        }
        return found;
    }

    /**
     * It starts again at the other end.
     * @param {boolean} back
     */
    async search(back) {
        const {index} = model,
            text = chosen("find");
        if (!index) return;
        const time = Math.floor(this.box?.start ?? shownTime()[Number(back)]);
        let answer = await index.search({text, back, time, strip: this.box?.strip ?? -1});
        if (!answer.found && answer.count)
            answer = await index.search({
                text,
                back,
                time: back ? index.rows.end + 1 : 0,
                strip: -1,
            });
        if (text !== chosen("find")) return;

        if (answer.found) this.select((this.box = answer.found));
        this.redraw();
    }

    /** @param {boolean} back */
    async moveSideways(back) {
        if (!this.box) return this.search(back);
        const {start: time, strip} = this.box;
        const answer = await model.index?.search({text: "", time, strip, back, stay: true});
        if (answer?.found) this.select((this.box = answer.found));
    }

    /**
     * To its parent, or to its first child.
     * @param {boolean} up
     */
    async moveUpOrDown(up) {
        const from = this.box,
            strips = from && model.tree?.byStrip.get(from.strip)?.strips;
        const strip = from && strips?.[strips.indexOf(from.strip) + (up ? -1 : 1)];
        if (!from || typeof strip !== "number") return;
        const [there] = (await model.tiles?.boxesAt([strip], from.start)) ?? [];
        const found =
            there ??
            (await model.index?.search({text: "", time: from.start, strip, stay: true}))?.found;
        if (found && found.start <= from.end) this.select((this.box = found));
    }

    /** @param {boolean} back Against the arrow. */
    follow(back) {
        const arrow = this.links.find(([, , , , arrives]) => Boolean(arrives) === back);
        if (arrow) this.goTo(arrow[2], arrow[3], arrow[7]);
    }

    /** Counted from 1. */
    step() {
        return this.path?.rows[Number(chosen("step")) - 1];
    }

    /** @param {number} by */
    walk(by) {
        const steps = this.path?.rows ?? [];
        if (!steps.length) return;
        const number = this.step() ? Number(chosen("step")) + by : by > 0 ? 1 : steps.length;
        adjust({step: Math.min(Math.max(number, 1), steps.length), at: null});
        const step = this.step(),
            home = step && model.tree?.homeOf[step.track_id];
        if (step) bringIntoView(step.start, step.start + step.total);
        if (home) this.reveal(home, home.strips[0]);
    }

    togglePath() {
        choose({critical: chosen("critical") ? null : 1, step: null});
    }

    /** @param {import("types").Table} path */
    describePath(path) {
        const step = this.step(),
            count = countText(path.rows.length + path.leftOut);
        const remarks = [
            ...path.remarks,
            path.leftOut && `Only its first ${countText(path.rows.length)} steps are drawn.`,
        ];
        if (!step)
            return [
                note(
                    path.rows.length
                        ? `The critical path takes ${timeText(path.total)}, in ${count} steps. ` +
                              "[ and ] walk along it. "
                        : `${path.whyEmpty} `,
                    remarks.filter(Boolean).join(" "),
                ),
            ];
        return [
            box(
                "bar",
                heading(step.name),
                note(`step ${countText(Number(chosen("step")))} of ${count}`),
            ),
            box(
                "columns",
                box(
                    "column",
                    factList([
                        ["start", momentText(step.start)],
                        [
                            "on the path",
                            `${timeText(step.total)} (${shareText(step.total, path.total)})`,
                        ],
                        ["on", step.track_id && model.tree?.placeOf(step.track_id).text],
                        ["task", step.task],
                    ]),
                ),
            ),
        ];
    }

    /** @param {AbortSignal} signal */
    async load(signal) {
        const {index, tree, tiles} = model,
            [key, place, start] = chosen("at").split(".");
        const strip = tree?.byKey.get(key)?.strips[Number(place)];
        if (chosen("critical") && !this.path) fill(this.panel, note("Finding the critical path…"));
        const path = chosen("critical")
            ? await report("critical-steps", signal, {limit: 200000})
            : null;
        const boxes =
            strip !== undefined &&
            /^\d{1,18}$/.test(start) &&
            (await tiles?.boxesAt([strip], Number(start)));
        const found = (boxes || []).filter(one => one.look).pop() ?? null;
        const isSpan =
            found &&
            ["spans", "waits", "activities"].includes(
                tree?.byStrip.get(found.strip)?.row?.kind ?? "",
            );
        const arrows =
            found && isSpan && tree && index
                ? await index.links(
                      tree.trackOfStrip[found.strip],
                      found.start,
                      Math.max(found.end, found.start + 1),
                  )
                : {links: [], count: 0};
        if (signal.aborted) return [];
        Object.assign(this, {box: found, links: arrows.links, path});
        this.redraw();
        return found
            ? describe(found, arrows, (...end) => this.goTo(...end), signal)
            : path
              ? this.describePath(path)
              : [];
    }

    /** Follows the address. Other views lead here by `go`, which is "TRACK.TIME". */
    async update() {
        const wanted = ["at", "go", "critical", "step"]
            .map(chosen)
            .concat(chosen("critical") && chosen("range"), String(model.status.generation))
            .join(" ");
        if (wanted === this.shown) return;
        this.shown = wanted;
        this.pending.abort();
        const {signal} = (this.pending = new AbortController());
        this.panel.setAttribute("aria-busy", "true");
        const [, track, time] = (/^(\d+)\.(\d{1,18})$/.exec(chosen("go")) ?? []).map(Number);
        const content = await (
            track
                ? this.goTo(track, time, chosen("name")).then(found => {
                      if (found) zoomAround(found.start, found.end);
                      return [];
                  })
                : this.load(signal)
        ).catch(error => [note(error.message)]);
        if (signal.aborted) return;
        fill(this.panel, ...content);
        this.panel.removeAttribute("aria-busy");
    }
}
