import { expect } from "@playwright/test";
import { icons } from "@iconify-json/simple-icons";
import { markup, test } from "./editor";

const outlineOf = (name: string) => / d="([^"]+)"/.exec(icons.icons[name].body)![1];

test("a third-party unit is offered, filled in, wired and deployed, and its text stays text", async ({
  editor,
  project,
  page,
}) => {
  await project.installExampleLibrary((description) => `${description} ${markup}`);
  await project.sandbox();
  await project.run("pulumi", "stack", "init", "test");
  const start = "version: 1\nlibraries:\n  prometheus: 1.0.0\nunits:\n  prod:\n    type: metropolis.existing-cluster\n";
  await editor.open(start);

  const palette = page.getByRole("complementary", { name: "Palette" });
  await palette.getByRole("searchbox").fill("monitoring");
  await palette.getByRole("button", { name: "Node Targets" }).click();
  await expect(editor.field("port")).toHaveAttribute("placeholder", "7840 (default)");
  await expect(editor.inspector).toContainText(`Where the nodes serve their metrics. ${markup}`);
  await expect(editor.unit("node-targets").locator(".tile path")).toHaveAttribute("d", outlineOf("prometheus"));
  await editor.field("path").fill("targets.txt");
  await expect(editor.inspector.getByRole("alert").first()).toContainText("must end in .json");
  await editor.field("path").fill(`${markup}.json`);
  await editor.button("Connect cluster").click();
  await editor.pick("prod.cluster");
  await expect(editor.wire("prod.cluster to node-targets.cluster")).toBeAttached();
  await editor.save();
  expect(project.read()).toBe(
    `${start}  node-targets:\n    type: prometheus.node-targets\n    args:\n      path: ${markup}.json\n    inputs:\n      cluster: prod.cluster\n`,
  );

  // The plugin logs its steps, and quotes the path in them.
  await editor.button("Deploy").click();
  await expect(editor.dialog).toContainText(`write 5 targets to ${markup}.json`);
  await editor.button("Deploy to test").click();
  await expect(editor.operation).toContainText("Deployment succeeded");
  expect(project.read(`${markup}.json`)).toContain(":7840");

  project.write(`taken ${markup}.json`, "[]");
  await editor.field("path").fill(`taken ${markup}.json`);
  await editor.button("Preview").click();
  await expect(editor.operation).toContainText("Preview failed");
  await expect(editor.operation).toContainText(`taken ${markup}.json exists, and is not this unit's`);
});
