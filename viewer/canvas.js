// What the drawn views share.
import {plain} from "dom";

export const FONT = "11px system-ui, sans-serif";

/**
 * Sizes a canvas in CSS pixels, clears it, and gives a pen that draws in those.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function penFor(canvas, width, height) {
    const wide = Math.round(width * devicePixelRatio),
        high = Math.round(height * devicePixelRatio);
    if (canvas.width !== wide || canvas.height !== high) {
        Object.assign(canvas, {width: wide, height: high});
        Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    }
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.font = FONT;
    pen.textBaseline = "middle";
    pen.imageSmoothingEnabled = false;
    return pen;
}

/** Draws rows of pixels, each stretched to any height. */
export class Raster {
    constructor() {
        this.canvas = document.createElement("canvas");
        this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
        this.image = new ImageData(1, 1);
    }

    /**
     * The pixels, cleared.
     * @param {number} width
     * @param {number} height
     */
    begin(width, height) {
        if (this.image.width !== width || this.image.height < height) {
            this.image = new ImageData(Math.max(width, 1), Math.max(height, 1));
            Object.assign(this.canvas, {width: this.image.width, height: this.image.height});
        }
        return new Uint32Array(this.image.data.buffer).fill(0);
    }

    end() {
        this.pen.putImageData(this.image, 0, 0);
        return this.canvas;
    }
}

/** @type {Map<string, {text: string, width: number}[]>} */
const spellings = new Map();

/**
 * Ever shorter: whole, without arguments, and without its outer scopes.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 */
function spellingsOf(pen, name) {
    let known = spellings.get(name);
    if (!known) {
        const whole = plain(name.slice(0, 400));
        let bare = whole;
        for (let before = ""; whole.includes("::") && bare !== before;)
            bare = (before = bare).replace(/(?!^)(<[^<>()]*>|\([^<>()]*\)( const)?)/g, "");
        const texts = [
            whole,
            bare,
            bare
                .split("::")
                .slice(-2)
                .join("::")
                .replace(/^task (?=\S+:\d+$)/, ""),
        ];
        known = texts.map(text => ({text, width: pen.measureText(text).width}));
        if (spellings.size > 20000) spellings.clear();
        spellings.set(name, known);
    }
    return known;
}

export const NARROWEST_CAPTION = 26;

/**
 * As much of a name as fits a box.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} x
 * @param {number} middle
 * @param {number} width
 */
export function drawCaption(pen, name, x, middle, width) {
    const room = width - 7,
        all = spellingsOf(pen, name);
    const {text, width: needed} = all.find(spelling => spelling.width <= room) ?? all[2];
    const fitting = Math.max(Math.floor((text.length * (room - 9)) / needed), 1);
    // A number at its end, such as a line's, is what tells it from its like.
    const [number = ""] = /(:|(?<= ))\d+$/.exec(text) ?? [];
    const shown =
        needed <= room
            ? text
            : !number
              ? `${text.slice(0, fitting)}…`
              : number.length <= fitting + 2
                ? number
                : "";
    pen.fillText(shown, x + 4, middle + 0.5, room);
}

/**
 * @param {MouseEvent} event
 * @param {Element} target
 */
export function pointIn(event, target) {
    const {left, top} = target.getBoundingClientRect();
    return {x: event.clientX - left, y: event.clientY - top};
}

/**
 * Follows a press. `end` is told whether it became a drag.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(hasMoved: boolean) => void} end
 */
export function followDrag(press, move, end) {
    const target = /** @type {HTMLElement} */ (press.currentTarget);
    let hasMoved = false;
    const follow = (/** @type {PointerEvent} */ event) => {
        hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
        if (hasMoved) move(event);
    };
    target.setPointerCapture(press.pointerId);
    target.addEventListener("pointermove", follow);
    target.addEventListener(
        "lostpointercapture",
        () => {
            target.removeEventListener("pointermove", follow);
            end(hasMoved);
        },
        {once: true},
    );
}

/**
 * A function that has `draw` called once, before the next frame.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
    let isAsked = false;
    return () => {
        if (!isAsked)
            requestAnimationFrame(() => {
                isAsked = false;
                draw();
            });
        isAsked = true;
    };
}
