package sandbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestApprovalGoesThroughEveryStep(t *testing.T) {
	simulate(t, sandbox.Options{Pending: 1}, func(t *testing.T, s *sandbox.Sandbox) {
		id := s.PendingNodes()[0]
		key := node(s, id).PublicKey
		key[31]++ // Only the first half is compared.
		must(manage(s).ApproveNode(t.Context(), &apipb.ApproveNodeRequest{Pubkey: key}))
		want(t, "state after approval", node(s, id).State, stateStandby)
		pass(time.Second)
		want(t, "state after the commit", node(s, id).State, stateUp)
		want(t, "address before the first status", node(s, id).ReportedAddress, "")
		directory := must(manage(s).GetClusterInfo(t.Context(), &apipb.GetClusterInfoRequest{})).ClusterDirectory.Nodes
		if !slices.ContainsFunc(directory, func(n *commonpb.ClusterDirectory_Node) bool { return n.Id == id && n.Addresses == nil }) {
			t.Errorf("the directory does not list the node without an address: %v", directory)
		}
		pass(time.Second)
		want(t, "address", node(s, id).ReportedAddress, node(s, id).Address)
		want(t, "health", node(s, id).Health, apipb.Node_HEALTH_HEALTHY)
	})
}

func TestRebootedWaitingMachineLeavesAStaleEntry(t *testing.T) {
	simulate(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox) {
		key, old := sandbox.NewKey()
		want(t, "id", must(s.AddMachines(sandbox.Machine{Key: key, Labels: map[string]string{"rack": "7"}})), []string{old})
		wantError(t, errorOf(s.AddMachines(sandbox.Machine{Key: key})), "already in use")
		fresh := must(s.RebootWaiting(old))
		check(t, approve(t, s, old))
		pass(time.Hour)
		want(t, "the old entry", node(s, old).State, stateStandby)
		want(t, "the new entry", node(s, fresh).State, stateNew)
		want(t, "its labels", node(s, fresh).Labels, map[string]string{"rack": "7"})
		check(t, s.Approve(fresh))

		address := node(s, fresh).Address
		check(t, s.KillDisk(fresh))
		wantError(t, s.Reboot(fresh), "dead disk")
		reinstalled := must(s.Reinstall(fresh))
		check(t, s.Approve(reinstalled))
		want(t, "addresses", []string{node(s, fresh).ReportedAddress, node(s, reinstalled).ReportedAddress}, []string{address, address})
	})
}

func TestHealth(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 2}, func(t *testing.T, s *sandbox.Sandbox) {
		dead, alive := s.Workers()[0], s.Workers()[1]
		after := func(d time.Duration, ofDead, ofAlive apipb.Node_Health) {
			t.Helper()
			s.Advance(d)
			want(t, "health", []apipb.Node_Health{node(s, dead).Health, node(s, alive).Health}, []apipb.Node_Health{ofDead, ofAlive})
		}
		check(t, s.PowerOff(dead))
		after(9*time.Second, apipb.Node_HEALTH_HEALTHY, apipb.Node_HEALTH_HEALTHY)
		after(time.Second, apipb.Node_HEALTH_HEARTBEAT_TIMEOUT, apipb.Node_HEALTH_HEALTHY)
		check(t, s.MoveLeader(""))
		after(0, apipb.Node_HEALTH_UNKNOWN, apipb.Node_HEALTH_UNKNOWN)
		after(9*time.Second, apipb.Node_HEALTH_UNKNOWN, apipb.Node_HEALTH_HEALTHY)
		after(time.Hour, apipb.Node_HEALTH_HEARTBEAT_TIMEOUT, apipb.Node_HEALTH_HEALTHY)
	})
	simulate(t, sandbox.Options{Timing: sandbox.Timing{HeartbeatInterval: 11 * time.Second}}, func(t *testing.T, s *sandbox.Sandbox) {
		pass(10 * time.Second)
		want(t, "just before a late beat", node(s, s.Leader()).Health, apipb.Node_HEALTH_HEARTBEAT_TIMEOUT)
		pass(time.Second)
		want(t, "after it", node(s, s.Leader()).Health, apipb.Node_HEALTH_HEALTHY)
	})
}

