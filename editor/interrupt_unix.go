//go:build unix

package editor

import (
	"os"
	"os/exec"
	"syscall"
)

// makeInterruptible keeps a command from the terminal's Ctrl-C: with ours that would be two, on which Pulumi stops at once.
func makeInterruptible(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
}
