package kubeserver

import (
	"os/exec"
	"syscall"
)

// endWithParent has the kernel end the process if we die without Close.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
