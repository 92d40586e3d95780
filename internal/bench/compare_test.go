package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// A trial does its set-up, and returns the time of the work alone.
type trial func(b *testing.B) time.Duration

// timed returns how long f takes.
func timed(f func()) time.Duration {
	started := time.Now()
	f()
	return time.Since(started)
}

// medians runs the trials in turn, round after round so that a slow spell of the machine falls on all alike,
// and returns the median of each.
func medians(b *testing.B, rounds int, trials ...trial) []time.Duration {
	times := make([][]time.Duration, len(trials))
	for range rounds {
		for i, run := range trials {
			times[i] = append(times[i], run(b))
		}
	}
	result := make([]time.Duration, len(trials))
	for i := range times {
		slices.Sort(times[i])
		result[i] = times[i][rounds/2]
	}
	return result
}

// compare prints a time beside its baseline, and whether their ratio is at most the goal. A missed goal fails nothing.
func compare(b *testing.B, work string, ours, baseline time.Duration, goal float64) {
	ratio := float64(ours) / float64(baseline)
	verdict := "met"
	if ratio > goal {
		verdict = "MISSED"
	}
	fmt.Printf("| %s | %.3f s | %.3f s | %.2f | at most %.2f: %s |\n", work, ours.Seconds(), baseline.Seconds(), ratio, goal, verdict)
	b.ReportMetric(0, "ns/op")
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
