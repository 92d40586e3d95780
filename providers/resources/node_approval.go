package resources

import (
	"context"
	"fmt"
	"time"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// ApprovalInputs list the nodes that must be up.
type ApprovalInputs struct {
	Connection entities.MetropolisConnection `json:"connection"`
	// Nodes is keyed by id, so that a diff names each node.
	Nodes   map[string]fleet.Claim `json:"nodes"`
	Timeout string                 `json:"timeout"`
}

// NodeApproval approves nodes and waits for them. Deleting it, or dropping a node from it, leaves the node as it is.
var NodeApproval = &contract.Resource[ApprovalInputs, struct{}]{
	Token: Package + ":metropolis:Approval",
	Plan:  planApproval,
}

func planApproval(ctx context.Context, call *contract.Call, req contract.Request[ApprovalInputs, struct{}]) (plan contract.Plan[struct{}], err error) {
	in := req.Inputs
	timeout, err := time.ParseDuration(in.Timeout)
	if err != nil {
		return plan, err
	}
	f, err := connect(call, in.Connection)
	if err != nil {
		return plan, err
	}
	nodes, err := f.Nodes(ctx)
	if err != nil {
		return plan, err
	}
	steps, _, err := fleet.PlanApproval(nodes, in.Nodes)
	if err != nil {
		return plan, contract.Refuse(err)
	}

	plan.Predict = func() { f.PredictApproval(steps, in.Nodes) }
	for _, step := range steps {
		plan.Steps = append(plan.Steps, contract.Step{Text: step.String(), Path: []string{"nodes", step.NodeID}})
		if step.Stage == fleet.Unregistered {
			plan.Predict = nil // Nothing is known of the node but its id.
		}
	}
	if req.Previous != nil && req.Previous.Connection.CAFingerprint == in.Connection.CAFingerprint {
		if dropped := droppedKeys(req.Previous.Nodes, in.Nodes); len(dropped) > 0 {
			plan.Notes = []string{"no longer listed, and left in the cluster: " + fleet.ListIDs(dropped)}
		}
	}
	plan.Apply = func(ctx context.Context, _ *struct{}) error {
		arrivalsOf(call).Store(call.URN, in.Nodes)
		defer arrivalsOf(call).Delete(call.URN)
		stale, err := f.Approve(ctx, fleet.Approval{Claims: in.Nodes, Timeout: timeout, Progress: func(status string) { call.Progress("%s", status) }})
		if len(stale) > 0 {
			call.Warn("approved but not up, and probably left by machines that rebooted while waiting: %s", fleet.ListIDs(stale))
		}
		if err != nil {
			return fmt.Errorf("approving nodes: %w", err)
		}
		return nil
	}
	return plan, nil
}
