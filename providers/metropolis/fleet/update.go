package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// PlanUpdate returns the steps of a rolling update, or a [Refusal]. It changes nothing.
func (f *Fleet) PlanUpdate(ctx context.Context, goal UpdateGoal) (Plan, error) {
	w, err := f.observe(ctx, goal.OutOfService)
	if err != nil {
		return Plan{}, err
	}
	w.cordons, _ = f.kube.ourCordons(ctx) // With nothing to update, a Kubernetes that is down stops no run. A later one uncordons.
	if draft, err := planUpdate(w, goal, true); draft.waves == nil {
		return draft.Plan, err
	}
	encrypted, err := f.storageIsEncrypted(ctx)
	if err != nil {
		return Plan{}, err
	}
	// The lock's holder may be done by the time the nodes have settled, with one of them read as down.
	excused := f.busy(ctx)
	if !excused {
		if w, err = f.settle(ctx, w, setOf(goal.Nodes), nil); err != nil {
			return Plan{}, err
		}
		excused = len(f.disrupting) > 0
	}
	restarting := setOf(goal.Restarting)
	plan, err := planUpdate(w.hopeful(func(id string) bool { return excused || restarting[id] }), goal, encrypted)
	return plan.Plan, err
}

// SketchUpdate is to [Fleet.PlanUpdate] what [Fleet.SketchRoles] is to [Fleet.PlanRoles].
func (f *Fleet) SketchUpdate(ctx context.Context, goal UpdateGoal) (Plan, error) {
	w, err := f.observe(ctx, goal.OutOfService)
	if err != nil {
		return Plan{}, err
	}
	w.nodes = w.nodes.withJoining(goal.Nodes)
	plan, _ := planUpdate(w, goal, true)
	return plan.Plan, nil
}

// PredictUpdate makes the fleet show the nodes as a plan will leave them.
func (f *Fleet) PredictUpdate(plan Plan, goal UpdateGoal) {
	var predictions []prediction
	for _, id := range plan.ids(restart) {
		predictions = append(predictions, prediction{id, func(n *Node) { n.Version, n.Updating = goal.Version.String(), true }})
	}
	f.predict(predictions)
}

// storageIsEncrypted is true for every policy under which a node may have encrypted its disk.
func (f *Fleet) storageIsEncrypted(ctx context.Context) (bool, error) {
	info, err := f.client.Info(ctx)
	return info.StoragePolicy != commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_INSECURE, err
}

// Update performs a rolling update, and stops at the first failure. It is safe to stop anywhere and run again.
// After a failure, the fleet refuses further updates, as they may be of the same image.
// It returns the nodes that were told to restart and not seen to work, for [UpdateGoal.Restarting].
func (f *Fleet) Update(ctx context.Context, goal UpdateGoal, run Run) (restarting []string, err error) {
	r := &rollout{Fleet: f, goal: goal, run: run.withoutRepeats(), stages: map[string]stage{}, cordoned: map[string]bool{}, unproven: setOf(goal.Restarting)}
	if r.encrypted, err = f.storageIsEncrypted(ctx); err != nil {
		return goal.Restarting, err
	}
	if r.held, err = f.lock(ctx, r.run); err != nil {
		return goal.Restarting, err
	}
	defer r.held.release(ctx)
	defer f.Forget()
	if f.failedUpdate != nil {
		return goal.Restarting, fmt.Errorf("no node was touched, as the update %s has failed in this run", *f.failedUpdate)
	}
	if err = r.roll(ctx); err == nil {
		return nil, nil
	}
	f.failedUpdate = &run.Owner
	if ctx.Err() != nil {
		err = fmt.Errorf("the update was interrupted: %w", ctx.Err())
	}
	restarting = slices.Concat(r.at(restarted), slices.DeleteFunc(slices.Clone(goal.Restarting), func(id string) bool { return !r.unproven[id] }))
	restarting = slices.Compact(slices.Sorted(slices.Values(restarting)))
	idle := slices.DeleteFunc(slices.Sorted(maps.Keys(r.cordoned)), func(id string) bool { return r.stages[id] == restarted || r.unproven[id] })
	err = errors.Join(err, tidy(ctx, func(ctx context.Context) error { return f.kube.uncordon(ctx, idle) }))
	return restarting, fmt.Errorf("%w\n%s", err, r.summary())
}

