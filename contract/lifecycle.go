package contract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
)

// servedResource is a Resource as the plugin drives it. olds and saved are nil for a new resource.
type servedResource interface {
	validate(news tree) []Problem
	declare(call *Call, news tree) error
	hasUndeclaredSecrets(inputs tree) bool
	steps(ctx context.Context, call *Call, inputs, saved tree) ([]Step, error)
	converge(ctx context.Context, call *Call, news, olds, saved tree, preview bool) (outputs tree, err error)
	delete(ctx context.Context, call *Call, olds, saved tree) error
}

// The outputs of every resource. Stored states hold these keys.
const (
	revisionKey = "revision"
	stateKey    = "state"
	// driftKey lists, after a refresh, the steps that the next update would take.
	driftKey = "drift"
)

func (res *Resource[In, State]) validate(news tree) (problems []Problem) {
	TypeOf[In]().conform(news, nil, &problems)
	return problems
}

func (res *Resource[In, State]) declare(call *Call, news tree) error {
	if res.Declare == nil {
		return nil
	}
	inputs, _, err := decode[In](news)
	if err != nil {
		return err
	}
	return res.Declare(call, inputs)
}

// hasUndeclaredSecrets reports whether a user has passed a secret as a plain input, such as a name.
func (res *Resource[In, State]) hasUndeclaredSecrets(inputs tree) bool {
	_, found, _ := decode[In](inputs)
	return found.secret
}

func (res *Resource[In, State]) request(news, olds, saved tree) (req Request[In, State], found decoding, err error) {
	if req.Inputs, found, err = decode[In](news); err != nil {
		return req, found, err
	}
	if olds != nil {
		previous, _, err := decode[In](olds)
		if err != nil {
			return req, found, fmt.Errorf("reading the saved inputs: %w", err)
		}
		req.Previous = &previous
	}
	if req.State, _, err = decode[State](at(saved, stateKey)); err != nil {
		return req, found, fmt.Errorf("reading the saved state: %w", err)
	}
	return req, found, nil
}

func (res *Resource[In, State]) steps(ctx context.Context, call *Call, inputs, saved tree) ([]Step, error) {
	req, _, err := res.request(inputs, inputs, saved)
	if err != nil {
		return nil, err
	}
	plan, err := res.Plan(ctx, call, req)
	return plan.Steps, err
}

// converge creates or updates. It returns outputs together with an error when some steps may have been taken.
func (res *Resource[In, State]) converge(ctx context.Context, call *Call, news, olds, saved tree, preview bool) (tree, error) {
	req, found, err := res.request(news, olds, saved)
	if err != nil {
		return nil, err
	}
	if found.unknown {
		if !preview {
			return nil, errors.New("some inputs are unknown, as a resource that they come from was skipped or has failed")
		}
		if res.Sketch != nil {
			steps, err := res.Sketch(ctx, call, req)
			if err != nil {
				return nil, err
			}
			call.report(steps, nil)
		}
		return unforeseen(saved), nil
	}

	plan, err := res.Plan(ctx, call, req)
	if err != nil {
		return nil, err
	}
	call.report(plan.Steps, plan.Notes)
	revision := revisionOf(saved)
	if len(plan.Steps) > 0 || revision == "" {
		revision = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, call.URN, revision, plan.Steps)))
	}
	outputs := map[string]tree{revisionKey: revision}
	switch {
	case len(plan.Steps) == 0:
	case !preview:
		err = plan.Apply(ctx, &plan.State)
	case plan.Predict != nil:
		plan.Predict()
	default:
		outputs[revisionKey] = unknown
	}
	call.Witness(revision)
	if state := encode(plan.State).(map[string]tree); len(state) > 0 {
		outputs[stateKey] = secretIf(found.secret, state)
	}
	return outputs, err
}

// unforeseen returns the outputs of a resource whose outcome cannot be told.
func unforeseen(saved tree) tree {
	return map[string]tree{revisionKey: unknown, stateKey: at(saved, stateKey)}
}

func (res *Resource[In, State]) delete(ctx context.Context, call *Call, olds, saved tree) error {
	if res.Delete == nil {
		return nil
	}
	req, _, err := res.request(olds, nil, saved)
	if err != nil {
		return err
	}
	return res.Delete(ctx, call, req.Inputs, req.State)
}

func revisionOf(saved tree) string {
	revision, _, _ := decode[string](at(saved, revisionKey))
	return revision
}

// The lines of a plan start with these marks, by which tools tell steps from notes.
const (
	StepMark = "→ "
	NoteMark = "· "
)

// report shows a plan as one message, which a thousand steps make no slower.
func (c *Call) report(steps []Step, notes []string) {
	var lines []string
	for _, step := range steps {
		lines = append(lines, StepMark+step.Text)
	}
	for _, note := range notes {
		lines = append(lines, NoteMark+note)
	}
	if len(lines) > 0 {
		c.log(diag.Info, strings.Join(lines, "\n"))
	}
}
