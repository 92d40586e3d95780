import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Catalogue } from "../src/api/catalogue";

const root = resolve(import.meta.dirname, "../../..");
const metrostate = join(root, "bin/metrostate");
export const catalogue: Catalogue & { version: string } = JSON.parse(readFileSync(join(root, "schemas/catalogue.json"), "utf8"));

export const quickstart = readFileSync(join(root, "examples/quickstart/graph.yaml"), "utf8");

/** A Pulumi project in a temporary folder, with a Pulumi home and a backend of its own, and the real programs. */
export class Project {
  private readonly home = mkdtempSync(join(tmpdir(), "metrostate-editor-"));
  private readonly children: ChildProcess[] = [];
  readonly dir = join(this.home, "project");
  readonly env: Record<string, string> = {
    PATH: [join(root, ".tools/bin"), process.env.PATH].join(delimiter),
    HOME: this.home,
    PULUMI_HOME: join(this.home, "pulumi"),
    PULUMI_BACKEND_URL: `file://${this.home}`,
    PULUMI_CONFIG_PASSPHRASE: "test",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    PULUMI_IGNORE_AMBIENT_PLUGINS: "true",
  };

  constructor() {
    this.write("Pulumi.yaml", "name: quickstart\nruntime: metrostate\n");
    for (const kind of ["language", "resource"]) {
      const dir = join(this.env.PULUMI_HOME, "plugins", `${kind}-metrostate-v${catalogue.version}`);
      mkdirSync(dir, { recursive: true });
      symlinkSync(join(root, `bin/pulumi-${kind}-metrostate`), join(dir, `pulumi-${kind}-metrostate`));
    }
  }

  read = (name = "graph.yaml") => readFileSync(join(this.dir, name), "utf8");

  write(name: string, text: string) {
    mkdirSync(dirname(join(this.dir, name)), { recursive: true });
    writeFileSync(join(this.dir, name), text);
  }

  async run(program: string, ...args: string[]): Promise<string> {
    const options = { cwd: this.dir, env: this.env };
    return (await promisify(execFile)(program === "metrostate" ? metrostate : program, args, options)).stdout;
  }

  /** Starts metrostate, and returns what it has printed once that matches. */
  private async serve(args: string[], ready: RegExp): Promise<string> {
    const child = spawn(metrostate, args, { cwd: this.dir, env: this.env });
    this.children.unshift(child);
    let [printed, errors] = ["", ""];
    child.stderr.on("data", (data) => (errors += data));
    for await (const line of createInterface(child.stdout)) if (ready.test((printed += `${line}\n`))) return printed;
    throw new Error(`metrostate ${args[0]} ended: ${errors}`);
  }

  /** Starts a sandbox for the programs that follow. */
  async sandbox(...flags: string[]) {
    const printed = await this.serve(
      ["sandbox", "--dir", join(this.home, "sandbox"), ...flags, "--", "sh", "-c", "env; echo ready; exec sleep 3600"],
      /^ready$/m,
    );
    for (const [, name, value] of printed.matchAll(/^((?:METROPOLIS|SANDBOX)_\w+)=(.*)$/gm)) this.env[name] = value;
  }

  /** Builds and installs examples/library, with its descriptions reworded. Its requirements follow the checkout's. */
  async installExampleLibrary(reword: (description: string) => string) {
    const source = join(root, "examples/library");
    const descriptions = join(source, "cmd/pulumi-resource-prometheus/descriptions.json");
    const [module, overlay, reworded] = ["go.mod", "overlay.json", "descriptions.json"].map((name) => join(this.home, name));
    const parsed = JSON.parse(readFileSync(descriptions, "utf8"), (_, value) =>
      typeof value === "string" ? reword(value) : value,
    );
    writeFileSync(reworded, JSON.stringify(parsed));
    writeFileSync(overlay, JSON.stringify({ Replace: { [descriptions]: reworded } }));
    copyFileSync(join(source, "go.mod"), module);
    copyFileSync(join(root, "go.sum"), join(this.home, "go.sum"));
    const output = join(this.env.PULUMI_HOME, "plugins/resource-prometheus-v1.0.0/");
    const flags = ["-mod=mod", `-modfile=${module}`, `-overlay=${overlay}`, "-ldflags=-s -w", "-o", output];
    await promisify(execFile)("go", ["build", ...flags, "./cmd/pulumi-resource-prometheus"], { cwd: source });
  }

  /** Starts the editor, and returns its link. */
  edit = async () => (await this.serve(["edit", "--no-browser"], /^http/)).trim();

  async stop() {
    for (const child of this.children.splice(0)) {
      if (child.exitCode === null && child.kill("SIGTERM")) await once(child, "exit");
    }
  }

  async close() {
    await this.stop();
    rmSync(this.home, { recursive: true, force: true });
  }
}

/** Updates every node of a sandbox, which takes any image from this registry. */
export const rollingUpdate = `version: 1
units:
  prod:
    type: metropolis.existing-cluster
  os:
    type: metropolis.os-update
    args: { image: "sandbox.invalid/node:0.2.0@sha256:${"0".repeat(64)}", version: 0.2.0, maxUnavailable: 2, drain: false }
    inputs: { cluster: prod.cluster, nodes: prod.nodes }
`;
