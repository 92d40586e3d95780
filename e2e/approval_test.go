package e2e_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

const listedNodes = "nodeIds: ${env:SANDBOX_PENDING_NODES}"

func TestApprovalWaitsForANodeToRegister(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	key, late := sandbox.NewKey()
	q.edit(listedNodes, fmt.Sprintf("nodeIds: [%s, %s]\n      timeout: 1s", q.box.PendingNodes()[0], late), "outputs:\n", "outputs:\n  nodes: rack-7.nodes\n")
	q.Run("preview").Has("wait for node "+late+" to register", `id       : "`+late)
	q.Fail("up", "--skip-preview").Has("not registered", late)
	expectEqual(t, "the node that was there", stateOf(q.box, q.box.PendingNodes()[0]), "UP")
	expectEqual(t, "names published before the nodes were up", q.box.DNS().Names(), nil)

	// The machine appears while the update is waiting for it: after the first listing.
	q.edit(listedNodes, "nodeIds: "+hex.EncodeToString(key[32:]))
	listings := make(chan struct{}, 1000)
	q.box.SetHooks(sandbox.Hooks{After: func(call sandbox.Call, err error) error {
		if call.Method == "GetNodes" {
			listings <- struct{}{}
		}
		return err
	}})
	go func() {
		<-listings
		<-listings
		_, _ = q.box.AddMachines(sandbox.Machine{Key: key})
	}()
	q.Up().Has("no longer listed, and left in the cluster: " + q.box.PendingNodes()[0])
	expectEqual(t, "the late node", stateOf(q.box, late), "UP")
	q.expectAllNodesInDNS()
}

func TestApprovalComparesTheWholeKey(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2})
	first, _ := q.box.Node(q.box.PendingNodes()[0])
	halfRight := hex.EncodeToString(first.PublicKey[:16]) + strings.Repeat("00", 16)
	q.edit(listedNodes, fmt.Sprintf("nodeIds: [%q, %s]", halfRight, q.box.PendingNodes()[1]))
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview").Has(first.ID, "not the listed "+halfRight) })
}

func TestApprovalByLabel(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	ids, err := q.box.AddMachines(sandbox.Machine{Labels: map[string]string{"rack": "007"}}, sandbox.Machine{Labels: map[string]string{"rack": "7"}})
	must(t, err)
	stale, stranger := ids[0], ids[1]
	rebooted, err := q.box.RebootWaiting(stale)
	must(t, err)

	q.edit(listedNodes, "labels: {rack: 007}")
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview").Has("rack-7", "trustNodeLabels") })

	q.edit(listedNodes, "labels: {rack: 007}\n      trustNodeLabels: true", "outputs:\n", `  rack:
    type: metropolis.node-selector
    args: {labels: {rack: 007}}
    inputs: {cluster: rack-7.cluster}
outputs:
  approved: rack-7.nodes
  selected: rack.nodes
  hosts: rack.endpoints
`)
	q.Up().Has("rebooted while waiting: " + stale)
	expectEqual(t, "states", []string{stateOf(q.box, rebooted), stateOf(q.box, stale), stateOf(q.box, stranger)}, []string{"UP", "STANDBY", "NEW"})
	for _, output := range []string{"approved", "selected"} {
		nodes := stacktest.StackOutput[[]entities.Node](q.Stack, output)
		if len(nodes) != 1 || nodes[0].ID != rebooted || nodes[0].Version != sandbox.DefaultVersion {
			t.Errorf("%s is %+v, want %s alone", output, nodes, rebooted)
		}
	}
	expectEqual(t, "hosts", entities.Hosts(stacktest.StackOutput[[]entities.L3Endpoint](q.Stack, "hosts")), addressesOf(q.box, []string{rebooted}))
	q.ExpectClean()
}

func TestApprovalSurvivesLostRepliesAndANewLeader(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 150})
	must(t, q.box.DropReplies("ApproveNode", 20))
	last := q.box.PendingNodes()[75]
	moved := make(chan struct{}, 1)
	q.box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Node == last && len(moved) == 0 {
			moved <- struct{}{}
			return q.box.MoveLeader("")
		}
		return nil
	}})
	q.Up()
	expectEqual(t, "leader changes", len(moved), 1)
	expectEqual(t, "the number of addresses", len(q.lookup(nodesName, "A")), 153)
	if state := q.Run("stack", "export").Text; !strings.Contains(state, `"count": 153`) {
		t.Error("the units' outputs in the state are not cut short")
	}
}

func TestApprovalsSideBySide(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2, Timing: sandbox.Timing{Report: 2 * time.Second}})
	early, late := q.box.PendingNodes()[0], q.box.PendingNodes()[1]
	// When the first unit is done, the other's node is up and has yet to report its address.
	q.box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method == "ApproveNode" && call.Node == late {
			time.Sleep(time.Second)
		}
		return nil
	}})
	q.edit(listedNodes, "nodeIds: "+early, "outputs:\n", `  rack-8: {type: metropolis.node-approval, args: {nodeIds: `+late+`}, inputs: {cluster: prod.cluster}}
  both:
    type: dns.record-set
    args: {fqdn: both.sandbox.test}
    inputs: {dnsProviders: zone.dnsProvider, l3Endpoints: [rack-7.endpoints, rack-8.endpoints]}
outputs:
`)
	q.Up()
	expectEqual(t, "the addresses of a name that is wired to both", q.lookup("both.sandbox.test", "A"), addressesOf(q.box, nil))
}

func TestOutOfServiceNodesAreLeftOutOfEndpoints(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Workers: 1})
	dead := q.box.Workers()[0]
	must(t, q.box.PowerOff(dead))
	q.edit(clusterArgs("{outOfService: [" + dead + "]}")...)
	q.Up()
	expectEqual(t, "addresses", q.lookup(nodesName, "A"), addressesOf(q.box, q.box.Controllers()))
	q.Run("preview", "--expect-no-changes").Has("out of service: " + dead)
}
