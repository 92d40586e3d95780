package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// A LabelGoal asks for some nodes to carry some labels. Labels of other authors are left alone.
type LabelGoal struct {
	// Owner tells this goal from the others of the run.
	Owner  string
	Nodes  []string
	Labels map[string]string
	// Held lists, by node, the keys that the owner has set before. Those that no owner asks for any more are removed.
	Held map[string][]string
}

// labelLedger knows who in this run asks for which labels, so that no owner removes what another has taken over.
type labelLedger struct {
	// mu is held from looking at the claims until the removals are made. Whoever claims later reads them as made.
	mu     latch
	claims map[string]labelClaim
}

type labelClaim struct {
	nodes  map[string]bool
	labels map[string]string
}

func (l *labelLedger) claimed(id, key string) bool {
	for _, claim := range l.claims {
		if _, ok := claim.labels[key]; ok && claim.nodes[id] {
			return true
		}
	}
	return false
}

// A LabelStep is the one call that a node's labels need.
type LabelStep struct {
	NodeID string
	Set    map[string]string
	Remove []string
}

func (s LabelStep) String() string {
	var set, parts []string
	for _, key := range slices.Sorted(maps.Keys(s.Set)) {
		set = append(set, key+"="+s.Set[key])
	}
	if set != nil {
		parts = append(parts, "set "+strings.Join(set, ", "))
	}
	if s.Remove != nil {
		parts = append(parts, "remove "+strings.Join(s.Remove, ", "))
	}
	return fmt.Sprintf("label node %s: %s", s.NodeID, strings.Join(parts, "; "))
}

func (s LabelStep) appliedTo(labels map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, labels)
	maps.Copy(result, s.Set)
	maps.DeleteFunc(result, func(key, _ string) bool { return slices.Contains(s.Remove, key) })
	return result
}

// PlanLabels records a goal as its owner's claim, and returns its steps or a [Refusal]. It passes over nodes that
// the cluster does not know, unless they are expected to join.
func (f *Fleet) PlanLabels(ctx context.Context, goal LabelGoal, expected bool) ([]LabelStep, error) {
	defer f.labels.mu.hold()()
	return f.planLabels(ctx, goal, expected)
}

func (f *Fleet) planLabels(ctx context.Context, goal LabelGoal, expected bool) (steps []LabelStep, err error) {
	listed := setOf(goal.Nodes)
	f.labels.claims[goal.Owner] = labelClaim{listed, goal.Labels}
	nodes, err := f.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	if expected {
		nodes = nodes.withJoining(goal.Nodes)
	}
	var r refusals
	for _, node := range nodes {
		step := LabelStep{NodeID: node.ID}
		if listed[node.ID] && !node.HasLabels(goal.Labels) {
			step.Set = maps.Clone(goal.Labels)
			maps.DeleteFunc(step.Set, func(key, value string) bool { return node.HasLabels(map[string]string{key: value}) })
		}
		for _, key := range goal.Held[node.ID] {
			if _, has := node.Labels[key]; has && !f.labels.claimed(node.ID, key) {
				step.Remove = append(step.Remove, key)
			}
		}
		if step.Set == nil && step.Remove == nil {
			continue
		}
		if count := len(step.appliedTo(node.Labels)); count > entities.MaxLabels && !expected {
			r.refuse("node %s would have %d labels, and the limit is %d", node.ID, count, entities.MaxLabels)
		}
		steps = append(steps, step)
	}
	return steps, r.err()
}

// PredictLabels makes the fleet show the nodes as a goal will leave them.
func (f *Fleet) PredictLabels(steps []LabelStep) {
	defer f.labels.mu.hold()()
	var predictions []prediction
	for _, step := range steps {
		step.Remove = slices.DeleteFunc(slices.Clone(step.Remove), func(key string) bool { return f.labels.claimed(step.NodeID, key) })
		predictions = append(predictions, prediction{step.NodeID, func(n *Node) { n.Labels = step.appliedTo(n.Labels) }})
	}
	f.predict(predictions)
}

// SetLabels brings the nodes' labels to a goal.
func (f *Fleet) SetLabels(ctx context.Context, goal LabelGoal) error {
	defer f.labels.mu.hold()()
	steps, err := f.planLabels(ctx, goal, false)
	if err != nil || len(steps) == 0 {
		return err
	}
	defer f.Forget()
	return inFlight(ctx, steps, func(ctx context.Context, step LabelStep) error {
		if err := f.client.SetLabels(ctx, step.NodeID, step.Set, step.Remove); !errors.Is(err, metropolis.ErrNodeNotFound) {
			return err
		}
		return nil
	})
}
