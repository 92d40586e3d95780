package resources

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// PoolInputs give nodes roles and labels.
type PoolInputs struct {
	Target Target `json:"target"`
	// Nodes is keyed by id, so that a diff names each node.
	Nodes map[string]StoredRoles `json:"nodes"`
	// KeepRoles leaves the nodes' roles as they are.
	KeepRoles bool              `json:"keepRoles,omitzero"`
	Labels    map[string]string `json:"labels,omitzero"`
	// LabelSync, unless nil, is the cluster's whole list of patterns for the labels that reach Kubernetes.
	LabelSync         []string `json:"labelSync,omitzero"`
	MaxDemotions      int      `json:"maxDemotions"`
	AbandonVolumes    bool     `json:"abandonVolumes,omitzero"`
	AllowFewerMembers bool     `json:"allowFewerMembers,omitzero"`
}

// PoolState is what it takes to remove a pool's labels later.
type PoolState struct {
	// Leftovers holds, by node, the keys of the labels that an unfinished update has yet to remove.
	Leftovers map[string][]string `json:"leftovers,omitzero"`
}

type poolRequest = contract.Request[PoolInputs, PoolState]

// NodePool keeps nodes' roles and labels as declared. Deleting it removes its labels, and leaves all else.
var NodePool = &contract.Resource[PoolInputs, PoolState]{
	Token:  Package + ":metropolis:Pool",
	Plan:   planPool,
	Sketch: sketchPool,
	Delete: deletePool,
}

func (in PoolInputs) roleGoal() fleet.RoleGoal {
	goal := fleet.RoleGoal{
		Nodes: assignmentsOf(in.Nodes), OutOfService: in.Target.OutOfService,
		MaxDemotions: in.MaxDemotions, AbandonVolumes: in.AbandonVolumes, AllowFewerMembers: in.AllowFewerMembers,
	}
	if in.KeepRoles {
		goal.Nodes = map[string]fleet.Assignment{}
	}
	return goal
}

// LabelSetting names a label among a unit's [fleet.Intents].
func LabelSetting(key string) string { return "the label " + key }

// heldLabels returns, by node, the keys that a pool may have set and that no pool has declared in this run.
// A pool declares its labels as soon as it knows its nodes, which may be long before its turn.
func heldLabels(call *contract.Call, in PoolInputs, state PoolState) map[string][]string {
	held := map[string][]string{}
	maps.Copy(held, state.Leftovers)
	if keys := slices.Sorted(maps.Keys(in.Labels)); len(keys) > 0 {
		for id := range in.Nodes {
			held[id] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(held[id], keys))))
		}
	}
	ledger := ledgerOf(call)
	for id, keys := range held {
		held[id] = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return ledger.Declared(id, LabelSetting(key)) })
	}
	return held
}

func labelGoal(call *contract.Call, req poolRequest) fleet.LabelGoal {
	goal := fleet.LabelGoal{Owner: string(call.URN), Nodes: slices.Collect(maps.Keys(req.Inputs.Nodes)), Labels: req.Inputs.Labels}
	if req.Previous != nil {
		goal.Held = heldLabels(call, *req.Previous, req.State)
	}
	return goal
}

func labelSteps(labels []fleet.LabelStep) (steps []contract.Step) {
	for _, step := range labels {
		steps = append(steps, contract.Step{Text: step.String(), Path: []string{"nodes", step.NodeID}})
	}
	return steps
}

func labelSyncSteps(ctx context.Context, f *fleet.Fleet, patterns []string) ([]contract.Step, error) {
	if patterns == nil {
		return nil, nil
	}
	info, err := f.Client().Info(ctx)
	if err != nil || slices.Equal(slices.Compact(slices.Sorted(slices.Values(info.LabelSync))), patterns) {
		return nil, err
	}
	text := fmt.Sprintf("copy to Kubernetes the labels whose keys match %q, in place of %q", patterns, info.LabelSync)
	return []contract.Step{{Text: text, Path: []string{"labelSync"}}}, nil
}

func planPool(ctx context.Context, call *contract.Call, req poolRequest) (plan contract.Plan[PoolState], err error) {
	in := req.Inputs
	f, run, err := in.Target.open(call)
	if err != nil {
		return plan, err
	}
	labels, err := f.PlanLabels(ctx, labelGoal(call, req), false)
	if err != nil {
		return plan, judged(err)
	}
	roles, err := f.PlanRoles(ctx, in.roleGoal())
	if err != nil {
		return plan, judged(err)
	}
	sync, err := labelSyncSteps(ctx, f, in.LabelSync)
	if err != nil {
		return plan, err
	}

	// Labels go first, so that a new worker has them before it gets any pod.
	plan.Steps, plan.Notes = slices.Concat(sync, labelSteps(labels), stepsOf(roles)), roles.Notes
	if before := req.Previous; before != nil && before.Target.Connection.CAFingerprint == in.Target.Connection.CAFingerprint {
		if dropped := droppedKeys(before.roleGoal().Nodes, in.roleGoal().Nodes); len(dropped) > 0 {
			plan.Notes = append(plan.Notes, "no longer given roles by this unit, and left with those they have: "+fleet.ListIDs(dropped))
		}
	}
	plan.Predict = func() {
		f.PredictLabels(labels)
		f.PredictRoles(roles)
	}
	plan.Apply = func(ctx context.Context, state *PoolState) error {
		state.Leftovers = map[string][]string{}
		for _, step := range labels {
			if step.Remove != nil {
				state.Leftovers[step.NodeID] = step.Remove
			}
		}
		if sync != nil {
			if err := f.Client().ConfigureLabelSync(ctx, in.LabelSync); err != nil {
				return err
			}
		}
		if err := f.SetLabels(ctx, labelGoal(call, req)); err != nil {
			return err
		}
		if state.Leftovers = nil; len(roles.Steps) == 0 {
			return nil
		}
		return f.SetRoles(ctx, in.roleGoal(), run)
	}
	return plan, nil
}

func sketchPool(ctx context.Context, call *contract.Call, req poolRequest) ([]contract.Step, error) {
	in := req.Inputs
	f, err := in.Target.sketched(call)
	if f == nil {
		return nil, err
	}
	roles, err := f.SketchRoles(ctx, in.roleGoal())
	if err != nil {
		return nil, err
	}
	sketchNotes(call, roles)
	sync, err := labelSyncSteps(ctx, f, in.LabelSync)
	if err != nil || in.Nodes == nil {
		return append(sync, contract.Step{Text: "set the roles and labels of nodes that are known only during the update"}), err
	}
	labels, err := f.PlanLabels(ctx, labelGoal(call, req), true)
	return slices.Concat(sync, labelSteps(labels), stepsOf(roles)), err
}

func deletePool(ctx context.Context, call *contract.Call, in PoolInputs, state PoolState) error {
	cluster, held := in.Target.Connection.CAFingerprint, heldLabels(call, in, state)
	if len(held) == 0 || abandoned(cluster) {
		return nil
	}
	f, err := connect(call, in.Target.Connection)
	if err == nil {
		err = f.SetLabels(ctx, fleet.LabelGoal{Owner: string(call.URN), Held: held})
	}
	if err != nil {
		return offerAbandon(cluster, fmt.Errorf("removing the pool's labels: %w", err))
	}
	return nil
}
