package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

const (
	// drainsAtOnce is how many workers are drained at a time before they lose the role.
	drainsAtOnce = 3
	// promptly bounds a call that was judged safe a moment ago. Past that, it is judged again rather than retried.
	promptly = 5 * time.Second
)

// PlanRoles returns the steps to a goal, or a [Refusal]. It changes nothing.
func (f *Fleet) PlanRoles(ctx context.Context, goal RoleGoal) (Plan, error) {
	w, err := f.observeRoles(ctx, goal)
	if err != nil {
		return Plan{}, err
	}
	plan, err := planRoles(w, goal)
	if err != nil && f.busy(ctx) {
		return planRoles(w.hopeful(everyNode), goal)
	}
	return plan, err
}

// SketchRoles returns the likely steps to a goal in a preview that cannot tell what comes before it. It takes every
// listed node to be up and well by then, and refuses nothing.
func (f *Fleet) SketchRoles(ctx context.Context, goal RoleGoal) (Plan, error) {
	w, err := f.observe(ctx, goal.OutOfService)
	if err != nil {
		return Plan{}, err
	}
	if !goal.Remove {
		w.nodes = w.nodes.withJoining(slices.Collect(maps.Keys(goal.Nodes)))
	}
	plan, _ := planRoles(w, goal)
	if goal.Nodes == nil || len(plan.ids(grantController, revokeController)) > 0 {
		f.controllersUnknown.Store(true)
	}
	return plan, nil
}

// observeRoles reads no more than the goal's steps call for.
func (f *Fleet) observeRoles(ctx context.Context, goal RoleGoal) (world, error) {
	w, err := f.observe(ctx, goal.OutOfService)
	if err != nil {
		return w, err
	}
	if !goal.Remove {
		w.cordons, _ = f.kube.ourCordons(ctx) // Roles must be able to repair a Kubernetes that is down. A later run uncordons.
	}
	draft, _ := planRoles(w, goal)
	if len(draft.Steps) == 0 {
		return w, nil
	}
	if exists, running := f.kube.state(); exists && len(draft.ids(revokeWorker, deleteNode)) > 0 {
		if running {
			if w.volumes, err = f.kube.api.LocalVolumes(ctx); err != nil {
				return w, fmt.Errorf("looking for local volumes: %w", err)
			}
		} else if going := draft.ids(revokeWorker, deleteNode); !goal.AbandonVolumes {
			return w, Refusal{fmt.Errorf("the volumes on %s cannot be told while no controller runs (%s). Make a healthy node a controller first, or set abandonVolumes: true",
				ListIDs(going), f.kube.controllerIDs())}
		}
	}
	if len(draft.ids(leave)) > 0 {
		if w.encrypted, err = f.storageIsEncrypted(ctx); err != nil {
			return w, err
		}
	}
	return f.settle(ctx, w, setOf(draft.ids(grantWorker, join)), setOf(draft.ids(revokeWorker)))
}

// PredictRoles makes the fleet show the nodes as a plan will leave them.
func (f *Fleet) PredictRoles(plan Plan) {
	var predictions []prediction
	for _, step := range plan.Steps {
		predictions = append(predictions, prediction{step.NodeID, func(n *Node) {
			change := step.action.roleChange()
			n.Roles = slices.DeleteFunc(entities.Role("").Values(), func(role entities.Role) bool {
				held, changed := change[role]
				return changed && !held || !changed && !n.HasRole(role)
			})
			n.newController = n.newController || step.action == grantController
			n.newMembership = n.newMembership || step.action == join || step.action == awaitVote || step.action == leave
			n.deleted = step.action == deleteNode
		}})
	}
	f.predict(predictions)
}

func (a action) roleChange() map[entities.Role]bool {
	switch a {
	case grantWorker, revokeWorker:
		return map[entities.Role]bool{entities.KubernetesWorker: a == grantWorker}
	case grantController, revokeController:
		return map[entities.Role]bool{entities.KubernetesController: a == grantController}
	case join, leave:
		return map[entities.Role]bool{entities.ConsensusMember: a == join}
	}
	return nil
}

// SetRoles brings the cluster to a goal. It plans anew before each step, so it is safe to stop anywhere and run again.
func (f *Fleet) SetRoles(ctx context.Context, goal RoleGoal, run Run) error {
	c := &roleChange{Fleet: f, goal: goal, run: run.withoutRepeats(), taken: map[Step]int{}}
	defer func() {
		f.Forget()
		if c.held != nil {
			c.held.release(ctx)
		}
	}()
	for done := false; !done; {
		if err := until(ctx, run.Timeout, func() (err error) {
			if done, err = c.advance(ctx); err != nil && ctx.Err() == nil {
				c.run.Progress("waiting: " + firstLine(err))
			}
			return err
		}); err != nil && ctx.Err() != nil {
			return fmt.Errorf("interrupted while changing roles; run the update again to carry on: %w", ctx.Err())
		} else if err != nil {
			return err
		}
	}
	return nil
}

type roleChange struct {
	*Fleet
	goal  RoleGoal
	run   Run
	held  *lock
	taken map[Step]int
	// unproven are the new controllers that have yet to answer.
	unproven []string
}

