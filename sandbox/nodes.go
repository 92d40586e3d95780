package sandbox

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// A Node is a copy of the cluster's entry for a node, with the truth about its machine.
type Node struct {
	ID        string
	PublicKey ed25519.PublicKey
	State     commonpb.NodeState
	Health    apipb.Node_Health
	Roles     Roles
	Labels    map[string]string
	// Voter and Learner say what etcd takes it for, which may differ from its roles for a while.
	Voter, Learner bool
	// ReportedAddress, Version and BootID (in hex) are from its last status, and empty before the first.
	ReportedAddress, Version, BootID string

	// Address is where the proxy finds its machine. It and the fields below are empty for a stale entry.
	Address string
	// Online means running, unlocked and not silenced.
	Online   bool
	Restarts int
	// StagedVersion is what the next boot will try, if anything.
	StagedVersion string
}

func (s *Sandbox) describe(r *record) Node {
	node := Node{ID: r.ID, PublicKey: slices.Clone(r.Key), State: r.State, Roles: r.Roles, Labels: map[string]string{}}
	maps.Copy(node.Labels, r.Labels)
	node.Health, _ = s.health(r)
	if member := s.member(r.ID); member != nil {
		node.Voter, node.Learner = !member.Learner, member.Learner
	}
	if r.Status != nil {
		node.ReportedAddress, node.Version, node.BootID = r.Status.Address, r.Status.Version, r.Status.BootID
	}
	if m := s.byID[r.ID]; m != nil {
		node.Address, node.Online, node.Restarts = m.Address, m.online(), m.Restarts
		if m.Staged {
			node.StagedVersion = m.Slots[1-m.Slot].Version
		}
	}
	return node
}

// Nodes lists the cluster's entries in all states, by id.
func (s *Sandbox) Nodes() []Node {
	return locked(s, func() (nodes []Node) {
		for _, r := range s.records() {
			nodes = append(nodes, s.describe(r))
		}
		return nodes
	})
}

// Node returns one entry, and whether the cluster has it.
func (s *Sandbox) Node(id string) (Node, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.record(id); r != nil {
		return s.describe(r), true
	}
	return Node{}, false
}

// AwaitNode blocks until a node is listed and ready accepts it. ready must not use the sandbox.
// It is asked again after each change to the cluster; a heartbeat timing out is not one.
func (s *Sandbox) AwaitNode(ctx context.Context, id string, ready func(Node) bool) error {
	return s.await(ctx, func() bool { r := s.record(id); return r != nil && ready(s.describe(r)) })
}

// Leader is the leader's id, or empty while there is none.
func (s *Sandbox) Leader() string {
	return locked(s, func() string {
		if s.term.leader == nil {
			return ""
		}
		return s.term.leader.id
	})
}

// Controllers are the ids of the Kubernetes controllers, sorted.
func (s *Sandbox) Controllers() []string {
	return s.idsWith(func(r Roles) bool { return r.KubernetesController })
}

// Workers are the ids of the Kubernetes workers, sorted.
func (s *Sandbox) Workers() []string {
	return s.idsWith(func(r Roles) bool { return r.KubernetesWorker })
}

func (s *Sandbox) idsWith(has func(Roles) bool) []string {
	return locked(s, func() (ids []string) {
		for _, r := range s.records() {
			if has(r.Roles) {
				ids = append(ids, r.ID)
			}
		}
		return ids
	})
}

// Configuration is the cluster's, or nil before there is one.
func (s *Sandbox) Configuration() *commonpb.ClusterConfiguration {
	return locked(s, func() *commonpb.ClusterConfiguration {
		if s.Cluster == nil {
			return nil
		}
		return s.Cluster.configuration()
	})
}

func (s *Sandbox) byHand(id string, f func(*record) error) error {
	return s.try(func() error {
		r := s.record(id)
		if r == nil {
			return fmt.Errorf("the cluster has no node %q", id)
		}
		return f(r)
	})
}

// Approve approves a node by hand. If its machine is waiting, it is UP with an address on return.
func (s *Sandbox) Approve(id string) error {
	return s.byHand(id, func(r *record) error {
		s.approve(r)
		if m := s.byID[id]; m != nil {
			s.hurry(m)
		}
		return nil
	})
}

// SetRoles gives a node exactly these roles by hand, whatever etcd would say.
// A node that is online takes them up at once, and votes at once.
func (s *Sandbox) SetRoles(id string, roles Roles) error {
	if err := (Machine{Roles: roles}).check(); err != nil {
		return err
	}
	return s.byHand(id, func(r *record) error {
		if !roles.ConsensusMember {
			s.removeMember(id)
		} else if s.member(id) == nil {
			s.Cluster.Members = append(s.Cluster.Members, &member{ID: id, Learner: !s.byID[id].online()})
		}
		r.Roles = roles
		s.touch(id)
		if m := s.byID[id]; m.online() {
			s.instantly(func() { s.checkIn(m) })
		}
		s.reconsiderConsensus()
		return nil
	})
}

// SetLabel sets one label by hand.
func (s *Sandbox) SetLabel(id, key, value string) error {
	return s.relabelByHand(id, &apipb.UpdateNodeLabelsRequest{Upsert: []*apipb.UpdateNodeLabelsRequest_Pair{{Key: key, Value: value}}})
}

// DeleteLabel removes one label by hand.
func (s *Sandbox) DeleteLabel(id, key string) error {
	return s.relabelByHand(id, &apipb.UpdateNodeLabelsRequest{Delete: []string{key}})
}

func (s *Sandbox) relabelByHand(id string, request *apipb.UpdateNodeLabelsRequest) error {
	if err := checkLabelRequest(request); err != nil {
		return err
	}
	return s.byHand(id, func(r *record) error { return s.relabel(r, request) })
}

// SetAddress changes the address that a node reports, to any text or none. The proxy
// still finds the machine at [Node.Address] only.
func (s *Sandbox) SetAddress(id, address string) error {
	return s.amendStatus(id, func(m *machine) { m.Reported = address })
}

// SetVersion changes the version that a node runs, without a restart.
func (s *Sandbox) SetVersion(id, version string) error {
	if _, err := parseVersion(version); err != nil {
		return err
	}
	return s.amendStatus(id, func(m *machine) { m.Slots[m.Slot].Version = version })
}

func (s *Sandbox) amendStatus(id string, amend func(*machine)) error {
	return s.withMachine(id, func(m *machine) error {
		amend(m)
		if r := s.record(id); r != nil && r.Status != nil {
			s.sendStatus(m, r)
		}
		return nil
	})
}