func TestFilter(t *testing.T) {
	s := start(t, sandbox.Options{InProcess: true, Workers: 2, Machines: []sandbox.Machine{{Labels: map[string]string{"zone": "a"}}}})
	for filter, outcome := range map[string]string{
		``:                                             "6 OK",
		`node.state == NODE_STATE_NEW`:                 "1 OK",
		`node.health == HEALTH_HEALTHY`:                "5 OK",
		`has(node.roles.kubernetes_worker)`:            "2 OK",
		`has(node.status.running_curator)`:             "3 OK",
		`node.labels.pairs.exists(p, p.key == "zone")`: "1 OK",
		`node.state ==`:                                "0 InvalidArgument",
		`node.id`:                                      "0 InvalidArgument",
		`1`:                                            "0 InvalidArgument",
		`node.tpm_usage == NODE_TPM_USAGE_NOT_PRESENT`: "0 InvalidArgument",
		`node.colour == "red"`:                         "0 Unavailable",
		`node.labels["zone"] == "a"`:                   "0 Unavailable",
	} {
		nodes, err := getNodes(t.Context(), s.LeaderConn(), filter)
		want(t, filter, fmt.Sprint(len(nodes), status.Code(err)), outcome)
	}
}

func TestLabelRules(t *testing.T) {
	s := start(t, sandbox.Options{InProcess: true})
	id, long := s.Leader(), strings.Repeat("a", 63)
	for label, valid := range map[string]bool{
		"a=": true, "A_b.c-9=X_y.z": true, long + "=" + long: true, "example.com/a=b": true, "1.x/a=": true, "0xg/a=": true,
		"=": false, "-a=": false, "a=b_": false, long + "a=": false, "a=" + long + "a": false, "a=b\n": false, "é=": false,
		"/a=": false, "a/=": false, "a/b/c=": false, "Example.com/a=": false, "a..b/c=": false, "a-.b/c=": false,
		"a.1/b=": false, "a.0x1f/b=": false, strings.Repeat(long+".", 3) + long + "/a=": false,
	} {
		key, value, _ := strings.Cut(label, "=")
		want(t, label, s.SetLabel(id, key, value) == nil, valid)
	}
	update := func(id string, keys int, deleted ...string) error {
		request := &apipb.UpdateNodeLabelsRequest{Node: &apipb.UpdateNodeLabelsRequest_Id{Id: id}, Delete: deleted}
		for i := range keys {
			request.Upsert = append(request.Upsert, &apipb.UpdateNodeLabelsRequest_Pair{Key: fmt.Sprint(i)})
		}
		return errorOf(manage(s).UpdateNodeLabels(t.Context(), request))
	}
	other := followers(s)[0]
	wantCode(t, "129 labels", update(other, 129), codes.OutOfRange)
	want(t, "labels after the refusal", len(node(s, other).Labels), 0)
	check(t, update(other, 128))
	check(t, update(other, 128, "absent"))
	wantCode(t, "a repeated key, before the lookup", update("unknown", 0, "a", "a"), codes.InvalidArgument)
	wantCode(t, "an unknown node", update("unknown", 1), codes.NotFound)
	wantCode(t, "a slash in the id", update("a/b", 1), codes.InvalidArgument)
}

func TestWatch(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 22}, func(t *testing.T, s *sandbox.Sandbox) {
		client := curatorpb.NewCuratorClient(s.LeaderConn())
		wantCode(t, "no kind", errorOf(collect(client.Watch(t.Context(), &curatorpb.WatchRequest{}))), codes.Unimplemented)
		key, late := sandbox.NewKey()
		one := must(client.Watch(t.Context(), &curatorpb.WatchRequest{
			Kind: &curatorpb.WatchRequest_NodeInCluster_{NodeInCluster: &curatorpb.WatchRequest_NodeInCluster{NodeId: late}}}))
		all := must(client.Watch(t.Context(), &curatorpb.WatchRequest{
			Kind: &curatorpb.WatchRequest_NodesInCluster_{NodesInCluster: &curatorpb.WatchRequest_NodesInCluster{}}}))
		backlog := map[string]*curatorpb.Node{}
		for done := false; !done; {
			event := must(all.Recv())
			for _, n := range event.Nodes {
				backlog[n.Id] = n
			}
			done = event.Progress == curatorpb.WatchEvent_PROGRESS_LAST_BACKLOGGED
		}
		want(t, "the backlog", len(backlog), 25)
		want(t, "the leader's peers", len(backlog[s.Leader()].Roles.ConsensusMember.Peers), 3)

		gone := s.Workers()[0]
		check(t, deleteNode(t, s, gone))
		want(t, "the tombstone", must(all.Recv()).NodeTombstones[0].NodeId, gone)
		must(s.AddMachines(sandbox.Machine{Key: key}))
		want(t, "the newcomer", []string{must(all.Recv()).Nodes[0].Id, must(one.Recv()).Nodes[0].Id}, []string{late, late})
		check(t, s.MoveLeader(""))
		wantCode(t, "after a change of leader", errorOf(all.Recv()), codes.Unavailable)
		s.Stop()
		wantCode(t, "while stopped", errorOf(getNodes(t.Context(), s.LeaderConn(), "")), codes.Unavailable)
	})
}

