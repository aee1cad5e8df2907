import js from "@eslint/js";
import globals from "globals";

const MAKE_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
    js.configs.recommended,
    {
        languageOptions: {globals: globals.browser},
        rules: {"no-restricted-properties": ["error", ...MAKE_MARKUP.map(property => ({property}))]},
    },
    {files: ["tests/**"], languageOptions: {sourceType: "commonjs", globals: globals.node}},
];
