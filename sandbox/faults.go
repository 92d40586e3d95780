package sandbox

import (
	"errors"
	"fmt"
	"time"
)

// Always, as a number of times, keeps a fault until it is set again. Zero times ends it.
const Always = -1

// faults are those of the whole cluster. They are not saved.
type faults struct {
	stopped           bool
	leaderless        bool
	latency           time.Duration
	brokenListings    countdown
	breakListingAfter int
	lostReplies       map[string]*countdown
}

type countdown int

func (c *countdown) take() bool {
	if *c > 0 {
		*c--
		return true
	}
	return *c < 0
}

func (s *Sandbox) withMachine(id string, f func(*machine) error) error {
	return s.try(func() error {
		m := s.byID[id]
		if m == nil {
			return fmt.Errorf("no machine has the node id %q", id)
		}
		return f(m)
	})
}

// MoveLeader makes a voter the leader at once, or the next one if id is empty.
// Streams are cut, and health is unknown for [Timing.Report].
func (s *Sandbox) MoveLeader(id string) error {
	return s.try(func() error {
		next := s.byID[id]
		if id == "" {
			if next = s.successor(); next == nil || next == s.term.leader {
				return errors.New("no other member can lead")
			}
		}
		if !s.canLead(next) {
			return fmt.Errorf("%q is not a connected voter in a majority", id)
		}
		s.faults.leaderless = false
		s.beginTerm(next)
		return nil
	})
}

// RemoveLeader leaves the cluster without a leader until [Sandbox.RestoreLeader] or [Sandbox.MoveLeader].
func (s *Sandbox) RemoveLeader() {
	s.change(func() { s.faults.leaderless = true; s.reconsiderConsensus() })
}

// RestoreLeader elects a leader at once, if there is a majority.
func (s *Sandbox) RestoreLeader() {
	s.change(func() {
		if s.faults.leaderless = false; s.term.leader == nil && s.hasQuorum() {
			s.beginTerm(s.successor())
		}
	})
}

// Stop makes every node refuse connections, and resets the open ones. DNS keeps answering.
func (s *Sandbox) Stop() { s.change(func() { s.faults.stopped = true; s.dropAllStaleLinks() }) }

// Resume undoes [Sandbox.Stop]. It is not a cold start: the cluster is as it was.
func (s *Sandbox) Resume() { s.change(func() { s.faults.stopped = false }) }

// SetLatency delays every gRPC call and Kubernetes request, like a round-trip time. Concurrent calls wait together.
func (s *Sandbox) SetLatency(d time.Duration) { s.change(func() { s.faults.latency = d }) }

// BreakGetNodes makes the next listings end as Unavailable after some nodes.
func (s *Sandbox) BreakGetNodes(afterNodes, times int) {
	s.change(func() { s.faults.breakListingAfter, s.faults.brokenListings = max(0, afterNodes), countdown(times) })
}

// DropReplies makes the next successful calls of a method, such as "ApproveNode", take effect and then be Unavailable.
func (s *Sandbox) DropReplies(method string, times int) error {
	if _, known := rules[method]; !known {
		return fmt.Errorf("the sandbox has no method %q", method)
	}
	s.change(func() {
		if s.faults.lostReplies == nil {
			s.faults.lostReplies = map[string]*countdown{}
		}
		s.faults.lostReplies[method] = new(countdown(times))
	})
	return nil
}

// Silence drops all packets to and from a machine, on open connections too. The rest of the cluster loses it as well.
func (s *Sandbox) Silence(id string) error {
	return s.withMachine(id, func(m *machine) error {
		if m.online() {
			m.failedAt = s.now()
		}
		m.silenced = true
		s.reachabilityChanged(m)
		return nil
	})
}

// Unsilence undoes [Sandbox.Silence].
func (s *Sandbox) Unsilence(id string) error {
	return s.withMachine(id, func(m *machine) error {
		if m.silenced {
			m.silenced, m.etcdSince = false, s.now()
			s.reachabilityChanged(m)
		}
		return nil
	})
}

// SetHeartbeats stops or resumes the heartbeats of a node that otherwise works.
func (s *Sandbox) SetHeartbeats(id string, on bool) error {
	return s.withMachine(id, func(m *machine) error {
		if m.muted = !on; m.muted {
			s.stopBeats(m)
		}
		s.drive(m)
		return nil
	})
}

// PowerOff switches a machine off. Its connections are reset, and new ones find it unreachable.
func (s *Sandbox) PowerOff(id string) error {
	return s.withMachine(id, func(m *machine) error { s.goDown(m, off); return nil })
}

// Reboot restarts a machine, or switches it on. It boots after [Timing.Reboot]; until then its open connections hang.
func (s *Sandbox) Reboot(id string) error {
	return s.withMachine(id, func(m *machine) error {
		if m.DiskDead {
			return fmt.Errorf("%s cannot boot from its dead disk", id)
		}
		s.goDown(m, booting)
		return nil
	})
}

// KillDisk switches a machine off until it is reinstalled.
func (s *Sandbox) KillDisk(id string) error {
	return s.withMachine(id, func(m *machine) error { m.DiskDead = true; s.goDown(m, off); return nil })
}

// RebootWaiting restarts, at once, a machine that has not joined. It registers under the returned id.
// Its old entry stays, and if approved stays STANDBY for ever.
func (s *Sandbox) RebootWaiting(id string) (newID string, err error) {
	err = s.withMachine(id, func(m *machine) error {
		if m.Joined {
			return fmt.Errorf("%s has already joined the cluster", id)
		}
		newID = s.startAfresh(m)
		return nil
	})
	return newID, err
}

// Reinstall gives a machine an empty disk. It registers from its old address under the returned id, and its old entry stays.
func (s *Sandbox) Reinstall(id string) (newID string, err error) {
	err = s.withMachine(id, func(m *machine) error {
		m.Joined, m.Staged, m.Slots[1-m.DefaultSlot] = false, false, slot{}
		newID = s.startAfresh(m)
		return nil
	})
	return newID, err
}

func (s *Sandbox) startAfresh(m *machine) (id string) {
	s.goDown(m, off)
	m.Services, m.DiskDead, m.takenDown = Roles{}, false, false
	s.boot(m)
	return m.id
}
