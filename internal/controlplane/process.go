package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const (
	loopback = "127.0.0.1"

	startTimeout = 3 * time.Minute // seconds are enough, but for an overloaded machine
	pollInterval = 100 * time.Millisecond
	// startAttempts allows for another process taking a port between its choice and its use.
	startAttempts = 3
	logTailLines  = 25
)

// Process is a program that runs until it is killed or its test ends.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Spawn starts the program at path as the control plane's own are started: in its folder,
// with an empty environment, to end with tb. If tb fails, the end of the output is logged.
func (cp *ControlPlane) Spawn(tb testing.TB, path string, args ...string) *Process {
	tb.Helper()
	name := filepath.Base(path)
	log, err := os.CreateTemp(cp.dir, name+"-*.log")
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor

	p := &Process{cmd: exec.CommandContext(context.Background(), path, args...), log: log.Name(), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = cp.dir, []string{}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	dieWithParent(p.cmd)
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // Succeeds has the status
		}
	}()
	if err := <-started; err != nil {
		tb.Fatalf("starting %s: %v", name, err)
	}
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			tb.Logf("the output of %s ends:\n%s", name, p.tail())
		}
	})
	return p
}

// Kill ends the process at once, with no chance to clean up, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// Succeeds waits for the process to end by itself, and reports whether its status was 0.
func (p *Process) Succeeds() bool {
	<-p.exited
	return p.cmd.ProcessState.Success()
}

// Output returns all that the process has printed.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(out)
}

func (p *Process) tail() string {
	lines := strings.Split(strings.TrimSpace(p.Output()), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}

// ports are free on loopback. Only etcd needs the second.
type ports struct{ main, peer int }

// launch says how to start a server, and which URLs answer 200 once it is ready.
type launch struct {
	args  []string
	ready []string
	token string
}

var errExited = errors.New("it exited")

// run starts a server on free ports, and waits until it is ready.
func (cp *ControlPlane) run(tb testing.TB, program string, describe func(ports) launch) ports {
	tb.Helper()
	path := locate(tb, program)
	for attempt := 1; ; attempt++ {
		chosen, err := freePorts(tb.Context())
		if err != nil {
			tb.Fatalf("finding a port for %s: %v", program, err)
		}
		l := describe(chosen)
		p := cp.Spawn(tb, path, l.args...)
		err = cp.awaitReady(tb.Context(), p, l)
		if err == nil {
			return chosen
		}
		lostPort := errors.Is(err, errExited) && strings.Contains(p.Output(), "address already in use")
		if !lostPort || attempt == startAttempts {
			tb.Fatalf("%s did not become ready: %v", program, err)
		}
	}
}

func (cp *ControlPlane) awaitReady(ctx context.Context, p *Process, l launch) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, url := range l.ready {
		probe := Client{server: url, token: l.token, http: cp.http}
		for {
			err := probe.Do(ctx, http.MethodGet, "", nil, nil)
			if err == nil {
				break
			}
			select {
			case <-p.exited:
				return errExited
			case <-ctx.Done():
				return err
			case <-time.After(pollInterval):
			}
		}
	}
	return nil
}

// FreePort returns one on loopback.
func FreePort(tb testing.TB) int {
	tb.Helper()
	free, err := freePorts(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return free.main
}

func freePorts(ctx context.Context) (ports, error) {
	var p ports
	for _, port := range []*int{&p.main, &p.peer} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
		if err != nil {
			return ports{}, err
		}
		defer func() { _ = listener.Close() }() // held until both are chosen, so that they differ
		if addr, ok := listener.Addr().(*net.TCPAddr); ok {
			*port = addr.Port
		}
	}
	return p, nil
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://%s:%d", scheme, loopback, port)
}
