import { expect } from "@playwright/test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "./editor";
import { quickstart } from "./project";

test("G1: edits to different units on two branches merge unaided", async ({ editor, project, page }) => {
  const git = (...args: string[]) => project.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  await editor.open(quickstart);
  await git("init", "--initial-branch", "main");
  await git("add", ".");
  await git("commit", "-m", "Start");

  await editor.select("names");
  await page.keyboard.press("Control+s");
  await editor.select("rack-7");
  expect(await git("status", "--porcelain")).toBe("");

  await git("switch", "-c", "other");
  await editor.field("timeout").fill("5m");
  await editor.save();
  expect(await git("diff", "--numstat")).toBe("1\t0\tgraph.yaml\n");
  await git("commit", "-am", "Wait less");

  await git("switch", "main");
  await expect(editor.field("timeout")).toHaveValue("");
  await editor.select("names");
  await editor.field("fqdn").fill("hosts.example.com");
  await editor.save();
  expect(await git("diff", "--numstat")).toBe("1\t1\tgraph.yaml\n");
  await git("commit", "-am", "Rename the hosts");
  await git("merge", "other", "-m", "Merge");
  expect(project.read()).toBe(
    quickstart
      .replace("nodes.${env:SANDBOX_DNS_ZONE}", "hosts.example.com")
      .replace("PENDING_NODES}\n", "PENDING_NODES}\n      timeout: 5m\n"),
  );
  expect(existsSync(join(project.dir, "graph.layout.json"))).toBe(false);
});

test("G2: a stale save is refused and both edits are kept; a broken file gives its line", async ({ editor, project, page }) => {
  await editor.open(quickstart);
  const second = await editor.secondTab();
  await editor.select("rack-7");
  await editor.field("timeout").fill("5m");
  await second.select("names");
  await second.field("fqdn").fill("hosts.example.com");
  await second.save();
  const theirs = project.read();

  await page.keyboard.press("Control+s");
  await expect(editor.toast).toContainText("has changed since it was read");
  expect(project.read()).toBe(theirs);
  await editor.button("Merge both").click();
  await expect(editor.toast).toContainText("Both sets of edits");
  await editor.save();
  expect(project.read()).toBe(theirs.replace("PENDING_NODES}\n", "PENDING_NODES}\n      timeout: 5m\n"));
  await second.page.close();

  await test.step("edits to one line are both kept, between markers", async () => {
    await editor.field("timeout").fill("6m");
    await expect(page.getByText("Unsaved", { exact: true })).toBeVisible();
    project.write("graph.yaml", project.read().replace("5m", "7m"));
    await editor.button("Merge both").click();
    await expect(page.getByLabel("The file as YAML")).toContainText(/<<<<<<<.*6m=======.*7m>>>>>>>/);
    await page.keyboard.press("Control+s");
    await expect(editor.toast).toContainText("conflict marker");
    await editor.button("Undo").click();
    await expect(editor.unit("rack-7")).toBeVisible();
  });

  const broken = quickstart.replace("  zone:\n", "<<<<<<< HEAD\n  zone:\n");
  project.write("graph.yaml", broken);
  await expect(page.locator(".canvas").getByRole("alert")).toContainText(
    `Line ${broken.split("\n").indexOf("<<<<<<< HEAD") + 1}: this is a merge conflict marker`,
  );
  await expect(editor.button("Save")).toBeDisabled();
  expect(project.read()).toBe(broken);

  await page.getByRole("button", { name: "Go to line" }).click();
  await page.keyboard.press("Control+Shift+k");
  await editor.save();
  expect(project.read()).toBe(quickstart);
});

