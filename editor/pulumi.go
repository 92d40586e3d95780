package editor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/metrostate-io/metrostate/graph/plan"
)

// command returns the Pulumi CLI, not yet started. When the context ends it is interrupted once and never killed,
// so that it saves its state and frees its lock.
func (p *project) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "pulumi", args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "PULUMI_SKIP_UPDATE_CHECK=true")
	makeInterruptible(cmd)
	return cmd
}

// pulumi runs a short command, and returns what it printed.
func (p *project) pulumi(ctx context.Context, input string, args ...string) ([]byte, error) {
	cmd := p.command(ctx, append([]string{"--non-interactive", "--color=never"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, errors.New(plan.Explain(err, string(exit.Stderr)))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("pulumi is not on PATH; install it to preview and deploy")
	}
	return output, err
}

// ask runs a command that prints JSON.
func ask[T any](ctx context.Context, p *project, args ...string) (answer T, err error) {
	output, err := p.pulumi(ctx, "", args...)
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	return answer, err
}

// A stackRequest names its stack in each command, so the stack that the user has selected in a terminal stays selected.
type stackRequest struct {
	Stack stackName `json:"stack"`
}

// A stackName cannot be mistaken for a flag.
type stackName string

var validStack = regexp.MustCompile(`^\w[\w./-]*$`)

func (s stackName) check() error {
	if !validStack.MatchString(string(s)) {
		return fmt.Errorf("%q is not a stack's name, which has letters, digits, -, _ and dots, and starts with a letter or a digit", s)
	}
	return nil
}

func (s stackName) flag() string { return "--stack=" + string(s) }

type stack struct {
	Name    string `json:"name"`
	Current bool   `json:"current"`
}

func (p *project) stacks(ctx context.Context, _ nothing) ([]stack, error) {
	stacks, err := ask[[]stack](ctx, p, "stack", "ls", "--json")
	return append([]stack{}, stacks...), err
}

// createStack selects the new stack only if it is the first.
func (p *project) createStack(ctx context.Context, r stackRequest) (nothing, error) {
	others, err := p.stacks(ctx, nothing{})
	if err = cmp.Or(r.Stack.check(), err); err == nil {
		_, err = p.pulumi(context.WithoutCancel(ctx), "", "stack", "init", string(r.Stack), fmt.Sprintf("--no-select=%t", len(others) > 0))
	}
	return nothing{}, err
}

type secretRequest struct {
	stackRequest
	Key   string `json:"key"`
	Value string `json:"value"`
}

var validKey = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)

// setSecret passes the value on standard input, as other users of the machine can read a command line.
func (p *project) setSecret(ctx context.Context, r secretRequest) (nothing, error) {
	if !validKey.MatchString(r.Key) {
		return nothing{}, errors.New("a config key has letters, digits, -, _ and dots")
	}
	err := r.Stack.check()
	if err == nil {
		_, err = p.pulumi(context.WithoutCancel(ctx), r.Value, "config", "set", "--secret", r.Stack.flag(), r.Key)
	}
	return nothing{}, err
}

// A pastOperation has none of the config and environment that Pulumi records.
type pastOperation struct {
	Kind            string         `json:"kind"`
	Result          string         `json:"result"`
	StartTime       string         `json:"startTime"`
	EndTime         string         `json:"endTime,omitzero"`
	ResourceChanges map[string]int `json:"resourceChanges,omitzero"`
}

func (p *project) history(ctx context.Context, r stackRequest) ([]pastOperation, error) {
	if err := r.Stack.check(); err != nil {
		return nil, err
	}
	past, err := ask[[]pastOperation](ctx, p, "stack", "history", "--json", "--page-size=100", r.Stack.flag())
	return append([]pastOperation{}, past...), err
}
