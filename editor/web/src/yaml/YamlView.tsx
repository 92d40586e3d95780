import { defaultKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { setDiagnostics } from "@codemirror/lint";
import { Annotation, EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { useEffect, useRef } from "react";
import { describeProblem } from "../canvas/model";
import { afterTyping, commit, currentView, evaluate, redo, undo, useDraft, yamlAuthor } from "../state/draft";
import { useSelection } from "../state/selection";
import { attempt, showYaml, useUi } from "../state/ui";
import { IconButton } from "../ui/Button";
import { theme } from "./theme";

const fromDraft = Annotation.define<true>();

const lineOf = (doc: Text, number = 1) => doc.line(Math.min(Math.max(number, 1), doc.lines));

function create(root: ShadowRoot): EditorView {
  const doc = useDraft.getState().present.text;
  const run = (step: () => Promise<void>) => () => (attempt(step()), true);
  const history = [
    { key: "Mod-z", run: run(undo), shift: run(redo) },
    { key: "Mod-y", run: run(redo) },
    { key: "Mod-Enter", run: () => true }, // It starts a preview.
  ];
  const send = EditorView.updateListener.of(({ docChanged, state, transactions }) => {
    if (!docChanged || transactions.some((transaction) => transaction.annotation(fromDraft))) return;
    afterTyping(yamlAuthor, async ({ path, present }) => {
      const text = state.doc.sliceString(0, undefined, present.text.includes("\r\n") ? "\r\n" : "\n");
      const { view } = await evaluate(path, text);
      // Half a line is seldom valid YAML. Meanwhile the canvas keeps the units that it had.
      commit(
        { ...present, text, view: view.readable ? view : { ...present.view, readable: false, problems: view.problems } },
        yamlAuthor,
      );
    });
  });
  const label = EditorView.contentAttributes.of({ "aria-label": "The file as YAML" });
  const extensions = [
    lineNumbers(),
    highlightActiveLine(),
    EditorView.lineWrapping,
    keymap.of([...history, ...defaultKeymap]),
    yaml(),
    theme,
    label,
    send,
  ];
  return new EditorView({ root, parent: root, state: EditorState.create({ doc, extensions }) });
}

/** Replaces only what differs, so that the cursor and the scroll position stay. */
function showText(editor: EditorView, text: string) {
  const [before, after] = [editor.state.doc.toString(), text.replace(/\r\n?/g, "\n")];
  let [from, tail] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (from < shorter && before[from] === after[from]) from++;
  while (tail < shorter - from && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const changes = { from, to: before.length - tail, insert: after.slice(from, after.length - tail) };
  editor.dispatch({ changes, annotations: fromDraft.of(true) });
}

function goTo(editor: EditorView | null, number?: number) {
  if (!editor || !number) return;
  const { from } = lineOf(editor.state.doc, number);
  editor.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
}

export default function YamlView() {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const { path, present } = useDraft();
  const line = useUi((ui) => ui.line);
  const selected = useSelection(({ units }) => units[0]);

  useEffect(() => {
    // In a shadow root CodeMirror needs no style element, which the content security policy would refuse.
    const view = (editor.current = create(host.current!.attachShadow({ mode: "open" })));
    return () => view.destroy();
  }, []);

  useEffect(() => {
    const view = editor.current!;
    if (useDraft.getState().author !== yamlAuthor) showText(view, present.text);
    const diagnostics = present.view.problems
      .filter((problem) => problem.file === path)
      .map((problem) => {
        const { from, to, text } = lineOf(view.state.doc, problem.line);
        return { from: from + Math.max(text.search(/\S/), 0), to, severity: "error" as const, message: describeProblem(problem) };
      });
    view.dispatch(setDiagnostics(view.state, diagnostics));
  }, [path, present]);

  useEffect(() => goTo(editor.current, currentView().units.find((unit) => unit.name === selected)?.line), [selected]);

  useEffect(() => {
    if (!line) return;
    goTo(editor.current, line.number);
    editor.current?.focus();
    useUi.setState({ line: undefined });
  }, [line]);

  return (
    <>
      <header className="panel-header">
        <h2 className="grow clip">{path}</h2>
        <IconButton icon="mdi:close" label="Close the YAML view" onClick={() => showYaml(false)} />
      </header>
      <div className="yaml-host" ref={host} />
    </>
  );
}
