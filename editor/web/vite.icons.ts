import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Plugin } from "vite";

interface IconSet {
  icons: Record<string, { body: string }>;
  aliases: Record<string, { parent: string }>;
}

const moduleId = "virtual:icons";

function outlines(): Map<string, string> {
  const set: IconSet = createRequire(import.meta.url)("@iconify-json/mdi/icons.json");
  const outline = (name: string) => [...(set.icons[name]?.body ?? "").matchAll(/ d="([^"]+)"/g)].map((m) => m[1]).join("");
  const names = [...Object.keys(set.icons), ...Object.keys(set.aliases)];
  return new Map(names.map((name) => [name, outline(set.aliases[name]?.parent ?? name)]));
}

function mentioned(): string[] {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => /\.tsx?$/.test(name));
  const files = [...sources.map((name) => `src/${name}`), "../../schemas/catalogue.json"];
  return files.flatMap((file) => [...readFileSync(file, "utf8").matchAll(/"mdi:([a-z0-9-]+)"/g)].map((m) => m[1]));
}

/** Bundles the icons that the app and the built-in units use. The rest of the set goes in small files, fetched on demand. */
export function icons(): Plugin {
  const all = outlines();
  return {
    name: "icons",
    resolveId: (id) => (id === moduleId ? `\0${id}` : undefined),
    load(id) {
      if (id !== `\0${moduleId}`) return;
      return `export default ${JSON.stringify(Object.fromEntries(mentioned().map((name) => [`mdi:${name}`, all.get(name)])))}`;
    },
    generateBundle() {
      const shards: Record<string, Record<string, string>> = {};
      for (const [name, outline] of all) (shards[name[0]] ??= {})[`mdi:${name}`] = outline;
      for (const [letter, shard] of Object.entries(shards)) {
        this.emitFile({ type: "asset", fileName: `icons/${letter}.json`, source: JSON.stringify(shard) });
      }
    },
  };
}
