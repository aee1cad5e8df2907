// Quantities, as `heddle report` writes them.

/**
 * @param {number} value
 * @param {string[]} units
 * @param {number} step
 */
function scaled(value, units, step) {
    let size = Math.abs(value),
        unit = 0;
    for (; size >= 999.5 && unit + 1 < units.length; unit++) size /= step;
    const digits = !unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return `${value < 0 ? "-" : ""}${size.toFixed(digits)} ${units[unit]}`;
}

/** @param {number} count */
export const countText = count => count.toLocaleString("en-US", {maximumFractionDigits: 3});
/** @param {number} bytes */
export const sizeText = bytes => scaled(bytes, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 1024);
/**
 * @param {number} part
 * @param {number} whole
 */
export const shareText = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "");
/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export const plural = (count, one, many = `${one}s`) =>
    `${countText(count)} ${count === 1 ? one : many}`;

export const SECOND = 1e9,
    MINUTE = 60 * SECOND,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR;

/** @param {number} time In nanoseconds, as are all times. */
export function timeText(time) {
    const size = Math.abs(time);
    const [unit, length] =
        size >= 2 * DAY ? ["d", DAY] : size >= 2 * HOUR ? ["h", HOUR] : ["min", MINUTE];
    return size < 999.5 * SECOND
        ? scaled(time, ["ns", "µs", "ms", "s"], 1000)
        : `${Number(time / Number(length)).toPrecision(size < 999.5 * DAY ? 3 : 6)} ${unit}`;
}

/**
 * With the digits that it takes to tell it from one `step` later.
 * @param {number} time
 * @param {number} step
 * @returns {string}
 */
export function momentText(time, step = 1) {
    if (!time) return "0";
    if (time >= 10 * MINUTE) {
        const parts = [
            [Math.floor(time / DAY), "d"],
            [Math.floor((time % DAY) / HOUR), "h"],
            [Math.floor((time % HOUR) / MINUTE), "min"],
        ].filter(([count]) => count);
        const rest = step < MINUTE && time % MINUTE ? ` ${momentText(time % MINUTE, step)}` : "";
        return parts.map(part => part.join(" ")).join(" ") + rest;
    }
    const power = Math.min(Math.max(Math.floor(Math.log10(time) / 3), 0), 3);
    const digits = Math.min(Math.max(3 * power - Math.floor(Math.log10(step)), 0), 3 * power);
    return `${(time / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} start
 * @param {number} end
 */
export function rangeText(start, end) {
    const step = Math.max((end - start) / 100, 1);
    return `${momentText(start, step)} to ${momentText(end, step)}`;
}

/**
 * @param {number} value
 * @param {string|null|undefined} unit
 */
export const amountText = (value, unit) =>
    unit === "ns" ? timeText(value) : unit === "bytes" ? sizeText(value) : countText(value);

/**
 * A round distance between ticks, of at least `least`.
 * @param {number} least
 */
export function tickStep(least) {
    const ofClocks = [
        15 * SECOND,
        30 * SECOND,
        MINUTE,
        2 * MINUTE,
        5 * MINUTE,
        15 * MINUTE,
        30 * MINUTE,
        HOUR,
        2 * HOUR,
        6 * HOUR,
        12 * HOUR,
    ];
    const clock = least > 10 * SECOND && ofClocks.find(step => step >= least);
    const unit = least > 12 * HOUR ? DAY : 1;
    const power = unit * 10 ** Math.max(Math.floor(Math.log10(least / unit)), 0);
    return clock || power * ([1, 2, 5].find(times => power * times >= least) ?? 10);
}
