package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/sandbox"
)

// run runs a command, which must succeed.
func run(b *testing.B, command *exec.Cmd) (c cost) {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	peaks, ended := peaks{}, make(chan error)
	var err error
	c = timed(func() {
		check(b, command.Start())
		go func() { ended <- command.Wait() }()
		for tick := time.Tick(20 * time.Millisecond); ; peaks.sample(command.Process.Pid) {
			select {
			case err = <-ended:
				return
			case <-tick:
			}
		}
	})
	if err != nil {
		b.Fatalf("%s: %v\n%s", command, err, &output)
	}
	c.mebibytes = peaks.mebibytes()
	return c
}

// peaks holds the most memory that each process has had, in KiB. Only Linux tells.
type peaks map[int]int

var (
	highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+)`)
	notOurs       = []string{"pulumi", "pulumi-language-go", "pulumi-language-yaml", "go"}
)

// sample looks at a process and all below it.
func (p peaks) sample(pid int) {
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := highWaterMark.FindSubmatch(status); found != nil && !slices.Contains(notOurs, filepath.Base(program)) {
		p[pid], _ = strconv.Atoi(string(found[1]))
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for _, child := range strings.Fields(string(children)) {
			pid, _ := strconv.Atoi(child)
			p.sample(pid)
		}
	}
}

func (p peaks) mebibytes() (sum int) {
	for _, peak := range p {
		sum += peak
	}
	return sum / 1024
}

// counted adds to the cost of some work the calls that it made to a sandbox and its DNS server.
func counted(box *sandbox.Sandbox, work func() cost) cost {
	box.ResetCalls()
	before, c := box.DNS().Requests(), work()
	c.calls = box.DNS().Requests() - before
	for _, calls := range box.Calls() {
		c.calls += calls
	}
	return c
}
