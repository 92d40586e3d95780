import { expect } from "@playwright/test";
import { markup, test } from "./editor";
import { catalogue, quickstart } from "./project";

const patches = `version: 1
units:
  prod:
    type: metropolis.existing-cluster
  first:
    type: k8s.cluster-patch
    args: { endpoints: [192.0.2.1] }
    inputs: { k8sCluster: prod.k8sCluster }
  second:
    type: k8s.cluster-patch
    inputs:
      k8sCluster: first.k8sCluster
      endpointsFrom: [prod.endpoints]
`;

test("a dragged wire lights the ports that fit, and a bad one is refused with the reason", async ({ editor, project, page }) => {
  await editor.open(patches);
  await editor.hold(editor.port("first.endpoints", "source"), editor.port("second.endpointsFrom", "target"));
  await expect(page.locator(".port.fits")).toHaveText(["endpointsFrom"]);
  await page.mouse.up();
  await expect(editor.wire("first.endpoints to second.endpointsFrom")).toBeAttached();

  for (const [from, to, reason] of [
    ["prod.cluster", "second.endpointsFrom", "takes network.l3-endpoint"],
    ["second.endpoints", "first.endpointsFrom", "cycle"],
    ["prod.k8sCluster", "second.k8sCluster", "takes one wire"],
  ]) {
    await editor.drag(editor.port(from, "source"), editor.port(to, "target"));
    await expect(editor.toast).toContainText(reason, { ignoreCase: true });
  }

  await editor.select("second");
  await editor.button("Move first.endpoints up").click();
  await editor.save();
  expect(project.read()).toBe(patches.replace("[prod.endpoints]", "[first.endpoints, prod.endpoints]"));
});

test("forms show errors as the user types, and write only what was changed", async ({ editor, project, page }) => {
  await editor.open(quickstart);
  await editor.select("rack-7");
  await editor.field("timeout").pressSequentially("soon");
  await expect(editor.field("timeout")).toHaveAttribute("aria-invalid", "true");
  await expect(editor.unit("rack-7").getByTitle(/^timeout: /)).toBeVisible();
  await editor.field("timeout").clear();
  await editor.button("Add to labels").click();
  await page.keyboard.type("rack");
  await editor.field("labels value 1").fill("07");
  await editor.field("trustNodeLabels").check();

  await editor.select("prod");
  await editor.field("internalIpsPolicy").selectOption("never");
  await editor.inspector.locator("summary").first().click();
  await editor.inspector.locator("details details summary").first().click();
  await editor.field("serverIp").fill("192.0.2.1");
  await editor.field("serverPort").pressSequentially("6443");
  await editor.button("Use a reference for endpoints").click();
  await editor.field("endpoints").fill("${config:members}");
  await editor.select("names");
  await editor.inspector.getByRole("group", { name: "endpointFilter", exact: true }).getByText("internal").click();
  await editor.save();

  await expect(editor.button("No problems")).toBeVisible();
  const added = project
    .read()
    .split("\n")
    .filter((line) => !quickstart.split("\n").includes(line));
  expect(added.map((line) => line.trim())).toEqual([
    "internalIpsPolicy: never",
    "quirks:",
    "fallbackKubeApiAccess:",
    "serverIp: 192.0.2.1",
    "serverPort: 6443",
    "endpoints: ${config:members}",
    "labels:",
    'rack: "07"',
    "trustNodeLabels: true",
    "endpointFilter: [internal]",
  ]);
});

test("a box selection becomes a composite, which can be opened and edited", async ({ editor, project, page }) => {
  await editor.open(patches);
  const [first, second] = [(await editor.unit("first").boundingBox())!, (await editor.unit("second").boundingBox())!];
  await page.mouse.move(first.x + 20, Math.min(first.y, second.y) - 60);
  await page.mouse.down();
  await page.mouse.move(second.x + 20, Math.max(first.y, second.y) + 20, { steps: 4 });
  await page.mouse.up();
  await expect(editor.inspector).toContainText("2 units selected");
  const group = async () => {
    await page.keyboard.press("Control+g");
    await editor.dialog.getByLabel("Name").fill("patches");
    await page.keyboard.press("Enter");
    await expect(editor.dialog).toBeHidden();
  };
  await group();

  // Undo, redo and a second try all work with the one file.
  for (const [button, units] of [
    ["Undo", "3 units"],
    ["Redo", "2 units"],
    ["Undo", "3 units"],
  ]) {
    await editor.button(button).click();
    await expect(page.getByRole("contentinfo")).toContainText(units);
    await expect(editor.button("No problems")).toBeVisible();
  }
  await editor.select("first");
  await editor.field("endpoints 1").fill("192.0.2.9");
  await editor
    .unit("second")
    .locator("header")
    .click({ modifiers: ["Shift"] });
  await group();
  expect(project.read("patches.yaml")).toContain("192.0.2.9");
  await editor.save();

  await editor.unit("patches").locator("header").dblclick();
  await expect(editor.wire("first.k8sCluster to second.k8sCluster")).toBeAttached();
  await expect(editor.unit("inputs")).toBeVisible();
  await editor.button("Declare an input…").click();
  await editor.dialog.getByLabel("Name").fill("spare");
  await editor.button("Declare").click();
  await expect(editor.dialog).toContainText("entity: is required");
  await editor.dialog.getByLabel("entity", { exact: true }).selectOption("k8s.cluster");
  await editor.button("Declare").click();
  await expect(editor.port("inputs.spare", "source")).toBeVisible();
  await editor.button("Remove spare").click();
  await editor.button("Declare an arg…").click();
  await editor.dialog.getByLabel("Name").fill("address");
  await editor.button("Declare").click();
  await editor.button("Change address").click();
  await editor.dialog.getByLabel("default", { exact: true }).fill("192.0.2.2");
  await editor.button("Change").click();
  await expect(editor.dialog).toBeHidden();
  await editor.select("first");
  await editor.field("endpoints 1").fill("${arg:address}");
  await editor.save();
  await editor.button("graph.yaml").click();
  await editor.select("patches");
  await expect(editor.field("address")).toHaveAttribute("placeholder", "192.0.2.2 (default)");
  expect(await project.run("metrostate", "validate")).toContain("is valid");
});

