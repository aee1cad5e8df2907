// Reads boxes in the code of src/serve/box.h, into rows of numbers in one array.

export const START = 0,
    END = 1,
    BUSY = 2,
    COUNT = 3,
    LOOK = 4,
    MOST = 5,
    FIELDS = 6;
export const LEAST = BUSY; // Readings have look 0, and no busy time.
export const TILE_CELLS = 512,
    LOAD_STEPS = 256,
    FULL_LOAD = 255;

export class Reader {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
    }

    varint() {
        let value = 0;
        for (let scale = 1; ; scale *= 128) {
            const byte = this.bytes[this.at++];
            value += (byte & 127) * scale;
            if (!(byte & 128)) return value;
        }
    }

    /** @param {number} size */
    take(size = this.varint()) {
        return this.bytes.subarray(this.at, (this.at += size));
    }

    double() {
        const bytes = this.take(8);
        return new DataView(bytes.buffer, bytes.byteOffset).getFloat64(0, true);
    }

    json() {
        return JSON.parse(new TextDecoder().decode(this.take()));
    }
}

/** @param {Uint8Array} bytes */
export function readBoxes(bytes) {
    const reader = new Reader(bytes);
    const boxes = new Float64Array(Math.floor(bytes.length / 3) * FIELDS);
    let at = 0;
    for (let reached = 0; reader.at < bytes.length; at += FIELDS) {
        const start = (boxes[at + START] = reached + reader.varint());
        reached = boxes[at + END] = start + reader.varint();
        const code = reader.varint(),
            look = (boxes[at + LOOK] = Math.floor(code / 4));
        boxes[at + BUSY] = code & 1 ? reader.varint() : reached - start;
        const count = (boxes[at + COUNT] = code & 2 ? reader.varint() : 1);
        if (!look) {
            boxes[at + LEAST] = reader.double();
            boxes[at + MOST] = count > 1 ? reader.double() : boxes[at + LEAST];
        }
    }
    return boxes.slice(0, at);
}

/**
 * The place of the first box that does not end before a time.
 * @param {Float64Array} boxes
 * @param {number} time
 */
export function firstReaching(boxes, time) {
    let low = 0,
        high = boxes.length / FIELDS;
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (boxes[middle * FIELDS + END] < time) low = middle + 1;
        else high = middle;
    }
    return low * FIELDS;
}

/**
 * @param {Float64Array} boxes
 * @param {number} at
 * @param {number} strip
 * @returns {import("types").Box}
 */
export const boxAt = (boxes, at, strip) => ({
    strip,
    start: boxes[at + START],
    end: boxes[at + END],
    busy: boxes[at + BUSY],
    count: boxes[at + COUNT],
    look: boxes[at + LOOK],
});
