import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Plugin } from "vite";

interface IconSet {
  icons: Record<string, { body: string }>;
  aliases: Record<string, { parent: string }>;
}

const moduleId = "virtual:icons";

const sets = ["mdi", "simple-icons"];

function outlines(prefix: string): [id: string, outline: string][] {
  const set: IconSet = createRequire(import.meta.url)(`@iconify-json/${prefix}/icons.json`);
  const outline = (name: string) => [...(set.icons[name]?.body ?? "").matchAll(/ d="([^"]+)"/g)].map((m) => m[1]).join("");
  const names = [...Object.keys(set.icons), ...Object.keys(set.aliases)];
  return names.map((name) => [`${prefix}:${name}`, outline(set.aliases[name]?.parent ?? name)]);
}

function mentioned(): string[] {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => /\.tsx?$/.test(name));
  const catalogue: { units: { icon: string }[] } = JSON.parse(readFileSync("../../schemas/catalogue.json", "utf8"));
  return [
    ...sources.flatMap((name) => readFileSync(`src/${name}`, "utf8").match(/(?<=")mdi:[a-z0-9-]+(?=")/g) ?? []),
    ...catalogue.units.map((unit) => unit.icon),
  ];
}

/** Bundles the icons that the app and the built-in units use. The rest go in small files, fetched on demand. */
export function icons(): Plugin {
  const all = new Map(sets.flatMap(outlines));
  return {
    name: "icons",
    resolveId: (id) => (id === moduleId ? `\0${id}` : undefined),
    load(id) {
      if (id !== `\0${moduleId}`) return;
      const used = mentioned().map((icon) => [icon, all.get(icon) ?? this.error(`${icon} is no icon of ${sets.join(" or ")}`)]);
      return `export default ${JSON.stringify(Object.fromEntries(used))}`;
    },
    generateBundle() {
      const shards: Record<string, Record<string, string>> = {};
      for (const [id, outline] of all) (shards[id.replace(/:(.).*/, "/$1")] ??= {})[id] = outline;
      for (const [name, shard] of Object.entries(shards)) {
        this.emitFile({ type: "asset", fileName: `icons/${name}.json`, source: JSON.stringify(shard) });
      }
    },
  };
}
