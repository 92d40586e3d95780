package e2e_test

import (
	"testing"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units"
)

func TestMakingACompositeReplacesNothing(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.Up()
	g, err := graph.Parse(graph.FileName, []byte(stacktest.Example(t, "quickstart")), graph.Options{Units: units.Library.Units})
	must(t, err)
	outer, inner, err := edit.MakeComposite(g.File, []string{"prod", "rack-7", "names"}, "part", "parts/site.yaml")
	must(t, err)
	outer, err = edit.Apply(outer, edit.Op{Kind: edit.RenameUnit, Unit: "part", Name: "site"})
	must(t, err)
	q.Write("parts/site.yaml", string(inner))
	q.Graph(string(outer))

	q.Up().Lacks("created", "deleted", "replace")
	q.expectAllNodesInDNS()
	q.ExpectClean()
}
