package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

// A quickstart is examples/quickstart, not yet deployed, and its sandbox.
type quickstart struct {
	*stacktest.Stack
	t     *testing.T
	box   *sandbox.Sandbox
	graph string
}

const (
	nodesName = "nodes.sandbox.test"
	apiName   = "api.sandbox.test"
)

func newQuickstart(t *testing.T, options sandbox.Options) *quickstart {
	t.Parallel()
	box := stacktest.Sandbox(t, options)
	q := &quickstart{stacktest.New(t, box.Env()...), t, box, stacktest.Example(t, "quickstart")}
	q.edit()
	return q
}

// edit writes the example's graph with each old text replaced by its new one.
func (q *quickstart) edit(oldNew ...string) {
	q.t.Helper()
	q.Graph(q.graph, oldNew...)
}

// clusterArgs is an edit that gives the unit prod these args.
func clusterArgs(args string) []string {
	return []string{"type: metropolis.existing-cluster\n", "type: metropolis.existing-cluster\n    args: " + args + "\n"}
}

func (q *quickstart) lookup(name, recordType string) []string {
	return testenv.Lookup(q.t, q.box.DNS().Addr(), name, recordType)
}

// writes counts the writes that the cluster and the DNS server have seen.
func (q *quickstart) writes() int { return len(q.box.Writes()) + q.box.DNS().Writes() }

// expectNoWrites fails if f makes one.
func (q *quickstart) expectNoWrites(f func()) {
	q.t.Helper()
	before := q.writes()
	if f(); q.writes() != before {
		q.t.Errorf("%d writes were made; cluster: %v; DNS: %v", q.writes()-before, q.box.Writes(), q.box.DNS().Writes())
	}
}

func (q *quickstart) expectAllNodesInDNS() {
	q.t.Helper()
	expectEqual(q.t, "the addresses of "+nodesName, q.lookup(nodesName, "A"), addressesOf(q.box, nil))
}

// addressesOf returns, sorted, the addresses that the given nodes report, or all nodes if ids is nil.
func addressesOf(box *sandbox.Sandbox, ids []string) (addresses []string) {
	for _, node := range box.Nodes() {
		if node.ReportedAddress != "" && (ids == nil || slices.Contains(ids, node.ID)) {
			addresses = append(addresses, node.ReportedAddress)
		}
	}
	slices.Sort(addresses)
	return addresses
}

func stateOf(box *sandbox.Sandbox, id string) string {
	node, _ := box.Node(id)
	return strings.TrimPrefix(node.State.String(), "NODE_STATE_")
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dnsEnv(server testenv.NameServer) []string {
	return []string{
		"SANDBOX_DNS_SERVER=" + server.Addr, "SANDBOX_DNS_ZONE=" + server.Zone,
		"SANDBOX_TSIG_NAME=" + server.KeyName, "SANDBOX_TSIG_SECRET=" + server.KeySecret,
	}
}
