package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

// BenchmarkRollingUpdate times a whole `pulumi up` on machines that are ten times as fast as real ones.
func BenchmarkRollingUpdate(b *testing.B) {
	timing := sandbox.RealTiming()
	for _, step := range []*time.Duration{&timing.Report, &timing.Election, &timing.Staging, &timing.Shutdown, &timing.Reboot} {
		*step /= 10
	}
	box := stacktest.Sandbox(b, sandbox.Options{Controllers: 3, Workers: 97, Timing: timing})
	ours := up(b, graphStack(b, graphOf(workload.Pools(0))+fmt.Sprintf(`  os:
    type: metropolis.os-update
    args: {image: "%s/node:0.2.0@sha256:%064d", version: 0.2.0, maxUnavailable: 5}
    inputs: {cluster: prod.cluster, nodes: prod.nodes}
`, sandbox.TrialRegistry, 0), box.Env()...))
	if restarts := box.Calls()["Reboot"]; restarts != 100 {
		b.Fatalf("%d nodes restarted", restarts)
	}
	const waves = 1 + 20 + 3 // the canary, 96 workers in fives, and each member
	compare(b, "Update 100 nodes in 24 waves, against the waves' own reboot time", ours, cost{time: waves * (timing.Shutdown + timing.Reboot + timing.Report)}, 1.15)
}

func BenchmarkRolesAndLabels(b *testing.B) {
	distant := func() (*sandbox.Sandbox, []string) {
		box := stacktest.Sandbox(b, sandbox.Options{})
		ids, err := box.AddMachines(slices.Repeat([]sandbox.Machine{{Up: true, Labels: workload.Rack(0)}}, 1000)...)
		check(b, err)
		box.SetLatency(20 * time.Millisecond)
		return box, ids
	}
	box, ids := distant()
	client := dial(b, box)
	serial := timed(func() {
		for _, id := range ids {
			check(b, client.SetRoles(b.Context(), id, map[entities.Role]bool{entities.KubernetesWorker: true}))
			check(b, client.SetLabels(b.Context(), id, workload.PoolLabels, nil))
		}
	})
	ours := medians(b, 3, func(b *testing.B) cost {
		box, _ := distant()
		defer func() { _ = box.Close() }()
		took := counted(box, func() cost { return up(b, inGraph.stack(b, workload.Pools(1), box.Env()...)) })
		if writes := len(box.Writes()); writes != 2000 {
			b.Fatalf("%d writes", writes)
		}
		return took
	})
	compare(b, "Roles and labels for 1000 nodes at 20 ms, against serial calls", ours[0], serial, 0.25)
}

func BenchmarkNodeListReads(b *testing.B) {
	reads := func(racks, nodesPerRack int) int {
		options := sandbox.Options{Controllers: 3}
		for rack := range racks {
			options.Machines = append(options.Machines, slices.Repeat([]sandbox.Machine{{Up: true, Labels: workload.Rack(rack)}}, nodesPerRack)...)
		}
		box := stacktest.Sandbox(b, options)
		unchanged(b, box, inGraph.stack(b, workload.Pools(racks), box.Env()...))(b)
		return box.Calls()["GetNodes"]
	}
	compareCounts(b, "Node-list reads with nothing to change: 2000 nodes in 20 pools, against 10 in one", reads(20, 100), reads(1, 10), 1)
}
