import type { RJSFSchema } from "@rjsf/utils";
import { expect } from "@playwright/test";
import type { Catalogue } from "../src/api/catalogue";
import { type Editor, test } from "./editor";

const text: RJSFSchema = { type: "string" };
const graphOf = (type: string, args: string) => `version: 1\nunits:\n  app:\n    type: ${type}\n    args:\n${args}`;

/** Adds a made-up type to the server's catalogue, for shapes that no real unit has, and opens a unit of it. */
async function openMadeUp(editor: Editor, properties: RJSFSchema["properties"], args: string) {
  await editor.page.route("**/api/catalogue", async (route) => {
    const json: Catalogue = await (await route.fetch()).json();
    json.units.push({ ...json.units[0], id: "made.up", secrets: [], args: { type: "object", properties } });
    await route.fulfill({ json });
  });
  await editor.open(graphOf("made.up", args));
  await editor.select("app");
}

test("a list of objects, and a group with nothing in it", async ({ editor, project }) => {
  const before = graphOf("k8s.workload", "      ports:\n        - port: 80\n        - port: 53 # Names.\n");
  await editor.open(before);
  await editor.select("app");
  await editor.field("protocol").last().selectOption({ index: 2 });
  await editor.button("Add to ports").click();
  await editor.field("port").nth(2).fill("70000");
  await expect(editor.field("port").nth(2)).toHaveAttribute("aria-invalid", "true");
  await expect(editor.field("port").nth(1)).toHaveAttribute("aria-invalid", "false");
  await editor.field("port").nth(2).fill("443");
  await editor.button("Remove ports 1").click();
  await expect(editor.field("port").first()).toHaveValue("53");
  await editor.inspector.getByText("1 setting", { exact: true }).click();
  await editor.field("Use statefulSet with its defaults").check();
  await editor.save();
  expect(project.read()).toBe(
    graphOf(
      "k8s.workload",
      "      ports:\n        - port: 53 # Names.\n          protocol: udp\n        - port: 443\n      statefulSet: {}\n",
    ),
  );
});

test("a map of objects", async ({ editor, project }) => {
  const sites: RJSFSchema = { type: "object", additionalProperties: { type: "object", properties: { host: text } } };
  await openMadeUp(editor, { sites }, "      sites:\n        east: {host: a}\n        west: {host: b} # Stays.\n");
  await editor.button("Remove sites 1").click();
  await expect(editor.field("host")).toHaveValue("b");
  await editor.button("Add to sites").click();
  await editor.field("sites key 2").fill("north");
  await editor.field("host").last().fill("c");
  await editor.button("Add to sites").click();
  await editor.field("sites key 3").fill("unfilled");
  await editor.save();
  expect(project.read()).toBe(
    graphOf("made.up", "      sites:\n        west: {host: b} # Stays.\n        north:\n          host: c\n"),
  );
});

test("unions open on the variant that fits, and write only the chosen one", async ({ editor, project }) => {
  const size: RJSFSchema = { anyOf: [{ const: "auto" }, text, { type: "integer" }, { type: "null" }] };
  const source: RJSFSchema = {
    oneOf: [
      { properties: { kind: { const: "git" }, url: text, branch: { type: "string", default: "main" } } },
      { title: "Local folder", properties: { kind: { const: "folder" }, path: text } },
    ],
  };
  const hosts: RJSFSchema = { type: "array", items: { type: ["string", "array"], items: text } };
  await openMadeUp(editor, { size, source, hosts }, "      size: 3\n      source: {kind: folder, path: /srv}\n");
  const chosen = (name: string) => editor.field(`Kind of ${name}`).locator("option:checked");
  await expect(chosen("size")).toHaveText("Whole number");
  await expect(editor.field("size value")).toHaveValue("3");
  await expect(chosen("source")).toHaveText("Local folder");
  await expect(editor.button("Save")).toBeDisabled();

  await editor.field("Kind of size").selectOption("auto");
  await editor.field("Kind of source").selectOption("git");
  await editor.field("url").fill("repository");
  await editor.button("Add to hosts").click();
  await editor.field("Kind of hosts").selectOption("Text");
  await editor.field("hosts value").first().fill("one");
  await editor.save();
  expect(project.read()).toBe(
    graphOf("made.up", "      size: auto\n      source: {kind: git, url: repository}\n      hosts: [one]\n"),
  );

  await editor.field("Kind of source").selectOption("Local folder");
  await expect(editor.field("path")).toHaveValue("/srv");
  await editor.field("Kind of size").selectOption("Not set");
  await editor.save();
  expect(project.read()).toBe(graphOf("made.up", "      source: {kind: folder, path: /srv}\n      hosts: [one]\n"));
});

test("keys and items with no value open as empty fields", async ({ editor, project }) => {
  const before = graphOf("k8s.workload", "      statefulSet:\n        later:\n      ports:\n        - port: 80\n        -\n");
  await editor.open(before);
  await editor.select("app");
  await editor.field("port").nth(1).fill("443");
  await editor.save();
  expect(project.read()).toBe(before.replace("-\n", "- port: 443\n"));
});
