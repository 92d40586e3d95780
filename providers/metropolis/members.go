package metropolis

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// membershipInterval is well below the five seconds that etcd takes to promote a new member.
const membershipInterval = time.Second

// followMembers keeps the members' addresses up to date for one term. It polls
// etcd's short member list and watches those nodes alone, so that the cost does
// not grow with the cluster. GetNodes would also hold up every write.
func (r *Resolver) followMembers(t *term, conn *grpc.ClientConn) {
	curator := curatorpb.NewCuratorClient(conn)
	watches := map[string]context.CancelFunc{}
	learned := sync.OnceFunc(func() { close(t.membersLearned) })
	for ; t.ctx.Err() == nil; sleep(t.ctx, membershipInterval, nil) {
		consensus, err := curator.GetConsensusStatus(t.ctx, &curatorpb.GetConsensusStatusRequest{})
		if err != nil {
			r.log.Debug("cannot list the consensus members", "error", err)
			learned()
			continue
		}
		listed := map[string]bool{}
		var firstAnswers sync.WaitGroup
		for _, member := range consensus.GetEtcdMember() {
			id := member.GetId()
			listed[id] = true
			if watches[id] == nil {
				ctx, cancel := context.WithCancel(t.ctx)
				watches[id] = cancel
				firstAnswers.Add(1)
				r.running.Go(func() { r.watchMember(ctx, curator, id, sync.OnceFunc(firstAnswers.Done)) })
			}
		}
		for id, cancel := range watches {
			if !listed[id] {
				cancel()
				delete(watches, id)
			}
		}
		r.update(func() {
			if t.ctx.Err() == nil {
				maps.DeleteFunc(r.members, func(id, _ string) bool { return !listed[id] })
			}
		})
		r.running.Go(func() {
			firstAnswers.Wait()
			learned()
		})
	}
}

func (r *Resolver) watchMember(ctx context.Context, curator curatorpb.CuratorClient, id string, answered func()) {
	request := &curatorpb.WatchRequest{Kind: &curatorpb.WatchRequest_NodeInCluster_{
		NodeInCluster: &curatorpb.WatchRequest_NodeInCluster{NodeId: id},
	}}
	defer answered()
	for ; ctx.Err() == nil; sleep(ctx, membershipInterval, nil) {
		stream, err := curator.Watch(ctx, request)
		for err == nil {
			var event *curatorpb.WatchEvent
			event, err = stream.Recv()
			for _, node := range event.GetNodes() {
				status := node.GetStatus()
				r.learnMember(ctx, id, curatorAddress(status.GetExternalAddress(), status.GetRunningCurator().GetPort()))
			}
			answered()
		}
	}
}

func (r *Resolver) learnMember(ctx context.Context, id, address string) {
	r.update(func() {
		if ctx.Err() == nil && address != "" && r.members[id] != address {
			r.log.Debug("learned a member", "node", id, "address", address)
			r.members[id] = address
			r.announceChange()
		}
	})
}
