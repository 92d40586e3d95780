import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Project } from "./project";

/** Text that would be an element, and ask the server for /x, if a page took it for HTML. */
export const markup = "<img src=x onerror=alert(1)>";

/** The editor as its user sees it. */
export class Editor {
  readonly page: Page;
  readonly project: Project;
  /** All that the server has sent to this page. */
  readonly received: Promise<string>[] = [];
  link = "";

  constructor(page: Page, project: Project) {
    [this.page, this.project] = [page, project];
    page.on("response", (response) => response.url().includes("/api/") && this.received.push(response.text().catch(() => "")));
  }

  async open(graph?: string) {
    if (graph !== undefined) this.project.write("graph.yaml", graph);
    await this.page.goto((this.link ||= await this.project.edit()));
    await expect(this.page.locator(".canvas")).toBeVisible();
  }

  async secondTab(): Promise<Editor> {
    const tab = new Editor(await this.page.context().newPage(), this.project);
    tab.link = this.link;
    await tab.open();
    return tab;
  }

  get inspector() {
    return this.page.getByRole("complementary", { name: "Inspector" });
  }
  get dialog() {
    return this.page.getByRole("dialog");
  }
  get operation() {
    return this.page.getByRole("region", { name: "Operation" });
  }
  get toast() {
    return this.page.locator(".toasts");
  }

  button = (name: string) => this.page.getByRole("button", { name, exact: true });
  field = (name: string) => this.inspector.getByLabel(name, { exact: true });
  unit = (name: string) => this.page.getByTestId(`rf__node-${name}`);
  wire = (name: string) => this.page.getByTestId(`rf__edge-${name}`);

  port(wire: string, side: "source" | "target"): Locator {
    const [unit, port] = wire.split(".");
    return this.page.locator(`.${side}[data-nodeid="${unit}"][data-handleid="${port}"]`);
  }

  async select(name: string) {
    await this.command(`${name} `, this.dialog.getByRole("group", { name: "Units" }).getByText(name, { exact: true }));
    await expect(this.inspector.getByRole("heading", { name, exact: true })).toBeVisible();
  }

  async command(title: string, choice = this.dialog.getByText(title, { exact: true })) {
    await this.page.keyboard.press("Control+k");
    await this.dialog.getByRole("combobox").fill(title);
    await choice.click();
  }

  /** Chooses from a picker that is open, or about to be, by the keyboard. */
  async pick(query: string) {
    await this.dialog.getByRole("combobox").fill(query);
    await expect(this.dialog.getByRole("option", { selected: true })).toContainText(query);
    await this.page.keyboard.press("Enter");
  }

  async rename(from: string, to: string) {
    await expect(this.inspector.getByRole("heading", { name: from, exact: true })).toBeVisible();
    await this.button("Rename").click();
    await this.dialog.getByLabel("New name").fill(to);
    await this.page.keyboard.press("Enter");
    await expect(this.dialog).toBeHidden();
  }

  /** Takes hold of something, and moves it onto another or by an offset. The mouse stays down. */
  async hold(from: Locator, to: Locator | { x: number; y: number }) {
    await from.hover();
    const middle = async (locator: Locator) => {
      const { x, y, width, height } = (await locator.boundingBox())!;
      return { x: x + width / 2, y: y + height / 2 };
    };
    const start = await middle(from);
    const end = "x" in to ? { x: start.x + to.x, y: start.y + to.y } : await middle(to);
    await this.page.mouse.down();
    await this.page.mouse.move(end.x, end.y, { steps: 4 });
  }

  async drag(from: Locator, to: Locator | { x: number; y: number }) {
    await this.hold(from, to);
    await this.page.mouse.up();
  }

  async save() {
    await expect(this.page.getByText("Unsaved", { exact: true })).toBeVisible();
    await this.page.keyboard.press("Control+s");
    await expect(this.page.getByText("Unsaved", { exact: true })).toBeHidden();
  }

  async expectNeverReceived(secret: string) {
    const answers = await Promise.all(this.received);
    expect(answers.length).toBeGreaterThan(0);
    expect(answers.filter((answer) => answer.includes(secret))).toEqual([]);
  }
}

/** Each test also fails on an uncaught error, a breach of the content security policy, a request to another origin,
 * or markup that has become an element. */
export const test = base.extend<{ project: Project; editor: Editor }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  project: async ({}, use) => {
    const project = new Project();
    await use(project);
    await project.close();
  },
  editor: async ({ page, project }, use) => {
    const faults: string[] = [];
    const editor = new Editor(page, project);
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== new URL(editor.link).origin && faults.push(request.url()));
    page.on("request", (request) => request.url().endsWith("/x") && faults.push(markup));
    await use(editor);
    await expect(page.locator("img[src=x]")).toHaveCount(0);
    expect(faults).toEqual([]);
  },
});