test("the YAML view edits the draft, and a moved unit keeps its place", async ({ editor, project, page }) => {
  const saved = `\ufeff${patches.replaceAll("\n", "\r\n")}`;
  await editor.open(saved);
  await page.keyboard.press("y");
  await page.getByLabel("The file as YAML").click();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("  third");
  await expect(page.locator(".canvas").getByRole("alert")).toContainText("Line 14");
  await expect(editor.unit("first")).toBeVisible();
  await page.keyboard.insertText(":\n    type: metropolis.existing-cluster\n");
  await expect(page.getByRole("contentinfo")).toContainText("4 units");
  await editor.save();
  expect(project.read()).toBe(`${saved}  third:\r\n    type: metropolis.existing-cluster\r\n`);

  await editor.select("first");
  await page.getByLabel("The file as YAML").getByText("192.0.2.1").click();
  await page.keyboard.press("End");
  for (let i = 0; i < 3; i++) await page.keyboard.press("ArrowLeft");
  await page.keyboard.type("0");
  await expect(editor.field("endpoints 1")).toHaveValue("192.0.2.10");

  await editor.button("Close the YAML view").click();
  const placeNow = () => editor.unit("first").evaluate((node) => node.style.transform);
  const laidOut = await placeNow();
  // The canvas is still growing into the closed view's room, so a first grab may miss the unit.
  await expect(async () => {
    await editor.drag(editor.unit("first").locator("header"), { x: 10, y: -120 });
    expect(await placeNow()).not.toBe(laidOut);
  }).toPass();
  await editor.save();
  const place = await placeNow();
  await page.reload();
  await expect.poll(placeNow).toBe(place);
});

test("random edits from the keyboard, undone, give back the same bytes", async ({ editor, project, page }) => {
  let seed = Number(process.env.RAPID_SEED ?? 1) || Date.now();
  const choose = <T>(options: T[]) => options[(seed = (seed * 48271) % 2147483647) % options.length];
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const edits = [
    () => press("Delete"),
    () => press("Control+d"),
    () => press("a").then(() => editor.pick(choose(["Cluster DNS", "Node Approval", "Cluster Patch"]))),
    () => press("F2").then(() => page.keyboard.type(`unit-${seed}\n`)),
  ];
  const original = `\ufeff${quickstart.replaceAll("\n", " \r\n").trimEnd()}`;
  await editor.open(original);

  const texts = [original];
  for (let step = 0; step < 12; step++) {
    await press(...Array<string>(choose([1, 2, 3])).fill("j"));
    await choose(/No units|0 units/.test(await page.getByRole("contentinfo").innerText()) ? [edits[2]] : edits)();
    await expect(editor.dialog).toBeHidden();
    await editor.save();
    texts.push(project.read());
  }
  const walk = async (key: string, expected: string[]) => {
    for (const text of expected) {
      await press(key);
      await editor.save();
      expect(project.read()).toBe(text);
    }
  };
  await walk("Control+z", texts.toReversed().slice(1));
  await walk("Control+Shift+z", texts.slice(1));
});

test("text from files stays text, and a page without the token sees nothing", async ({ editor, project, page, browser }) => {
  project.write(
    "part.yaml",
    `version: 1\ndescription: ${markup}\nargs:\n  size: { description: ${markup}, default: small }\nunits: {}\n`,
  );
  await editor.open(`version: 1\nunits:\n  part:\n    type: ./part.yaml\n  odd:\n    type: ${markup}\n`);
  await expect(editor.unit("odd")).toContainText(markup);
  await editor.select("part");
  await expect(editor.inspector.getByText(markup)).toHaveCount(2);
  expect(page.url()).not.toContain("token");

  const stranger = await browser.newPage();
  await stranger.goto(page.url());
  await expect(stranger.getByText("This page needs the editor's link")).toBeVisible();
  await stranger.close();
});

test("every unit of the catalogue has a form, and opening it writes nothing", async ({ editor, page }) => {
  await editor.open(`version: 1\nunits:\n${catalogue.units.map(({ id }, i) => `  u${i}: { type: ${id} }\n`).join("")}`);
  for (const { id, args, secrets } of catalogue.units) {
    await page.keyboard.press("j");
    await expect(editor.inspector.locator("header p")).toHaveText(id);
    const labels = await editor.inspector.locator("label").allTextContents();
    expect(labels).toEqual(expect.arrayContaining([...Object.keys(args.properties ?? {}), ...secrets.map(({ name }) => name)]));
  }
  await expect(editor.button("Save")).toBeDisabled();
});

test("a draft can be saved after the YAML view has failed to load", async ({ editor, project, page }) => {
  await page.route("**/YamlView*", (route) => route.abort());
  await editor.open(patches);
  await editor.select("first");
  await editor.field("endpoints 1").fill("192.0.2.9");
  await editor.select("second");
  await page.keyboard.press("y");
  await expect(page.getByText("The YAML view cannot be shown")).toBeVisible();
  await editor.save();
  expect(project.read()).toContain("192.0.2.9");
});
