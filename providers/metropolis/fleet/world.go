package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

const (
	// Nodes beat every ten seconds, which is also the timeout. A beat that is overdue by less than flicker is just late.
	heartbeatTimeout = 10 * time.Second
	flicker          = 2 * time.Second
)

// A world is all that the planners know.
type world struct {
	nodes Nodes
	// voters has a key for each member of etcd. It is false for a learner.
	voters       map[string]bool
	leader       string
	outOfService map[string]bool
	// cordons holds our reasons by node, and volumes the local volumes. Both are read only when they matter.
	cordons map[string]string
	volumes map[string][]kube.LocalVolume
	// encrypted says that disks may need a leader to unlock. It is read only when a member is to leave.
	encrypted bool
}

// observe returns the world as last read, with any predictions applied.
func (f *Fleet) observe(ctx context.Context, outOfService []string) (w world, err error) {
	w.outOfService, w.voters = setOf(outOfService), map[string]bool{}
	if w.nodes, err = f.Nodes(ctx); err != nil {
		return w, err
	}
	defer f.mu.hold()()
	if f.members == nil {
		if f.members, err = f.client.ConsensusStatus(ctx); err != nil {
			return w, err
		}
	}
	for _, member := range f.members {
		// The member of a deleted node is not among the nodes, whether that is fact or prediction.
		if _, listed := w.nodes.Find(member.ID); listed || len(f.predictions) == 0 {
			w.voters[member.ID] = member.Voter
		}
	}
	for _, node := range w.nodes {
		if node.newMembership && node.HasRole(entities.ConsensusMember) {
			w.voters[node.ID] = true
		} else if node.newMembership {
			delete(w.voters, node.ID)
		}
	}
	leader, err := f.client.Leader(ctx)
	w.leader = leader.ID
	return w, err
}

// settle reads again until the health of the members, and of the given nodes, can be told. A new leader knows
// nobody's, a node that has just come up has yet to beat, and one reading of a timeout may be a flicker.
// A first beat is awaited only from the nodes that are needed, and not from those that go.
func (f *Fleet) settle(ctx context.Context, w world, needed, going map[string]bool) (world, error) {
	for deadline := time.Now().Add(heartbeatTimeout + flicker); time.Now().Before(deadline); {
		if !slices.ContainsFunc(w.nodes, func(n Node) bool { return w.inDoubt(n, needed[n.ID], going[n.ID]) }) {
			break
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return w, err
		}
		f.Forget()
		fresh, err := f.observe(ctx, nil)
		if err != nil {
			return w, err
		}
		w.nodes, w.voters, w.leader = fresh.nodes, fresh.voters, fresh.leader
	}
	return w, nil
}

func (w world) inDoubt(n Node, needed, going bool) bool {
	switch {
	case n.State != entities.NodeUp || n.Health == entities.Healthy || w.outOfService[n.ID]:
		return false
	case w.isMember(n) || going:
		return n.Health == entities.HealthUnknown || n.flickers()
	}
	return needed && (n.Health == entities.HealthUnknown || n.flickers() || n.HeartbeatAge == metropolis.Never)
}

func (n Node) flickers() bool {
	late := time.Duration(n.HeartbeatAge) - heartbeatTimeout
	return n.Health == entities.HeartbeatTimeout && late >= 0 && late < flicker
}

// seemsAlive is lenient, as among thousands of nodes some beat is always late.
func (n Node) seemsAlive() bool { return n.Health == entities.Healthy || n.flickers() }

func (w world) isMember(n Node) bool {
	_, inEtcd := w.voters[n.ID]
	return inEtcd || n.HasRole(entities.ConsensusMember)
}

// reliable reports whether a node can be counted on.
func (w world) reliable(id string) bool {
	node, ok := w.nodes.Find(id)
	return ok && node.Health == entities.Healthy && !w.outOfService[id]
}

// dead reports whether a node is known not to be running.
func (w world) dead(id string) bool {
	node, ok := w.nodes.Find(id)
	return !ok || node.State != entities.NodeUp || node.Health == entities.HeartbeatTimeout && !node.flickers() ||
		node.Health != entities.Healthy && w.outOfService[id]
}

// hopeful returns the world in which the chosen nodes are back from a restart.
func (w world) hopeful(chosen func(id string) bool) world {
	w.nodes = slices.Clone(w.nodes)
	for i, node := range w.nodes {
		if node.State == entities.NodeUp && !w.outOfService[node.ID] && chosen(node.ID) {
			w.nodes[i].Health, w.nodes[i].hoped = entities.Healthy, node.Health != entities.Healthy
		}
	}
	return w
}

func everyNode(string) bool { return true }

// ailment words why a node is not reliable. A machine that was reinstalled leaves such an entry behind, so it also
// names the nodes that may be that machine.
func (w world) ailment(id string) string {
	node, ok := w.nodes.Find(id)
	switch {
	case !ok:
		return "is not known to the cluster"
	case node.State != entities.NodeUp:
		return fmt.Sprintf("is %s, not up", node.State)
	case w.outOfService[id]:
		return "is listed in outOfService"
	}
	var waiting []string
	for _, other := range w.nodes {
		if other.ID != id && other.Health == entities.Healthy && len(node.Endpoints) > 0 && slices.Equal(entities.Hosts(other.Endpoints), entities.Hosts(node.Endpoints)) {
			return fmt.Sprintf("is not healthy (%s), and its address %s now belongs to %s", node.Health, node.Endpoints[0].Host(), other.ID)
		}
		if other.State == entities.NodeNew {
			waiting = append(waiting, other.ID)
		}
	}
	if len(waiting) > 0 {
		return fmt.Sprintf("is not healthy (%s; if it was reinstalled, its new id may be among those waiting: %s)", node.Health, ListIDs(waiting))
	}
	return fmt.Sprintf("is not healthy (%s)", node.Health)
}