test("G3: rename, paste and delete keep the wiring", async ({ editor, project, page }) => {
  await editor.open(quickstart);
  await editor.select("rack-7");
  await editor.rename("rack-7", "rack-8");
  await editor.select("names");
  await editor.button("Fit the graph in view").click();
  await editor
    .unit("zone")
    .locator("header")
    .click({ modifiers: ["Shift"] });
  await page.keyboard.press("Control+c");
  await expect(editor.toast).toContainText("Copied 2 units");
  await page.keyboard.press("Control+v");
  await expect(editor.inspector).toContainText("names-2");
  await editor.select("zone");
  await page.keyboard.press("Delete");
  await expect(editor.unit("zone")).toHaveCount(0);
  await editor.save();

  await page.reload();
  await editor.button("Fit the graph in view").click();
  await expect(page.locator(".react-flow__node")).toHaveCount(6);
  const wires = () => page.locator(".react-flow__edge").evaluateAll((edges) => edges.map((edge) => edge.ariaLabel).sort());
  await expect
    .poll(wires)
    .toEqual([
      "names.k8sCluster to balanced.k8sCluster",
      "prod.cluster to rack-8.cluster",
      "rack-8.k8sCluster to names-2.k8sCluster",
      "rack-8.k8sCluster to names.k8sCluster",
      "zone-2.dnsProvider to names-2.dnsProviders",
    ]);
  expect(project.read()).toContain("renamedFrom: rack-7");
  expect(project.read()).not.toContain("zone.dnsProvider");
});

test("G4: a secret goes to the encrypted config, and only a reference to the file", async ({ editor, project, page }) => {
  const secret = "c2VjcmV0LXRzaWcta2V5";
  await project.run("pulumi", "stack", "init", "test");
  await editor.open(quickstart);
  await editor.select("zone");
  await expect(editor.inspector).toContainText("The file holds only a reference");
  await editor.field("Source of keySecret").selectOption("config");
  await editor.button("Set the value…").click();
  await editor.dialog.getByLabel("Config key").fill("tsig");
  await editor.dialog.getByLabel("Value").fill(secret);
  await editor.button("Encrypt and store").click();
  await expect(editor.field("keySecret")).toHaveValue("tsig");
  await editor.save();
  await editor.command("Copy as YAML");
  await expect(editor.toast).toContainText("Copied");

  for (const shared of [project.read(), await page.evaluate(() => navigator.clipboard.readText())]) {
    expect(shared).toContain("keySecret: ${config:tsig}");
    expect(shared).not.toContain(secret);
  }
  expect(project.read("Pulumi.test.yaml")).not.toContain(secret);
  expect(await project.run("pulumi", "config", "get", "tsig")).toBe(`${secret}\n`);
  await editor.expectNeverReceived(secret);
});

test("G5: a misspelt arg is rejected by validate, the editor and pulumi", async ({ editor, project, page }) => {
  await project.run("pulumi", "stack", "init", "test");
  await editor.open(quickstart.replace("apiFqdn:", "apiFdqn:"));
  await expect(editor.unit("names").getByTitle(/apiFdqn: unknown arg/)).toBeVisible();
  await editor.select("names");
  await expect(editor.inspector.getByRole("alert")).toContainText('apiFdqn: unknown arg; did you mean "apiFqdn"');
  await editor.button("Deploy").click();
  await expect(page.getByRole("region", { name: "Problems" })).toContainText("names apiFdqn");

  const names = expect.stringContaining('unit "names": apiFdqn');
  await expect(project.run("metrostate", "validate")).rejects.toMatchObject({ stderr: names });
  await expect(project.run("pulumi", "up", "--yes")).rejects.toMatchObject({ stdout: names });
  expect((await project.run("pulumi", "stack", "history", "--json")).trim()).toBe("[]");
});

test("G2: typing while a change on disk is being read loses neither", async ({ editor, project, page }) => {
  await editor.open(quickstart);
  await page.keyboard.press("y");
  await page.getByLabel("The file as YAML").click();
  await page.keyboard.press("Control+End");
  const theirs = `# Theirs.\n${quickstart}`;
  let typed = false;
  await page.route("**/api/open", async (route) => {
    const response = await route.fetch();
    if (!typed && (await response.text()).includes("Theirs")) {
      typed = true;
      await page.keyboard.insertText("# Mine.\n");
      await expect(page.getByLabel("The file as YAML")).toContainText("# Mine.");
    }
    await route.fulfill({ response });
  });
  project.write("graph.yaml", theirs);
  await editor.button("Merge both").click();
  await expect(editor.toast).toContainText("Both sets of edits");
  await editor.save();
  expect(project.read()).toBe(`${theirs}# Mine.\n`);
  await page.unrouteAll({ behavior: "wait" });
});
