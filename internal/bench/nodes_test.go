package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/sandbox"
)

// rackSize keeps a rack's addresses within one DNS message.
const rackSize = 1000

// A waitingFleet is a cluster with machines that wait for approval.
type waitingFleet struct {
	*sandbox.Sandbox
	nodes int
}

func newWaitingFleet(b *testing.B, nodes int) waitingFleet {
	machines := make([]sandbox.Machine, nodes)
	for i := range machines {
		machines[i].Labels = workload.Rack(i / rackSize)
	}
	return waitingFleet{stacktest.Sandbox(b, sandbox.Options{Machines: machines, Seed: *seed}), nodes}
}

func (f waitingFleet) racks() int { return (f.nodes + rackSize - 1) / rackSize }

// env leaves out the list of waiting nodes, which can be longer than a variable may be.
func (f waitingFleet) env() []string {
	return slices.DeleteFunc(f.Env(), func(v string) bool { return strings.HasPrefix(v, "SANDBOX_PENDING_NODES=") })
}

func (f waitingFleet) stack(b *testing.B, l language) *stacktest.Stack {
	return l.stack(b, workload.Fleet(zoneOf(f.Sandbox), f.PendingNodes(), f.racks()), f.env()...)
}

// finish counts the calls of the work, and checks that it has done what workload.Fleet declares.
func (f waitingFleet) finish(b *testing.B, work func() cost) cost {
	c, named := counted(f.Sandbox, work), 0
	for rack := range f.racks() {
		named += len(f.DNS().Records(fmt.Sprintf("rack-%d.%s", rack, f.DNS().Zone())))
	}
	if workers := len(f.Workers()); workers != f.nodes || named != f.nodes {
		b.Fatalf("of %d nodes, %d are workers and %d are named", f.nodes, workers, named)
	}
	return c
}

// bareFleet makes the calls of workload.Fleet in plain loops.
func bareFleet(b *testing.B, f waitingFleet) {
	client, byRack := dial(b, f.Sandbox), map[string][]string{}
	for _, node := range bareApproval(b, client) {
		if rack, ok := node.Labels["rack"]; ok {
			check(b, client.SetRoles(b.Context(), node.ID, map[entities.Role]bool{entities.KubernetesWorker: true}))
			check(b, client.SetLabels(b.Context(), node.ID, workload.PoolLabels, nil))
			byRack["rack-"+rack] = append(byRack["rack-"+rack], entities.Hosts(node.Endpoints)...)
		}
	}
	for name, addresses := range byRack {
		nsupdate(b, zoneOf(f.Sandbox), f.DNS().KeySecret(), map[string][]string{name: addresses})
	}
}

// bareApproval lists the nodes, approves the waiting ones one by one, and polls until all are up with an address.
func bareApproval(b *testing.B, client *metropolis.Client) []metropolis.NodeStatus {
	for {
		nodes, err := client.Nodes(b.Context(), "")
		check(b, err)
		if !slices.ContainsFunc(nodes, func(n metropolis.NodeStatus) bool { return len(n.Endpoints) == 0 }) {
			return nodes
		}
		for _, node := range nodes {
			if node.State == entities.NodeNew {
				check(b, client.Approve(b.Context(), node.Node))
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// onFleet is the trial of some work on a new fleet. prepare returns the work.
func onFleet(nodes int, l leader, prepare func(*testing.B, waitingFleet) func() cost) trial {
	return func(b *testing.B) cost {
		f := newWaitingFleet(b, nodes)
		defer func() { _ = f.Close() }()
		l.pace(f.Sandbox)
		return f.finish(b, prepare(b, f))
	}
}

func inBareLoops(b *testing.B, f waitingFleet) func() cost {
	return func() cost { return timed(func() { bareFleet(b, f) }) }
}

func (l language) inOneUpdate(b *testing.B, f waitingFleet) func() cost {
	s := f.stack(b, l)
	return func() cost { return up(b, s) }
}

func BenchmarkFleet(b *testing.B) {
	const work = "Approve, give roles to, label and name"
	for _, l := range languages {
		b.Run(l.name, func(b *testing.B) {
			against := func(nodes int, leader leader, rounds int) cost {
				c := medians(b, rounds, l.emptyStack, onFleet(nodes, leader, inBareLoops), onFleet(nodes, leader, l.inOneUpdate))
				compare(b, fmt.Sprintf("%s %d nodes on %s, %s, against an empty stack plus bare loops", work, nodes, leader.name, l.name), c[2], c[0].plus(c[1]), 1.25)
				return c[2]
			}
			against(10, instantLeader, 5)
			against(1000, realLeader, 1)
			tenth := against(1000, instantLeader, 5)
			whole := medians(b, 1, onFleet(10_000, instantLeader, l.inOneUpdate))[0]
			compare(b, fmt.Sprintf("%s 10000 nodes, %s, against 1000", work, l.name), whole, tenth, tenfoldGoal)
		})
	}
}

func BenchmarkUnchangedFleet(b *testing.B) {
	for _, l := range languages {
		b.Run(l.name, func(b *testing.B) {
			of := func(nodes int) trial {
				f := newWaitingFleet(b, nodes)
				return unchanged(b, f.Sandbox, f.stack(b, l))
			}
			c := medians(b, 3, of(1000), of(10_000))
			compare(b, "No change, 10000 nodes, "+l.name+", against 1000", c[1], c[0], tenfoldGoal)
		})
	}
}
