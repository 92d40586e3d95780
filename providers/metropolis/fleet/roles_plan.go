package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// An Assignment is all the roles that one node is to have.
type Assignment struct {
	Roles []entities.Role
	// Untrusted says that the node was picked by labels that it may have chosen itself.
	Untrusted bool
}

// A RoleGoal asks for some nodes to have exactly some roles, or to be removed.
type RoleGoal struct {
	Nodes        map[string]Assignment
	OutOfService []string
	// MaxDemotions is the most workers that may lose that role.
	MaxDemotions int
	// AbandonVolumes lets a node go although it has bound local volumes.
	AbandonVolumes bool
	// AllowFewerMembers lets a running voter leave although fewer than three remain, and storage is encrypted.
	AllowFewerMembers bool
	// Remove deletes the nodes once they have no roles, and SkipDecommissioning does so even if they are up.
	Remove, SkipDecommissioning bool
}

type action int

const (
	uncordon action = iota
	grantWorker
	grantController
	join
	awaitVote
	revokeWorker
	revokeController
	leave
	deleteNode
	restart
	prove
)

// A Step is one change to one node.
type Step struct {
	NodeID, Text string
	action       action
}

// A Plan is the steps in order, and what else the user should know.
type Plan struct {
	Steps []Step
	Notes []string
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) ids(actions ...action) (ids []string) {
	for _, step := range p.Steps {
		if slices.Contains(actions, step.action) {
			ids = append(ids, step.NodeID)
		}
	}
	return ids
}

// rolePlanner walks through the changes in order, with etcd's membership as it will be at each.
type rolePlanner struct {
	Plan
	refusals
	world
	goal RoleGoal
	// listed are the goal's nodes that the cluster knows.
	listed  Nodes
	moments []quorum
}

// planRoles returns every step, even beside a [Refusal].
func planRoles(w world, goal RoleGoal) (Plan, error) {
	p := &rolePlanner{world: w, goal: goal}
	p.voters = maps.Clone(w.voters)
	var absent []string
	for _, id := range slices.Sorted(maps.Keys(goal.Nodes)) {
		if node, ok := w.nodes.Find(id); ok {
			p.listed = append(p.listed, *node)
		} else if absent = append(absent, id); len(goal.Nodes[id].Roles) > 0 {
			p.refuseAiling(w, "node %s %s", id)
		}
	}
	leaving := p.leavingMembers()
	p.grantWorkers()
	p.grantControllers()
	// etcd adds nobody while a member is missing.
	for len(leaving) > 0 && w.dead(leaving[0].ID) {
		p.dismiss(leaving[0])
		leaving = leaving[1:]
	}
	p.admitMembers(len(leaving) > 0)
	p.revokeWorkers()
	for _, node := range leaving {
		p.dismiss(node)
	}
	p.keepAController()
	if p.moments != nil {
		p.Notes = append(p.Notes, quorumNote(p.moments))
		if end := p.quorumOf(p.voters, ""); end.voters < 3 {
			p.note("with fewer than three members and encrypted storage, the restart of any member ends the cluster for good")
			p.guardShrinking(w, end.voters)
		}
	}
	if goal.Remove {
		p.deleteNodes(absent)
	}
	return p.Plan, p.err()
}

// guardShrinking catches, above all, a replacement whose removal comes before its addition.
func (p *rolePlanner) guardShrinking(before world, remaining int) {
	running := slices.DeleteFunc(p.ids(leave), func(id string) bool {
		node, _ := before.nodes.Find(id)
		return !before.voters[id] || before.dead(id) || node.hoped
	})
	if len(running) > 0 && before.encrypted && !p.goal.AllowFewerMembers {
		p.refuse("taking the running %s out of the consensus would leave only %d of the three members that encrypted storage needs to survive a restart. "+
			"Add the new member first, in an earlier run or a unit wired before this one. To shrink the cluster, set allowFewerMembers: true", ListIDs(running), remaining)
	}
}

func (p *rolePlanner) add(a action, id, format string) {
	p.Steps = append(p.Steps, Step{id, fmt.Sprintf(format, id), a})
}

func (p *rolePlanner) wants(id string, role entities.Role) bool {
	return slices.Contains(p.goal.Nodes[id].Roles, role)
}

func (p *rolePlanner) gains(n Node, role entities.Role) bool {
	return p.wants(n.ID, role) && !n.HasRole(role)
}
func (p *rolePlanner) loses(n Node, role entities.Role) bool {
	return !p.wants(n.ID, role) && n.HasRole(role)
}

// leavingMembers returns the members that lose a role: the dead first, then those out of service, and the leader last.
func (p *rolePlanner) leavingMembers() Nodes {
	leaving := slices.DeleteFunc(slices.Clone(p.listed), func(n Node) bool {
		return !p.loses(n, entities.KubernetesController) && (!p.isMember(n) || p.wants(n.ID, entities.ConsensusMember))
	})
	rank := func(n Node) int {
		return slices.Index([]bool{p.dead(n.ID), !p.reliable(n.ID), n.ID != p.leader, true}, true)
	}
	slices.SortStableFunc(leaving, func(a, b Node) int { return cmp.Compare(rank(a), rank(b)) })
	return leaving
}

