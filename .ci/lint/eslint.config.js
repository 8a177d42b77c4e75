import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["host/**"], languageOptions: { globals: globals.node } },
  // The console's pages, and the tests that run code inside them.
  { files: ["host/**", "tests/console/**"], languageOptions: { globals: globals.browser } },
];
