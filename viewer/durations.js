// How long one kind of span takes. Each bar of its histogram leads to the longest in it.
import {colourOf} from "colours";
import {heading} from "details";
import {box, element, hideTip, note, showTip, toggle} from "dom";
import {model, report} from "model";
import {panel} from "panel";
import {choose, chosen, link} from "state";
import {card, caveatsOf, tableOf} from "table";
import {countText, momentText, plural, timeText} from "units";

/** @typedef {import("types").Row} Row */

const MOST_BARS = 80,
    BINS_IN_A_DOUBLING = 16,
    OUTLIERS = 8;

/**
 * Counts the bins of `--view histogram`, which are 1 ns wide at first.
 * @param {number} length
 */
function placeOfBin(length) {
    const doublings = Math.max(Math.floor(Math.log2(length / BINS_IN_A_DOUBLING)), 0);
    return doublings * BINS_IN_A_DOUBLING + length / 2 ** doublings;
}

/**
 * @param {Row[]} bins In order.
 * @returns {(Row|undefined)[]}
 */
function barsOf(bins) {
    const first = placeOfBin(bins[0].from),
        count = placeOfBin(bins[bins.length - 1].from) - first + 1;
    const each = Math.ceil(count / MOST_BARS),
        bars = Array.from({length: Math.ceil(count / each)});
    for (const bin of bins) {
        const place = Math.floor((placeOfBin(bin.from) - first) / each),
            earlier = bars[place];
        bars[place] = earlier ? {...bin, min: earlier.min, count: earlier.count + bin.count} : bin;
    }
    return bars;
}

/** @param {Row} bin */
const placeOfLongest = ({name, track_id: track, start}) => ({
    view: "timeline",
    name,
    go: `${track}.${start}`,
    at: null,
    find: null,
});

/** @param {Row[]} bins */
function histogramOf(bins) {
    const bars = barsOf(bins),
        most = Math.max(...bars.map(bar => bar?.count ?? 0));
    let labelled = -Infinity;
    const columns = bars.map((bar, place) => {
        if (!bar) return element("span");
        const lengths =
            bar.min === bar.max
                ? timeText(bar.max)
                : `${timeText(bar.min)} to ${timeText(bar.max)}`;
        const isLabelled = place - labelled >= bars.length / 9 && (labelled = place) >= 0;
        return link(
            placeOfLongest(bar),
            {
                "aria-label": `${countText(bar.count)} took ${lengths}`,
                "data-count": bar.count,
                pointermove: (/** @type {MouseEvent} */ event) =>
                    showTip(
                        event,
                        `${countText(bar.count)} took ${lengths}`,
                        "A click leads to the longest.",
                    ),
                pointerleave: hideTip,
            },
            element("i", {
                style: {
                    height: `${100 * Math.sqrt(bar.count / most)}%`,
                    background: colourOf(bar.name),
                },
            }),
            isLabelled && element("small", {}, timeText(bar.min)),
        );
    });
    return box(
        "",
        box("histogram", ...columns),
        note(
            `The highest bar has ${countText(most)}. Heights go by the root of the count, so that rare ones show.`,
        ),
    );
}

/** @param {Row} bin */
const outlierOf = bin =>
    element(
        "li",
        {},
        link(placeOfLongest(bin), {"data-value": bin.max}, timeText(bin.max)),
        element(
            "small",
            {},
            ` at ${momentText(bin.start, 1e5)}`,
            model.tree && `, on ${model.tree.placeOf(bin.track_id).text}`,
            bin.count > 1 && `; ${plural(bin.count - 1, "other")} nearly as long`,
        ),
    );

export const durations = panel(["name", "runtime"], async signal => {
    const runtime = chosen("runtime") !== "",
        asked = chosen("name");
    const histogram = (/** @type {string} */ name) =>
        report("histogram", signal, {name, runtime: true});
    const [all, early] = await Promise.all([
        report("durations", signal, {runtime}),
        asked && histogram(asked),
    ]);
    const hasAsked = early && early.rows.length > 0,
        name = hasAsked ? asked : all.rows[0]?.name;
    const bins = hasAsked ? early.rows : name ? (await histogram(name)).rows : [];
    return [
        box(
            "page scrolls",
            asked &&
                !hasAsked &&
                note("The chosen function has no spans here; samples do not tell durations."),
            bins.length > 0 &&
                box(
                    "cards lopsided",
                    card(null, heading(name), histogramOf(bins)),
                    card(
                        "The longest",
                        element(
                            "ol",
                            {class: "outliers"},
                            ...bins.slice(-OUTLIERS).reverse().map(outlierOf),
                        ),
                    ),
                ),
            model.run?.hasActivities &&
                !model.source.isEnclosed &&
                box(
                    "bar",
                    toggle("With the runtime's own", runtime, () =>
                        choose({runtime: runtime ? null : 1}),
                    ),
                ),
            ...caveatsOf(all),
            all.rows.length > 0 &&
                card(
                    null,
                    tableOf(all, {
                        lead: other => ({name: other}),
                        sortKey: "order",
                        current: all.rows.find(row => row.name === name),
                    }),
                ),
        ),
    ];
});
