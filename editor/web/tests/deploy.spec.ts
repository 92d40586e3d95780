import { expect } from "@playwright/test";
import type { Fleet } from "../src/api/fleet";
import { type Editor, markup, test } from "./editor";
import { quickstart, rollingUpdate } from "./project";

const waitingNodes = async ({ project }: Editor) =>
  JSON.parse(await project.run("metrostate", "status", "--state", "new", "--json"));

async function buildQuickstart(editor: Editor) {
  const { page, inspector } = editor;
  await page
    .getByRole("button", { name: "Existing Metropolis Cluster" })
    .dragTo(page.locator(".canvas"), { targetPosition: { x: 140, y: 120 } });
  await editor.rename("existing-cluster", "prod");

  // A wire that is dropped on empty canvas offers only the units that take it.
  await editor.drag(editor.port("prod.cluster", "source"), { x: 80, y: 0 });
  await expect(editor.dialog.getByRole("option", { name: "Node Approval" })).toBeVisible();
  await expect(editor.dialog.getByRole("option", { name: "Cluster DNS" })).toHaveCount(0);
  await editor.pick("Node Approval");
  await editor.rename("node-approval", "rack-7");

  await editor.button("Fleet").click();
  await expect(page.getByRole("row", { name: "Leader" })).toHaveCount(1);
  await page.getByLabel("Tick all waiting nodes").check();
  await editor.button("Add to the unit").click();
  await expect(editor.field("nodeIds 3")).toHaveValue(/^metropolis-/);

  await page.keyboard.press("a");
  await editor.pick("RFC 2136");
  await editor.rename("rfc2136", "zone");
  await editor.field("server").fill("${env:SANDBOX_DNS_SERVER}");
  await editor.field("zone").fill("${env:SANDBOX_DNS_ZONE}");
  await editor.field("keyName").fill("${env:SANDBOX_TSIG_NAME}");
  await editor.field("Source of keySecret").selectOption("env");
  await editor.field("keySecret").fill("SANDBOX_TSIG_SECRET");

  await editor.button("Add a unit").click();
  await editor.pick("Cluster DNS");
  await editor.rename("cluster-dns", "names");
  await editor.field("fqdn").fill("nodes.${env:SANDBOX_DNS_ZONE}");
  await editor.field("apiFqdn").fill("api.${env:SANDBOX_DNS_ZONE}");
  await editor.button("Connect dnsProviders").click();
  await editor.pick("zone.dnsProvider");
  await expect(editor.wire("zone.dnsProvider to names.dnsProviders")).toBeAttached();
  await editor.button("Tidy up the layout").click();
  // The layout comes from a worker, and the camera then glides until the two columns are in the middle.
  await expect(async () => {
    const [canvas, prod, zone, rack, names] = await Promise.all(
      [page.locator(".canvas"), ...["prod", "zone", "rack-7", "names"].map((name) => editor.unit(name))].map(
        async (part) => (await part.boundingBox())!,
      ),
    );
    const units = [prod, zone, rack, names];
    const [top, bottom] = [Math.min(...units.map(({ y }) => y)), Math.max(...units.map(({ y, height }) => y + height))];
    const offsets = [
      prod.x - zone.x,
      rack.x - names.x,
      prod.x + rack.x + rack.width - (2 * canvas.x + canvas.width),
      top + bottom - (2 * canvas.y + canvas.height),
    ];
    expect(Math.max(...offsets.map(Math.abs))).toBeLessThan(2);
  }).toPass({ timeout: 180_000 });
  await editor.drag(editor.port("rack-7.k8sCluster", "source"), editor.port("names.k8sCluster", "target"));
  await expect(editor.wire("rack-7.k8sCluster to names.k8sCluster")).toBeAttached();

  await editor.button("Add a unit").click();
  await editor.pick("Cluster Patch");
  await editor.rename("cluster-patch", "balanced");
  await editor.button("Add to apiEndpoints").click();
  await page.keyboard.type("lb.${env:SANDBOX_DNS_ZONE}:443");
  await editor.button("Connect k8sCluster").click();
  await editor.pick("names.k8sCluster");
  await inspector.getByRole("button", { name: "Export k8sCluster" }).click();
  await editor.dialog.getByLabel("Name of the output").fill("cluster");
  await page.keyboard.press("Enter");
  await expect(inspector.getByText("exported as cluster")).toBeVisible();
  await expect(editor.button("No problems")).toBeVisible();
}