// advance takes the next step, or the next several if they can go together.
func (c *roleChange) advance(ctx context.Context) (done bool, err error) {
	c.Forget()
	w, err := c.observeRoles(ctx, c.goal)
	if err != nil {
		return false, err
	}
	plan, err := planRoles(w, c.goal)
	if err != nil {
		// Only a node's health is worth waiting for.
		_, regardless := planRoles(w.hopeful(everyNode), c.goal)
		if regardless != nil {
			return false, final(err)
		}
		return false, err
	}
	// The outputs that follow must name the controller that the next run will find.
	for ; len(c.unproven) > 0; c.unproven = c.unproven[1:] {
		if node, ok := w.nodes.Find(c.unproven[0]); ok && node.HasRole(entities.KubernetesController) {
			if err := c.kube.serves(ctx, node.Node); err != nil {
				return false, err
			}
		}
	}
	if len(plan.Steps) == 0 {
		return true, nil
	}
	first := plan.Steps[0]
	if c.held == nil && slices.Contains([]action{join, revokeWorker, revokeController, leave}, first.action) {
		c.held, err = c.lock(ctx, c.run)
		return false, final(err)
	}
	if c.taken[first] == 3 {
		return false, final(fmt.Errorf("something keeps undoing the step %q", first.Text))
	}
	if first.action != awaitVote { // That step reports itself as a wait, again and again.
		c.run.Progress(fmt.Sprintf("%s (%d steps to go)", first.Text, len(plan.Steps)))
	}
	if err = c.perform(ctx, w, first, plan.ids(first.action)); err == nil {
		c.taken[first]++
	}
	return false, err
}

// perform takes a step. alike lists the nodes of all the plan's steps of its kind.
func (c *roleChange) perform(ctx context.Context, w world, step Step, alike []string) error {
	switch step.action {
	case uncordon:
		return c.kube.uncordon(ctx, alike[:min(len(alike), callsInFlight)])
	case grantWorker:
		return inFlight(ctx, alike, func(ctx context.Context, id string) error {
			return c.client.SetRoles(ctx, id, grantWorker.roleChange())
		})
	case awaitVote:
		return fmt.Errorf("node %s is a consensus learner, and does not vote yet", step.NodeID)
	case revokeWorker:
		return c.demote(ctx, w, alike[:min(len(alike), drainsAtOnce)])
	case deleteNode:
		return inFlight(ctx, alike, c.delete)
	case grantController:
		c.unproven = append(c.unproven, step.NodeID)
		return c.client.SetRoles(ctx, step.NodeID, step.action.roleChange())
	}
	observed := time.Now()
	if step.action == revokeController && !w.dead(step.NodeID) {
		if err := c.anotherControllerServes(ctx, w); err != nil {
			return err
		}
	}
	if err := c.held.confirm(ctx); err != nil {
		return err
	}
	return within(ctx, promptly-time.Since(observed), func(ctx context.Context) error {
		return c.client.SetRoles(ctx, step.NodeID, step.action.roleChange())
	})
}

// anotherControllerServes proves that one of the controllers that stay works, which its health does not.
func (c *roleChange) anotherControllerServes(ctx context.Context, w world) error {
	failures := []error{errors.New("no controller that stays serves Kubernetes")}
	for _, node := range w.nodes.Controllers() {
		if wanted, listed := c.goal.Nodes[node.ID]; w.reliable(node.ID) && (!listed || slices.Contains(wanted.Roles, entities.KubernetesController)) {
			err := c.kube.serves(ctx, node)
			if err == nil {
				return nil
			}
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// demote leaves a former worker cordoned, as its kubelet takes a moment to stop.
func (c *roleChange) demote(ctx context.Context, w world, ids []string) error {
	if err := c.held.confirm(ctx); err != nil {
		return err
	}
	exists, running := c.kube.state()
	return each(ids, func(id string) error {
		if exists && !w.dead(id) {
			if !running {
				return fmt.Errorf("node %s cannot be drained while no controller runs (%s)", id, c.kube.controllerIDs())
			}
			if err := c.kube.drain(ctx, kube.Drain{Node: id, Timeout: c.run.Timeout, UnlessSilent: true}, forDemotion); err != nil {
				return final(errors.Join(err, tidy(ctx, func(ctx context.Context) error { return c.kube.uncordon(ctx, []string{id}) })))
			}
		}
		return c.client.SetRoles(ctx, id, revokeWorker.roleChange())
	})
}

// delete takes the Kubernetes Node first, since no later run looks at a node that Metropolis has forgotten.
func (c *roleChange) delete(ctx context.Context, id string) error {
	if _, running := c.kube.state(); running {
		if err := c.kube.api.DeleteNode(ctx, id); err != nil {
			return fmt.Errorf("deleting the Kubernetes Node %s: %w", id, err)
		}
	}
	err := c.client.Delete(ctx, id, metropolis.DeleteOptions{NotDecommissioned: c.goal.SkipDecommissioning})
	if errors.Is(err, metropolis.ErrNodeNotFound) {
		return nil
	}
	return err
}
