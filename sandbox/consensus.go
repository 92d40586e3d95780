package sandbox

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errTermOver = status.Error(codes.Unavailable, "leadership changed")

// A term lasts as long as one leader does, or the lack of one.
type term struct {
	leader *machine
	start  time.Time
	ctx    context.Context
	end    context.CancelCauseFunc
	lock   chan struct{} // the leader-wide lock of all node calls
}

// beginTerm restarts every curator. Heartbeats lived in the old leader's memory, and are forgotten.
func (s *Sandbox) beginTerm(leader *machine) {
	if s.term != nil {
		s.term.end(errTermOver)
	}
	s.term = &term{leader: leader, start: s.now(), lock: make(chan struct{}, 1)}
	s.term.ctx, s.term.end = context.WithCancelCause(s.ctx)
	for _, m := range s.Machines {
		m.beatsSince, m.lastBeat = time.Time{}, time.Time{}
	}
	s.dropAllStaleLinks()
	if leader != nil {
		s.Cluster.Leader = leader.id
		s.driveAll()
		s.reconsiderConsensus()
	}
}

func (s *Sandbox) runsCurator(m *machine) bool {
	return m.online() && m.Services.ConsensusMember && s.member(m.id) != nil
}

func (s *Sandbox) connected(member *member) bool { return s.runsCurator(s.byID[member.ID]) }

// majority reports whether more than half of the voters among members are up.
func majority(members []*member, up func(*member) bool) bool {
	margin := 0
	for _, member := range members {
		switch {
		case member.Learner:
		case up(member):
			margin++
		default:
			margin--
		}
	}
	return margin > 0
}

func (s *Sandbox) hasQuorum() bool { return majority(s.members(), s.connected) }

func (s *Sandbox) canLead(m *machine) bool {
	return s.runsCurator(m) && !s.member(m.id).Learner && s.hasQuorum()
}

// successor is the first member after the last leader that can lead, that leader itself if no other can, or nil.
func (s *Sandbox) successor() *machine {
	members := s.members()
	last := slices.IndexFunc(members, func(m *member) bool { return m.ID == s.Cluster.Leader })
	for i := range members {
		if m := s.byID[members[(last+1+i)%len(members)].ID]; s.canLead(m) {
			return m
		}
	}
	return nil
}

// reconsiderConsensus deposes a leader that cannot go on, and schedules elections and upkeep.
func (s *Sandbox) reconsiderConsensus() {
	if s.term.leader != nil && (s.faults.leaderless || !s.canLead(s.term.leader)) {
		s.beginTerm(nil)
	}
	electable := func() bool { return s.term.leader == nil && !s.faults.leaderless && s.hasQuorum() }
	if !s.electing && electable() {
		s.electing = true
		s.after(s.timing.Election, func() {
			if s.electing = false; electable() {
				s.beginTerm(s.successor())
			}
		})
	}
	if !s.tending && s.nextUpkeep() != nil {
		s.tending = true
		s.after(s.timing.Promotion, func() {
			if upkeep := s.nextUpkeep(); upkeep != nil {
				upkeep()
			}
			s.tending = false
			s.reconsiderConsensus()
		})
	}
}

// nextUpkeep is the one promotion or repair that the leader would make now, or nil.
func (s *Sandbox) nextUpkeep() func() {
	if s.term.leader == nil {
		return nil
	}
	for _, member := range s.members() {
		switch r := s.record(member.ID); {
		case r == nil && s.mayRemoveMember(member.ID):
			return func() { s.removeMember(member.ID) }
		case r == nil:
		case !r.Roles.ConsensusMember:
			return func() { r.Roles.ConsensusMember = true; s.touch(r.ID) }
		case member.Learner && s.connected(member):
			return func() { member.Learner = false }
		}
	}
	for _, r := range s.records() {
		if r.Roles.ConsensusMember && s.member(r.ID) == nil {
			return func() { r.Roles = Roles{KubernetesWorker: r.Roles.KubernetesWorker}; s.touch(r.ID) }
		}
	}
	return nil
}

// addLearner is etcd's half of giving the consensus role.
func (s *Sandbox) addLearner(id string) error {
	members := s.members()
	if s.member(id) != nil {
		return nil
	}
	for _, member := range members {
		if member.Learner {
			return status.Errorf(codes.Unavailable, "etcd admits one learner at a time, and %s is one", member.ID)
		}
		if !s.connected(member) || len(members) > 1 && s.now().Sub(s.byID[member.ID].etcdSince) < s.timing.Settle {
			return status.Errorf(codes.Unavailable, "etcd is unhealthy: %s has not been connected for long enough", member.ID)
		}
	}
	s.Cluster.Members = append(members, &member{ID: id, Learner: true})
	return nil
}

func (s *Sandbox) membersWithout(id string) []*member {
	return slices.DeleteFunc(slices.Clone(s.members()), func(m *member) bool { return m.ID == id })
}

func (s *Sandbox) mayRemoveMember(id string) bool {
	return majority(s.membersWithout(id), s.connected)
}

func (s *Sandbox) removeMember(id string) {
	s.Cluster.Members = s.membersWithout(id)
	s.dropAllStaleLinks()
}
