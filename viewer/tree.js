// The timeline's tracks as a tree that folds, and that tree as lines on the screen.
import {hashOf} from "colours";
import {amountText, countText, sizeText} from "units";

/**
 * @typedef {import("types").TrackRow} TrackRow
 * @typedef {object} Branch
 * @property {string} key The same each time that the run is opened.
 * @property {string} label
 * @property {string} detail
 * @property {number} track Or 0.
 * @property {?Branch} parent
 * @property {Branch[]} children
 * @property {number[]} load The strips that tell how busy it is.
 * @property {boolean} startsOpen
 * @property {TrackRow} [row]
 * @property {number[]} strips Those that it draws, from the top.
 * @property {number} usual So many of them are shown unless all are asked for.
 * @property {number} [runs] For a fiber's spans: the strip that tells when it ran.
 * @property {{load: number[], members: Branch[]}[]} [bands] For a heat map.
 *
 * @typedef {{branch: Branch, kind: string, depth: number, top: number, height: number,
 *            strips: number[], hidden: number, isOpen: boolean, folds: boolean}} Line
 */

export const STRIP_HEIGHT = 17,
    PADDING = 2;
const MOST_BANDS = 256,
    MOST_WITHOUT_HEAT_MAP = 24,
    MOST_OPEN_ROWS = 48,
    MOST_OPEN_STACKS = 2;
const ORDER = [
    "spans",
    "waits",
    "activities",
    "fibers",
    "marks",
    "states",
    "samples",
    "totals",
    "counter",
];
/** @type {Record<string, string>} */
const NAMES = {
    spans: "spans",
    activities: "instances",
    fibers: "fibers run",
    marks: "marks",
    waits: "waits",
    states: "states",
    samples: "samples",
    fiber: "fibers",
    memory: "memories",
    channel: "channels",
    processor: "processors",
    counter: "counters",
};

/**
 * @param {string} label
 * @param {Partial<Branch>} more
 * @returns {Branch}
 */
const branchOf = (label, more) => ({
    key: "",
    label,
    detail: "",
    track: 0,
    parent: null,
    children: [],
    load: [],
    startsOpen: true,
    strips: [],
    usual: 0,
    ...more,
});

/**
 * @param {TrackRow} row
 * @param {import("types").Track} track
 */
function branchOfRow(row, track) {
    const label =
        row.kind === "totals"
            ? `${row.name}, totals`
            : row.kind === "fibers" && track.kind === "fiber"
              ? "on thread"
              : row.kind === "counter" && track.kind === "memory"
                ? "in use"
                : (row.name ?? NAMES[row.kind]);
    const strips = Array.from({length: row.strips}, (_, i) => row.first + i);
    const usual =
        row.kind === "samples" ? Math.min(row.usual, 20) : row.kind === "activities" ? 6 : 24;

    const detail = row.most === undefined ? "" : `up to ${amountText(row.most, row.unit)}`;
    return branchOf(label, {row, detail, strips, usual, track: row.track});
}

/** @param {import("types").Track} track */
function labelOf({kind, name, number, capacity}) {
    if (kind === "rank")
        return {label: number < 0 ? "outside the job" : `rank ${number}`, detail: ""};
    const isNumbered = (kind === "process" || kind === "thread") && number > 0;
    return {
        label: name ?? `${kind} ${number}`,
        detail:
            capacity && kind === "memory"
                ? sizeText(capacity)
                : isNumbered && name
                  ? String(number)
                  : "",
    };
}

export class Tree {
    /** @param {import("types").Rows} rows */
    constructor({tracks, rows}) {
        this.tracks = tracks;
        /** @type {TrackRow[][]} By track, as are the next. */
        this.rowsOf = tracks.map(() => []);
        /** @type {number[][]} */
        this.childrenOf = tracks.map(() => []);
        /** @type {Branch[]} Where its arrows end. */
        this.homeOf = [];
        /** @type {Map<number, Branch>} */
        this.byStrip = new Map();
        /** @type {Map<string, Branch>} */
        this.byKey = new Map();
        /** @type {number[]} */
        this.trackOfStrip = [];
        for (const row of rows) {
            this.rowsOf[row.track].push(row);
            for (let strip = row.first; strip < row.first + row.strips; strip++)
                this.trackOfStrip[strip] = row.track;
        }
        tracks.forEach((track, id) => track && this.childrenOf[track.parent].push(id));
        const tops = this.growChildren(0);
        this.root = tops.length === 1 ? tops[0] : this.group("all", tops);
        this.isEmpty = !tops.length;
        this.settle(this.root, null, 0);
        this.chooseWhatStartsOpen();
    }

    /** @param {Branch} branch */
    isChannel(branch) {
        return this.tracks[branch.track]?.kind === "channel" || branch.label === NAMES.channel;
    }

