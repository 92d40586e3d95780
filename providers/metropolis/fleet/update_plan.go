package fleet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// An UpdateGoal asks for some nodes to run an OS version.
type UpdateGoal struct {
	Nodes        []string
	OutOfService []string
	Image        metropolis.Image
	Version      metropolis.Version
	Activation   metropolis.Activation
	// MaxUnavailable is the most workers that restart at once, and Canary how many go before any other is touched.
	MaxUnavailable, Canary int
	Drain                  bool
	AllowDowngrade         bool
	// AllowDowntime lets a member restart at the cost of the quorum, provided that storage is not encrypted.
	AllowDowntime bool
	// Restarting lists the nodes that an earlier run left restarting. They are waited for, and not taken for dead.
	// One that is on the wanted version must prove to work, and one that is not goes first.
	Restarting []string
}

type updatePlan struct {
	Plan
	// waves restart one after another. A member is alone in its wave.
	waves []Nodes
	// uncordon lists the nodes that are up to date and still have our cordon.
	uncordon []string
	// serving are the goal's nodes that are in service.
	serving Nodes
}

// planUpdate returns every step, even beside a [Refusal]. Where storage is encrypted, no node boots without a leader.
func planUpdate(w world, goal UpdateGoal, encrypted bool) (updatePlan, error) {
	var p updatePlan
	var r refusals
	var workers, members Nodes
	var skipped, newer []string
	restarting := setOf(goal.Restarting)
	for _, id := range slices.Sorted(slices.Values(goal.Nodes)) {
		node, known := w.nodes.Find(id)
		if !known {
			continue
		}
		current := goal.Version.Matches(node.Version)
		if current && w.cordons[id] == forUpdate {
			p.uncordon = append(p.uncordon, id)
			p.Steps = append(p.Steps, Step{id, fmt.Sprintf("uncordon node %s, which an earlier run updated", id), uncordon})
		}
		if node.State != entities.NodeUp || w.outOfService[id] {
			if !current {
				skipped = append(skipped, id)
			}
			continue
		}
		if p.serving = append(p.serving, *node); current {
			if restarting[id] || w.cordons[id] == forRestart {
				p.Steps = append(p.Steps, Step{id, fmt.Sprintf("wait until node %s, which an earlier run restarted, works", id), prove})
			}
			continue
		}
		if goal.Version.Precedes(node.Version) {
			newer = append(newer, fmt.Sprintf("%s (%s)", id, node.Version))
		}
		group := &workers
		if w.isMember(*node) {
			group = &members
		}
		if restarting[id] {
			*group = slices.Insert(*group, 0, *node)
		} else {
			*group = append(*group, *node)
		}
	}
	if skipped != nil {
		p.note("not updated, as they are out of service or not up: %s", ListIDs(skipped))
	}
	if newer != nil && !goal.AllowDowngrade {
		r.refuse("%v is older than what these nodes run: %s. To go back, set allowDowngrade: true", goal.Version, ListIDs(newer))
	}
	p.formWaves(w, goal, workers, members)
	if p.waves == nil {
		return p, r.err()
	}
	p.describe(w, goal)

	for _, node := range p.serving {
		if !node.seemsAlive() && (members == nil || !w.isMember(node)) {
			r.refuseAiling(w, "no node restarts while %s %s. To go on without it, list it in outOfService", node.ID)
		}
	}
	moments := []quorum{w.quorumOf(w.voters, "")}
	for _, id := range slices.Sorted(maps.Keys(w.voters)) {
		if members != nil && !w.reliable(id) && !w.outOfService[id] {
			r.refuseAiling(w, "no member restarts while the member %s %s", id)
		}
	}
	for _, node := range members {
		q := w.quorumOf(w.voters, node.ID)
		switch moments = append(moments, q); {
		case q.margin() >= 0:
		case encrypted:
			r.refuse("restarting node %s would end the cluster for good: with %v there is no leader, and without one no encrypted disk unlocks. "+
				"Nothing overrides this: first have three healthy members%s", node.ID, q, w.ailingVoters(w.voters))
		case !goal.AllowDowntime:
			r.refuse("restarting node %s would stop the control plane until it is back, with %v%s. To accept that, set allowDowntime: true",
				node.ID, q, w.ailingVoters(w.voters))
		}
	}
	p.Notes = append(p.Notes, quorumNote(moments))
	return p, r.err()
}

func (p *updatePlan) formWaves(w world, goal UpdateGoal, workers, members Nodes) {
	if canaries := min(goal.Canary, goal.MaxUnavailable, len(workers)); canaries > 0 {
		p.waves, workers = []Nodes{workers[:canaries]}, workers[canaries:]
	}
	p.waves = slices.AppendSeq(p.waves, slices.Chunk(workers, goal.MaxUnavailable))
	if i := slices.IndexFunc(members, func(n Node) bool { return n.ID == w.leader }); i >= 0 {
		members = slices.Concat(members[:i], members[i+1:], members[i:i+1])
	}
	p.waves = slices.AppendSeq(p.waves, slices.Chunk(members, 1))
}

func (p *updatePlan) describe(w world, goal UpdateGoal) {
	for i, wave := range p.waves {
		for _, node := range wave {
			verb, from, remarks := "update", "", ""
			if goal.Drain && node.HasRole(entities.KubernetesWorker) {
				verb = "drain, update"
			}
			if node.Version != "" {
				from = " from " + node.Version
			}
			if i == 0 && goal.Canary > 0 {
				remarks = " (canary)"
			}
			if node.ID == w.leader {
				remarks += " (the leader)"
			} else if w.isMember(node) {
				remarks += " (consensus member)"
			}
			text := fmt.Sprintf("wave %d: %s and restart node %s%s to %v%s", i+1, verb, node.ID, from, goal.Version, remarks)
			p.Steps = append(p.Steps, Step{node.ID, text, restart})
		}
	}
}
