// The shapes of what heddle sends. src/serve/ and src/render/viewer_json.c write them.

/**
 * @typedef {Record<string, any>} Row A row of a table, by the names of its columns.
 *
 * @typedef {object} Column Its flags are the roles of analyze/table.h.
 * @property {string} name
 * @property {"text"|"id"|"count"|"amount"|"time"|"size"|"real"|"ratio"|"flag"} type
 * @property {boolean} [by]
 * @property {boolean} [dataOnly]
 * @property {boolean} [share]
 * @property {boolean} [weight]
 * @property {boolean} [depth]
 * @property {boolean} [secondary]
 * @property {boolean} [sentence]
 * @property {boolean} [chart]
 * @property {boolean} [code]
 * @property {boolean} [signed]
 *
 * @typedef {object} Table
 * @property {?string} title
 * @property {?string} metric
 * @property {?string} unit
 * @property {?string} totalName
 * @property {?string} whyEmpty
 * @property {number} total
 * @property {number} unfilteredTotal
 * @property {number} leftOut Rows.
 * @property {boolean} hidesRows
 * @property {[number, number]} [covered]
 * @property {Column[]} columns
 * @property {any[][]} cells
 * @property {Row[]} rows Made from the cells on arrival.
 * @property {string[]} remarks
 * @property {Table[]} sections
 *
 * @typedef {{kind: string, severity: string, file: ?string, offset: ?number, time: ?number,
 *            count: number, message: string}} Problem
 * @typedef {{run: {ranks: number, processes: number, threads: number, duration: number,
 *                  metadata: Record<string, string>}, problems: Problem[]}} Check
 * @typedef {{metric: string, metrics: string[], views: [string, string][], file: ?string,
 *            hasTasks: boolean, hasMessages: boolean, hasActivities: boolean, hasBase: boolean,
 *            hasPath: boolean, isOneJob: boolean, check: Check}} Run
 * @typedef {{generation: number, isOpened: boolean, isGrowing: boolean, activity: string,
 *            fraction: number, error: ?string}} Status
 *
 * @typedef {{kind: string, parent: number, source: number, number: number, name?: string,
 *            class?: string, capacity?: number}} Track
 * @typedef {{kind: string, track: number, first: number, strips: number, usual: number,
 *            count: number, name?: string, unit?: string, leftOut?: number, least?: number,
 *            most?: number}} TrackRow
 * @typedef {{source: number, start: number, end: number, cause: string}} Gap
 * @typedef {{start: number, end: number, linkedUntil: number, tracks: Track[], rows: TrackRow[],
 *            gaps: Gap[], check: Check}} Rows
 *
 * @typedef {{name: string, kind: string, count?: number, file?: string, line?: number,
 *            text?: string, notes?: {guessed?: number, beganEarlier?: number, continued?: number,
 *                                    bounded?: number, labels?: [string, string][], stack?: string[]}}} Look
 * @typedef {{strip: number, start: number, end: number, busy: number, count: number,
 *            look: number}} Box
 * @typedef {[track: number, time: number, otherTrack: number, otherTime: number, arrives: number,
 *            kind: string, about: string, otherName: string]} Link
 * @typedef {{strips: Float64Array[], loads: Uint8Array[], looks: Record<number, Look>}} Tile
 * @typedef {{text: string, time: number, strip: number, back?: boolean, stay?: boolean}} Search
 * @typedef {Record<string, string|number|boolean|undefined>} Parameters
 *
 * @typedef {object} Index One state of a run's timeline.
 * @property {Rows} rows
 * @property {number} grain Things within so many nanoseconds are merged at any zoom.
 * @property {(level: number, tile: number, strips: number[], loads: number[][]) => Promise<Tile>} tile
 * @property {(id: number) => Promise<Look>} look
 * @property {(track: number, start: number, end: number) => Promise<{links: Link[], count: number}>} links
 * @property {(search: Search) => Promise<{count: number, found: ?Box}>} search
 *
 * @typedef {object} Source The server, or the data within an exported page.
 * @property {string[]} omissions What an exported page lacks, in sentences.
 * @property {boolean} isEnclosed
 * @property {() => Promise<Status>} status
 * @property {(generation: number) => Promise<Index>} index
 * @property {(route: string, parameters: Parameters, signal?: AbortSignal) => Promise<any>} ask
 *
 * @typedef {object} View
 * @property {() => void} update Called when the state or the run has changed.
 * @property {(event: KeyboardEvent) => boolean} [key] True if it has used the key.
 * @property {() => void} close
 */
export {};
