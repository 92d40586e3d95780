package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

func BenchmarkSilentAddresses(b *testing.B) {
	box := stacktest.Sandbox(b, sandbox.Options{Controllers: 5})
	addresses := box.Endpoints()
	for _, node := range box.Nodes() {
		if slices.Contains(addresses[3:], node.Address) {
			check(b, box.Silence(node.ID))
		}
	}
	firstCall := func(endpoints ...string) trial {
		return func(b *testing.B) cost {
			return timed(func() {
				_, err := dial(b, box, endpoints...).Nodes(b.Context(), "")
				check(b, err)
			})
		}
	}
	c := medians(b, 9, firstCall(addresses[:3]...), firstCall(addresses[3], addresses[4], addresses[1]))
	compare(b, "The first call with two silent addresses listed first, against healthy ones plus 0.3 s", c[1], c[0].plus(cost{time: 300 * time.Millisecond}), 1)
}

// BenchmarkFrozenLeader times a call that is sent to a leader just after it has stopped answering, without a goodbye.
func BenchmarkFrozenLeader(b *testing.B) {
	successors := map[cost]cost{}
	c := medians(b, 5, func(b *testing.B) cost {
		box := stacktest.Sandbox(b, sandbox.Options{Timing: sandbox.Timing{Election: time.Second}})
		defer func() { _ = box.Close() }()
		client, frozen := dial(b, box), box.Leader()
		_, err := client.Nodes(b.Context(), "")
		check(b, err)
		check(b, box.Silence(frozen))
		elected := make(chan cost)
		go func() {
			elected <- timed(func() {
				for box.Leader() == "" || box.Leader() == frozen {
					time.Sleep(time.Millisecond)
				}
			})
		}()
		answered := timed(func() { _, err = client.Nodes(b.Context(), "") })
		successors[answered] = <-elected
		check(b, err)
		return answered
	})
	compare(b, "A call to a leader that has frozen, against the moment its successor serves plus 1 s", c[0], successors[c[0]].plus(cost{time: time.Second}), 1)
}
