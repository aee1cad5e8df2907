// The names beside the timeline's lines, which fold them.
import {button, cut, element} from "dom";
import {adjust, chosen} from "state";
import {countText} from "units";

export const flippedKeys = () => new Set(chosen("folds").split(" ").filter(Boolean));

/** @param {string} key */
function flip(key) {
    const keys = flippedKeys();
    if (!keys.delete(key)) keys.add(key);
    adjust({folds: [...keys].join(" ")});
}

/**
 * @param {import("tree").Line} line
 * @param {number} scrolled
 */
export function nameOf(line, scrolled) {
    const {branch, depth, folds, isOpen, hidden} = line,
        leftOut = branch.row?.leftOut;
    const top = line.top - scrolled,
        isHeat = line.kind === "heat";
    const parts = [
        element(
            "bdi",
            {},
            isHeat
                ? "each, by how busy"
                : line.kind === "counter" && branch.label.length > 24
                  ? `…${branch.label.slice(-22)}`
                  : cut(branch.label, 200),
        ),
        !isHeat && element("small", {}, cut(branch.detail, 200)),
    ];
    const title = cut(`${branch.label} ${branch.detail}`, 400);
    return element(
        "div",
        {
            class: `name ${line.kind} ${branch.row && branch.track === branch.parent?.track ? "minor" : ""}`,
            style: {
                top: `${top}px`,
                height: `${line.height}px`,
                "padding-left": `${4 + 11 * Math.min(depth + Number(isHeat), 8)}px`,
            },
        },
        folds
            ? element(
                  "button",
                  {
                      type: "button",
                      title,
                      "data-key": branch.key,
                      "aria-expanded": `${isOpen}`,
                      click: () => flip(branch.key),
                  },
                  ...parts,
              )
            : element("span", {title}, ...parts),
        hidden > 0
            ? button(`${hidden} deeper`, () => flip(`+${branch.key}`), {
                  class: "link deeper",
                  "data-key": `+${branch.key}`,
              })
            : leftOut &&
                  element("small", {class: "deeper"}, `${countText(leftOut)} more are not drawn`),
    );
}
