//go:build unix

package e2e_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

// startWaitingUp starts an update, and returns once it says that it waits for a node. finish gives its exit status.
func startWaitingUp(t *testing.T, command *exec.Cmd) (finish func() int) {
	t.Helper()
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := command.StdoutPipe()
	must(t, err)
	command.Stderr = command.Stdout
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	var seen strings.Builder
	for lines := bufio.NewReader(output); !strings.Contains(seen.String(), "nodes are up"); {
		line, err := lines.ReadString('\n')
		if seen.WriteString(line); err != nil {
			t.Fatalf("the update did not wait for a node: %v\n%s", err, &seen)
		}
	}
	return func() int {
		_, _ = io.Copy(io.Discard, output)
		_ = command.Wait() // The status says it all.
		return command.ProcessState.ExitCode()
	}
}

func TestAnUpdateThatLeavesWorkUndoneFails(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	key, late := sandbox.NewKey()
	q.Setenv("SANDBOX_PENDING_NODES=" + q.box.PendingNodes()[0] + "," + late)
	type export struct {
		Deployment struct {
			Pending   []struct{ Type string } `json:"pending_operations"`
			Resources []struct {
				Type       string
				InitErrors []string
			}
		}
	}

	// A terminal interrupts the whole group, and a CI runner Pulumi alone. The approval would wait ten minutes.
	for _, group := range []bool{true, false} {
		command := q.Pulumi("up", "--skip-preview")
		finish := startWaitingUp(t, command)
		must(t, q.box.AwaitNode(t.Context(), q.box.PendingNodes()[0], func(n sandbox.Node) bool { return n.ReportedAddress != "" }))
		start := time.Now()
		if group {
			must(t, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
		} else {
			must(t, command.Process.Signal(os.Interrupt))
		}
		if status := finish(); status <= 0 || time.Since(start) > time.Minute {
			t.Fatalf("the interrupted update ended with status %d after %v", status, time.Since(start))
		}
		state, unfinished := stacktest.JSON[export](q.Stack, "stack", "export").Deployment, []string{}
		for _, r := range state.Resources {
			if len(r.InitErrors) > 0 {
				unfinished = append(unfinished, r.Type)
			}
		}
		expectEqual(t, "the operations left pending", len(state.Pending), 0)
		expectEqual(t, "what the state has as unfinished", unfinished, []string{"metrostate:metropolis:Approval"})
	}

	q.edit("      nodeIds:", "      timeout: 1s\n      nodeIds:")
	q.Fail("up", "--skip-preview", "--continue-on-error").Has(late)
	q.Fail("up", "--skip-preview").Has(late)

	_, err := q.box.AddMachines(sandbox.Machine{Key: key})
	must(t, err)
	q.edit()
	q.box.DNS().RefuseWrites(true)
	q.Fail("up", "--skip-preview")
	runExpecting(t, planCommand(t, q.Stack), 2, "publish "+nodesName)

	q.box.DNS().RefuseWrites(false)
	q.Up()
	expectEqual(t, "the late node", stateOf(q.box, late), "UP")
	q.expectAllNodesInDNS()
}
