package sandbox

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// nodesPerEvent is small so that even a small cluster's backlog takes several events.
const nodesPerEvent = 10

// curator serves Curator on the leader and CuratorLocal on every member.
type curator struct {
	curatorpb.UnimplementedCuratorServer
	curatorpb.UnimplementedCuratorLocalServer
	s *Sandbox
}

// A watcher gathers the ids that one Watch stream has yet to send.
type watcher struct {
	all   bool
	only  string
	dirty map[string]bool
}

func (w *watcher) note(id string) {
	if w.all || w.only == id {
		w.dirty[id] = true
	}
}

func (c curator) Watch(request *curatorpb.WatchRequest, stream grpc.ServerStreamingServer[curatorpb.WatchEvent]) error {
	if request.Kind == nil {
		return status.Error(codes.Unimplemented, "unsupported kind of watch")
	}
	s, ctx := c.s, stream.Context()
	w := &watcher{all: request.GetNodesInCluster() != nil, only: request.GetNodeInCluster().GetNodeId(), dirty: map[string]bool{}}
	s.mu.Lock()
	s.watchers[w] = struct{}{}
	for _, r := range s.records() {
		w.note(r.ID)
	}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, w)
	}()

	for backlog := w.all; ; backlog = false {
		if err := s.await(ctx, func() bool { return backlog || len(w.dirty) > 0 }); err != nil {
			return err
		}
		var events []*curatorpb.WatchEvent
		if err := s.inTerm(ctx, func() error { events = s.drainWatcher(w); return nil }); err != nil {
			return err
		}
		if backlog {
			if len(events) == 0 {
				events = []*curatorpb.WatchEvent{{}}
			}
			events[len(events)-1].Progress = curatorpb.WatchEvent_PROGRESS_LAST_BACKLOGGED
		}
		for _, event := range events {
			if err := stream.Send(event); err != nil {
				return err
			}
		}
	}
}

func (s *Sandbox) drainWatcher(w *watcher) (events []*curatorpb.WatchEvent) {
	versions := versionCache{}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(w.dirty)), nodesPerEvent) {
		event := &curatorpb.WatchEvent{}
		for _, id := range ids {
			if r := s.record(id); r != nil {
				event.Nodes = append(event.Nodes, s.curatorNode(r, versions))
			} else {
				event.NodeTombstones = append(event.NodeTombstones, &curatorpb.WatchEvent_NodeTombstone{NodeId: id})
			}
		}
		events = append(events, event)
	}
	w.dirty = map[string]bool{}
	return events
}

func (c curator) GetConsensusStatus(ctx context.Context, _ *curatorpb.GetConsensusStatusRequest) (*curatorpb.GetConsensusStatusResponse, error) {
	response := &curatorpb.GetConsensusStatusResponse{}
	return response, c.s.inTerm(ctx, func() error {
		for _, member := range c.s.members() {
			entry := &curatorpb.GetConsensusStatusResponse_EtcdMember{Id: member.ID, Status: curatorpb.GetConsensusStatusResponse_EtcdMember_STATUS_FULL}
			if member.Learner {
				entry.Status = curatorpb.GetConsensusStatusResponse_EtcdMember_STATUS_LEARNER
			}
			response.EtcdMember = append(response.EtcdMember, entry)
		}
		return nil
	})
}

// GetCurrentLeader names a lost leader until its successor is elected, as if its lease were running out.
func (c curator) GetCurrentLeader(_ *curatorpb.GetCurrentLeaderRequest, stream grpc.ServerStreamingServer[curatorpb.GetCurrentLeaderResponse]) error {
	s, ctx := c.s, stream.Context()
	response := &curatorpb.GetCurrentLeaderResponse{LeaderPort: int32(curatorPort), ThisNodeId: visitOf(ctx).Server}
	if err := s.inTerm(ctx, func() error {
		if s.term.leader == nil && (s.faults.leaderless || !s.hasQuorum()) {
			return errNoLeader
		}
		response.LeaderNodeId = s.Cluster.Leader
		if r := s.record(s.Cluster.Leader); r != nil && r.Status != nil {
			response.LeaderHost = r.Status.Address
		}
		if response.LeaderHost == "" && response.LeaderNodeId != response.ThisNodeId {
			return status.Error(codes.Unavailable, "the leader has reported no address")
		}
		return nil
	}); err != nil {
		return err
	}
	if err := stream.Send(response); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func (c curator) GetCACertificate(ctx context.Context, _ *curatorpb.GetCACertificateRequest) (*curatorpb.GetCACertificateResponse, error) {
	return &curatorpb.GetCACertificateResponse{IdentityCaCertificate: visitOf(ctx).cluster.CA}, nil
}
