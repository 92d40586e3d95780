package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

const clusterGraph = "version: 1\nunits:\n  prod: {type: metropolis.existing-cluster}\n"

// BenchmarkRollingUpdate times a whole `pulumi up` on machines that are ten times as fast as real ones.
func BenchmarkRollingUpdate(b *testing.B) {
	timing := sandbox.RealTiming()
	for _, step := range []*time.Duration{&timing.Report, &timing.Election, &timing.Staging, &timing.Shutdown, &timing.Reboot} {
		*step /= 10
	}
	box := stacktest.Sandbox(b, sandbox.Options{Controllers: 3, Workers: 97, Timing: timing})
	ours := firstUp(b, clusterGraph+fmt.Sprintf(`  os:
    type: metropolis.os-update
    args: {image: "%s/node:0.2.0@sha256:%064d", version: 0.2.0, maxUnavailable: 5}
    inputs: {cluster: prod.cluster, nodes: prod.nodes}
`, sandbox.TrialRegistry, 0), box.Env()...)
	if restarts := box.Calls()["Reboot"]; restarts != 100 {
		b.Fatalf("%d nodes restarted", restarts)
	}
	const waves = 1 + 20 + 3 // the canary, 96 workers in fives, and each member
	compare(b, "Update 100 nodes in 24 waves, against the waves' own reboot time", ours, waves*(timing.Shutdown+timing.Reboot+timing.Report), 1.15)
}

func BenchmarkRolesAndLabels(b *testing.B) {
	distant := func() (*sandbox.Sandbox, []string) {
		box := stacktest.Sandbox(b, sandbox.Options{})
		ids, err := box.AddMachines(slices.Repeat([]sandbox.Machine{{Up: true, Labels: map[string]string{"rack": "7"}}}, 1000)...)
		if err != nil {
			b.Fatal(err)
		}
		box.SetLatency(20 * time.Millisecond)
		return box, ids
	}
	box, ids := distant()
	client := dial(b, box)
	serial := timed(func() {
		for _, id := range ids {
			if err := client.SetRoles(b.Context(), id, map[entities.Role]bool{entities.KubernetesWorker: true}); err != nil {
				b.Fatal(err)
			}
			if err := client.SetLabels(b.Context(), id, map[string]string{"zone": "a"}, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	ours := medians(b, 3, func(b *testing.B) time.Duration {
		box, _ := distant()
		defer func() { _ = box.Close() }()
		took := firstUp(b, clusterGraph+poolOfRack(7), box.Env()...)
		if writes := len(box.Writes()); writes != 2000 {
			b.Fatalf("%d writes", writes)
		}
		return took
	})
	compare(b, "Roles and labels for 1,000 nodes at 20 ms, against serial calls", ours[0], serial, 0.25)
}

func poolOfRack(rack int) string {
	return fmt.Sprintf(`  rack-%[1]d: {type: metropolis.node-selector, args: {labels: {rack: "%[1]d"}}, inputs: {cluster: prod.cluster}}
  pool-%[1]d:
    type: metropolis.node-pool
    args: {roles: [KubernetesWorker], labels: {zone: a}}
    inputs: {cluster: prod.cluster, nodes: rack-%[1]d.nodes}
`, rack)
}

func BenchmarkNodeListReads(b *testing.B) {
	reads := func(racks, nodesPerRack int) int {
		options, graph := sandbox.Options{Controllers: 3}, clusterGraph
		for rack := range racks {
			machine := sandbox.Machine{Up: true, Labels: map[string]string{"rack": fmt.Sprint(rack)}}
			options.Machines, graph = append(options.Machines, slices.Repeat([]sandbox.Machine{machine}, nodesPerRack)...), graph+poolOfRack(rack)
		}
		box := stacktest.Sandbox(b, options)
		s := stacktest.New(b, box.Env()...)
		s.Graph(graph)
		s.Up()
		box.ResetCalls()
		s.Up()
		return box.Calls()["GetNodes"]
	}
	large, small, verdict := reads(20, 100), reads(1, 10), "met"
	if large != small {
		verdict = "MISSED"
	}
	fmt.Printf("| Node-list reads with nothing to change: 2,000 nodes in 20 pools, against 10 in one | %d | %d | %.2f | the same: %s |\n",
		large, small, float64(large)/float64(small), verdict)
	b.ReportMetric(0, "ns/op")
}