// A stage is how far a node has come in this run.
type stage int

const (
	untouched stage = iota
	maybeStaged
	staged
	restarted
	fellBack
	updated
)

type rollout struct {
	*Fleet
	goal      UpdateGoal
	run       Run
	encrypted bool
	held      *lock
	cordoned  map[string]bool
	// unproven holds the nodes that an earlier run may have restarted, until they are seen to work.
	unproven map[string]bool
	// position words how far the rollout has come, for the progress line.
	position string

	stagesMu sync.Mutex
	stages   map[string]stage
}

func (r *rollout) mark(id string, s stage) {
	r.stagesMu.Lock()
	defer r.stagesMu.Unlock()
	r.stages[id] = s
}

func (r *rollout) at(s stage) []string {
	r.stagesMu.Lock()
	defer r.stagesMu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.stages)), func(id string) bool { return r.stages[id] != s })
}

func (r *rollout) say(doing string) { r.run.Progress(r.position + doing) }

func (r *rollout) summary() string {
	var lines []string
	for _, group := range []struct {
		stage
		text string
	}{
		{updated, "updated in this run"},
		{restarted, "told to restart and not seen back, so still staged if they did not, and still cordoned if drained"},
		{staged, "left staged, to boot the image at their next restart whatever its cause"},
		{maybeStaged, "possibly left staged, as their installation did not report success"},
	} {
		// A user has to act on each staged node, so no list of those is cut short.
		if ids := r.at(group.stage); len(ids) > 0 && group.stage == updated {
			lines = append(lines, group.text+": "+ListIDs(ids))
		} else if len(ids) > 0 {
			lines = append(lines, group.text+": "+strings.Join(ids, ", "))
		}
	}
	return strings.Join(append(lines, "The other nodes are as they were. Run the update again to carry on."), "\n")
}

func (r *rollout) roll(ctx context.Context) error {
	if err := r.inheritCordons(ctx); err != nil {
		return err
	}
	for number := 1; ; number++ {
		// Each turn is planned anew, since the leader may have moved.
		var waves []Nodes
		var ahead Nodes
		if err := r.awaitClear(ctx, func(w world, plan updatePlan) Nodes {
			if waves, ahead = plan.waves, nil; waves == nil {
				return nil
			}
			if number > 1 && len(waves) > 1 && !w.isMember(waves[1][0]) {
				ahead = waves[1]
			}
			return waves[0]
		}); err != nil || waves == nil {
			return err
		}
		r.position = fmt.Sprintf("wave %d of %d: ", number, number+len(waves)-1)
		if err := r.updateWave(ctx, waves[0], ahead); err != nil {
			return err
		}
		r.goal.Canary = 0
	}
}

// inheritCordons takes over the cordons and flags of an earlier run, which are all that a killed one leaves behind.
func (r *rollout) inheritCordons(ctx context.Context) error {
	w, err := r.observe(ctx, r.goal.OutOfService)
	if err != nil {
		return err
	}
	if r.held.hasKubernetes() {
		if w.cordons, err = r.kube.api.Cordons(ctx); err != nil {
			return err
		}
	}
	// A node that an earlier run restarted may be found up to date at any moment, and then never has a turn.
	for _, id := range r.goal.Nodes {
		if reason := w.cordons[id]; reason == forUpdate || reason == forRestart {
			r.cordoned[id], r.unproven[id] = true, true
		}
	}
	return nil
}

// uncordonCurrent lifts our cordon from the nodes that run the wanted version, and work.
func (r *rollout) uncordonCurrent(ctx context.Context, nodes Nodes) error {
	current := slices.DeleteFunc(slices.Sorted(maps.Keys(r.cordoned)), func(id string) bool {
		node, ok := nodes.Find(id)
		return !ok || !r.goal.Version.Matches(node.Version) || r.unproven[id]
	})
	if len(current) == 0 {
		return nil
	}
	if err := r.kube.uncordon(ctx, current); err != nil {
		return err
	}
	for _, id := range current {
		delete(r.cordoned, id)
	}
	return nil
}
