import { defineConfig } from "vite";
import { icons } from "./vite.icons.ts";

export default defineConfig({
  plugins: [icons()],
  build: {
    // rjsf imports this only for its own tests, and that code is dropped.
    rolldownOptions: { external: ["@rjsf/validator-ajv8"], checks: { moduleLevelDirective: false, pluginTimings: false } },
    outDir: "../bundle/app",
    emptyOutDir: true,
    assetsInlineLimit: 0, // The content security policy allows no data: URLs.
    reportCompressedSize: false,
    chunkSizeWarningLimit: 2000,
  },
});
