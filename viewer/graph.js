// The task graph, or without tasks the call graph, as `heddle export --to svg` draws it.
import {followDrag, pointIn} from "canvas";
import {box, button, element, menu, note} from "dom";
import {ask, filtersFor, model, report} from "model";
import {panel} from "panel";
import {adjust, choose, chosen} from "state";
import {wholeTable} from "table";

const READABLE = 0.6;

/**
 * As an image, whatever its names hold can neither run nor fetch.
 * @param {string} svg
 * @param {import("dom").Child} choice
 */
function pictureOf(svg, choice) {
    const image = element("img", {alt: "The graph", draggable: "false"});
    const holder = element("div", {class: "picture scrolls", tabindex: 0}, image);
    let scale = 1;
    /**
     * @param {number} wanted
     * @param {{x: number, y: number}} [fixed]
     */
    const rescale = (wanted, fixed = {x: holder.clientWidth / 2, y: holder.clientHeight / 2}) => {
        const next = Math.min(Math.max(wanted, 0.01), 4),
            factor = next / scale;
        const left = (holder.scrollLeft + fixed.x) * factor - fixed.x,
            top = (holder.scrollTop + fixed.y) * factor - fixed.y;
        image.style.width = `${image.naturalWidth * (scale = next)}px`;
        holder.scrollTo(left, top);
        adjust({scale: scale.toPrecision(3)});
    };
    const fit = () =>
        rescale(
            Math.min(
                (holder.clientWidth - 24) / image.naturalWidth,
                (holder.clientHeight - 24) / image.naturalHeight,
                1,
            ),
        );
    // A large one opens at a size that can be read, where its arrows begin.
    const start = () => {
        const asked = Number(chosen("scale")),
            isWide = image.naturalWidth > 1.3 * image.naturalHeight;
        fit();
        rescale(asked || Math.max(scale, READABLE));
        holder.scrollTo(
            isWide ? 0 : (holder.scrollWidth - holder.clientWidth) / 2,
            isWide ? (holder.scrollHeight - holder.clientHeight) / 2 : 0,
        );
    };
    image.addEventListener("load", () => requestAnimationFrame(() => start()));
    image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
    holder.addEventListener(
        "wheel",
        event => {
            event.preventDefault();
            rescale(scale * 2 ** (-event.deltaY / 400), pointIn(event, holder));
        },
        {passive: false},
    );
    holder.addEventListener("pointerdown", press => {
        const {scrollLeft, scrollTop} = holder;
        if (press.target === image)
            followDrag(
                press,
                event =>
                    holder.scrollTo(
                        scrollLeft + press.clientX - event.clientX,
                        scrollTop + press.clientY - event.clientY,
                    ),
                () => {},
            );
    });
    return box(
        "timeline",
        box(
            "bar tools",
            choice,
            button("Larger", () => rescale(scale * 1.5)),
            button("Smaller", () => rescale(scale / 1.5)),
            button("Show all", fit),
        ),
        holder,
    );
}

export const graph = panel(["graph"], async signal => {
    const view = model.run?.hasTasks && chosen("graph") !== "calls" ? "tasks" : "calls";
    const filters = filtersFor(view === "tasks" ? "task-graph" : "callers");
    const choice =
        model.run?.hasTasks &&
        menu("Graph of", ["tasks", "calls"], view, graph => choose({graph, scale: null}));
    try {
        return [pictureOf(await ask("picture", {view, ...filters}, signal), choice)];
    } catch (error) {
        const edges = await report(view === "tasks" ? "task-graph" : "callers", signal);
        const cause = /** @type {Error} */ (error).message;
        return [
            box(
                "page scrolls",
                box("bar", choice, note(`There is no picture: ${cause}.`)),
                ...wholeTable(edges),
            ),
        ];
    }
});
