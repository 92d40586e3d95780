package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/plan"
)

const diagramStyles = `  classDef create stroke:#1a7f37,stroke-width:3px
  classDef update stroke:#bf8700,stroke-width:3px
  classDef delete stroke:#cf222e,stroke-width:3px,stroke-dasharray:4
`

// planDiagram draws a graph file in Mermaid, with what happens to each unit. A composite is one box.
func planDiagram(f *graph.File, planned []plan.Unit) string {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	ids := map[string]string{}
	box := func(id, name, kind string, action plan.Action) {
		if action == plan.Same {
			fmt.Fprintf(&text, "  %s[\"%s<br>%s\"]\n", id, mermaidText(name), mermaidText(kind))
		} else {
			fmt.Fprintf(&text, "  %s[\"%s<br>%s<br>%s\"]:::%[4]s\n", id, mermaidText(name), mermaidText(kind), action)
		}
	}
	for i, u := range f.Units {
		ids[u.Name] = fmt.Sprint("u", i)
		box(ids[u.Name], u.Name, u.Type.Text, actionOf(f, u, planned))
	}
	for i, u := range planned {
		if u.Action == plan.Delete {
			box(fmt.Sprint("d", i), u.Name, u.Type, u.Action)
		}
	}
	for _, u := range f.Units {
		for _, input := range u.Inputs {
			for _, w := range input.Wires {
				if from, ok := ids[w.Unit]; ok {
					fmt.Fprintf(&text, "  %s -->|\"%s\"| %s\n", from, mermaidText(w.Port), ids[u.Name])
				}
			}
		}
	}
	return text.String() + diagramStyles
}

// actionOf sums up the instances of a unit. A composite whose units differ is updated.
func actionOf(f *graph.File, u *graph.Unit, planned []plan.Unit) plan.Action {
	var actions []plan.Action
	for _, p := range planned {
		inside := u.Composite != nil && strings.HasPrefix(p.Name, u.Name+".") &&
			!slices.ContainsFunc(f.Units, func(other *graph.Unit) bool { return other.Name == p.Name })
		if inside || p.Name == u.Name && p.Action != plan.Delete {
			actions = append(actions, p.Action)
		}
	}
	switch actions = slices.Compact(actions); {
	case len(actions) == 0:
		return plan.Same
	case len(actions) == 1 && actions[0] != plan.Delete:
		return actions[0]
	}
	return plan.Update
}

// mermaidSyntax matches what Mermaid could take for its own syntax, HTML, Markdown or the start of a link.
var mermaidSyntax = regexp.MustCompile(`(?i:www\.)|[^A-Za-z0-9.-]`)

func mermaidText(text string) string {
	return mermaidSyntax.ReplaceAllStringFunc(printable(text, ""), func(match string) string {
		var entities strings.Builder
		for _, r := range match {
			fmt.Fprintf(&entities, "#%d;", r)
		}
		return entities.String()
	})
}
