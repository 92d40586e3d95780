package bench_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"
)

var seed = flag.Uint64("seed", rand.Uint64N(1e6)+1, "the seed of the generated inputs (default: a fresh one)")

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		fmt.Printf("Seed %d\n\n| Work, against its baseline | Ours | Baseline | Ratio | Goal | Memory | Calls |\n", *seed)
	}
	code := m.Run()
	_ = os.RemoveAll(programs.dir)
	os.Exit(code)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

// A cost is what some work took. Memory and calls are zero where they are not measured.
type cost struct {
	time time.Duration
	// mebibytes adds up the peaks of the processes that are not Pulumi's.
	mebibytes int
	// calls are the requests that the servers got.
	calls int
}

func (c cost) plus(other cost) cost {
	return cost{c.time + other.time, max(c.mebibytes, other.mebibytes), c.calls + other.calls}
}

// A trial does its set-up, and returns the cost of the work alone.
type trial func(b *testing.B) cost

// timed returns how long f takes.
func timed(f func()) cost {
	started := time.Now()
	f()
	return cost{time: time.Since(started)}
}

// medians runs the trials in turn, round after round so that a slow spell of the machine falls on all alike,
// and returns of each the run with the median time.
func medians(b *testing.B, rounds int, trials ...trial) []cost {
	runs := make([][]cost, len(trials))
	for range rounds {
		for i, run := range trials {
			runs[i] = append(runs[i], run(b))
		}
	}
	result := make([]cost, len(trials))
	for i := range runs {
		slices.SortFunc(runs[i], func(x, y cost) int { return cmp.Compare(x.time, y.time) })
		result[i] = runs[i][rounds/2]
	}
	return result
}

const (
	// noGoal is the goal of a row that only informs.
	noGoal = 0
	// tenfoldGoal bounds both the time and the memory of ten times the size.
	tenfoldGoal = 12
	// memoryLimit holds for every row, in MiB.
	memoryLimit = 500
)

// compare prints a cost beside its baseline, and whether the ratio of their times is at most the goal.
func compare(b *testing.B, work string, ours, baseline cost, goal float64) {
	seconds := func(c cost) string { return fmt.Sprintf("%.3f s", c.time.Seconds()) }
	pair := func(ours, baseline int, unit string) string {
		switch {
		case ours == 0:
			return ""
		case baseline == 0:
			return fmt.Sprint(ours, unit)
		}
		return fmt.Sprintf("%d%s (%d)", ours, unit, baseline)
	}
	memory := pair(ours.mebibytes, baseline.mebibytes, " MiB")
	if ours.mebibytes > memoryLimit || goal == tenfoldGoal && baseline.mebibytes > 0 && ours.mebibytes > tenfoldGoal*baseline.mebibytes {
		memory += ": **missed**"
	}
	row(b, work, seconds(ours), seconds(baseline), float64(ours.time)/float64(baseline.time), goal, memory, pair(ours.calls, baseline.calls, ""))
}

// compareCounts is [compare] for what is not a time.
func compareCounts(b *testing.B, work string, ours, baseline int, goal float64) {
	row(b, work, fmt.Sprint(ours), fmt.Sprint(baseline), float64(ours)/float64(baseline), goal, "", "")
}

// row prints a line of the table. A missed goal fails nothing.
func row(b *testing.B, work, ours, baseline string, ratio, goal float64, memory, calls string) {
	verdict := fmt.Sprintf("%g: met", goal)
	if goal == noGoal {
		verdict = ""
	} else if ratio > goal {
		verdict = fmt.Sprintf("%g: **missed**", goal)
	}
	fmt.Printf("| %s | %s | %s | %.2f | %s | %s | %s |\n", work, ours, baseline, ratio, verdict, memory, calls)
	b.ReportMetric(0, "ns/op")
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
