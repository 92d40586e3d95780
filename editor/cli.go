package editor

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"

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

// pulumi runs a command directly, and returns what it printed.
func (p *project) pulumi(ctx context.Context, input string, args ...string) (string, error) {
	output, _, _, err := cli{}.Run(ctx, p.dir, strings.NewReader(input), nil, nil, nil, args...)
	return output, err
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
