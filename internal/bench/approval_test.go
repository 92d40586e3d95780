package bench_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/sandbox"
)

const emptyGraph = "version: 1\nunits: {}\n"

// firstUp times the first update of a new stack.
func firstUp(b *testing.B, graph string, env ...string) time.Duration {
	s := stacktest.New(b, env...)
	s.Graph(graph)
	return timed(func() { s.Up() })
}

func emptyStack(b *testing.B) time.Duration { return firstUp(b, emptyGraph) }

// dial connects to a sandbox as a plain Go program would.
func dial(b *testing.B, box *sandbox.Sandbox) *metropolis.Client {
	client, err := metropolis.Connect(b.Context(), entities.MetropolisConnection{Endpoints: box.Endpoints(), Proxy: box.Proxy(), ConfigDir: box.ConfigDir()}, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(client.Close)
	return client
}

// bareApproval lists the nodes, approves the waiting ones one by one, and polls until all are up with an address.
func bareApproval(b *testing.B, client *metropolis.Client) []metropolis.NodeStatus {
	for {
		nodes, err := client.Nodes(b.Context(), "")
		if err != nil {
			b.Fatal(err)
		}
		if !slices.ContainsFunc(nodes, func(n metropolis.NodeStatus) bool { return len(n.Endpoints) == 0 }) {
			return nodes
		}
		for _, node := range nodes {
			if node.State == entities.NodeNew {
				if err := client.Approve(b.Context(), node.Node); err != nil {
					b.Fatal(err)
				}
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

const approvalGraph = `version: 1
units:
  prod:
    type: metropolis.existing-cluster
  rack:
    type: metropolis.node-approval
    args:
      nodeIds: ${env:SANDBOX_PENDING_NODES}
    inputs:
      cluster: prod.cluster
`

// asSlowAsEtcd makes a sandbox take approvals one at a time, at a pace in the range measured on a real control plane:
// 1.4 to 4.4 s for a thousand.
func asSlowAsEtcd(box *sandbox.Sandbox) {
	const pace = 1400 * time.Microsecond
	var leaderLock sync.Mutex
	box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method == "ApproveNode" {
			leaderLock.Lock()
			defer leaderLock.Unlock()
			time.Sleep(pace)
		}
		return nil
	}})
}

func BenchmarkApproval(b *testing.B) {
	for _, leader := range []struct {
		name    string
		prepare func(*sandbox.Sandbox)
	}{{"a leader that takes no time", func(*sandbox.Sandbox) {}}, {"a leader as slow as a real one", asSlowAsEtcd}} {
		against := func(work func(*testing.B, *sandbox.Sandbox) time.Duration) trial {
			return func(b *testing.B) time.Duration {
				box := stacktest.Sandbox(b, sandbox.Options{Pending: 1000})
				defer func() { _ = box.Close() }()
				leader.prepare(box)
				return work(b, box)
			}
		}
		t := medians(b, 7, emptyStack,
			against(func(b *testing.B, box *sandbox.Sandbox) time.Duration {
				return timed(func() { bareApproval(b, dial(b, box)) })
			}),
			against(func(b *testing.B, box *sandbox.Sandbox) time.Duration { return firstUp(b, approvalGraph, box.Env()...) }))
		compare(b, "Approve 1,000 nodes on "+leader.name+", against an empty stack plus 1.5 times a bare loop", t[2], t[0]+t[1]*3/2, 1)
	}
}
