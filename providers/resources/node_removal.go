package resources

import (
	"context"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// RemovalInputs list the nodes that must not be in the cluster.
type RemovalInputs struct {
	Target Target `json:"target"`
	// Nodes is keyed by id, so that a diff names each node. A value is the whole key, if the node was listed by that.
	Nodes               map[string]string `json:"nodes"`
	SkipDecommissioning bool              `json:"skipDecommissioning,omitzero"`
	AbandonVolumes      bool              `json:"abandonVolumes,omitzero"`
	AllowFewerMembers   bool              `json:"allowFewerMembers,omitzero"`
}

func (in RemovalInputs) goal() fleet.RoleGoal {
	goal := fleet.RoleGoal{
		Nodes: map[string]fleet.Assignment{}, OutOfService: in.Target.OutOfService,
		Remove: true, SkipDecommissioning: in.SkipDecommissioning, AbandonVolumes: in.AbandonVolumes, AllowFewerMembers: in.AllowFewerMembers,
	}
	for id := range in.Nodes {
		goal.Nodes[id] = fleet.Assignment{}
	}
	return goal
}

// NodeRemoval takes nodes' roles away and deletes them. Deleting it does nothing.
var NodeRemoval = &contract.Resource[RemovalInputs, struct{}]{
	Token: Package + ":metropolis:Removal",
	Plan: func(ctx context.Context, call *contract.Call, req contract.Request[RemovalInputs, struct{}]) (plan contract.Plan[struct{}], err error) {
		f, run, err := req.Inputs.Target.open(call)
		if err != nil {
			return plan, err
		}
		nodes, err := f.Nodes(ctx)
		if err != nil {
			return plan, err
		}
		if err := nodes.CheckKeys(req.Inputs.Nodes); err != nil {
			return plan, contract.Refuse(err)
		}
		goal := req.Inputs.goal()
		removal, err := f.PlanRoles(ctx, goal)
		plan.Steps, plan.Notes = stepsOf(removal), removal.Notes
		plan.Predict = func() { f.PredictRoles(removal) }
		plan.Apply = func(ctx context.Context, _ *struct{}) error { return f.SetRoles(ctx, goal, run) }
		return plan, judged(err)
	},
	Sketch: func(ctx context.Context, call *contract.Call, req contract.Request[RemovalInputs, struct{}]) ([]contract.Step, error) {
		f, err := req.Inputs.Target.sketched(call)
		if f == nil {
			return nil, err
		}
		if req.Inputs.Nodes == nil {
			return []contract.Step{{Text: "delete nodes that are known only during the update"}}, nil
		}
		removal, err := f.SketchRoles(ctx, req.Inputs.goal())
		sketchNotes(call, removal)
		return stepsOf(removal), err
	},
}