test("the quickstart is built from an empty canvas, deployed, and runs under plain pulumi", async ({ editor, project, page }) => {
  await project.sandbox();
  await editor.open();
  await expect(page.getByText("Start with a unit")).toBeVisible();
  await buildQuickstart(editor);

  await editor.button("Preview").click();
  await editor.dialog.getByLabel("Name").fill("test");
  await editor.button("Create").click();
  await expect(editor.operation).toContainText("Preview: 5 units would change");
  await expect(editor.unit("rack-7")).toContainText("Create");
  const waiting = await waitingNodes(editor);
  expect(waiting).toHaveLength(3);
  await expect(editor.operation.getByRole("listitem", { name: "rack-7" })).toContainText(waiting[0].id);

  await editor.button("Deploy").click();
  await expect(editor.dialog).toContainText(waiting[0].id);
  await editor.button("Deploy to test").click();
  await expect(editor.operation).toContainText("Deployment succeeded");
  expect(await waitingNodes(editor)).toEqual([]);
  await project.run("pulumi", "up", "--yes", "--skip-preview", "--expect-no-changes");
  expect(project.read()).not.toContain("renamedFrom");

  await test.step("deployed values show, and secrets do not", async () => {
    await editor.select("prod");
    await editor.button("Show the deployed k8sCluster").click();
    await expect(editor.inspector).toContainText("Nothing used this in the last deployment");
    await editor.select("rack-7");
    await editor.button("Show the deployed k8sCluster").click();
    await expect(editor.inspector.locator(".value")).toContainText("kubeconfig: secret");
    await editor.select("zone");
    await editor.button("Show the deployed dnsProvider").click();
    await expect(editor.inspector.locator(".value")).toContainText(project.env.SANDBOX_DNS_SERVER);
    for (const secret of [project.env.SANDBOX_TSIG_SECRET, "PRIVATE KEY", "client-key-data", "ciphertext"])
      await editor.expectNeverReceived(secret);
  });

  await test.step("the fleet and the history show the deployment", async () => {
    await editor.button("Fleet").click();
    await expect(page.getByText("No node waits for approval")).toBeVisible();
    await page.getByRole("searchbox").fill(waiting[0].id);
    await expect(page.getByRole("rowgroup").getByRole("row")).toHaveText([/Up/]);
    await editor.button("History").click();
    await expect(page.getByRole("row", { name: "Deployment Succeeded" })).toHaveCount(2);
  });

  await test.step("a preview shows old and new values, and masks secrets", async () => {
    const secret = "hidden-rack-name";
    await project.run("pulumi", "config", "set", "--secret", "rack", secret);
    await editor.button("Graph").click();
    await editor.select("rack-7");
    await editor.field("timeout").fill("7m");
    await editor.field("trustNodeLabels").check();
    await editor.button("Add to labels").click();
    await editor.field("labels key 1").fill("rack");
    await editor.field("labels value 1").fill("${config:rack}");
    await editor.button("Preview").click();
    await expect(editor.operation).toContainText("would change");
    const changes = editor.operation.getByRole("table", { name: "Changes to rack-7" });
    await expect(changes.getByRole("row", { name: "timeout" })).toContainText(/"\w+" → "7m/);
    await expect(changes.getByRole("row", { name: "nodes" })).toContainText("secret → secret");
    await editor.expectNeverReceived(secret);
  });

  await test.step("refresh, and destroy, which asks for the stack's name", async () => {
    await editor.command("Refresh the stack");
    await expect(editor.operation).toContainText("Refresh found nothing to change");
    await editor.command("Destroy the stack");
    await editor.dialog.getByRole("textbox").fill("tes");
    await expect(editor.button("Destroy")).toBeDisabled();
    await editor.dialog.getByRole("textbox").fill("test");
    await editor.button("Destroy").click();
    await expect(editor.operation).toContainText("Destroy succeeded");
    expect(await project.run("pulumi", "stack", "export")).not.toContain("rack-7");
  });
});

test("a deployment shows its progress, survives a reload, and can be cancelled", async ({ editor, project, page }) => {
  await project.sandbox();
  await project.run("pulumi", "stack", "init", "test");
  // The deployment waits for a node that never registers.
  await editor.open(quickstart.replace("${env:SANDBOX_PENDING_NODES}", `metropolis-${"0".repeat(32)}`));
  await editor.button("Deploy").click();
  await editor.button("Deploy to test").click();
  await expect(editor.unit("prod")).toContainText("Created");
  await expect(editor.operation.locator(".progress")).toBeVisible();

  await page.reload();
  await expect(editor.operation).toContainText("Deployment is running");
  await expect(editor.unit("rack-7")).toContainText("Working");
  await editor.button("Cancel").click();
  await expect(editor.operation).toContainText("Deployment was cancelled");

  // The stack is not left locked, and a unit that has left the file is painted as one to delete.
  project.write("graph.yaml", "version: 1\nunits: {}\n");
  await expect(editor.unit("zone")).toHaveCount(0);
  await editor.button("Deploy").click();
  await expect(editor.unit("prod")).toContainText("Delete");
  await editor.button("Deploy to test").click();
  await expect(editor.operation).toContainText("Deployment succeeded");
});

test("a rolling update previews as a timeline, which an edit on disk puts out of date", async ({ editor, project }) => {
  await project.sandbox("--workers", "3", "--pending", "0");
  await project.run("pulumi", "stack", "init", "test");
  await editor.open(rollingUpdate);
  await editor.button("Preview").click();
  const waves = editor.operation.getByRole("list", { name: "Waves" });
  await expect(waves.getByRole("heading")).toHaveText(["Wave 1", "Wave 2", "Wave 3", "Wave 4", "Wave 5"]);
  await expect(editor.operation).toContainText("Quorum:");

  await expect(editor.operation).toContainText("would change");
  project.write("graph.yaml", `${rollingUpdate}# Changed.\n`);
  await expect(editor.operation).toContainText("Preview is out of date");
  await expect(editor.unit("os")).not.toContainText("Create");
});

test("text from nodes stays text", async ({ editor, project, page }) => {
  await project.sandbox();
  // Metropolis allows no such label, so it is put into the server's answer.
  await page.route("**/api/fleet", async (route) => {
    const json: Fleet = await (await route.fetch()).json();
    json.nodes[0] = { ...json.nodes[0], labels: [`rack=${markup}`], version: `1.0 ${markup}`, address: `at ${markup}` };
    await route.fulfill({ json });
  });
  await editor.open(quickstart);
  await editor.button("Fleet").click();
  await page.getByRole("searchbox").fill(markup);
  await expect(page.getByRole("rowgroup").getByRole("cell", { name: markup })).toHaveText([
    `at ${markup}`,
    `1.0 ${markup}`,
    `rack=${markup}`,
  ]);
  await page.unrouteAll({ behavior: "wait" });
});

test("a long deployed list shows its first hundred items", async ({ editor, page }) => {
  await page.route("**/api/stacks", (route) => route.fulfill({ json: [{ name: "test", current: true }] }));
  await page.route("**/api/deployed", (route) => route.fulfill({ json: { value: Array(10_000).fill("node") } }));
  await editor.open(quickstart);
  await editor.select("prod");
  await editor.button("Show the deployed nodes").click();
  await expect(editor.inspector.locator(".value")).toContainText("and 9,900 more");
  await expect(editor.inspector.locator(".value").getByRole("listitem")).toHaveCount(101);
});