func TestSlowReaderBlocksWriters(t *testing.T) {
	simulate(t, sandbox.Options{Pending: 400}, func(t *testing.T, s *sandbox.Sandbox) {
		ctx, hangUp := context.WithCancel(t.Context())
		must(must(manage(s).GetNodes(ctx, &apipb.GetNodesRequest{})).Recv())
		began := time.Now()
		time.AfterFunc(time.Minute, hangUp)
		check(t, approve(t, s, s.PendingNodes()[0]))
		want(t, "the wait", time.Since(began), time.Minute)
	})
}

func TestClusterWideCalls(t *testing.T) {
	simulate(t, sandbox.Options{Workers: 20}, func(t *testing.T, s *sandbox.Sandbox) {
		ctx := t.Context()
		ticket := must(manage(s).GetRegisterTicket(ctx, &apipb.GetRegisterTicketRequest{})).Ticket
		want(t, "the ticket", fmt.Sprintf("%x %d", ticket[:2], len(ticket)), "0a20 34")
		want(t, "the directory", len(must(manage(s).GetClusterInfo(ctx, &apipb.GetClusterInfoRequest{})).ClusterDirectory.Nodes), 15)
		wantCode(t, "decommissioning", errorOf(manage(s).DecommissionNode(ctx, &apipb.DecommissionNodeRequest{})), codes.Unimplemented)

		request, leader := synchronize("("), s.Leader()
		request.UpdateMask.Paths = nil
		want(t, "with an empty mask", must(manage(s).ConfigureCluster(ctx, request)).ResultingConfig.Kubernetes, &commonpb.ClusterConfiguration_Kubernetes{})
		request.UpdateMask = nil
		wantCode(t, "without a mask", errorOf(manage(s).ConfigureCluster(ctx, request)), codes.Unavailable)
		pass(time.Hour)
		want(t, "the old leader's restarts", node(s, leader).Restarts, 1)
	})
}

func TestCallFaults(t *testing.T) {
	simulate(t, sandbox.Options{Pending: 3}, func(t *testing.T, s *sandbox.Sandbox) {
		ids := s.PendingNodes()
		s.BreakGetNodes(2, 1)
		for _, outcome := range []string{"2 Unavailable", "6 OK"} {
			nodes, err := getNodes(t.Context(), s.LeaderConn(), "")
			want(t, "the listing", fmt.Sprint(len(nodes), status.Code(err)), outcome)
		}

		wantError(t, s.DropReplies("Approve", 1), "no method")
		check(t, s.DropReplies("ApproveNode", 1))
		wantCode(t, "a dropped reply", approve(t, s, ids[0]), codes.Unavailable)
		s.SetHooks(sandbox.Hooks{Before: func(sandbox.Call) error { return status.Error(codes.Internal, "refused") }})
		wantCode(t, "a hook's refusal", approve(t, s, ids[1]), codes.Internal)
		s.SetHooks(sandbox.Hooks{After: func(sandbox.Call, error) error { return s.MoveLeader("") }})
		wantCode(t, "a leader lost before the reply", approve(t, s, ids[2]), codes.Unavailable)
		s.SetHooks(sandbox.Hooks{})
		want(t, "states", []commonpb.NodeState{node(s, ids[0]).State, node(s, ids[1]).State, node(s, ids[2]).State},
			[]commonpb.NodeState{stateStandby, stateNew, stateStandby})

		want(t, "calls", s.Calls(), map[string]int{"GetNodes": 2, "ApproveNode": 3})
		var writes []string
		for _, write := range s.Writes() {
			writes = append(writes, fmt.Sprint(write.Node, write.Code))
		}
		want(t, "writes", writes, []string{ids[0] + "OK", ids[2] + "OK"})

		s.ResetCalls()
		s.SetLatency(time.Second)
		began := time.Now()
		check(t, approve(t, s, ids[1]))
		want(t, "latency", time.Since(began), time.Second)
		want(t, "writes since the reset", len(s.Writes()), 1)
	})
}
