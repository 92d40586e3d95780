package bench_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/sandbox"
)

// A leader is how long a cluster takes over a write to a node.
type leader struct {
	name  string
	write time.Duration
}

var (
	instantLeader = leader{"a leader that takes no time", 0}
	// A real control plane takes one write at a time, and was measured at 1.4 to 4.4 s for a thousand.
	realLeader = leader{"a leader as slow as a real one", 1400 * time.Microsecond}
)

func (l leader) pace(box *sandbox.Sandbox) {
	var lock sync.Mutex
	box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if l.write > 0 && slices.Contains([]string{"ApproveNode", "UpdateNodeRoles", "UpdateNodeLabels"}, call.Method) {
			lock.Lock()
			defer lock.Unlock()
			time.Sleep(l.write)
		}
		return nil
	}})
}

func BenchmarkApproval(b *testing.B) {
	for _, leader := range []leader{instantLeader, realLeader} {
		against := func(prepare func(waitingFleet) func() cost) trial {
			return func(b *testing.B) cost {
				f := newWaitingFleet(b, 1000)
				defer func() { _ = f.Close() }()
				leader.pace(f.Sandbox)
				return counted(f.Sandbox, prepare(f))
			}
		}
		c := medians(b, 5, inGraph.emptyStack,
			against(func(f waitingFleet) func() cost {
				return func() cost { return timed(func() { bareApproval(b, dial(b, f.Sandbox)) }) }
			}),
			against(func(f waitingFleet) func() cost {
				s := inGraph.stack(b, workload.Approval(f.PendingNodes()), f.env()...)
				return func() cost { return up(b, s) }
			}))
		c[1].time += c[1].time / 2
		compare(b, "Approve 1000 nodes on "+leader.name+", against an empty stack plus 1.5 times a bare loop", c[2], c[0].plus(c[1]), 1)
	}
}
