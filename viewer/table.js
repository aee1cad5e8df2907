// Any table of `heddle report`, by the types and roles of its columns.
import {colourOf} from "colours";
import {box, button, cut, element, fill, note} from "dom";
import {adjust, chosen, link} from "state";
import {amountText, countText, rangeText, shareText, sizeText, timeText} from "units";

/**
 * @typedef {import("types").Table} Table @typedef {import("types").Column} Column
 * @typedef {import("types").Row} Row
 * @typedef {object} Options
 * @property {(name: string, row: Row) => import("state").Changes} [lead] Where a name leads.
 * @property {string[]} [without] Columns.
 * @property {string} [sortKey] The state that holds its order.
 * @property {Row} [current] The row that is marked.
 * @property {number} [page] So many rows are shown at first.
 */

const NAMES = ["name", "caller", "callee"];

/** @param {Column} column */
const keyOf = column => (column.by ? `by_${column.name}` : column.name);

/**
 * @param {Column} column
 * @param {any} value
 * @param {?string} unit
 */
function textOf({type, signed}, value, unit) {
    const text =
        type === "amount"
            ? amountText(value, unit)
            : type === "time"
              ? timeText(value)
              : type === "size"
                ? sizeText(value)
                : type === "ratio"
                  ? value.toFixed(2)
                  : type === "id"
                    ? String(value)
                    : countText(value);
    return signed && value > 0 ? `+${text}` : text;
}

/**
 * @param {Table} table
 * @param {Column} column
 * @param {Row} row
 * @param {Options} options
 */
function textCell(table, column, row, {lead}) {
    const text = row[keyOf(column)],
        isName = NAMES.includes(column.name) && !column.by;
    if (column.chart)
        return element(
            "td",
            {class: "chart"},
            ...[...text].map(digit =>
                element("i", {style: {height: `${(Number(digit) / 8) * 100 || 0}%`}}),
            ),
        );
    const shown = element("bdi", {}, cut(text, 1000)),
        depth = table.columns.find(other => other.depth);
    const flags = table.columns.filter(other => other.type === "flag" && isName && row[other.name]);
    return element(
        "td",
        {
            title: column.code || column.sentence ? null : cut(text, 1000),
            "data-column": column.name,
            class: column.code
                ? "code"
                : column.sentence
                  ? "sentence"
                  : isName
                    ? "wide"
                    : column.secondary
                      ? "note"
                      : "text",
            style:
                isName && depth
                    ? {"padding-left": `${8 + 12 * Math.min(row[depth.name], 40)}px`}
                    : {},
        },
        isName &&
            lead &&
            element("i", {class: "swatch", style: {background: colourOf(text, row.kind)}}),
        isName && lead
            ? link(lead(text, row), {"data-key": `${column.name} ${cut(text, 200)}`}, shown)
            : shown,
        ...flags.map(flag => element("small", {}, ` ${flag.name.replace("_", " ")}`)),
    );
}

/**
 * @param {Table} table
 * @param {Column} column
 * @param {number} value
 * @param {number} fullBar
 */
function numberCell(table, column, value, fullBar) {
    const bar = column.weight ? {"--bar": `${100 * Math.min(Math.abs(value) / fullBar, 1)}%`} : {};
    return element(
        "td",
        {
            class: `number ${column.weight ? "weight" : ""} ${column.signed && value > 0 ? "grew" : ""}`,
            "data-column": column.name,
            "data-value": value,
            title: countText(value),
            style: bar,
        },
        textOf(column, value, table.unit),
        column.share &&
            element("small", {}, shareText(value, table.unfilteredTotal || table.total)),
    );
}

/**
 * @param {Row[]} rows
 * @param {string} order A column's key, with "-" before it for largest first.
 */
function sorted(rows, order) {
    const key = order.replace(/^-/, ""),
        sign = order === key ? 1 : -1;
    return !order
        ? rows
        : [...rows].sort(
              ({[key]: a = null}, {[key]: b = null}) =>
                  Number(a === null) - Number(b === null) || sign * (a < b ? -1 : Number(a > b)),
          );
}

/**
 * @param {Table} table
 * @param {Options} [options]
 */
