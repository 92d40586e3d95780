package sandbox

import (
	"slices"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// Safety is the harm that API calls have done. Faults that a test injects are never counted as harm.
//
// A call is judged when it is accepted. A node is down from then until it has reported back to a leader.
type Safety struct {
	// QuorumLost is set once a call left the voters that are up without their majority.
	QuorumLost bool
	// LastControllerLost is set once a call demoted, deleted or powered off the last working controller.
	LastControllerLost bool
	// Incidents explain those two.
	Incidents []Incident

	// MostNodesDown and MostMembersDown are the most that calls have had down at once.
	MostNodesDown, MostMembersDown int
	// MostNodesUnavailable also counts the UP nodes that were down for other reasons when a call took one down.
	MostNodesUnavailable int
}

// An Incident is a call that cost the cluster something.
type Incident struct {
	Call
	Lost string // "quorum" or "last controller"
	// Foreseeable is false if the loss needed a failure so recent that the leader's health could not yet show it.
	Foreseeable bool
}

// Safety returns the facts since the start.
func (s *Sandbox) Safety() Safety {
	return locked(s, func() Safety {
		safety := s.safety
		safety.Incidents = slices.Clone(safety.Incidents)
		return safety
	})
}

// A standing is what a cluster has to lose.
type standing struct{ quorum, controller bool }

// standing counts a failed machine as working if excused says so.
func (s *Sandbox) standing(excused func(*machine) bool) (result standing) {
	result.quorum = majority(s.members(), func(member *member) bool {
		m := s.byID[member.ID]
		return m != nil && !m.takenDown && (s.connected(member) || excused(m))
	})
	for _, member := range s.members() {
		m, r := s.byID[member.ID], s.record(member.ID)
		if m != nil && r != nil && r.Roles.KubernetesController && m.GoingDownTo != off {
			// One that is only restarting is not lost.
			result.controller = result.controller || m.Stage != off && !m.silenced || !m.takenDown && excused(m)
		}
	}
	return result
}

// audit compares the cluster before a call with how it stands when the returned function runs.
func (s *Sandbox) audit(call Call) (conclude func()) {
	never := func(*machine) bool { return false }
	justFailed := func(m *machine) bool { return s.now().Sub(m.failedAt) < s.timing.HeartbeatTimeout }
	server := s.byID[call.Server]
	before, wasDown := s.standing(never), server.takenDown
	return func() {
		after, apparent := s.standing(never), s.standing(justFailed)
		if before.quorum && !after.quorum {
			s.safety.QuorumLost = true
			s.safety.Incidents = append(s.safety.Incidents, Incident{call, "quorum", !apparent.quorum})
		}
		if before.controller && !after.controller {
			s.safety.LastControllerLost = true
			s.safety.Incidents = append(s.safety.Incidents, Incident{call, "last controller", !apparent.controller})
		}
		if server.takenDown && !wasDown {
			s.countDown()
		}
	}
}

func (s *Sandbox) countDown() {
	var nodes, members, unavailable int
	for _, r := range s.records() {
		m := s.byID[r.ID]
		takenDown := m != nil && m.takenDown
		if takenDown {
			nodes++
		}
		if takenDown && s.member(r.ID) != nil {
			members++
		}
		if takenDown || r.State == commonpb.NodeState_NODE_STATE_UP && !m.online() {
			unavailable++
		}
	}
	s.safety.MostNodesDown = max(s.safety.MostNodesDown, nodes)
	s.safety.MostMembersDown = max(s.safety.MostMembersDown, members)
	s.safety.MostNodesUnavailable = max(s.safety.MostNodesUnavailable, unavailable)
}
