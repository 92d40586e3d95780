package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

var nodeCounts = []int{10, 1000, 10_000}

func metrostate(b *testing.B, s *stacktest.Stack, args ...string) *exec.Cmd {
	s.Setenv("PATH=" + filepath.Dir(testenv.Program(b, "pulumi", "run `make tools`")) + string(os.PathListSeparator) + os.Getenv("PATH"))
	return s.Command(filepath.Join(stacktest.Bin(b), "metrostate"), args...)
}

// compareSizes runs some work at three sizes. The largest is ten times the second.
func compareSizes(b *testing.B, work string, sizes []int, rounds int, at func(size int) trial) {
	c := medians(b, rounds, at(sizes[0]), at(sizes[1]), at(sizes[2]))
	compare(b, fmt.Sprintf(work+", against %d", sizes[1], sizes[0]), c[1], c[0], noGoal)
	compare(b, fmt.Sprintf(work+", against %d", sizes[2], sizes[1]), c[2], c[1], tenfoldGoal)
}

func BenchmarkValidate(b *testing.B) {
	compareSizes(b, "`validate`, %d units", unitCounts, 9, func(count int) trial {
		box, units := mixed(b, count)
		s := inGraph.stack(b, units, box.Env()...)
		return func(b *testing.B) cost { return run(b, metrostate(b, s, "validate")) }
	})
}

func BenchmarkPlan(b *testing.B) {
	compareSizes(b, "`plan` with no change, %d units", unitCounts, 1, func(count int) trial {
		box, units := mixed(b, count)
		s := deployed(b, inGraph.stack(b, units, box.Env()...))
		return func(b *testing.B) cost { return counted(box, func() cost { return run(b, metrostate(b, s, "plan")) }) }
	})
	compareSizes(b, "`plan` to approve, give roles to, label and name %d nodes", nodeCounts, 1, func(nodes int) trial {
		f := newWaitingFleet(b, nodes)
		s := f.stack(b, inGraph)
		return func(b *testing.B) cost {
			return counted(f.Sandbox, func() cost { return run(b, metrostate(b, s, "plan")) })
		}
	})
}

func BenchmarkStatusAndImport(b *testing.B) {
	for _, command := range []string{"status", "import"} {
		compareSizes(b, "`"+command+"`, %d nodes", nodeCounts, 3, func(nodes int) trial {
			box := stacktest.Sandbox(b, sandbox.Options{Workers: nodes, Seed: *seed})
			s := stacktest.New(b, box.Env()...)
			return func(b *testing.B) cost { return counted(box, func() cost { return run(b, metrostate(b, s, command)) }) }
		})
	}
}
