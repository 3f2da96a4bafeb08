// The rules for all JavaScript and TypeScript in the repository. See scripts/check-typescript.

import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist/", "**/.*/"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // It flags the AI SDK's current parts, which share a union with deprecated ones.
      "@typescript-eslint/no-deprecated": "off",
      "@typescript-eslint/restrict-template-expressions": [
        "error",
        { allowNumber: true },
      ],
    },
  },
  {
    // All but the private service must run where there is no Node.
    files: ["clients/typescript/src/*.ts"],
    ignores: ["**/local.ts"],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: ["node:*", "./local.js"] },
      ],
      "no-restricted-globals": ["error", "Buffer"],
    },
  },
);