export function tableOf(table, options = {}) {
    const {without = [], sortKey, page = 200} = options;
    const columns = table.columns.filter(
        column =>
            !column.dataOnly &&
            column.type !== "flag" &&
            !without.includes(column.name) &&
            table.rows.some(row => row[keyOf(column)] !== null),
    );
    const isSortable = !table.columns.some(
        column => column.depth || column.code || column.sentence,
    );
    const weight = columns.find(column => column.weight);
    const fullBar = table.rows.reduce(
        (most, row) => Math.max(most, Math.abs(row[weight?.name ?? ""] ?? 0)),
        1e-9,
    );
    const holder = box("table");
    let order = sortKey ? chosen(sortKey) : "",
        shown = page;

    const head = (/** @type {Column} */ column) => {
        const key = keyOf(column),
            first = column.type === "text" || column.type === "id" ? key : `-${key}`;
        const label = column.chart ? "" : column.name.replace(/_/g, " ");
        const sort = () => {
            order = order !== first ? first : first === key ? `-${key}` : key;
            if (sortKey) adjust({[sortKey]: order});
            show();
        };
        return element(
            "th",
            {
                class: column.type === "text" ? "" : "number",
                scope: "col",
                "aria-sort":
                    order === key ? "ascending" : order === `-${key}` ? "descending" : null,
            },
            isSortable && label ? button(label, sort) : label,
        );
    };
    const line = (/** @type {Row} */ row) =>
        element(
            "tr",
            {class: row === options.current ? "current" : null},
            ...columns.map(column =>
                row[keyOf(column)] === null
                    ? element("td")
                    : column.type === "text"
                      ? textCell(table, column, row, options)
                      : numberCell(table, column, row[keyOf(column)], fullBar),
            ),
        );
    function show() {
        const rows = isSortable ? sorted(table.rows, order) : table.rows;
        fill(
            holder,
            element(
                "table",
                {class: columns.some(column => column.type === "text") ? null : "narrow"},
                element("thead", {}, element("tr", {}, ...columns.map(head))),
                element("tbody", {}, ...rows.slice(0, shown).map(line)),
            ),
            rows.length > shown &&
                button(
                    `Show more of the ${countText(rows.length)}`,
                    () => {
                        shown *= 4;
                        show();
                    },
                    {class: "link more"},
                ),
        );
    }
    show();
    return holder;
}

/**
 * What a reader must know of a table's figures.
 * @param {Table} table
 */
export function caveatsOf(table) {
    const isFiltered = ["focus", "rank", "thread"].some(chosen);
    const whyEmpty = table.whyEmpty?.startsWith("Nothing passes")
        ? isFiltered
            ? "Nothing passes the filters."
            : "There is none of it in this range."
        : (table.whyEmpty ?? "There is nothing to show here.");
    return [
        ...table.remarks,
        table.covered && `This covers ${rangeText(...table.covered)}.`,
        table.leftOut && `${countText(table.leftOut)} more rows are left out.`,
        !table.rows.length && !table.sections.length && whyEmpty,
    ].map(text => text && note(forThePage(text)));
}

/**
 * Sentences of `heddle report` name its options.
 * @param {string} text
 */
export const forThePage = text =>
    text
        .replace(/(?<=^| )--view ([a-z-]+)/g, "the report “$1”")
        .replace(/(?<=^| )--metric also shows/, "The menu of metrics also has")
        .replace(/(?<=\. )the report/g, "The report");

/** @param {Table} table */
export const totalText = table =>
    `${table.totalName ?? table.metric}: ${amountText(table.total, table.unit)}`;

/**
 * @param {?string} title
 * @param {import("dom").Child[]} children
 */
export const card = (title, ...children) =>
    element(
        "section",
        {class: "card"},
        title && element("h2", {}, element("bdi", {}, cut(title, 600))),
        ...children,
    );

/**
 * With its remarks and sections.
 * @param {Table} table
 * @param {Options} [options]
 */
export const wholeTable = (table, options) => [
    ...caveatsOf(table),
    !table.hidesRows && table.rows.length > 0 && card(null, tableOf(table, options)),
    ...table.sections.map(section => card(section.title, tableOf(section, {lead: options?.lead}))),
];
