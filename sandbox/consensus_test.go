package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestLearners(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 2, Pending: 1}, func(t *testing.T, s *sandbox.Sandbox) {
		first, second, waiting := s.Workers()[0], s.Workers()[1], s.PendingNodes()[0]
		last := func() curatorpb.GetConsensusStatusResponse_EtcdMember_Status {
			members := must(curatorpb.NewCuratorClient(s.LeaderConn()).GetConsensusStatus(t.Context(), &curatorpb.GetConsensusStatusRequest{})).EtcdMember
			return members[len(members)-1].Status
		}
		check(t, setConsensus(t, s, waiting, true))
		pass(time.Hour)
		wantCode(t, "behind a learner that never starts", setConsensus(t, s, first, true), codes.Unavailable)
		check(t, setConsensus(t, s, waiting, false))

		check(t, setConsensus(t, s, first, true))
		check(t, setConsensus(t, s, first, true))
		want(t, "at first", last(), curatorpb.GetConsensusStatusResponse_EtcdMember_STATUS_LEARNER)
		pass(6 * time.Second)
		want(t, "after the tick", last(), curatorpb.GetConsensusStatusResponse_EtcdMember_STATUS_FULL)

		check(t, s.Silence(first))
		wantCode(t, "while a member is missing", setConsensus(t, s, second, true), codes.Unavailable)
		check(t, s.Unsilence(first))
		wantCode(t, "just after its return", setConsensus(t, s, second, true), codes.Unavailable)
		pass(5 * time.Second)
		check(t, setConsensus(t, s, second, true))
	})
}

func TestRepairs(t *testing.T) {
	simulate(t, sandbox.Options{Controllers: 4}, func(t *testing.T, s *sandbox.Sandbox) {
		leader := s.Leader()
		check(t, setController(t, s, leader, false))
		wantCode(t, "removing the leader", setConsensus(t, s, leader, false), codes.Unavailable)
		want(t, "its role, at first", node(s, leader).Roles, sandbox.Roles{ConsensusMember: true})
		want(t, "the leader, at first", s.Leader(), "")
		pass(15 * time.Second)
		want(t, "its role, after the repair", node(s, leader).Roles, sandbox.Roles{})

		check(t, deleteNode(t, s, followers(s)[0]))
		want(t, "members just after a deletion", len(s.Endpoints()), 3)
		pass(5 * time.Second)
		want(t, "members after the repair", len(s.Endpoints()), 2)
		want(t, "safety", s.Safety(), sandbox.Safety{})
	})
}

func TestElections(t *testing.T) {
	simulate(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox) {
		old, follower := s.Leader(), followers(s)[0]
		ask := func() (*curatorpb.GetCurrentLeaderResponse, error) {
			return must(curatorpb.NewCuratorLocalClient(s.MemberConn(follower)).GetCurrentLeader(t.Context(), &curatorpb.GetCurrentLeaderRequest{})).Recv()
		}
		check(t, s.SetAddress(old, ""))
		wantCode(t, "a leader without an address", errorOf(ask()), codes.Unavailable)
		check(t, s.SetAddress(old, "192.0.2.1"))
		check(t, s.Silence(old))
		want(t, "while the lease runs out", must(ask()).LeaderHost, "192.0.2.1")
		pass(10 * time.Second)
		if got := must(ask()).LeaderNodeId; got == old || got != s.Leader() {
			t.Fatalf("the follower names %s, and the leader is %s", got, s.Leader())
		}
		wantError(t, s.MoveLeader(old), "not a connected voter")

		s.RemoveLeader()
		pass(time.Hour)
		wantCode(t, "without a leader", errorOf(ask()), codes.Unavailable)
		s.RestoreLeader()
		want(t, "restored", must(ask()).LeaderNodeId, s.Leader())
	})
}

func reboot(t anyTest, s *sandbox.Sandbox, id string, kind apipb.RebootRequest_Type, next apipb.RebootRequest_NextBoot) error {
	return errorOf(apipb.NewNodeManagementClient(s.NodeConn(id)).Reboot(t.Context(), &apipb.RebootRequest{Type: kind, NextBoot: next}))
}

func restart(t anyTest, s *sandbox.Sandbox, id string) error {
	return reboot(t, s, id, apipb.RebootRequest_TYPE_FIRMWARE, apipb.RebootRequest_NEXT_BOOT_START_NORMAL)
}

