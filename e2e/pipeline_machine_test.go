//go:build unix

package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A workstation runs shell scripts in a folder outside the checkout, with no terminal, no HOME and an empty Pulumi home.
type workstation struct {
	t         *testing.T
	dir, home string
	env       []string
}

// newWorkstation has the folder bin, and then Pulumi, on its PATH.
func newWorkstation(t *testing.T, bin string, env ...string) *workstation {
	w := &workstation{t: t, dir: t.TempDir(), home: filepath.Join(t.TempDir(), "pulumi")}
	w.env = append([]string{
		pathWithPulumi(t, bin), "PULUMI_HOME=" + w.home, "TMPDIR=" + os.TempDir(),
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_DISABLE_REGISTRY_RESOLVE=true",
	}, env...)
	return w
}

func (w *workstation) shell(script string, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.t.Context(), 20*time.Minute)
	w.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir, command.Env, command.WaitDelay = w.dir, slices.Concat(w.env, env), 5*time.Second
	return command
}

// run runs a script that must succeed and print each of the texts.
func (w *workstation) run(script string, texts ...string) string {
	w.t.Helper()
	return runExpecting(w.t, w.shell(script), 0, texts...)
}

// runUntil runs a script whose last command goes on until it is interrupted. Once that has printed a text, it calls
// each of meanwhile with the output so far, and presses Ctrl-C.
func (w *workstation) runUntil(script, text string, meanwhile ...func(output string)) {
	w.t.Helper()
	log, err := os.Create(filepath.Join(w.t.TempDir(), "log"))
	must(w.t, err)
	defer func() { _ = log.Close() }()
	command := w.shell(script)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must(w.t, command.Start())
	var ended error
	done := make(chan struct{})
	go func() {
		ended = command.Wait()
		close(done)
	}()
	defer func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGINT)
		<-done
	}()
	for !strings.Contains(readTextFile(w.t, log.Name()), text) {
		select {
		case <-done:
			w.t.Fatalf("%s\nshould have printed %q and gone on, and ended with %v:\n%s", script, text, ended, readTextFile(w.t, log.Name()))
		case <-time.After(50 * time.Millisecond):
		}
	}
	for _, f := range meanwhile {
		f(readTextFile(w.t, log.Name()))
	}
}
