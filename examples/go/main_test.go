package main

import (
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestProgram(t *testing.T) {
	box := stacktest.Sandbox(t, sandbox.Options{Pending: 2})
	for _, pair := range box.Env() {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
	s := stacktest.New(t, box.Env()...)
	stack := s.Inline(program)
	if _, err := stack.Up(t.Context()); err != nil {
		t.Fatal(err)
	}
	if addresses := testenv.Lookup(t, box.DNS().Addr(), "nodes.sandbox.test", "A"); len(addresses) != 5 {
		t.Errorf("the name has %v, want the three controllers and the two approved nodes", addresses)
	}
	if first := stacktest.StackOutput[entities.K8sCluster](s, "cluster").APIEndpoints[0].String(); first != "lb.sandbox.test:443" {
		t.Errorf("the first API endpoint is %s", first)
	}

	// The graph is the same program: run over this stack, it changes nothing.
	s.Write("Pulumi.yaml", "name: project\nruntime: metrostate\n")
	s.Graph(stacktest.Example(t, "quickstart"))
	s.Run("preview", "--expect-no-changes")
}
