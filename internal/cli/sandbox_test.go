//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSandboxExitsAsItsCommandDoes(t *testing.T) {
	temporary := t.TempDir()
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"--", "sh", "-c", `"$METROSTATE" status`}, 0, "Nodes: 5 up, 3 waiting for approval."},
		{[]string{"--controllers=1", "--workers=0", "--pending=0", "sh", "-c", `"$METROSTATE" status`}, 0, "Nodes: 1 up."},
		{[]string{"--", "sh", "-c", "echo oops >&2; exit 7"}, 7, "oops"},
		{[]string{"--", "sh", "-c", "echo $TERM"}, 0, "vt100"},
		{[]string{"--", "sh", "-c", "kill -TERM $$"}, 143, ""},
		{[]string{"--", "no-such-program"}, 127, "no-such-program"},
	} {
		got := metrostate(t, []string{"TMPDIR=" + temporary, "TERM=vt100"}, append([]string{"sandbox"}, c.args...)...)
		if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.output) {
			t.Errorf("%v: want status %d and %q, got %+v", c.args, c.status, c.output, got)
		}
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

// startDetached runs the program away from any terminal, and returns its first lines and the rest of its output.
func startDetached(t *testing.T, cmd *exec.Cmd, lines int) (first string, rest io.Reader) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	reader := bufio.NewReader(stdout)
	for ; err == nil && lines > 0; lines-- {
		var line string
		line, err = reader.ReadString('\n')
		first += line
	}
	if err != nil {
		t.Fatalf("after %q: %v", first, err)
	}
	return first, reader
}

func stopWith(t *testing.T, cmd *exec.Cmd, s syscall.Signal, output io.Reader) (rest string, status int) {
	t.Helper()
	if err := cmd.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(output)
	if err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // The status says it all.
	return string(text), cmd.ProcessState.ExitCode()
}

func TestSandboxForwardsSignalsAndServesOn(t *testing.T) {
	const script = `trap '"$METROSTATE" status; exit 9' INT TERM; echo ready; i=0; while [ $((i+=1)) -lt 1000 ]; do sleep 0.1; done`
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		cmd := program(t, nil, "sandbox", "--", "sh", "-c", script)
		_, output := startDetached(t, cmd, 1)
		if rest, status := stopWith(t, cmd, s, output); status != 9 || !strings.Contains(rest, "Nodes: 5 up") {
			t.Errorf("after %v: status %d and %q", s, status, rest)
		}
	}
}

func TestSandboxServesUntilInterrupted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `it's $a "b"`)
	cmd := program(t, nil, "sandbox", "--dir", dir, "--pending", "1")
	exports, output := startDetached(t, cmd, 8)

	shell := exec.Command("sh", "-c", exports+`"$METROSTATE" status --state new`)
	shell.Env = cmd.Env
	waiting, err := shell.CombinedOutput()
	if err != nil || !strings.Contains(string(waiting), "Nodes: 1 waiting") {
		t.Errorf("with the exports, status gave %s: %v", waiting, err)
	}
	if rest, status := stopWith(t, cmd, syscall.SIGINT, output); status != 0 || rest != "" {
		t.Errorf("an interrupt gave status %d and %q", status, rest)
	}

	again := metrostate(t, nil, "sandbox", "--dir", dir, "--pending", "5", "--", "sh", "-c", `"$METROSTATE" status --state new`)
	if again.success(t) != string(waiting) || !strings.Contains(again.stderr, "apply only to a new one") {
		t.Errorf("the folder's cluster had\n%s\nand came back as %+v", waiting, again)
	}
}

func TestInterruptCancelsStatus(t *testing.T) {
	s := startSandbox(t)
	s.RemoveLeader()
	s.ResetCalls()
	cmd := program(t, s.Env(), "status")
	_, output := startDetached(t, cmd, 0)
	for deadline := time.Now().Add(time.Minute); len(s.Calls()) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if rest, status := stopWith(t, cmd, syscall.SIGINT, output); status != 130 || rest != "" {
		t.Errorf("an interrupt gave status %d and %q", status, rest)
	}
}
