package kubeserver

import (
	"os/exec"
	"syscall"
)

// endWithParent has the kernel end the process if we die without Close. Its own process group keeps a Ctrl-C
// from reaching it while a wrapped command is still cleaning up.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
