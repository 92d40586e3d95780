package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/graph/plan"
	"github.com/metrostate-io/metrostate/units"
)

// The marks are those that GitHub colours in a diff.
var actionMarks = map[plan.Action]string{
	plan.Create: "+", plan.Import: "+", plan.Update: "~", plan.Release: "~", plan.Replace: "!", plan.Delete: "-",
}

const mostProperties = 8

func planText(d planDocument) string {
	var text strings.Builder
	for _, u := range noteworthy(d.Units) {
		fmt.Fprintf(&text, "%s (%s): %s\n", printable(u.Name, ""), printable(u.Type, ""), unitVerdict(u, func(name string) string { return printable(name, "") }))
		for _, line := range unitLines(u, math.MaxInt) {
			fmt.Fprintf(&text, "  %s\n", line)
		}
		text.WriteString("\n")
	}
	if lines := messageLines(d.Messages, math.MaxInt); len(lines) > 0 {
		fmt.Fprintf(&text, "%s\n\n", strings.Join(lines, "\n"))
	}
	return text.String() + planSummary(d.Report) + "\n"
}

// noteworthy lists the units that have something to say. Those that a reviewer must not miss come first.
func noteworthy(all []plan.Unit) []plan.Unit {
	rank := func(u plan.Unit) int {
		return slices.Index([]bool{len(u.Errors) > 0, u.Disruption != plan.Disruption{}, u.Action == plan.Delete, u.Changes(), true}, true)
	}
	listed := slices.DeleteFunc(slices.Clone(all), func(u plan.Unit) bool {
		return !u.Changes() && len(u.Notes)+len(u.Warnings)+len(u.Errors) == 0
	})
	slices.SortStableFunc(listed, func(a, b plan.Unit) int { return cmp.Compare(rank(a), rank(b)) })
	return listed
}

func unitVerdict(u plan.Unit, quote func(string) string) string {
	verdict := string(u.Action)
	if len(u.Errors) > 0 {
		verdict = "failed"
	} else if u.Action == plan.Same {
		verdict = "no change"
	}
	if u.RenamedFrom != "" {
		verdict += ", renamed from " + quote(u.RenamedFrom)
	}
	if len(u.Drift) > 0 {
		verdict += ", drifted"
	}
	return verdict
}

// unitLines describes a unit, with at most limit lines of each kind. Each line is printable, and starts with a mark.
func unitLines(u plan.Unit, limit int) []string {
	var steps, resources []string
	repaired := map[string]bool{}
	for _, step := range u.Steps {
		if repaired[step.Text] = step.Drift; step.Drift {
			step.Text += " (drift)"
		}
		steps = append(steps, step.Text)
	}
	for _, r := range u.Resources {
		// The steps of our own resources say more than the resources would.
		if len(u.Steps) == 0 || !strings.HasPrefix(r.Type, units.Library.Name+":") {
			resources = append(resources, resourceLine(r))
		}
	}
	drift := slices.DeleteFunc(slices.Clone(u.Drift), func(text string) bool { return repaired[text] })
	return slices.Concat(
		marked("! disruption: ", disruptions(u.Disruption), math.MaxInt),
		marked(cmp.Or(actionMarks[u.Action], "~")+" ", steps, limit),
		marked("", resources, limit),
		marked("! drift: ", drift, limit),
		marked("# ", u.Notes, limit),
		messageLines(u.Messages, limit),
	)
}

func resourceLine(r plan.Resource) string {
	line := fmt.Sprintf("%s %s %s %s", actionMarks[r.Action], r.Action, r.Type[strings.LastIndex(r.Type, ":")+1:], r.Name)
	if len(r.Properties) > 0 {
		line += ": " + strings.Join(r.Properties[:min(len(r.Properties), mostProperties)], ", ")
	}
	if more := len(r.Properties) - mostProperties; more > 0 {
		line += fmt.Sprintf(" and %d more", more)
	}
	return line
}

func disruptions(d plan.Disruption) (texts []string) {
	if d.Waves > 0 {
		texts = append(texts, "nodes restart in "+counted(d.Waves, "wave"))
	}
	if d.Quorum != "" {
		texts = append(texts, "quorum: "+d.Quorum)
	}
	if d.Replaced > 0 {
		texts = append(texts, counted(d.Replaced, "Kubernetes object")+" replaced")
	}
	if d.Deleted > 0 {
		texts = append(texts, counted(d.Deleted, "Kubernetes object")+" deleted")
	}
	return texts
}

func messageLines(m plan.Messages, limit int) []string {
	split := func(texts []string) []string {
		return strings.FieldsFunc(strings.ReplaceAll(strings.Join(texts, "\n"), "\t", "  "), func(r rune) bool { return r == '\n' || r == '\r' })
	}
	return slices.Concat(marked("! warning: ", split(m.Warnings), limit), marked("- error: ", split(m.Errors), limit))
}

func marked(mark string, texts []string, limit int) (lines []string) {
	for _, text := range texts[:min(len(texts), limit)] {
		lines = append(lines, mark+printable(text, ""))
	}
	if more := len(texts) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("# and %d more", more))
	}
	return lines
}

// planSummary holds no text from outside.
func planSummary(r plan.Report) string {
	if r.Result == plan.Failure {
		return "The preview did not finish, so this report is incomplete."
	}
	if r.Result == plan.Unchanged {
		return "No changes to " + counted(len(r.Units), "unit") + "."
	}
	var (
		byAction = map[plan.Action]int{}
		drifted  int
		total    plan.Disruption
	)
	for _, u := range r.Units {
		byAction[u.Action]++
		drifted += min(len(u.Drift), 1)
		total.Waves, total.Replaced, total.Deleted = total.Waves+u.Disruption.Waves, total.Replaced+u.Disruption.Replaced, total.Deleted+u.Disruption.Deleted
	}
	summary := fmt.Sprintf("Units: %d to create, %d to update, %d to delete, %d unchanged.", byAction[plan.Create], byAction[plan.Update], byAction[plan.Delete], byAction[plan.Same])
	if drifted > 0 {
		summary += " Drift in " + counted(drifted, "unit") + "."
	}
	if texts := disruptions(total); len(texts) > 0 {
		summary += " Disruption: " + strings.Join(texts, ", ") + "."
	}
	return summary
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
