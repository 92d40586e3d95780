import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const onPath = (name: string) => (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, name));
const chromium = process.env.CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);

const missing = "Chromium is not installed: install it, or set CHROMIUM to its path";
if (!chromium && process.env.CI === "true") throw new Error(missing);
if (!chromium) {
  console.log(`Skipping the editor's tests. ${missing}.`);
  process.exit(0);
}

export default defineConfig({
  projects: [
    { name: "tests", testDir: "tests", testMatch: "*.spec.ts" },
    { name: "bench", testDir: "tests", testMatch: "*.bench.ts" },
  ],
  reporter: "list",
  workers: 2,
  // These are generous, as the machine may be busy.
  timeout: 900_000,
  expect: { timeout: 180_000 },
  use: {
    actionTimeout: 180_000,
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium, args: ["--disable-gpu", "--disable-quic"] },
  },
});
