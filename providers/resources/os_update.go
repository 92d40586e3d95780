package resources

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// UpdateInputs say which nodes must run which version.
type UpdateInputs struct {
	Target Target `json:"target"`
	// Nodes is keyed by id, so that a diff names each node.
	Nodes   map[string]bool `json:"nodes"`
	Rollout Rollout         `json:"rollout"`
}

// A Rollout is an image and the way to bring it to nodes.
type Rollout struct {
	Image          string                `json:"image"`
	Version        string                `json:"version"`
	Activation     metropolis.Activation `json:"activation"`
	MaxUnavailable int                   `json:"maxUnavailable"`
	Canary         int                   `json:"canary"`
	Drain          bool                  `json:"drain"`
	AllowDowngrade bool                  `json:"allowDowngrade,omitzero"`
	AllowDowntime  bool                  `json:"allowDowntime,omitzero"`
}

// UpdateState is what an unfinished update leaves for the next.
type UpdateState struct {
	// Restarting lists the nodes that were told to restart and not seen to work.
	Restarting []string `json:"restarting,omitzero"`
}

type updateRequest = contract.Request[UpdateInputs, UpdateState]

func updateGoal(req updateRequest) (fleet.UpdateGoal, error) {
	in, how := req.Inputs, req.Inputs.Rollout
	image, imageErr := metropolis.ParseImage(how.Image)
	version, versionErr := metropolis.ParseVersion(how.Version)
	return fleet.UpdateGoal{
		Nodes: slices.Collect(maps.Keys(in.Nodes)), OutOfService: in.Target.OutOfService, Restarting: req.State.Restarting,
		Image: image, Version: version, Activation: how.Activation, MaxUnavailable: how.MaxUnavailable, Canary: how.Canary,
		Drain: how.Drain, AllowDowngrade: how.AllowDowngrade, AllowDowntime: how.AllowDowntime,
	}, errors.Join(imageErr, versionErr)
}

// OSUpdate keeps nodes on an OS version by rolling updates. Deleting it does nothing.
var OSUpdate = &contract.Resource[UpdateInputs, UpdateState]{
	Token: Package + ":metropolis:Update",
	Plan: func(ctx context.Context, call *contract.Call, req updateRequest) (plan contract.Plan[UpdateState], err error) {
		goal, err := updateGoal(req)
		if err != nil {
			return plan, err
		}
		f, run, err := req.Inputs.Target.open(call)
		if err != nil {
			return plan, err
		}
		update, err := f.PlanUpdate(ctx, goal)
		plan.Steps, plan.Notes = stepsOf(update), update.Notes
		if err != nil || len(plan.Steps) > 0 {
			plan.State = req.State // A refresh must not forget them.
		}
		plan.Predict = func() { f.PredictUpdate(update, goal) }
		plan.Apply = func(ctx context.Context, state *UpdateState) (err error) {
			state.Restarting, err = f.Update(ctx, goal, run)
			return err
		}
		return plan, judged(err)
	},
	Sketch: func(ctx context.Context, call *contract.Call, req updateRequest) ([]contract.Step, error) {
		f, err := req.Inputs.Target.sketched(call)
		if err != nil {
			return nil, err
		}
		goal, unknown := updateGoal(req)
		if f == nil || unknown != nil || req.Inputs.Nodes == nil {
			return []contract.Step{{Text: "update and restart any nodes that are on another version; which ones is known only during the update"}}, nil
		}
		update, err := f.SketchUpdate(ctx, goal)
		sketchNotes(call, update)
		return stepsOf(update), err
	},
}