func (p *rolePlanner) grantWorkers() {
	var passedOver []string
	for _, node := range p.listed {
		if p.wants(node.ID, entities.KubernetesWorker) && p.cordons[node.ID] == forDemotion {
			p.add(uncordon, node.ID, "uncordon node %s, which an earlier run drained")
		}
	}
	for _, node := range p.listed {
		switch {
		case !p.gains(node, entities.KubernetesWorker):
		case p.outOfService[node.ID]:
			passedOver = append(passedOver, node.ID)
		default:
			if !node.seemsAlive() {
				p.refuseAiling(p.world, "node %s cannot become a worker: it %s. To go on without it, list it in outOfService", node.ID)
			}
			p.add(grantWorker, node.ID, "make node %s a Kubernetes worker")
		}
	}
	if passedOver != nil {
		p.note("out of service, and not made workers until they are back: %s", ListIDs(passedOver))
	}
}

// grantControllers covers the nodes that vote already.
func (p *rolePlanner) grantControllers() {
	for _, node := range p.listed {
		if p.gains(node, entities.KubernetesController) && p.voters[node.ID] && node.HasRole(entities.ConsensusMember) {
			if !p.reliable(node.ID) {
				p.refuseAiling(p.world, "node %s cannot become a controller: it %s", node.ID)
			}
			p.add(grantController, node.ID, "make node %s a Kubernetes controller")
		}
	}
}

// admitMembers sees any learner through, and then adds one member at a time.
func (p *rolePlanner) admitMembers(othersLeave bool) {
	joining := slices.DeleteFunc(slices.Clone(p.listed), func(n Node) bool {
		_, inEtcd := p.voters[n.ID]
		return !p.wants(n.ID, entities.ConsensusMember) || inEtcd && n.HasRole(entities.ConsensusMember)
	})
	for _, node := range p.nodes {
		_, listed := p.goal.Nodes[node.ID]
		if votes, inEtcd := p.voters[node.ID]; !inEtcd || votes || p.outOfService[node.ID] {
			continue
		}
		if p.wants(node.ID, entities.ConsensusMember) || !listed && (len(joining) > 0 || othersLeave) && !p.dead(node.ID) {
			p.admit(node, awaitVote, "wait until node %s, a consensus learner, votes")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.voters)) {
		if len(joining) > 0 && !p.reliable(id) && (p.dead(id) || !p.outOfService[id]) {
			p.refuseAiling(p.world, "etcd adds no member while one is missing, and %s %s. Bring it back, or take its roles away first", id)
		}
	}
	for _, node := range joining {
		if p.goal.Nodes[node.ID].Untrusted {
			p.refuse("node %s was picked by label, and a node chooses its own first labels. A consensus member holds all of the cluster's secrets: "+
				"pick it by id, or accept that with trustNodeLabels: true", node.ID)
		}
		p.admit(node, join, "make node %s a consensus member, and wait until it votes")
	}
}

func (p *rolePlanner) admit(node Node, a action, text string) {
	if !p.reliable(node.ID) {
		p.refuseAiling(p.world, "node %s cannot become a consensus member: it %s", node.ID)
	}
	p.add(a, node.ID, text)
	p.moments = append(p.moments, p.quorumOf(p.voters, ""))
	p.voters[node.ID] = true
	p.moments = append(p.moments, p.quorumOf(p.voters, ""))
	if p.gains(node, entities.KubernetesController) {
		p.add(grantController, node.ID, "make node %s a Kubernetes controller")
	}
}

func (p *rolePlanner) dismiss(node Node) {
	if node.HasRole(entities.KubernetesController) {
		p.add(revokeController, node.ID, "take the controller role from node %s")
	}
	if p.wants(node.ID, entities.ConsensusMember) {
		return
	}
	text := "take node %s out of the consensus"
	if node.ID == p.leader {
		text += "; it leads, so an election follows"
	}
	p.add(leave, node.ID, text)
	p.moments = append(p.moments, p.quorumOf(p.voters, ""))
	delete(p.voters, node.ID)
	after := p.quorumOf(p.voters, "")
	if p.moments = append(p.moments, after); after.margin() < 0 {
		p.refuse("taking node %s out of the consensus would lose the quorum, with %v%s", node.ID, after, p.ailingVoters(p.voters))
	}
}

// ailingVoters words, for the end of a sentence, the voters that cannot be counted on.
func (w world) ailingVoters(voters map[string]bool) (text string) {
	for _, id := range slices.Sorted(maps.Keys(voters)) {
		if voters[id] && !w.reliable(id) {
			text += fmt.Sprintf("; %s %s", id, w.ailment(id))
		}
	}
	return text
}

func (p *rolePlanner) keepAController() {
	revoked := p.ids(revokeController)
	stays := func(n Node) bool {
		_, listed := p.goal.Nodes[n.ID]
		return p.reliable(n.ID) && (p.wants(n.ID, entities.KubernetesController) || !listed && n.HasRole(entities.KubernetesController))
	}
	if len(revoked) > 0 && !slices.ContainsFunc(p.nodes, stays) {
		p.refuse("the cluster would lose its last controller: no healthy one is left once the role is taken from %s%s", ListIDs(revoked), p.ailingVoters(p.voters))
	}
}

func (p *rolePlanner) revokeWorkers() {
	for _, node := range p.listed {
		switch {
		case !p.loses(node, entities.KubernetesWorker):
			continue
		case p.dead(node.ID):
			p.add(revokeWorker, node.ID, "take the worker role from node %s, which is down and cannot be drained")
		default:
			p.add(revokeWorker, node.ID, "drain node %s, and take the worker role from it")
		}
		if !p.goal.Remove {
			p.guardVolumes(node.ID, "no pod could use")
		}
	}
	if demoted := p.ids(revokeWorker); len(demoted) > p.goal.MaxDemotions && !p.goal.Remove {
		p.refuse("%d nodes would stop being workers, and maxDemotions allows %d in one run. If that is meant, set maxDemotions: %[1]d. They are %[3]s",
			len(demoted), p.goal.MaxDemotions, ListIDs(demoted))
	}
}
