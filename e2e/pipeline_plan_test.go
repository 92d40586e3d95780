package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/graph/plan"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

type planJSON struct {
	plan.Report
	Diagram string
}

func planAsJSON(t *testing.T, s *stacktest.Stack, status int, args ...string) (document planJSON) {
	t.Helper()
	must(t, json.Unmarshal([]byte(runExpecting(t, planCommand(t, s, append(args, "--format=json")...), status)), &document))
	return document
}

func (p planJSON) unit(name string) plan.Unit {
	if i := slices.IndexFunc(p.Units, func(u plan.Unit) bool { return u.Name == name }); i >= 0 {
		return p.Units[i]
	}
	return plan.Unit{}
}

func TestPlanThroughAStacksLife(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2})
	q.expectNoWrites(func() {
		runExpecting(t, planCommand(t, q.Stack), 2,
			"rack-7 (metropolis.node-approval): create\n", "  + approve node "+q.box.PendingNodes()[0], "  + publish "+apiName,
			"Units: 5 to create, 0 to update, 0 to delete, 0 unchanged.\n")
	})
	q.Up()
	expectEqual(t, "a plan with nothing to do", runExpecting(t, planCommand(t, q.Stack), 0), "No changes to 5 units.\n")

	// One name drifts while the graph changes another, renames a unit and drops one.
	lost := q.lookup(apiName, "A")[0]
	must(t, q.box.DNS().Remove(apiName+". 300 IN A "+lost))
	q.Graph(q.graph[:strings.Index(q.graph, "  # Puts a load balancer")],
		"fqdn: nodes.", "fqdn: all.", "  rack-7:\n", "  rack-8:\n    renamedFrom: rack-7\n", "rack-7.k8s", "rack-8.k8s")
	state, repair := readTree(t, q.Backend), "update "+apiName+": add A "+lost
	q.expectNoWrites(func() {
		got := planAsJSON(t, q.Stack, 2)
		names := got.unit("names")
		expectEqual(t, "the drift", names.Drift, []string{repair})
		expectEqual(t, "the number of steps", len(names.Steps), 3)
		for _, step := range names.Steps {
			expectEqual(t, "whether it is drift to "+step.Text, step.Drift, step.Text == repair)
		}
		actions := map[string]string{}
		for _, u := range got.Units {
			actions[u.Name] = strings.TrimSpace(string(u.Action) + " " + u.RenamedFrom)
		}
		expectEqual(t, "the actions", actions, map[string]string{"prod": "same", "zone": "same", "rack-8": "update rack-7", "names": "update", "balanced": "delete"})

		comment := runExpecting(t, planCommand(t, q.Stack, "--format", "Markdown", "--stack", "test", "--detailed-exitcode=false"), 0,
			"### Plan for `test`: changes\n", "~ "+repair+" (drift)\n", "Drift in 1 unit.",
			"```mermaid\nflowchart LR\n", `u3["names<br>k8s.cluster-dns<br>update"]:::update`, `u1 -->|"k8sCluster"| u3`, "delete\"]:::delete")
		q.ExpectNoSecrets(comment, q.box.DNS().KeySecret())
	})
	expectEqual(t, "the state", readTree(t, q.Backend), state)

	q.Graph("version: 1\nunits: {}\n")
	runExpecting(t, planCommand(t, q.Stack, "--refresh=false"), 2, "  - remove the records of "+nodesName+"\n", "no node leaves the cluster")
}

func TestPlanFailures(t *testing.T) {
	const secret = "hush-hush-label"
	q := newQuickstart(t, sandbox.Options{})
	q.Run("config", "set", "--secret", "label", secret)
	edit := func(configDir string) {
		q.edit(append(clusterArgs("{configDir: '"+configDir+"'}"), "fqdn: nodes.", "fqdn: ${config:label}.")...)
	}
	edit(q.box.ConfigDir())
	q.Up()
	must(t, q.box.DNS().Remove(secret+".sandbox.test. 300 IN A "+q.lookup(apiName, "A")[0]))
	q.ExpectNoSecrets(runExpecting(t, planCommand(t, q.Stack, "--format=json"), 2, `"drift": [`), secret)

	// The credentials move. A refresh still looks for them in the old place.
	moved := filepath.Join(t.TempDir(), "metroctl")
	must(t, os.Rename(q.box.ConfigDir(), moved))
	runExpecting(t, planCommand(t, q.Stack, "--format=markdown"), 1, "### Plan: failed\n", "- error: ", "no Metropolis credentials")
	edit(moved)
	runExpecting(t, planCommand(t, q.Stack), 2, "! warning: drift was not checked", "prod (metropolis.existing-cluster): update")

	q.edit("cluster: prod.cluster", "cluster: prod.clustr")
	runExpecting(t, planCommand(t, q.Stack, "--refresh=false"), 1, "graph.yaml:13:16")
	expectEqual(t, "the errors", planAsJSON(t, q.Stack, 1, "--stack=other").Errors, []string{"no stack named 'other' found"})
	runExpecting(t, planCommand(t, q.Stack, t.TempDir()), 1, "`metrostate init` makes a project")
}

// Pulumi YAML stands for every language here, as its host is the one that can be built for the tests.
func TestPlanOfARollingUpdateInAnotherLanguage(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "pulumi-language-yaml", "run `make tools`")
	box := stacktest.Sandbox(t, sandbox.Options{})
	s := stacktest.New(t, box.Env()...)
	s.Write("Pulumi.yaml", `
name: project
runtime: yaml
resources:
  prod:
    type: metrostate:metropolis:ExistingCluster
  os:
    type: metrostate:metropolis:OSUpdate
    properties:
      image: registry.invalid/node@sha256:`+strings.Repeat("ab", 32)+`
      version: 0.2.0
      cluster: ${prod.cluster}
      nodes: ${prod.nodes}
`)
	got := planAsJSON(t, s, 2)
	update := got.unit("os")
	expectEqual(t, "the diagram", got.Diagram, "")
	expectEqual(t, "the type", update.Type, "metropolis.os-update")
	expectEqual(t, "the waves", update.Disruption.Waves, len(box.Controllers()))
	if !strings.Contains(update.Disruption.Quorum, "margin is 0") {
		t.Errorf("the quorum is %q", update.Disruption.Quorum)
	}
}
