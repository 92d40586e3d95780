// Times the editor at two sizes, for the Go benchmark that starts this. It writes the medians, in milliseconds, to $EDITOR_TIMES.
import { expect, type Page } from "@playwright/test";
import { writeFileSync } from "node:fs";
import { type Editor, test } from "./editor";

const samples: Record<string, number[]> = {};
const record = (name: string, time: number) => (samples[name] ??= []).push(time);

test.afterAll(() => {
  const medians = Object.entries(samples).map(([name, times]) => [name, times.toSorted((a, b) => a - b)[times.length >> 1]]);
  writeFileSync(process.env.EDITOR_TIMES ?? "/dev/stdout", JSON.stringify(Object.fromEntries(medians)));
});

/** Chains of five units, each from a cluster, in rows of ten. */
function graphOf(size: number) {
  let text = "version: 1\nunits:\n";
  const layout: Record<string, { x: number; y: number }> = {};
  for (let i = 0; i < size; i++) {
    const patch = `k8s.cluster-patch\n    args:\n      endpoints: [host.example.com]\n    inputs:\n      k8sCluster: u${i - 1}.k8sCluster`;
    text += `  u${i}:\n    type: ${i % 5 ? patch : "metropolis.existing-cluster"}\n`;
    layout[`u${i}`] = { x: (i % 10) * 312, y: Math.floor(i / 10) * 210 };
  }
  return { text, layout: JSON.stringify(layout) };
}

/** The time from an input event to the end of the first frame in which something is on the page. */
async function timeInput(page: Page, event: string, input: () => Promise<unknown>, selector = "body"): Promise<number> {
  const timing = await page.evaluateHandle(
    ([event, selector]) => ({
      time: new Promise<number>((resolve) => {
        const frame = (start: number) =>
          requestAnimationFrame(() =>
            document.querySelector(selector) ? setTimeout(() => resolve(performance.now() - start)) : frame(start),
          );
        addEventListener(event, ({ timeStamp }) => frame(timeStamp), { once: true, capture: true });
      }),
    }),
    [event, selector],
  );
  await input();
  return timing.evaluate(({ time }) => time);
}

async function timeOpening(editor: Editor, name: string) {
  for (let round = 0; round < 5; round++) {
    await editor.page.goto("about:blank");
    await editor.open();
    record(
      name,
      (await (
        await editor.page.waitForFunction(() => document.querySelector(".react-flow__edge") && performance.now())
      ).jsonValue()) as number,
    );
  }
}

for (const size of [50, 500]) {
  test(`${size} units`, async ({ editor, project, page }) => {
    const { text, layout } = graphOf(size);
    project.write("graph.yaml", text);
    await timeOpening(editor, `layout ${size}`);
    project.write("graph.layout.json", layout);
    await timeOpening(editor, `open ${size}`);

    const name = `u${Math.floor(size / 20) * 10 + 4}`; // In the middle of the view.
    await editor.select(name);
    await editor.hold(editor.unit(name).locator("header"), { x: 10, y: 10 });
    const { x, y } = (await editor.unit(name).boundingBox())!;
    for (let step = 0; step < 41; step++)
      record(`drag ${size}`, await timeInput(page, "pointermove", () => page.mouse.move(x + step * 2, y + 10)));
    await page.mouse.up();

    await editor.field("endpoints 1").focus();
    for (let step = 0; step < 41; step++)
      record(`keystroke ${size}`, await timeInput(page, "keydown", () => page.keyboard.press("a")));
    for (let round = 0; round < 5; round++) {
      await editor.field("endpoints 1").focus();
      record(`verdict ${size}`, await timeInput(page, "keydown", () => page.keyboard.press("!"), ".field-error"));
      await editor.field("endpoints 1").fill(`host${round}.example.com`);
      await expect(editor.button("No problems")).toBeVisible();
      record(`save ${size}`, await timeInput(page, "click", () => editor.button("Save").click(), "button[title^=Save]:disabled"));
    }
  });
}

for (const size of [1000, 10000]) {
  test(`${size} nodes`, async ({ editor, project, page }) => {
    await project.sandbox("--pending", "100", "--workers", String(size - 103));
    await editor.open(graphOf(1).text);
    for (let round = 0; round < 7; round++) {
      await editor.button("Graph").click();
      record(`fleet ${size}`, await timeInput(page, "click", () => editor.button("Fleet").click(), "[role=rowgroup] [role=row]"));
    }
    await expect(page.getByText(`${size.toLocaleString("en")} nodes in all`)).toBeVisible();
    await page.getByRole("searchbox").focus();
    for (let round = 0; round < 5; round++) {
      for (const key of "metropolis") record(`filter ${size}`, await timeInput(page, "keydown", () => page.keyboard.press(key)));
      await page.getByRole("searchbox").clear();
    }
  });
}