    /**
     * Channels count in a load only among themselves.
     * @param {Branch[]} children
     */
    loadOf(children) {
        const workers = children.filter(child => !this.isChannel(child));
        return (workers.length ? workers : children)
            .flatMap(child => child.load)
            .sort((a, b) => a - b);
    }

    /**
     * @param {string} label
     * @param {Branch[]} children
     */
    group(label, children) {
        return branchOf(label, {
            children,
            load: this.loadOf(children),
            detail: countText(children.length),
        });
    }

    /**
     * Fibers, and processors of each class, stand in groups.
     * @param {number} id
     */
    growChildren(id) {
        const place = (/** @type {number} */ child) =>
            this.tracks[child].kind !== "rank"
                ? 0
                : this.tracks[child].number < 0
                  ? 2 ** 40
                  : this.tracks[child].number;
        /** @type {Map<string, Branch[]>} */
        const groups = new Map([["", []]]);
        for (const child of this.childrenOf[id].sort((a, b) => place(a) - place(b))) {
            const {kind, class: named} = this.tracks[child],
                branch = this.grow(child);
            const name = kind === "processor" ? (named ?? NAMES[kind]) : (NAMES[kind] ?? "");
            if (branch) (groups.get(name) ?? groups.set(name, []).get(name))?.push(branch);
        }
        const isLast = (/** @type {string} */ name) => [NAMES.memory, NAMES.channel].indexOf(name);
        return [...groups]
            .sort(([a], [b]) => isLast(a) - isLast(b) || a.localeCompare(b))
            .flatMap(([name, members]) =>
                name && members.length > 1 ? [this.group(name, members)] : members,
            );
    }

    /**
     * What overlaps on a processor lies on tracks within it. They become its further strips.
     * @param {number} id
     * @param {Branch[]} own
     */
    takeInLevels(id, own) {
        const track = this.tracks[id];
        this.childrenOf[id] = this.childrenOf[id].filter(child => {
            const level = this.tracks[child],
                spans = own.find(branch => branch.row?.kind === "spans");
            const rows = this.rowsOf[child];
            if (
                track.kind !== "processor" ||
                level.kind !== "processor" ||
                !spans ||
                (level.class && level.class !== track.class) ||
                rows.some(row => row.kind !== "spans")
            )
                return true;
            rows.forEach(row => spans.strips.push(...branchOfRow(row, level).strips));
            this.homeOf[child] = spans;
            return false;
        });
    }

