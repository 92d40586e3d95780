package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/plan"
)

// documentOf has the text in every field that comes from outside.
func documentOf(text string, units, steps int) planDocument {
	messages := plan.Messages{Warnings: []string{text}, Errors: []string{text}}
	d, file := planDocument{Stack: text, Report: plan.Report{Result: plan.Changes, Messages: messages}}, &graph.File{}
	for range units {
		u := plan.Unit{Name: text, Type: text, RenamedFrom: text, Action: plan.Update, Disruption: plan.Disruption{Quorum: text}, Messages: messages}
		for i := range steps {
			u.Steps, u.Drift, u.Notes = append(u.Steps, plan.Step{Text: fmt.Sprint(text, i)}), append(u.Drift, text), append(u.Notes, text)
			u.Resources = append(u.Resources, plan.Resource{Type: text, Name: text, Action: plan.Delete, Properties: []string{text}})
		}
		d.Units = append(d.Units, u)
		file.Units = append(file.Units, &graph.Unit{Name: text, Type: graph.Name{Text: text}, Inputs: []graph.Connection{{Wires: []graph.Wire{{Unit: text, Port: text}}}}})
	}
	d.Diagram = planDiagram(file, d.Units)
	return d
}

func TestNamesStayText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"`", "```", "~~~", "\n", "\r", "\t", " ", "\x1b[2J", "\u202e", "\u2028", `"]`, "|", "<b>", "@team", "[a](b)", "www.a.b", "%%", `\`, "é"})
	var (
		code    = regexp.MustCompile("(?m)^```diff\n(?:[-+~!#] .*\n)+```$|`[^`\n]+`")
		diagram = regexp.MustCompile("(?m)^```mermaid\nflowchart LR\n" + `(?:  u\d+(?:\["[^"]*"\]:::update| -->\|"[^"]*"\| u\d+)\n)+` + regexp.QuoteMeta(diagramStyles) + "```$")
		label   = regexp.MustCompile(`\A(?:[A-Za-z0-9.-]|#\d+;)*\z`)
	)
	ours := func(text string) string {
		return code.ReplaceAllString(diagram.ReplaceAllString(planMarkdown(documentOf(text, 1, 1)), ""), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), "") + "x" + rapid.StringN(0, 3, -1).Draw(t, "end")
		if got := ours(text); got != ours("plain") {
			t.Errorf("outside its code, the Markdown has %q", got)
		}
		if got := mermaidText(text); !label.MatchString(got) || strings.Contains(got, "www.") {
			t.Errorf("the label is %q", got)
		}
		for name, render := range planFormats {
			got, err := render(documentOf(text, 1, 1))
			if err != nil || strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("a control character got into the %s: %q: %v", name, got, err)
			}
		}
	})
}

func TestACommentFits(t *testing.T) {
	for _, c := range []struct {
		text         string
		units, steps int
		want         string
	}{
		{"approve node metropolis-5f1c0b6e9d2a47c38e0a1b2c3d4e5f60", 1, 10_000, "# and 9872 more\n"},
		{"unit", 1000, 10, "The graph is too large to draw here.\n"},
		{strings.Repeat("é\x1b", 2000), 30, 10, "units more."},
	} {
		got := planMarkdown(documentOf(c.text, c.units, c.steps))
		if len(got) > maxComment || !strings.Contains(got, c.want) || !strings.Contains(got, fmt.Sprintf("%d to update", c.units)) {
			t.Errorf("%d units of %d steps make %d bytes, which should hold %q:\n%.1000s", c.units, c.steps, len(got), c.want, got)
		}
	}
}

func TestDisruptionComesFirst(t *testing.T) {
	got := planText(planDocument{Report: plan.Report{Result: plan.Changes, Units: []plan.Unit{
		{Name: "app", Type: "a.b", Action: plan.Update, Drift: []string{"Service web/app is gone"},
			Resources: []plan.Resource{{Type: "kubernetes:core/v1:Service", Name: "web/app", Action: plan.Create}}},
		{Name: "idle", Type: "a.b", Action: plan.Same},
		{Name: "os", Type: "c.d", Action: plan.Update, Steps: []plan.Step{{Text: "wave 1: update a"}}, Disruption: plan.Disruption{Waves: 1, Quorum: "1 to spare"},
			Resources: []plan.Resource{{Type: "metrostate:metropolis:Rollout", Name: "os", Action: plan.Update}}},
	}}})
	const want = `os (c.d): update
  ! disruption: nodes restart in 1 wave
  ! disruption: quorum: 1 to spare
  ~ wave 1: update a

app (a.b): update, drifted
  + create Service web/app
  ! drift: Service web/app is gone

Units: 0 to create, 2 to update, 0 to delete, 1 unchanged. Drift in 1 unit. Disruption: nodes restart in 1 wave.
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestACompositeIsOneBox(t *testing.T) {
	file := &graph.File{Units: []*graph.Unit{
		{Name: "rack", Type: graph.Name{Text: "rack.yaml"}, Composite: &graph.File{}},
		{Name: "rack.spare", Type: graph.Name{Text: "a.b"}},
	}}
	got := planDiagram(file, []plan.Unit{{Name: "rack.nodes", Action: plan.Create}, {Name: "rack.pool", Action: plan.Create}, {Name: "rack.spare", Action: plan.Same}})
	if want := "flowchart LR\n  u0[\"rack<br>rack.yaml<br>create\"]:::create\n  u1[\"rack.spare<br>a.b\"]\n" + diagramStyles; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
