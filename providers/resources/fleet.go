package resources

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// A Target is the cluster that a resource changes.
type Target struct {
	Connection   entities.MetropolisConnection `json:"connection"`
	OutOfService []string                      `json:"outOfService"`
	// Foreseen is true or, in a preview that cannot tell what the units upstream will do, unknown. The resource is
	// then sketched, and not judged against a world that is about to change.
	Foreseen bool `json:"foreseen"`
	// Timeout bounds each wait.
	Timeout string `json:"timeout"`
}

func (t Target) open(call *contract.Call) (*fleet.Fleet, fleet.Run, error) {
	run := fleet.Run{
		Owner:         fmt.Sprintf("%s/%s/%s", call.URN.Project(), call.URN.Stack(), call.URN.Name()),
		Progress:      func(status string) { call.Progress("%s", status) },
		LeaseOptional: strings.EqualFold(strings.TrimSpace(os.Getenv(fleet.EnvLeaseOptional)), "true"),
	}
	// Only the unit that declared second has failed so far. The first must not go on and act.
	if err := ledgerOf(call).Contradiction(); err != nil {
		return nil, run, contract.Refuse(err)
	}
	f, err := connect(call, t.Connection)
	if err == nil {
		run.Timeout, err = time.ParseDuration(t.Timeout)
	}
	return f, run, err
}

// sketched returns the fleet for a sketch, or nil if even the cluster is unknown.
func (t Target) sketched(call *contract.Call) (*fleet.Fleet, error) {
	if t.Connection.CAFingerprint == "" {
		return nil, nil
	}
	return connect(call, t.Connection)
}

// judged tells a planner's refusal from a failure to observe.
func judged(err error) error {
	if _, refused := errors.AsType[fleet.Refusal](err); refused {
		return contract.Refuse(err)
	}
	return err
}

func stepsOf(plan fleet.Plan) (steps []contract.Step) {
	for _, step := range plan.Steps {
		steps = append(steps, contract.Step{Text: step.Text, Path: []string{"nodes", step.NodeID}})
	}
	return steps
}

// DeclareIntents fails if another unit of this run wants the opposite. It is a lookup, and no part of a resource's
// plan, because only the program speaks for today's units: a refresh also plans those that have since been changed.
var DeclareIntents = &contract.Lookup[fleet.Intents, struct{}]{
	Token: Package + ":metropolis:declareIntents",
	Read: func(_ context.Context, call *contract.Call, intents fleet.Intents) (struct{}, error) {
		return struct{}{}, ledgerOf(call).Declare(intents)
	},
}

func ledgerOf(call *contract.Call) *fleet.Ledger {
	ledger, _ := contract.Shared(call, "", func(context.Context) (*fleet.Ledger, error) { return &fleet.Ledger{}, nil })
	return ledger
}

// sketchNotes shows the notes of a sketch, which has no other place for them.
func sketchNotes(call *contract.Call, plan fleet.Plan) {
	if len(plan.Steps) > 0 && len(plan.Notes) > 0 {
		call.Warn("%s%s", contract.NoteMark, strings.Join(plan.Notes, "\n"+contract.NoteMark))
	}
}
