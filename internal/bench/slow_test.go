package bench_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

var slow = flag.Bool("slow", false, "also run the baselines that take minutes")

func skipUnlessSlow(b *testing.B) {
	if !*slow {
		b.Skip("run `make bench SLOW=true`")
	}
}

// BenchmarkStackPerUnit counts only the baseline's updates, and neither making its stacks nor passing their outputs on.
func BenchmarkStackPerUnit(b *testing.B) {
	skipUnlessSlow(b)
	const links = 30
	host := workload.Addresses(seeded(), 1)[0]
	inStacksOf := func(size int) trial {
		return func(b *testing.B) (c cost) {
			box, previous := stacktest.Sandbox(b, sandbox.Options{}), host
			for first := 1; first <= links; first += size {
				s := inGraph.stack(b, workload.Chain(zoneOf(box), previous, first, first+size-1), box.Env()...)
				c = c.plus(counted(box, func() cost { return up(b, s) }))
				previous = fmt.Sprintf("link-%d.%s", first+size-1, box.DNS().Zone())
			}
			if len(testenv.Lookup(b, box.DNS().Addr(), previous, "CNAME")) == 0 {
				b.Fatalf("%s is not published", previous)
			}
			return c
		}
	}
	c := medians(b, 3, inStacksOf(1), inStacksOf(links))
	compare(b, "A chain of 30 record sets, against a stack for each", c[1], c[0], 0.1)
}

// BenchmarkResourcePerNode leaves the naming out of the baseline.
func BenchmarkResourcePerNode(b *testing.B) {
	skipUnlessSlow(b)
	f := newWaitingFleet(b, 1000)
	s := stacktest.New(b, f.Env()...)
	s.InstallPlugin("resource", "pernode", "1.0.0", built(b, "pernode"))
	runGo(b, s, "pernode")
	baseline := counted(f.Sandbox, func() cost { return up(b, s) })
	if workers := len(f.Workers()); workers != f.nodes {
		b.Fatalf("%d nodes are workers", workers)
	}
	ours := medians(b, 3, onFleet(f.nodes, instantLeader, inGraph.inOneUpdate))[0]
	compare(b, "Approve, give roles to, label and name 1000 nodes, against a resource for each", ours, baseline, 0.1)
}

func BenchmarkStateSaves(b *testing.B) {
	skipUnlessSlow(b)
	box, units := mixed(b, 300)
	ours := counted(box, func() cost { return up(b, inGraph.stack(b, units, box.Env()...)) })
	compare(b, "The first update of 300 units, against as many do-nothing resources", ours, up(b, inGraph.idleStack(b, 300)), noGoal)
}
