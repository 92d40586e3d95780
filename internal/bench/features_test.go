package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

// BenchmarkClusterUnits times the first update of the units that no workload has, on nodes that are up with no role.
func BenchmarkClusterUnits(b *testing.B) {
	for _, feature := range []struct {
		name, work string
		units      func(ids []string) string
		done       func(box *sandbox.Sandbox, nodes int) bool
	}{{
		"kubernetes", "Make %d nodes a Kubernetes cluster",
		func([]string) string {
			return `  masters: {type: metropolis.node-selector, args: {roles: ConsensusMember}, inputs: {cluster: prod.cluster}}
  workers: {type: metropolis.node-selector, args: {labels: {rack: "0"}}, inputs: {cluster: prod.cluster}}
  kubernetes: {type: metropolis.kubernetes, inputs: {cluster: prod.cluster, masters: masters.nodes, workers: workers.nodes}}
outputs: {cluster: kubernetes.k8sCluster}
`
		},
		func(box *sandbox.Sandbox, nodes int) bool { return len(box.Workers()) >= nodes-3 },
	}, {
		"removal", "Remove %d nodes",
		func(ids []string) string {
			return "  retired: {type: metropolis.node-removal, args: {skipDecommissioning: true, nodeIds: " + flow(ids) + "}, inputs: {cluster: prod.cluster}}\n"
		},
		func(box *sandbox.Sandbox, _ int) bool { return len(box.Nodes()) == 3 },
	}, {
		"join", "Make join parameters among %d nodes",
		func([]string) string {
			return "  join: {type: metropolis.join-parameters, inputs: {cluster: prod.cluster}}\noutputs: {parameters: join.parameters}\n"
		},
		func(box *sandbox.Sandbox, _ int) bool { return box.Calls()["GetRegisterTicket"] > 0 },
	}} {
		b.Run(feature.name, func(b *testing.B) {
			compareSizes(b, feature.work, nodeCounts, 1, func(nodes int) trial {
				return func(b *testing.B) cost {
					box := stacktest.Sandbox(b, sandbox.Options{Seed: *seed})
					defer func() { _ = box.Close() }()
					ids, err := box.AddMachines(slices.Repeat([]sandbox.Machine{{Up: true, Labels: workload.Rack(0)}}, nodes-3)...)
					check(b, err)
					s := graphStack(b, graphOf(workload.Pools(0))+feature.units(ids), box.Env()...)
					c := counted(box, func() cost { return up(b, s) })
					if !feature.done(box, nodes) {
						b.Fatal("the update left its work undone")
					}
					return c
				}
			})
		})
	}
}

// BenchmarkWorkloads runs against a real API server. No pod can start there, so the workloads have no replica.
func BenchmarkWorkloads(b *testing.B) {
	box := stacktest.Sandbox(b, sandbox.Options{Kubernetes: true, ControllerManager: true, Workers: 1})
	var first, again []cost
	for _, count := range []int{1, 10} {
		var graph strings.Builder
		for i := range count {
			fmt.Fprintf(&graph, "  app-%[1]d: {type: k8s.workload, args: {name: app-%[1]d-of-%d, image: bench.test/app:1, replicas: 0}, inputs: {k8sCluster: prod.k8sCluster}}\n", i, count)
		}
		s := graphStack(b, graphOf(workload.Pools(0))+graph.String(), box.Env()...)
		s.InstallPlugin("resource", "kubernetes", "4.32.0", testenv.Program(b, "pulumi-resource-kubernetes", "run `make tools`"))
		first, again = append(first, up(b, s)), append(again, up(b, s, "--expect-no-changes"))
	}
	compare(b, "Deploy 10 Kubernetes workloads, against 1", first[1], first[0], tenfoldGoal)
	compare(b, "No change, 10 Kubernetes workloads, against 1", again[1], again[0], tenfoldGoal)
}
