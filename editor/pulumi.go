package editor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/metrostate-io/metrostate/graph/plan"
)

// A cli starts Pulumi for the Automation API. The editor goes around that API in four places:
//   - Its own runner kills Pulumi 10 s after the interrupt, which may be before the state is saved and the lock is free.
//   - SetConfig puts a secret on the command line, which other users of the machine can read.
//   - Export always decrypts the state's secrets.
//   - Opening or creating a stack selects it, and so would point the user's terminal at another.
type cli struct{ auto.PulumiCommand }

// Run interrupts Pulumi once when the context ends, and waits for it.
func (cli) Run(ctx context.Context, dir string, stdin io.Reader, _, _ []io.Writer, env []string, args ...string) (string, string, int, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "pulumi", append([]string{"--non-interactive", "--color=never"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, stdin, &stdout, &stderr
	cmd.Env = append(append(cmd.Environ(), env...), "PULUMI_SKIP_UPDATE_CHECK=true")
	makeInterruptible(cmd)
	err := cmd.Run()
	if err != nil {
		err = failure(plan.Explain(err, stderr.String()))
	}
	return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), err
}

// A failure says why a command failed, and is fit for the page.
type failure string

func (f failure) Error() string { return string(f) }

// brief drops what the Automation API wraps around a failure: all the command's output, which may hold secrets.
func brief(err error) error {
	if f, ok := errors.AsType[failure](err); ok {
		return f
	}
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

// unselecting is a workspace that leaves the selected stack alone. Each command names its own.
type unselecting struct{ auto.Workspace }

func (unselecting) SelectStack(context.Context, string) error { return nil }

func (p *project) workspace(ctx context.Context) (auto.Workspace, error) {
	if p.installed.Load() == nil {
		found, err := auto.NewPulumiCommand(nil)
		if errors.Is(err, exec.ErrNotFound) {
			return nil, errors.New("pulumi is not on PATH; install it to preview and deploy")
		} else if err != nil {
			return nil, err
		}
		p.installed.Store(&cli{found})
	}
	w, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(p.dir), auto.Pulumi(p.installed.Load()))
	return unselecting{w}, err
}

func (p *project) stack(ctx context.Context, name stackName) (auto.Stack, error) {
	w, err := p.workspace(ctx)
	if err = cmp.Or(name.check(), err); err != nil {
		return auto.Stack{}, err
	}
	return auto.SelectStack(ctx, string(name), w)
}

// pulumi runs a command directly, and returns what it printed.
func (p *project) pulumi(ctx context.Context, input string, args ...string) (string, error) {
	output, _, _, err := cli{}.Run(ctx, p.dir, strings.NewReader(input), nil, nil, nil, args...)
	return output, err
}

// operate runs an operation, and has passed on all its events when it returns.
func (p *project) operate(cancelled context.Context, k kind, name stackName, each func(apitype.EngineEvent)) error {
	// After the summary the Automation API only reads the outcome, and a cancel must not turn that into a failure.
	ctx, interrupt := context.WithCancel(context.WithoutCancel(cancelled))
	defer interrupt()
	ignoreCancel := context.AfterFunc(cancelled, interrupt)
	s, err := p.stack(ctx, name)
	if err != nil {
		return err
	}
	// The stream stays open if Pulumi fails before it connects.
	stream, ended := make(chan events.EngineEvent), make(chan nothing)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer close(ended)
	reading.Go(func() {
		for open := true; open; {
			var event events.EngineEvent
			select {
			case event, open = <-stream:
				if event.SummaryEvent != nil {
					ignoreCancel()
				}
				each(event.EngineEvent)
			case <-ended:
				return
			}
		}
	})
	switch k {
	case preview:
		_, err = s.Preview(ctx, optpreview.EventStreams(stream))
	case up:
		_, err = s.Up(ctx, optup.EventStreams(stream), optup.ShowSecrets(false))
	case refresh:
		_, err = s.Refresh(ctx, optrefresh.EventStreams(stream), optrefresh.ShowSecrets(false))
	case destroy:
		_, err = s.Destroy(ctx, optdestroy.EventStreams(stream), optdestroy.ShowSecrets(false))
	}
	return brief(err)
}
