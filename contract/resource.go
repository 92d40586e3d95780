package contract

import (
	"context"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
)

// A Resource keeps something outside as its inputs declare. It observes, plans and acts: the same Plan serves
// preview, up and refresh, so they cannot disagree. It is never replaced. In and State are structs that JSON can
// carry; State is what the resource must remember beyond its inputs.
type Resource[In, State any] struct {
	// Token is the resource's type in Pulumi, as package:module:Name.
	Token string
	// Plan observes and returns what would make the inputs true. It must change nothing.
	Plan func(ctx context.Context, call *Call, req Request[In, State]) (Plan[State], error)
	// Sketch, if set, stands in for Plan in a preview where some inputs are unknown. Those are zero.
	Sketch func(ctx context.Context, call *Call, req Request[In, State]) ([]Step, error)
	// Declare, if set, hears of each resource that the program declares, before any plan. Unknown inputs are zero.
	// A refresh does not call it.
	Declare func(call *Call, inputs In) error
	// Delete, if set, undoes what should not outlive the resource.
	Delete func(ctx context.Context, call *Call, inputs In, state State) error
}

// A Request is what a resource plans from.
type Request[In, State any] struct {
	Inputs In
	// Previous holds the inputs of the last run, and is nil for a new resource.
	Previous *In
	State    State
}

// A Plan is the way from what was observed to what was declared.
type Plan[State any] struct {
	// Steps are shown to the user. With none, Apply and Predict are not called.
	Steps []Step
	// Notes are shown to the user with the steps, or whenever the inputs change.
	Notes []string
	// State is saved for the next run.
	State State
	// Apply performs the steps. It may update the state, which is saved even if it then fails.
	// It must be safe to plan and apply again after a failure at any point.
	Apply func(ctx context.Context, state *State) error
	// Predict is called in a preview in place of Apply, to let later lookups see the outcome. If it is nil,
	// the outcome cannot be told, and the revision is unknown in that preview.
	Predict func()
}

// A Step is one change.
type Step struct {
	// Text says what will be done, as a command: "approve node …".
	Text string
	// Path, if set, leads to the input that asks for the change.
	Path []string
}

// Refuse marks an error of Plan as a judgement on what was observed, as opposed to a failure to observe.
// It stops a preview or an update, while a refresh records it as drift and goes on.
func Refuse(reason error) error {
	if reason == nil {
		return nil
	}
	return refusalError{reason}
}

type refusalError struct{ error }

// Register declares the resource under a unit, and returns its revision: an opaque text that changes whenever the
// resource performs steps. What is derived from the revision comes after those steps.
func (res *Resource[In, State]) Register(s *Scope, inputs Wire[In], opts ...pulumi.ResourceOption) (revision Wire[string], err error) {
	registered, err := res.register(s, inputs, opts)
	if err != nil {
		return revision, err
	}
	return From(registered.Revision), nil
}

// RegisterWithState is [Resource.Register] for a unit that also reads what the resource remembers, secret field by
// field. A preview has the state that Plan returned, which Apply may yet change. If it has no plan because some inputs
// are unknown, it has the saved state, which is unknown for a new resource.
func (res *Resource[In, State]) RegisterWithState(
	s *Scope, inputs Wire[In], opts ...pulumi.ResourceOption,
) (revision Wire[string], state Wire[State], err error) {
	registered, err := res.register(s, inputs, opts)
	if err != nil {
		return revision, state, err
	}
	return From(registered.Revision), Wire[State]{compute(func(r *Reader) (tree, error) {
		// One secret field makes Pulumi call the whole output secret, so the marks are made afresh.
		result := r.awaitOutput(registered.State)
		if !result.Known {
			return unknown, nil
		}
		value, _, err := decode[State](result.Value)
		return secretIf(res.hasUndeclaredSecrets(r.await(inputs.future)), encode(value)), err
	})}, nil
}

type registeredResource struct {
	pulumi.CustomResourceState
	Revision pulumi.StringOutput `pulumi:"revision"`
	State    pulumix.Output[any] `pulumi:"state"`
}

func (res *Resource[In, State]) register(s *Scope, inputs Wire[In], opts []pulumi.ResourceOption) (*registeredResource, error) {
	properties := pulumi.Map{}
	for i, name := range TypeOf[In]().Names() {
		properties[name] = compute(func(r *Reader) (tree, error) {
			value, err := r.try(inputs.future)
			if err != nil {
				return nil, s.blame(err)
			}
			if i > 0 {
				r.dependencies = nil // All have the same, and the state would repeat them for each.
			}
			return sharded(at(value, name)), nil
		})
	}
	registered := new(registeredResource)
	return registered, s.ctx.RegisterResource(res.Token, s.name, properties, registered, append(opts, s.Parent())...)
}

func (res *Resource[In, State]) token() string { return res.Token }
