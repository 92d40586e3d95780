package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

const (
	fleetNewVersion = "0.2.0"
	fleetDigest     = "@sha256:0000000000000000000000000000000000000000000000000000000000000000"
	fleetImage      = sandbox.TrialRegistry + "/node:" + fleetNewVersion + fleetDigest
)

var (
	fleetMaster     = sandbox.Roles{ConsensusMember: true, KubernetesController: true}
	fleetWorker     = sandbox.Roles{KubernetesWorker: true}
	fleetEverything = sandbox.Roles{ConsensusMember: true, KubernetesController: true, KubernetesWorker: true}
)

// A fleetRig is a sandbox and a stack that is pointed at it.
type fleetRig struct {
	*stacktest.Stack
	t   *testing.T
	box *sandbox.Sandbox
	// outOfService goes into the graphs that follow.
	outOfService []string
}

func newFleetRig(t *testing.T, options sandbox.Options) *fleetRig {
	t.Parallel()
	box := stacktest.Sandbox(t, options)
	return &fleetRig{Stack: stacktest.New(t, box.Env()...), t: t, box: box}
}

// units writes a graph of the cluster prod and some lines.
func (r *fleetRig) units(lines ...string) {
	r.Graph(fmt.Sprintf("version: 1\nunits:\n  prod: {type: metropolis.existing-cluster, args: {outOfService: %s}}\n%s\n",
		fleetList(r.outOfService...), strings.Join(lines, "\n")))
}

func fleetList(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

// fleetUnit is a line of a graph. Its cluster is prod's, unless inputs names another.
func fleetUnit(name, kind, args, inputs string) string {
	if !strings.Contains(inputs, "cluster:") {
		inputs = "cluster: prod.cluster, " + inputs
	}
	return fmt.Sprintf("  %s: {type: metropolis.%s, args: {%s}, inputs: {%s}}", name, kind, args, strings.TrimSuffix(inputs, ", "))
}

func fleetPick(name string, ids ...string) string {
	return fleetUnit(name, "node-selector", "nodeIds: "+fleetList(ids...), "")
}

// fleetOn is a unit, and the selector of its nodes.
func fleetOn(name, kind, args string, ids ...string) string {
	return fleetPick(name+"-nodes", ids...) + "\n" + fleetUnit(name, kind, args, "nodes: "+name+"-nodes.nodes")
}

func fleetUpdateArgs(more ...string) string {
	return strings.Join(append([]string{fmt.Sprintf("image: %q, version: %s", fleetImage, fleetNewVersion)}, more...), ", ")
}

func (r *fleetRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *fleetRig) node(id string) sandbox.Node {
	node, _ := r.box.Node(id)
	return node
}

// kill switches machines off, long enough ago for their health to show it.
func (r *fleetRig) kill(ids ...string) {
	for _, id := range ids {
		r.must(r.box.PowerOff(id))
	}
	r.box.Advance(time.Minute)
}

// refused runs an update with no preview, which must fail before any write.
func (r *fleetRig) refused() stacktest.Output {
	r.t.Helper()
	r.box.ResetCalls()
	output := r.Fail("up", "--skip-preview")
	r.expectNoWrites()
	return output
}

func (r *fleetRig) expectNoWrites() {
	r.t.Helper()
	if writes := r.box.Writes(); len(writes) > 0 {
		r.t.Errorf("the cluster was written to: %v", writes)
	}
}

// written lists, in order, the nodes that a method was called for.
func (r *fleetRig) written(method string) (ids []string) {
	for _, write := range r.box.Writes() {
		if write.Method == method {
			ids = append(ids, write.Node)
		}
	}
	return ids
}

func (r *fleetRig) expectRoles(want sandbox.Roles, ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		if node := r.node(id); node.Roles != want || node.Voter != want.ConsensusMember {
			r.t.Errorf("%s has the roles %+v (voter: %v), want %+v", id, node.Roles, node.Voter, want)
		}
	}
}

func (r *fleetRig) expectLabels(id, want string) {
	r.t.Helper()
	if got := fmt.Sprint(r.node(id).Labels); got != "map["+want+"]" {
		r.t.Errorf("%s has the labels %s, want %s", id, got, want)
	}
}

// expectUpdated checks that each node runs the new version after exactly one restart.
func (r *fleetRig) expectUpdated(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		if node := r.node(id); !strings.HasPrefix(node.Version, fleetNewVersion) || node.Restarts != 1 {
			r.t.Errorf("%s runs %s after %d restarts", id, node.Version, node.Restarts)
		}
	}
}

func (r *fleetRig) expectNoHarm(mostDown int) {
	r.t.Helper()
	if s := r.box.Safety(); len(s.Incidents) > 0 || s.MostMembersDown > 1 || s.MostNodesDown > mostDown {
		r.t.Errorf("harm was done: %+v", s)
	}
}

func (r *fleetRig) followers() []string {
	leader := r.box.Leader()
	return slices.DeleteFunc(r.box.Controllers(), func(id string) bool { return id == leader })
}
