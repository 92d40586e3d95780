package bench_test

import (
"slices"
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

func BenchmarkApproval(b *testing.B) {
	waiting := sandbox.Options{Pending: 1000}
	t := medians(b, 7, emptyStack,
		func(b *testing.B) time.Duration {
			box := stacktest.Sandbox(b, waiting)
			defer func() { _ = box.Close() }()
			return timed(func() { bareApproval(b, dial(b, box)) })
		},
		func(b *testing.B) time.Duration {
			box := stacktest.Sandbox(b, waiting)
			defer func() { _ = box.Close() }()
			return firstUp(b, approvalGraph, box.Env()...)
		})
	compare(b, "Approve 1,000 nodes, against an empty stack plus 1.5 times a bare loop", t[2], t[0]+t[1]*3/2, 1)
}