func TestEncryptedDisksNeedALeader(t *testing.T) {
	for _, c := range []struct {
		options              sandbox.Options
		quorumLost, recovers bool
	}{
		{sandbox.Options{Controllers: 1}, true, false},
		{sandbox.Options{Controllers: 2}, true, false},
		{sandbox.Options{Controllers: 3}, false, true},
		{sandbox.Options{Controllers: 1, Storage: commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_INSECURE}, true, true},
	} {
		simulate(t, c.options, func(t *testing.T, s *sandbox.Sandbox) {
			id := s.Leader()
			check(t, restart(t, s, id))
			pass(time.Hour)
			want(t, "recovery", []bool{s.Leader() != "", node(s, id).Online}, []bool{c.recovers, c.recovers})
			want(t, "quorum lost", s.Safety().QuorumLost, c.quorumLost)
		})
	}
}

func TestSafety(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 4}, func(t *testing.T, s *sandbox.Sandbox) {
		workers, members := s.Workers(), followers(s)
		check(t, s.PowerOff(workers[3]))
		for _, id := range []string{workers[0], workers[1], members[0]} {
			check(t, restart(t, s, id))
		}
		pass(time.Hour)
		check(t, restart(t, s, members[1]))
		want(t, "so far", s.Safety(), sandbox.Safety{MostNodesDown: 3, MostMembersDown: 1, MostNodesUnavailable: 4})
		check(t, restart(t, s, members[0])) // The other has not even gone down yet.
		safety := s.Safety()
		want(t, "after two members", []any{safety.QuorumLost, safety.MostMembersDown, safety.Incidents[0].Node, safety.Incidents[0].Foreseeable},
			[]any{true, 2, members[0], true})
	})
	for since, foreseeable := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		simulate(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox) {
			members := followers(s)
			check(t, s.Silence(members[0]))
			pass(since)
			check(t, setController(t, s, members[1], false))
			want(t, "with one controller left", s.Safety(), sandbox.Safety{})
			check(t, setController(t, s, s.Leader(), false))
			check(t, restart(t, s, members[1]))
			incidents := s.Safety().Incidents
			want(t, "incidents", []any{incidents[0].Lost, incidents[0].Foreseeable, incidents[1].Lost, incidents[1].Foreseeable},
				[]any{"last controller", foreseeable, "quorum", foreseeable})
		})
	}
}

// Whatever calls and network faults came before, a healed cluster settles with a leader and roles that match etcd.
func TestClusterSettles(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		options := sandbox.Options{
			Seed: rapid.Uint64Min(1).Draw(r, "seed"), Controllers: rapid.IntRange(1, 4).Draw(r, "controllers"), Workers: 2, Pending: 1,
			Storage: commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_INSECURE, Timing: sandbox.RealTiming(), InProcess: true,
		}
		rapid.SyncTest(r, func(r *rapid.T) {
			s := must(sandbox.Start(r.Context(), options))
			defer func() { _ = s.Close() }()
			nodes := s.Nodes()
			for range rapid.IntRange(0, 30).Draw(r, "steps") {
				id := rapid.SampledFrom(nodes).Draw(r, "node").ID
				_ = rapid.SampledFrom([]func() error{ // Refusals are part of the game.
					func() error { return s.Silence(id) },
					func() error { return s.Unsilence(id) },
					func() error { return s.MoveLeader(id) },
					func() error { return approve(r, s, id) },
					func() error { return restart(r, s, id) },
					func() error { return setConsensus(r, s, id, true) },
					func() error { return setConsensus(r, s, id, false) },
					func() error { return setController(r, s, id, false) },
				}).Draw(r, "step")()
				pass(time.Duration(rapid.IntRange(0, 20).Draw(r, "seconds")) * time.Second)
			}
			for _, n := range nodes {
				check(t, s.Unsilence(n.ID))
			}
			pass(time.Hour)
			if s.Leader() == "" || slices.ContainsFunc(s.Nodes(), func(n sandbox.Node) bool {
				return n.Roles.ConsensusMember != (n.Voter || n.Learner) || n.State == stateStandby ||
					n.State == stateUp && (n.Learner || n.Health != apipb.Node_HEALTH_HEALTHY)
			}) {
				r.Fatalf("leader %q, nodes %+v", s.Leader(), s.Nodes())
			}
		})
	})
}
