import { useEffect, useState } from "react";
import bundled from "virtual:icons";

const fallback = bundled["mdi:cube-outline"];
const shards = new Map<string, Promise<Record<string, string>>>();

async function fetchOutline(id: string): Promise<string | undefined> {
  const name = /^[a-z-]+:[a-z0-9]/.exec(id)?.[0].replace(":", "/");
  if (!name) return;
  if (!shards.has(name)) {
    const shard = fetch(`/icons/${name}.json`).then((response) => response.json());
    shards.set(
      name,
      shard.catch(() => ({})),
    );
  }
  return (await shards.get(name))?.[id];
}

export function Icon({ id, className = "" }: { id: string; className?: string }) {
  const known = Object.hasOwn(bundled, id) ? bundled[id] : undefined;
  const [fetched, setFetched] = useState<Record<string, string | undefined>>({});
  useEffect(() => {
    if (!known) void fetchOutline(id).then((outline) => setFetched({ [id]: outline }));
  }, [id, known]);
  return (
    <svg className={`icon ${className}`} viewBox="0 0 24 24" aria-hidden>
      <path d={known ?? fetched[id] ?? fallback} />
    </svg>
  );
}

export const Spinner = () => <Icon id="mdi:loading" className="spin" />;
