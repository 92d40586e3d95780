package kubeserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

var errPortTaken = errors.New("address already in use")

// findPrograms maps each program needed to its path.
func findPrograms(opts Options) (map[string]string, error) {
	names := []string{etcd, apiServer}
	if opts.ControllerManager {
		names = append(names, controllerManager)
	}
	paths := map[string]string{}
	for _, name := range names {
		path, err := exec.LookPath(filepath.Join(opts.BinDir, name))
		if err != nil {
			path, err = exec.LookPath(name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not installed: the conda-forge packages kubernetes-server and etcd provide it: %w", name, err)
		}
		paths[name] = path
	}
	return paths, nil
}

type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (s *Server) run(program string, args ...string) error {
	p := &process{cmd: exec.Command(program, args...), log: s.path(filepath.Base(program) + ".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// An empty environment keeps out the user's ETCD_* and proxy settings.
	p.cmd.Env = []string{}
	endWithParent(p.cmd)
	started := make(chan error)
	go func() {
		// The parent that endWithParent watches is this thread, so it has to outlive the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		if started <- err; err == nil {
			_ = p.cmd.Wait() // failure reports the state.
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.processes = append(s.processes, p)
	return nil
}

// failure is nil while the process runs.
func (p *process) failure() error {
	select {
	case <-p.exited:
	default:
		return nil
	}
	log, _ := os.ReadFile(p.log)
	tail := strings.TrimSpace(string(log[max(0, len(log)-2000):]))
	if strings.Contains(tail, errPortTaken.Error()) {
		return fmt.Errorf("%s: %w", p.cmd.Path, errPortTaken)
	}
	return fmt.Errorf("%s stopped (%s); its log ends:\n%s", p.cmd.Path, p.cmd.ProcessState, tail)
}

// kill loses nothing, since etcd syncs before it acknowledges, whereas a graceful stop waits on open watches.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}