    /**
     * @param {number} id
     * @returns {?Branch}
     */
    grow(id) {
        const track = this.tracks[id],
            busy = this.rowsOf[id].filter(row => row.kind === "busy");
        const own = this.rowsOf[id]
            .filter(row => row.kind !== "busy")
            .sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind))
            .map(row => branchOfRow(row, track));
        this.takeInLevels(id, own);
        if (track.kind === "fiber" && own[0]?.row?.kind === "spans")
            own[0].runs = this.rowsOf[id].find(row => row.kind === "fibers")?.first;
        const within = this.growChildren(id),
            named = labelOf(track);
        if (!own.length && !within.length) return null;
        const load = [...busy.map(row => row.first), ...this.loadOf(within)];
        let branch;
        if (
            own.length === 1 &&
            !within.length &&
            (["spans", "activities"].includes(own[0].row?.kind ?? "") ||
                (own[0].row?.kind === "samples" && !load.length))
        ) {
            branch = Object.assign(own[0], named, {load});
        } else if (track.kind === "rank" && !own.length && within.length === 1 && within[0].track) {
            branch = within[0];
            if (track.number >= 0 && this.childrenOf[0].length > 1)
                Object.assign(branch, {
                    label: named.label,
                    detail: branch.label === named.label ? "" : branch.label,
                });
            branch.startsOpen = track.number >= 0 || this.childrenOf[0].length === 1;
        } else {
            const counters =
                own.length > 1 && this.childrenOf[0].length > 1
                    ? [this.group(NAMES.counter, own)]
                    : own;
            const children =
                track.kind === "process" ? [...within, ...counters] : [...own, ...within];
            branch = branchOf("", {
                ...named,
                children,
                load,
                track: id,
                startsOpen: track.kind !== "rank" || track.number >= 0,
            });
        }
        this.homeOf[id] =
            ["spans", "activities"]
                .map(kind => own.find(one => one.row?.kind === kind))
                .find(Boolean) ?? branch;
        return branch;
    }

    /**
     * @param {Branch} branch
     * @param {?Branch} parent
     * @param {number} seed
     */
    settle(branch, parent, seed) {
        const track = this.tracks[branch.track];
        let hash = hashOf(
            `${branch.label.slice(0, 80)} ${track?.kind === "thread" ? track.number : ""}`,
            seed,
        );
        while (this.byKey.has(hash.toString(36))) hash++;
        Object.assign(branch, {parent, key: hash.toString(36)});
        this.byKey.set(branch.key, branch);
        branch.strips.forEach(strip => this.byStrip.set(strip, branch));
        branch.children.forEach(child => this.settle(child, branch, hash));
        const members = branch.children.filter(child => child.load.length);
        if (members.length <= MOST_WITHOUT_HEAT_MAP) return;
        const each = Math.ceil(members.length / MOST_BANDS);
        branch.bands = Array.from({length: Math.ceil(members.length / each)}, (_, i) => {
            const some = members.slice(i * each, (i + 1) * each);
            return {members: some, load: some.length > 1 ? this.loadOf(some) : some[0].load};
        });
    }

    chooseWhatStartsOpen() {
        const all = [...this.byKey.values()];
        const stacks = all.filter(branch => branch.row?.kind === "samples");
        const most = stacks.reduce((count, branch) => Math.max(count, branch.row?.count ?? 0), 0);
        const busy = stacks.filter(branch => (branch.row?.count ?? 0) * 10 >= most);
        for (const branch of stacks)
            branch.startsOpen =
                busy.length <= MOST_OPEN_STACKS &&
                busy.includes(branch) &&
                !this.rowsOf[branch.track].some(row => row.kind === "spans" && row.strips > 2);
        for (const branch of all) {
            const isMinor = branch.track
                ? ["activities", "waits"].includes(branch.row?.kind ?? "")
                : [NAMES.memory, NAMES.channel, NAMES.counter].includes(branch.label);
            if (isMinor) branch.startsOpen = false;
            if (branch.bands)
                branch.children.forEach(child => (child.startsOpen &&= !child.children.length));
        }
        if (
            all.filter(branch => branch.row?.kind === "spans").length > MOST_OPEN_ROWS &&
            !this.root.bands
        )
            this.root.children
                .slice(1)
                .forEach(child => (child.startsOpen &&= !child.children.length));
        this.root.startsOpen = true;
    }

    /**
     * The rank and the thread that a track lies in, as filters.
     * @param {number} id
     */
    placeOf(id) {
        /** @type {{rank?: number, thread?: number, text: string}} */
        const place = {text: ""};
        for (let track; (track = this.tracks[id]); id = track.parent) {
            const {label, detail} = labelOf(track);
            if (track.kind === "thread") place.thread ??= track.number;
            if (track.kind === "rank" && track.number >= 0 && this.childrenOf[0].length > 1)
                place.text += `, rank ${(place.rank = track.number)}`;
            else if (!place.text)
                place.text = track.kind === "thread" && detail ? `${label} ${detail}` : label;
        }
        return {...place, text: place.text.replace(/^, /, "")};
    }

    /**
     * @param {Set<string>} flipped The keys of those that are not as they start; with "+" before
     *     it, of those that show all their strips.
     */
    layOut(flipped) {
        /** @type {Line[]} */
        const lines = [];
        let top = 0;
        /**
         * @param {Branch} branch
         * @param {number} depth
         */
        const add = (branch, depth) => {
            const line = lineOf(branch, flipped, depth, top);
            top += lines[lines.push(line) - 1].height;
            if (branch.bands) {
                const height =
                    branch.bands.length * Math.min(Math.floor(MOST_BANDS / branch.bands.length), 6);
                top +=
                    lines[
                        lines.push({
                            ...line,
                            kind: "heat",
                            top,
                            height: height + 2 * PADDING,
                            folds: false,
                        }) - 1
                    ].height;
            }
            if (line.isOpen) branch.children.forEach(child => add(child, depth + 1));
        };
        add(this.root, 0);
        return lines;
    }
}

/**
 * @param {Branch} branch
 * @param {Set<string>} flipped
 * @param {number} depth
 * @param {number} top
 * @returns {Line}
 */
function lineOf(branch, flipped, depth, top) {
    const isOpen = branch.startsOpen !== flipped.has(branch.key),
        {row} = branch;
    const line = {branch, depth, top, isOpen, strips: [], hidden: 0, folds: true};
    // One that is open does not repeat the load that stands just above it.
    const repeats = isOpen && branch.load.length === branch.parent?.load.length;
    if (!row && (repeats || !branch.load.length)) return {...line, kind: "title", height: 21};
    if (!row || (!isOpen && branch.load.length)) return {...line, kind: "load", height: 26};
    if (["counter", "totals"].includes(row.kind))
        return {
            ...line,
            kind: row.kind === "totals" ? "totals" : "counter",
            strips: branch.strips,
            height: row.kind === "totals" ? 48 : 26,
            folds: false,
        };
    const all = branch.strips.slice(Number(row.kind === "samples" && isOpen));
    const strips = all.slice(
        0,
        !isOpen
            ? 1
            : flipped.has(`+${branch.key}`)
              ? all.length
              : Math.max(branch.usual - Number(row.kind === "samples"), 2),
    );
    return {
        ...line,
        kind: row.kind === "marks" ? "marks" : "boxes",
        strips,
        hidden: isOpen ? all.length - strips.length : 0,
        folds: branch.strips.length > 1,
        height: strips.length * STRIP_HEIGHT + 2 * PADDING,
    };
}
