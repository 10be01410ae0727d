package controlplane

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers the endings that run no cleanup: a panic, a timeout, a signal.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
