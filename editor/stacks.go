package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/opthistory"
)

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
	w, err := p.workspace(ctx)
	if err != nil {
		return nil, err
	}
	found, err := w.ListStacks(ctx)
	stacks := []stack{}
	for _, s := range found {
		stacks = append(stacks, stack{s.Name, s.Current})
	}
	return stacks, brief(err)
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
	Kind            string          `json:"kind"`
	Result          string          `json:"result"`
	StartTime       string          `json:"startTime"`
	EndTime         *string         `json:"endTime,omitzero"`
	ResourceChanges *map[string]int `json:"resourceChanges,omitzero"`
}

func (p *project) history(ctx context.Context, r stackRequest) ([]pastOperation, error) {
	s, err := p.stack(ctx, r.Stack)
	if err != nil {
		return nil, err
	}
	updates, err := s.History(ctx, 100, 1, opthistory.ShowSecrets(false))
	past := []pastOperation{}
	for _, u := range updates {
		past = append(past, pastOperation{u.Kind, u.Result, u.StartTime, u.EndTime, u.ResourceChanges})
	}
	return past, brief(err)
}
