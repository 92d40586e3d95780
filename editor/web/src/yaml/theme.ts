import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const theme = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "12px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65", scrollbarWidth: "thin" },
    ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
    ".cm-gutters": { border: "none", paddingLeft: "6px", background: "var(--surface)", color: "var(--faint)" },
    ".cm-activeLine": { background: "var(--hover)" },
    ".cm-tooltip": { border: "1px solid var(--line)", background: "var(--raised)" },
    ".cm-lintRange-error": { backgroundImage: "none !important", textDecoration: "underline wavy var(--error)" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: "var(--accent)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
      { tag: [tags.punctuation, tags.labelName], color: "var(--muted)" },
    ]),
  ),
];
