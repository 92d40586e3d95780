package cli

import (
	"fmt"
	"strings"

	"github.com/metrostate-io/metrostate/graph/plan"
)

const (
	// maxComment leaves a pipeline some room under GitHub's limit of 65,536 characters.
	maxComment = 60_000
	// The diagram may take a third of a comment, and Mermaid draws no more than 500 edges.
	maxDiagram, maxDiagramEdges = maxComment / 3, 500
	maxLine                     = 500
)

var planTitles = map[plan.Result]string{plan.Unchanged: "no changes", plan.Changes: "changes", plan.Failure: "failed"}

// planMarkdown shortens its lists until the whole fits in a comment.
func planMarkdown(d planDocument) string {
	for limit := 256; ; limit /= 2 {
		if text := markdownUpTo(d, limit); len(text) <= maxComment || limit == 1 {
			return text
		}
	}
}

// markdownUpTo puts all text from outside in code, where it can be neither markup nor a link nor a mention.
func markdownUpTo(d planDocument, limit int) string {
	var text strings.Builder
	title := "Plan"
	if d.Stack != "" {
		title += " for " + codeSpan(d.Stack)
	}
	fmt.Fprintf(&text, "### %s: %s\n\n%s\n", title, planTitles[d.Result], planSummary(d.Report))
	text.WriteString(codeBlock(messageLines(d.Messages, limit)))
	listed := noteworthy(d.Units)
	shown := listed[:min(len(listed), 4*limit)]
	for _, u := range shown {
		fmt.Fprintf(&text, "\n#### %s (%s): %s\n%s", codeSpan(u.Name), codeSpan(u.Type), unitVerdict(u, codeSpan), codeBlock(unitLines(u, limit)))
	}
	if more := len(listed) - len(shown); more > 0 {
		fmt.Fprintf(&text, "\nAnd %s more. The text and JSON formats list everything.\n", counted(more, "unit"))
	}
	if len(d.Diagram) > maxDiagram || strings.Count(d.Diagram, "-->") > maxDiagramEdges {
		text.WriteString("\nThe graph is too large to draw here.\n")
	} else if d.Diagram != "" {
		fmt.Fprintf(&text, "\n```mermaid\n%s```\n", d.Diagram)
	}
	return text.String()
}

// codeBlock takes lines that start with a mark, so that none can be a fence.
func codeBlock(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	for i, line := range lines {
		lines[i] = clipped(line)
	}
	return "\n```diff\n" + strings.Join(lines, "\n") + "\n```\n"
}

// codeSpan writes a backtick as printable writes a control character, so that nothing can end the span.
func codeSpan(text string) string {
	if text == "" {
		text = " "
	}
	return "`" + clipped(strings.ReplaceAll(printable(text, ""), "`", `\u0060`)) + "`"
}

func clipped(text string) string {
	if len(text) <= maxLine {
		return text
	}
	return strings.ToValidUTF8(text[:maxLine], "") + "…"
}
