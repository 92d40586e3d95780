package bench_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

var unitCounts = []int{5, 100, 1000}

func BenchmarkUnchangedQuickstart(b *testing.B) {
	box := stacktest.Sandbox(b, sandbox.Options{Workers: 2, Pending: 3, Seed: *seed})
	c := medians(b, 9, unchanged(b, box, inGraph.idleStack(b, 0)), unchanged(b, box, graphStack(b, stacktest.Example(b, "quickstart"), box.Env()...)))
	compare(b, "No change, the quickstart, against an empty stack", c[1], c[0], 1.5)
}

// mixed returns a workload of so many units, and a cluster with three nodes in each of its racks.
func mixed(b *testing.B, count int) (*sandbox.Sandbox, []workload.Unit) {
	box := stacktest.Sandbox(b, sandbox.Options{Seed: *seed})
	units, racks := workload.Mixed(seeded(), zoneOf(box), count)
	for rack := range racks {
		_, err := box.AddMachines(slices.Repeat([]sandbox.Machine{{Up: true, Labels: workload.Rack(rack)}}, 3)...)
		check(b, err)
	}
	return box, units
}

func BenchmarkUnchangedUnits(b *testing.B) {
	for _, l := range languages {
		for _, count := range unitCounts {
			b.Run(fmt.Sprint(l.name, "/", count), func(b *testing.B) {
				box, units := mixed(b, count)
				c := medians(b, 3, unchanged(b, box, l.idleStack(b, count)), unchanged(b, box, l.stack(b, units, box.Env()...)))
				compare(b, fmt.Sprintf("No change, %d units, %s, against as many do-nothing resources", count, l.name), c[1], c[0], 1.3)
			})
		}
	}
}
