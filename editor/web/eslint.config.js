import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({ ignores: ["test-results"] }, js.configs.recommended, typescript.configs.recommended, {
  files: ["src/**"],
  plugins: { "react-hooks": hooks },
  rules: {
    "react-hooks/rules-of-hooks": "error",
    "react-hooks/exhaustive-deps": "error",
    "no-restricted-syntax": [
      "error",
      {
        selector: "Identifier[name=/innerHTML$/i], JSXIdentifier[name='dangerouslySetInnerHTML']",
        message: "Text from files, nodes and plugins must stay text.",
      },
    ],
  },
});
