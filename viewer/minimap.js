// The whole run in one line, above every view. Dragging in it chooses the range that views add up.
import {followDrag, oncePerFrame, penFor, pointIn} from "canvas";
import {themeColours} from "colours";
import {byId} from "dom";
import {model} from "model";
import {drawProblems, drawRange, drawRuler} from "overlays";
import {Painter} from "painter";
import {choose, chosen, chosenRange, spellRange} from "state";
import {shownTime, wholeRun, zoomTo} from "zoom";

const HEIGHT = 44,
    RULER = 18;
const canvas = /** @type {HTMLCanvasElement} */ (byId("minimap"));
/** @type {?[number, number]} */
let dragged = null;

const showsTimeline = () => chosen("view") === "timeline";

function draw() {
    const {tiles, tree} = model,
        holder = /** @type {HTMLElement} */ (canvas.parentElement);
    holder.hidden =
        !tiles || !tree || tree.isEmpty || (model.source.isEnclosed && !showsTimeline());
    if (!tiles || !tree || holder.hidden) return;
    const [start, end] = wholeRun(),
        width = holder.clientWidth,
        theme = themeColours();
    tiles.slotsFor({start, end, width}).forEach(({slot}) => tiles.best(slot, tree.root.load));
    if (tiles.fetch(drawMinimap)) return;
    const painter = new Painter(penFor(canvas, width, HEIGHT), tiles, {start, end, width}, theme);
    const {pen} = painter;
    painter.drawLoad(tree.root.load, RULER, HEIGHT - RULER);
    drawRuler(painter, RULER + 2);
    drawProblems(painter);
    drawRange(painter, dragged ?? chosenRange("range"), HEIGHT);
    if (showsTimeline() && chosen("zoom")) {
        const [left, right] = shownTime().map(time => painter.x(time));
        Object.assign(pen, {fillStyle: theme.page, globalAlpha: 0.5, strokeStyle: theme.text});
        pen.fillRect(0, 0, left, HEIGHT);
        pen.fillRect(right, 0, width - right, HEIGHT);
        pen.globalAlpha = 1;
        pen.strokeRect(Math.round(left) + 0.5, 0.5, Math.max(right - left - 1, 1), HEIGHT - 1);
    }
    pen.fillStyle = theme.text;
    if (tree.root.load.length)
        pen.fillText(
            model.run?.hasMessages && !model.run.hasActivities ? "busy outside MPI" : "busy",
            6,
            HEIGHT - 8,
        );
}

export const drawMinimap = oncePerFrame(draw);

/** @param {MouseEvent} event */
function timeAt(event) {
    const [start, end] = wholeRun();
    return (
        start +
        (end - start) * Math.min(Math.max(pointIn(event, canvas).x / canvas.clientWidth, 0), 1)
    );
}

canvas.addEventListener("pointerdown", press =>
    followDrag(
        press,
        event => {
            dragged = [
                Math.min(timeAt(press), timeAt(event)),
                Math.max(timeAt(press), timeAt(event)),
            ];
            drawMinimap();
        },
        () => {
            const range = dragged,
                [start, end] = shownTime();
            dragged = null;
            if (showsTimeline())
                zoomTo(
                    ...(range ?? [
                        timeAt(press) - (end - start) / 2,
                        timeAt(press) + (end - start) / 2,
                    ]),
                );
            if (range || !showsTimeline()) choose({range: range && spellRange(...range)});
        },
    ),
);
addEventListener("resize", drawMinimap);
